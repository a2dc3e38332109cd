// Division of lanes by a number that they share, with the same bits as a division instruction
// gives.
//
// With r = 1 / c and q = x r, both rounded, q + (x - q c) r is the rounded quotient unless
// something overflows or underflows (Brisebarre, Muller and Raina, 2004). A rare branch divides in
// those cases.
#include <bit>
#include <cmath>

#include "backend/cpu/emit/emitter.h"
#include "ir/op_info.h"

namespace adjoin::cpu {
namespace {

/// In the time of other instructions. The divider works beside those.
constexpr double instructions_of_a_division = 28;
/// The range test and its branch take time too.
constexpr double least_lead_of_divisions = 1.4;

bool waits_for_divisions(const ir::Block& block, const loops::LaneAnalysis& lanes) {
  double divisions = 0;
  double others = 0;
  for (const ir::Op* op : block.ops) {
    if (!op->results.empty() && lanes.stride(op->results[0])) continue;
    const bool divides = op->code == ir::OpCode::div || op->code == ir::OpCode::guarded_div ||
                         op->code == ir::OpCode::sqrt;
    (divides ? divisions : others) += divides ? instructions_of_a_division : info(*op).cost;
  }
  // A single one is as fast as the memory that it walks along.
  return divisions > instructions_of_a_division && divisions > least_lead_of_divisions * others;
}

}  // namespace

bool Emitter::is_better_by_reciprocal(const ir::Op& op) {
  const DType dtype = op.result()->dtype();
  if (op.code != ir::OpCode::div || !unit_.machine.divides_slowly || varies(op.operands[1]) ||
      (dtype != DType::f32 && dtype != DType::f64) ||
      width_ * byte_size(dtype) < unit_.machine.vector_bytes)
    return false;
  // LLVM tests a mask of any other width one lane at a time.
  if (!std::has_single_bit(width_)) return false;
  const auto [known, is_new] = waits_for_divisions_.try_emplace(op.block);
  if (is_new) known->second = waits_for_divisions(*op.block, *analysis_);
  return known->second;
}

llvm::Value* Emitter::divide_by_reciprocal(const ir::Op& op, llvm::Value* dividend) {
  const bool is_wide = op.result()->dtype() == DType::f64;
  const auto magnitude = [&](llvm::Value* x) {
    return b_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x);
  };
  const auto is_moderate = [&](llvm::Value* x, int exponent) {
    const auto power = [&](int n) {
      return llvm::ConstantFP::get(x->getType(), std::ldexp(1.0, n));
    };
    llvm::Value* size = magnitude(x);
    llvm::Value* is_above = b_.CreateFCmpOGT(size, power(-exponent));
    return b_.CreateAnd(is_above, b_.CreateFCmpOLT(size, power(exponent)));
  };
  const auto to_lanes = [&](llvm::Value* x) { return b_.CreateVectorSplat(width_, x); };
  llvm::Value* divisor = get(op.operands[1]).value;
  llvm::Value* one = llvm::ConstantFP::get(divisor->getType(), 1);
  // With a positive divisor, a zero keeps its sign. The divisor's own sign comes last.
  llvm::Value* size = magnitude(divisor);
  llvm::Value* reciprocal = to_lanes(b_.CreateFDiv(one, size));
  llvm::Value* rough = b_.CreateFMul(dividend, reciprocal);
  llvm::Value* excess = b_.CreateFMA(rough, to_lanes(size), b_.CreateFNeg(dividend));
  llvm::Value* quotient = b_.CreateFMA(b_.CreateFNeg(excess), reciprocal, rough);
  quotient = b_.CreateFMul(quotient, to_lanes(b_.CreateCopySign(one, divisor)));

  llvm::Value* is_zero =
      b_.CreateFCmpOEQ(dividend, llvm::Constant::getNullValue(dividend->getType()));
  llvm::Value* is_odd =
      b_.CreateNot(b_.CreateOr(is_moderate(dividend, is_wide ? 700 : 70), is_zero));
  llvm::Value* has_odd = any_lane(b_, masked(is_odd));
  llvm::Value* must_divide =
      b_.CreateOr(has_odd, b_.CreateNot(is_moderate(divisor, is_wide ? 200 : 30)));
  const auto divide = [&] {
    // Without the fence, LLVM would divide first and choose afterwards.
    return Values{
        b_.CreateFDiv(b_.CreateArithmeticFence(dividend, dividend->getType()), to_lanes(divisor))};
  };
  return build_if(must_divide, divide, [&] { return Values{quotient}; }, true)[0];
}

}  // namespace adjoin::cpu

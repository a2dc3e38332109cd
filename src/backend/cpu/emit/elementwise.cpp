#include "backend/cpu/emit/elementwise.h"

#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

#include <algorithm>

#include "ir/op_info.h"

namespace adjoin::cpu {
namespace {

using ir::Op;
using ir::OpCode;
using llvm::Value;
using Operands = std::span<Value* const>;
namespace Intrinsic = llvm::Intrinsic;

Value* number(const Value* like, double value) {
  return llvm::ConstantFP::get(like->getType(), value);
}
Value* zero(const Value* like) { return llvm::Constant::getNullValue(like->getType()); }

/// LLVM fuses a product and a sum only if both have this flag. Every product gets it, so the sum
/// decides.
Value* may_fuse(Value* value) {
  if (auto* instruction = llvm::dyn_cast<llvm::Instruction>(value)) {
    instruction->setHasAllowContract(true);
  }
  return value;
}

bool is_derivative_product(const ir::Value* value) {
  if (const Op* negation = value->defined_by(OpCode::neg)) value = negation->operands[0];
  return value->defined_by(OpCode::guarded_mul) != nullptr;
}

Value* round_to(IRBuilder& b, Value* value, DType dtype) {
  return is_half(dtype) ? from_memory(b, to_memory(b, value, dtype), dtype) : value;
}

Value* call_libm(IRBuilder& b, std::string_view name, Operands x) {
  llvm::Type* element = x[0]->getType()->getScalarType();
  const std::vector<llvm::Type*> parameters(x.size(), element);
  const llvm::FunctionCallee callee = b.GetInsertBlock()->getModule()->getOrInsertFunction(
      std::string(name) + (element->isFloatTy() ? "f" : ""),
      llvm::FunctionType::get(element, parameters, false));
  const auto call = [&](llvm::ArrayRef<Value*> arguments) {
    llvm::CallInst* result = b.CreateCall(callee, arguments);
    result->setDoesNotAccessMemory();
    result->setDoesNotThrow();
    result->addFnAttr(llvm::Attribute::NoBuiltin);
    return result;
  };
  if (!x[0]->getType()->isVectorTy()) return call({x.data(), x.size()});
  Value* result = zero(x[0]);
  for (unsigned lane = 0; lane < width_of(x[0]); ++lane) {
    std::vector<Value*> arguments;
    for (Value* operand : x) arguments.push_back(b.CreateExtractElement(operand, lane));
    result = b.CreateInsertElement(result, call(arguments), lane);
  }
  return result;
}

Value* less(IRBuilder& b, DType dtype, Value* x, Value* y) {
  if (is_float(dtype)) return b.CreateFCmpOLT(x, y);
  return is_signed_integer(dtype) ? b.CreateICmpSLT(x, y) : b.CreateICmpULT(x, y);
}

Value* extremum(IRBuilder& b, bool is_max, DType dtype, Value* x, Value* y) {
  // This much is one instruction on x86, and gives y if either is NaN.
  Value* result = b.CreateSelect(is_max ? less(b, dtype, y, x) : less(b, dtype, x, y), x, y);
  return is_float(dtype) ? b.CreateSelect(b.CreateFCmpUNO(x, x), x, result) : result;
}

Value* compare(IRBuilder& b, OpCode code, DType dtype, Value* x, Value* y) {
  if (code == OpCode::lt) return less(b, dtype, x, y);
  if (code == OpCode::le)
    return is_float(dtype) ? b.CreateFCmpOLE(x, y) : b.CreateNot(less(b, dtype, y, x));
  if (code == OpCode::eq) return is_float(dtype) ? b.CreateFCmpOEQ(x, y) : b.CreateICmpEQ(x, y);
  return is_float(dtype) ? b.CreateFCmpUNE(x, y) : b.CreateICmpNE(x, y);
}

Value* cast(IRBuilder& b, Value* x, DType from, DType to) {
  llvm::Type* type = shaped_like(x, register_type(b, to));
  if (to == DType::boolean) return compare(b, OpCode::ne, from, x, zero(x));
  if (is_float(from) && is_float(to)) return round_to(b, b.CreateFPCast(x, type), to);
  if (is_float(to)) {
    return round_to(b, is_signed_integer(from) ? b.CreateSIToFP(x, type) : b.CreateUIToFP(x, type),
                    to);
  }
  if (!is_float(from)) return b.CreateIntCast(x, type, is_signed_integer(from));
  return b.CreateIntrinsic(is_signed_integer(to) ? Intrinsic::fptosi_sat : Intrinsic::fptoui_sat,
                           {type, x->getType()}, {x});
}

Value* float_remainder(IRBuilder& b, Operands x) {
  Value* rest = call_libm(b, "fmod", x);
  Value* signs_differ =
      b.CreateXor(b.CreateFCmpOLT(rest, zero(rest)), b.CreateFCmpOLT(x[1], zero(rest)));
  Value* shifted = b.CreateSelect(signs_differ, b.CreateFAdd(rest, x[1]), rest);
  return b.CreateSelect(b.CreateFCmpOEQ(rest, zero(rest)), b.CreateCopySign(zero(rest), x[1]),
                        shifted);
}

Value* float_op(IRBuilder& b, const Op& op, Operands x) {
  const auto if_zero = [&](Value* tested, double replacement, Value* otherwise) {
    return b.CreateSelect(b.CreateFCmpOEQ(tested, zero(tested)), number(tested, replacement),
                          otherwise);
  };
  switch (op.code) {
    case OpCode::add: {
      Value* sum = b.CreateFAdd(x[0], x[1]);
      return std::ranges::any_of(op.operands, is_derivative_product) ? may_fuse(sum) : sum;
    }
    case OpCode::sub: return b.CreateFSub(x[0], x[1]);
    case OpCode::mul: return may_fuse(b.CreateFMul(x[0], x[1]));
    case OpCode::div: return b.CreateFDiv(x[0], x[1]);
    case OpCode::rem: return float_remainder(b, x);
    case OpCode::neg: return b.CreateFNeg(x[0]);
    case OpCode::sign:
      return b.CreateSelect(b.CreateFCmpUEQ(x[0], zero(x[0])), x[0],
                            b.CreateCopySign(number(x[0], 1), x[0]));
    case OpCode::fma: return b.CreateFMA(x[0], x[1], x[2]);
    case OpCode::guarded_mul: {
      const ir::Guards guards = ir::guards_of(op.attributes);
      Value* left = guards[1] ? if_zero(x[1], 0, x[0]) : x[0];
      return may_fuse(b.CreateFMul(left, guards[0] ? if_zero(x[0], 0, x[1]) : x[1]));
    }
    case OpCode::guarded_div: return b.CreateFDiv(x[0], if_zero(x[0], 1, x[1]));
    case OpCode::copysign: return b.CreateCopySign(x[0], x[1]);
    case OpCode::abs: return b.CreateUnaryIntrinsic(Intrinsic::fabs, x[0]);
    case OpCode::sqrt: return b.CreateUnaryIntrinsic(Intrinsic::sqrt, x[0]);
    case OpCode::floor: return b.CreateUnaryIntrinsic(Intrinsic::floor, x[0]);
    case OpCode::ceil: return b.CreateUnaryIntrinsic(Intrinsic::ceil, x[0]);
    case OpCode::round: return b.CreateUnaryIntrinsic(Intrinsic::nearbyint, x[0]);
    case OpCode::trunc: return b.CreateUnaryIntrinsic(Intrinsic::trunc, x[0]);
    default: return call_libm(b, info(op).name, x);
  }
}

Value* floor_divide(IRBuilder& b, DType dtype, Value* x, Value* y) {
  if (!is_signed_integer(dtype)) return b.CreateUDiv(x, y);
  if (const llvm::APInt* power = nullptr;
      llvm::PatternMatch::match(y, llvm::PatternMatch::m_Power2(power)) && !power->isNegative())
    return b.CreateAShr(x, power->logBase2());
  // The processor traps on the lowest integer over -1.
  Value* is_minus_one = b.CreateICmpEQ(y, llvm::Constant::getAllOnesValue(y->getType()));
  Value* divisor = b.CreateSelect(is_minus_one, llvm::ConstantInt::get(y->getType(), 1), y);
  Value* quotient = b.CreateSDiv(x, divisor);
  Value* rounded_up = b.CreateAnd(b.CreateICmpNE(b.CreateMul(quotient, divisor), x),
                                  b.CreateIsNeg(b.CreateXor(x, y)));
  return b.CreateSelect(is_minus_one, b.CreateNeg(x),
                        b.CreateSub(quotient, b.CreateZExt(rounded_up, x->getType())));
}

Value* shift(IRBuilder& b, OpCode code, DType dtype, Value* x, Value* count) {
  Value* most = llvm::ConstantInt::get(x->getType(), (8 * byte_size(dtype)) - 1);
  Value* too_far = b.CreateICmpUGT(count, most);
  Value* safe = b.CreateSelect(too_far, most, count);
  if (code == OpCode::shr && is_signed_integer(dtype)) return b.CreateAShr(x, safe);
  return b.CreateSelect(too_far, zero(x),
                        code == OpCode::shl ? b.CreateShl(x, safe) : b.CreateLShr(x, safe));
}

Value* integer_op(IRBuilder& b, OpCode code, DType dtype, Operands x) {
  switch (code) {
    case OpCode::add:
      return dtype == DType::boolean ? b.CreateOr(x[0], x[1]) : b.CreateAdd(x[0], x[1]);
    case OpCode::sub: return b.CreateSub(x[0], x[1]);
    case OpCode::mul: return b.CreateMul(x[0], x[1]);
    case OpCode::div: return floor_divide(b, dtype, x[0], x[1]);
    case OpCode::rem:
      return b.CreateSub(x[0], b.CreateMul(floor_divide(b, dtype, x[0], x[1]), x[1]));
    case OpCode::neg: return b.CreateNeg(x[0]);
    case OpCode::abs:
      return b.CreateSelect(less(b, dtype, x[0], zero(x[0])), b.CreateNeg(x[0]), x[0]);
    case OpCode::sign:
      return b.CreateSub(b.CreateZExt(less(b, dtype, zero(x[0]), x[0]), x[0]->getType()),
                         b.CreateZExt(less(b, dtype, x[0], zero(x[0])), x[0]->getType()));
    case OpCode::bit_and: return b.CreateAnd(x[0], x[1]);
    case OpCode::bit_or: return b.CreateOr(x[0], x[1]);
    case OpCode::bit_xor: return b.CreateXor(x[0], x[1]);
    case OpCode::bit_not: return b.CreateNot(x[0]);
    case OpCode::shl:
    case OpCode::shr: return shift(b, code, dtype, x[0], x[1]);
    default: internal_error("an integer op has no instruction");
  }
}

}  // namespace

Value* emit_elementwise(IRBuilder& b, const Op& op, Operands x) {
  const DType from = op.operands[0]->dtype();
  const DType to = op.result()->dtype();
  switch (op.code) {
    case OpCode::select: return b.CreateSelect(x[0], x[1], x[2]);
    case OpCode::cast: return cast(b, x[0], from, to);
    case OpCode::bitcast:
      return from_memory(
          b, b.CreateBitCast(to_memory(b, x[0], from), shaped_like(x[0], memory_type(b, to))), to);
    case OpCode::min:
    case OpCode::max: return extremum(b, op.code == OpCode::max, from, x[0], x[1]);
    case OpCode::eq:
    case OpCode::ne:
    case OpCode::lt:
    case OpCode::le: return compare(b, op.code, from, x[0], x[1]);
    default:
      return is_float(to) ? round_to(b, float_op(b, op, x), to) : integer_op(b, op.code, to, x);
  }
}

Value* emit_combine(IRBuilder& b, ir::Combine how, DType dtype, Value* total, Value* term) {
  if (how != ir::Combine::sum) return extremum(b, how == ir::Combine::max, dtype, term, total);
  if (is_float(dtype)) return round_to(b, may_fuse(b.CreateFAdd(total, term)), dtype);
  const std::array operands = {total, term};
  return integer_op(b, OpCode::add, dtype, operands);
}

}  // namespace adjoin::cpu

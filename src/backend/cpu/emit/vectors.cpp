#include "backend/cpu/emit/vectors.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/MDBuilder.h>

#include <bit>

namespace adjoin::cpu {
namespace {

llvm::Value* encode_bf16(IRBuilder& b, llvm::Value* value) {
  llvm::Type* word = shaped_like(value, b.getInt32Ty());
  const auto number = [&](std::uint32_t n) { return llvm::ConstantInt::get(word, n); };
  llvm::Value* bits = b.CreateBitCast(value, word);
  llvm::Value* is_odd = b.CreateAnd(b.CreateLShr(bits, 16), 1);
  llvm::Value* rounded = b.CreateAdd(b.CreateAdd(bits, number(0x7fff)), is_odd);
  llvm::Value* chosen =
      b.CreateSelect(b.CreateFCmpUNO(value, value), b.CreateOr(bits, 0x400000), rounded);
  return b.CreateTrunc(b.CreateLShr(chosen, 16), shaped_like(value, b.getInt16Ty()));
}

llvm::Value* part(IRBuilder& b, llvm::Value* vector, unsigned first, unsigned count) {
  return b.CreateShuffleVector(vector, llvm::createSequentialMask(first, count, 0));
}

}  // namespace

llvm::Type* register_type(IRBuilder& b, DType dtype) {
  if (dtype == DType::boolean) return b.getInt1Ty();
  return is_half(dtype) ? b.getFloatTy() : memory_type(b, dtype);
}

llvm::Type* memory_type(IRBuilder& b, DType dtype) {
  if (dtype == DType::f64) return b.getDoubleTy();
  if (dtype == DType::f32) return b.getFloatTy();
  return b.getIntNTy(static_cast<unsigned>(8 * byte_size(dtype)));
}

llvm::Value* to_memory(IRBuilder& b, llvm::Value* value, DType dtype) {
  llvm::Type* type = shaped_like(value, memory_type(b, dtype));
  if (dtype == DType::boolean) return b.CreateZExt(value, type);
  if (dtype == DType::bf16) return encode_bf16(b, value);
  if (dtype != DType::f16) return value;
  return b.CreateBitCast(b.CreateFPTrunc(value, shaped_like(value, b.getHalfTy())), type);
}

llvm::Value* from_memory(IRBuilder& b, llvm::Value* value, DType dtype) {
  llvm::Type* type = shaped_like(value, register_type(b, dtype));
  if (dtype == DType::boolean) return b.CreateIsNotNull(value);
  if (dtype == DType::bf16) {
    return b.CreateBitCast(b.CreateShl(b.CreateZExt(value, shaped_like(value, b.getInt32Ty())), 16),
                           type);
  }
  if (dtype != DType::f16) return value;
  return b.CreateFPExt(b.CreateBitCast(value, shaped_like(value, b.getHalfTy())), type);
}

llvm::Constant* constant(IRBuilder& b, runtime::Scalar value) {
  llvm::Type* type = register_type(b, value.dtype());
  if (is_float(value.dtype())) return llvm::ConstantFP::get(type, value.as_double());
  return llvm::ConstantInt::get(type, static_cast<std::uint64_t>(value.as_int()),
                                is_signed_integer(value.dtype()));
}

llvm::Type* shaped_like(const llvm::Value* like, llvm::Type* element) {
  return like->getType()->getWithNewType(element);
}

unsigned width_of(const llvm::Value* vector) {
  return llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements();
}

llvm::Value* spread(IRBuilder& b, Lanes lanes, unsigned width) {
  if (lanes.is_vector()) return lanes.value;
  llvm::Value* splat = b.CreateVectorSplat(width, lanes.value);
  if (lanes.stride == 0) return splat;
  std::vector<llvm::Constant*> steps;
  for (std::uint64_t lane = 0; lane < width; ++lane) {
    steps.push_back(b.getInt64(lane * static_cast<std::uint64_t>(lanes.stride)));
  }
  return b.CreateAdd(splat, llvm::ConstantVector::get(steps));
}

llvm::Value* any_lane(IRBuilder& b, llvm::Value* mask) {
  return mask->getType()->isVectorTy() ? b.CreateOrReduce(mask) : mask;
}

llvm::Value* first_lane(IRBuilder& b, llvm::Value* mask) {
  llvm::Value* bits = b.CreateBitCast(mask, b.getIntNTy(width_of(mask)));
  return b.CreateZExtOrTrunc(b.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, bits, b.getFalse()),
                             b.getInt32Ty());
}

llvm::Value* pointer_at(IRBuilder& b, llvm::Value* table, std::size_t k) {
  return b.CreateLoad(b.getPtrTy(), b.CreateConstGEP1_64(b.getPtrTy(), table, k));
}

llvm::MDNode* rarely_true(IRBuilder& b) {
  return llvm::MDBuilder(b.getContext()).createUnlikelyBranchWeights();
}

llvm::Value* reduce_lanes(IRBuilder& b, llvm::Value* vector, const Combiner& combine) {
  const unsigned width = width_of(vector);
  if (width == 1) return b.CreateExtractElement(vector, std::uint64_t{0});
  const unsigned whole = std::bit_floor(width);
  if (whole == width) {
    llvm::Value* low = part(b, vector, 0, width / 2);
    return reduce_lanes(b, combine(low, part(b, vector, width / 2, width / 2)), combine);
  }
  // The lanes past the power of two are folded onto the first ones.
  const unsigned rest = width - whole;
  llvm::Value* head = part(b, vector, 0, whole);
  if (rest == 1)
    return combine(reduce_lanes(b, head, combine), b.CreateExtractElement(vector, whole));
  llvm::Value* both = combine(
      head, b.CreateShuffleVector(vector, llvm::createSequentialMask(whole, rest, whole - rest)));
  llvm::SmallVector<int, 16> picks = llvm::createSequentialMask(0, rest, 0);
  picks.append(llvm::createSequentialMask(whole + rest, whole - rest, 0));
  return reduce_lanes(b, b.CreateShuffleVector(both, head, picks), combine);
}

}  // namespace adjoin::cpu

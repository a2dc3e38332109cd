// LLVM values that are one scalar or one for each SIMD lane.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <functional>

#include "runtime/scalar.h"

namespace adjoin::cpu {

using IRBuilder = llvm::IRBuilder<>;

/// A vector; or a scalar, which is lane 0 of an integer that grows by `stride` from lane to lane.
struct Lanes {
  llvm::Value* value = nullptr;
  std::int64_t stride = 0;

  bool is_vector() const { return value->getType()->isVectorTy(); }
  bool is_uniform() const { return !is_vector() && stride == 0; }
};

/// Halves are held as f32, and bool as one bit.
llvm::Type* register_type(IRBuilder& b, DType dtype);
llvm::Type* memory_type(IRBuilder& b, DType dtype);
llvm::Value* to_memory(IRBuilder& b, llvm::Value* value, DType dtype);
llvm::Value* from_memory(IRBuilder& b, llvm::Value* value, DType dtype);
llvm::Constant* constant(IRBuilder& b, runtime::Scalar value);

/// `element`, or a vector of it if `like` is one.
llvm::Type* shaped_like(const llvm::Value* like, llvm::Type* element);
unsigned width_of(const llvm::Value* vector);

llvm::Value* spread(IRBuilder& b, Lanes lanes, unsigned width);
llvm::Value* any_lane(IRBuilder& b, llvm::Value* mask);
llvm::Value* first_lane(IRBuilder& b, llvm::Value* mask);
llvm::Value* pointer_at(IRBuilder& b, llvm::Value* table, std::size_t k);
/// Weights for a conditional branch.
llvm::MDNode* rarely_true(IRBuilder& b);

/// Combines the lanes pairwise, in an order that depends on the width alone.
using Combiner = std::function<llvm::Value*(llvm::Value*, llvm::Value*)>;
llvm::Value* reduce_lanes(IRBuilder& b, llvm::Value* vector, const Combiner& combine);

}  // namespace adjoin::cpu

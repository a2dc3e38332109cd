// Element-wise ops as LLVM instructions. The operands are all scalars, or all vectors of one width.
#pragma once

#include <span>

#include "backend/cpu/emit/vectors.h"
#include "ir/ir.h"

namespace adjoin::cpu {

/// An integer divisor must not be zero.
llvm::Value* emit_elementwise(IRBuilder& b, const ir::Op& op, std::span<llvm::Value* const> x);

/// One step of a reduction, which may take in a product as a fused multiply-add.
llvm::Value* emit_combine(IRBuilder& b, ir::Combine how, DType dtype, llvm::Value* total,
                          llvm::Value* term);

}  // namespace adjoin::cpu

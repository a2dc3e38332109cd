// Small pieces of code on buffers, and questions about them.
#pragma once

#include "ir/builder.h"

namespace adjoin::loops {

/// The allocation, parameter, constant or tape that a buffer or array lies in.
const ir::Value* root_of(const ir::Value* buffer);

/// One independent loop for each size. The innermost gets `lanes`.
void for_each_independent(ir::Builder& builder, const ir::Dims& dims,
                          const std::function<void(const ir::Values&)>& body, int lanes = 0);

/// A view of the buffer with one axis if its size is constant, and otherwise the buffer itself.
ir::Value* flattened(ir::Builder& builder, ir::Value* buffer);

/// Puts a scalar or array into the part of `target` at `indices`.
void copy_into(ir::Builder& builder, ir::Value* target, ir::Value* source,
               const ir::Values& indices = {});

}  // namespace adjoin::loops

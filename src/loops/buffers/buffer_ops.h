// Small pieces of code on buffers, and questions about them.
#pragma once

#include "ir/builder.h"

namespace adjoin::loops {

/// The allocation, parameter, constant or tape that a buffer or array lies in.
const ir::Value* root_of(const ir::Value* buffer);

/// Whether an op in the block, at any depth, may write to what lies in `root`.
bool may_write(const ir::Block& block, const ir::Value* root);

/// An independent loop that adds up its terms.
ir::Value* sum_independent(ir::Builder& builder, ir::Value* count,
                           const std::function<ir::Value*(ir::Value*)>& term, int lanes = 0);

/// A branch that is planned as if the value were never NaN.
void if_nan(ir::Builder& builder, ir::Value* value, const std::function<void()>& body);

/// One independent loop for each size. The innermost gets `lanes`.
void for_each_independent(ir::Builder& builder, const ir::Dims& dims,
                          const std::function<void(const ir::Values&)>& body, int lanes = 0);

/// A view of the buffer with one axis if its size is constant, and otherwise the buffer itself.
ir::Value* flattened(ir::Builder& builder, ir::Value* buffer);

/// Puts a scalar or array into the part of `target` at `indices`.
void copy_into(ir::Builder& builder, ir::Value* target, ir::Value* source,
               const ir::Values& indices = {});

struct WholeCopy {
  ir::Value* target;
  ir::Value* source;
};
/// If the op is a nest that copies all of one array to another, as `copy_into` makes.
std::optional<WholeCopy> as_whole_copy(const ir::Op& op);

}  // namespace adjoin::loops

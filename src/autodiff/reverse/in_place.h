// The arrays that are updated in place. Reverse mode must not keep their old values, which would
// cost a copy for each update, so it saves what is read from them instead.
#pragma once

#include "ir/analysis/flow.h"

namespace adjoin::autodiff {

/// Whether saving the array costs much more than `work` does.
bool is_too_large_to_save(const ir::Type& type, double work);

/// Whether the op reads its array operands' elements, as `index` and `dot` do. An `update` or a
/// `reshape` only passes the array on in a new form.
bool reads_values(const ir::Op& op);

/// Has an edge from each array to its later forms, through the ops that do not read it.
ir::FlowGraph array_forms(const ir::Block& block);

/// The loop's state that is too large to save for the work that an iteration does, and all arrays
/// that are made from it.
ir::ValueSet arrays_updated_in_place(const ir::Op& loop);

}  // namespace adjoin::autodiff

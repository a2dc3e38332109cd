// The separate decisions and rewrites that `simplify` applies.
#pragma once

#include <optional>

#include "ir/analysis/flow.h"
#include "ir/analysis/ranges.h"
#include "ir/builder.h"
#include "ir/loop.h"

namespace adjoin::passes {

/// An element with this much work is computed by long loops of its own.
inline constexpr double least_work_of_long_loops = 500;

/// The number of sweeps over each array that has no other reads. A sweep is a read that runs no
/// more often than the array has elements, and that lies in no loop with state.
using ReadCounts = std::unordered_map<const ir::Value*, int>;
ReadCounts count_sweeps(const ir::Function& function, ir::OpCode maker = ir::OpCode::for_loop);

/// The result of a check, comparison, min, max or remainder that the ranges settle; else null.
ir::Value* decide_by_ranges(ir::Builder& builder, const ir::Ranges& ranges, ir::OpCode code,
                            const ir::Values& operands);

/// Rewrites an `update` of a `stack` at a constant index as another `stack`, or gives null.
ir::Value* update_listed(ir::Builder& builder, const ir::Values& operands);

/// The results of a loop or dot that uses only constants, within a cap on work and size.
std::optional<ir::Values> evaluate_if_constant(ir::Builder& builder, ir::Op& op);

/// Whether both sides are a few scalar ops that cannot fail.
bool is_better_as_select(const ir::Op& branch);

/// Where every iteration adds to the same element, sums first and adds once, after the loop.
bool sum_before_adding(ir::Builder& builder, ir::Op& loop);

/// The array that output k merely copies, an earlier output that equals it, or itself.
ir::Value* equivalent_output(const ir::Loop& loop, std::size_t k);

}  // namespace adjoin::passes

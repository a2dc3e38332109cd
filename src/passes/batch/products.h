// Which products and solves can be joined across a loop, and how their matrices are laid end to
// end.
#pragma once

#include "ir/builder.h"
#include "passes/calls/call_graph.h"

namespace adjoin::passes {

/// With this many rows, a product already pays for the packing of its other factor.
inline constexpr std::int64_t rows_of_a_large_product = 128;

/// Whether a dot has a large matrix among its factors and its result. Lowering keeps such a dot
/// whole even if it is thin, since a loop around it may turn it into a large one.
bool may_be_batched(const ir::Op& dot, Goal goal);

/// Whether one of a dot's three matrices is much larger than the other two. Joining dots saves
/// passes over that one, but sends the others through memory.
bool outweighs_the_others(const ir::Op& dot, const ir::Value* matrix);

/// A generic element counts as an f64.
double estimate_bytes(const ir::Type& type);

/// An operand whose rows, or columns, each give one row or column of the op's result.
struct BatchOperand {
  std::size_t position = 0;
  bool by_columns = false;
  /// How many rows or columns it has.
  std::int64_t lines = 0;
};

/// The operand of a dot or a solve that differs between the instances of a batch, if the others are
/// shared and it pays to join the instances.
std::optional<BatchOperand> batch_operand(const ir::Op& op,
                                          const std::function<bool(const ir::Value*)>& varies);

/// The op for all instances at once. `operands` has the batch operand of each instance along a new
/// first axis, and so does the result.
ir::Value* emit_batched(ir::Builder& builder, const ir::Op& op, BatchOperand batched,
                        ir::Values operands);

/// One matrix whose rows are the rows, or the columns, of all the matrices in `stacked`.
ir::Value* joined_lines(ir::Builder& builder, ir::Value* stacked, bool by_columns);

}  // namespace adjoin::passes

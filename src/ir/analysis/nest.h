// The loops without state that stack an array, one inside the other.
#pragma once

#include "ir/ir.h"

namespace adjoin::ir {

struct TabulateNest {
  /// What each loop stacks, and its index, outermost first. Empty if no such loop makes the array.
  std::vector<const Value*> arrays;
  Values indices;
  const Block* innermost = nullptr;
  /// What the innermost loop yields, which may still be a row.
  const Value* element = nullptr;

  static TabulateNest of(const Value* array);
  /// If `value` is x[i, j, ...] at exactly the nest's indices, that x; otherwise null.
  Value* read_in_step(const Value* value) const;
};

/// Whether it is an array that a loop without state stacks.
bool is_tabulated(const Value* array);

/// Whether it is the constant zero, or an array that loops or lists fill with it.
bool is_zeros(const Value* value);

}  // namespace adjoin::ir

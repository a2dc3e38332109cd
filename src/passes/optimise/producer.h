// The ops that compute one element of a loop's output. `simplify` uses them to inline a producer
// into its consumer:
//
//   y = for i: stack 2 * x[i];  ... y[k] ...   =>   ... 2 * x[k] ...
#pragma once

#include <optional>

#include "ir/ir.h"

namespace adjoin::passes {

struct Producer {
  /// One of the nested loops: its index, and the ops of its body that the element needs.
  struct Level {
    const ir::Value* index;
    std::vector<const ir::Op*> ops;
    bool uses_index;
  };

  /// Outermost first. If there are fewer than the array has axes, `element` is a row.
  std::vector<Level> levels;
  ir::Value* element = nullptr;
  /// The arrays that the ops use.
  ir::Values arrays;

  /// No dearer than reading the element from memory: a constant, a slice, a broadcast.
  bool is_free = true;
  /// Its rows are lists of such elements, so a read of one at a constant place is free too.
  bool lists_free_elements = false;
  /// Whether little work is shared by the elements of a row, so that they can be computed singly.
  bool has_light_rows = true;
  double element_work = 0;
};

/// Nothing, unless the array is stacked by a pure loop without state.
std::optional<Producer> producer_of(ir::Value* array);

}  // namespace adjoin::passes

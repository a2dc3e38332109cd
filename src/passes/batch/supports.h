// Finds the loops and arrays that are zero at all but a few places, as whatever is made linearly
// from a Jacobian's one-hot seed is. Needs scalar loops.
#pragma once

#include <set>

#include "ir/flat_map.h"
#include "ir/ir.h"

namespace adjoin::passes {

/// Along one axis, all is zero but at `centre` plus each of the offsets.
struct Support {
  std::size_t axis = 0;
  ir::Value* centre = nullptr;
  std::set<std::int64_t> offsets;
};

/// A loop without state, whose other iterations add only zeros to the accumulators around it.
struct SparseLoop {
  Support iterations;
  /// For each output, whether it is zero in the other iterations.
  std::vector<bool> is_sparse;
};

/// A dot with a guarded operand that is zero outside a support.
struct SparseDot {
  std::size_t side = 0;
  Support support;
  bool is_along_terms = false;
};

struct Supports {
  ir::FlatMap<const ir::Op*, SparseLoop> loops;
  ir::FlatMap<const ir::Op*, SparseDot> dots;
};

Supports find_supports(const ir::Function& function);

}  // namespace adjoin::passes

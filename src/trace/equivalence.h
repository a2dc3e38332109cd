// Whether two traces wrote the same program.
//
// Neither language shows what a function captures, so the only way to learn whether that has
// changed is to trace the function again and compare. Lines and names do not count.
#pragma once

#include <unordered_map>

#include "ir/ir.h"

namespace adjoin::trace {

/// The traced regions of functions that are not defined yet, since they are part of a recursion.
using OpenBodies = std::unordered_map<const ir::Function*, const ir::Block*>;

struct Likeness {
  /// What is made anew by each trace and cannot be looked into, as a user's callback is, counts as
  /// the same. Then only a difference is certain.
  bool trusts_the_unseen = false;
  const OpenBodies* open_bodies = nullptr;
};

/// Callees are compared too. Values from outside the blocks must be the very same.
bool are_equivalent(const ir::Block& a, const ir::Block& b, const Likeness& likeness = {});
bool are_equivalent(const ir::Function& a, const ir::Function& b, const Likeness& likeness = {});

/// In type, shape and bits.
bool have_same_elements(const ir::Tensor& a, const ir::Tensor& b);

}  // namespace adjoin::trace

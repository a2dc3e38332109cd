// Whether two traces gave the same program.
//
// Neither C++ nor Python shows what a function captures, so the only way to learn whether that has
// changed is to trace the function again and compare. Lines and names are ignored.
#pragma once

#include <unordered_map>

#include "ir/ir.h"

namespace adjoin::trace {

/// The traced regions of functions that are not defined yet, since they are part of a recursion.
using OpenBodies = std::unordered_map<const ir::Function*, const ir::Block*>;

struct EquivalenceOptions {
  /// Treats opaque things that each trace makes anew, such as a user's callback, as the same. Then
  /// "different" is certain, but "equivalent" is not.
  bool ignores_opaque = false;
  const OpenBodies* open_bodies = nullptr;
};

/// Callees are compared too. Values from outside the blocks must be identical.
bool are_equivalent(const ir::Block& a, const ir::Block& b, const EquivalenceOptions& options = {});
bool are_equivalent(const ir::Function& a, const ir::Function& b,
                    const EquivalenceOptions& options = {});

/// Whether they have the same type, shape and bits.
bool have_same_elements(const ir::Tensor& a, const ir::Tensor& b);

}  // namespace adjoin::trace

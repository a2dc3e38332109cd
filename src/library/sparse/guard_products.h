// Entries of a sparse derivative share the elements of a product, on the ground that all but one
// of them contribute zero. That must hold where a zero meets inf or NaN too. Differentiation guards
// its own products with a zero tangent; these passes guard the rest.
#pragma once

#include "ir/ir.h"

namespace adjoin::library {

enum class Guarded : std::uint8_t {
  /// Dots and convolutions become loops, in which a factor that may be fixed at zero is guarded.
  dots,
  /// Such a factor of any product is guarded, and dots and convolutions stay whole.
  all_products,
};

/// Applies to its callees too. Finite results do not change, except by the order of a dot's sum.
/// Its own parameters are taken to vary (variation.h).
ir::Function guard_products(const ir::Function& function, Guarded guarded);

}  // namespace adjoin::library

// With colouring, several entries share one element of a product, because all but one of them
// contribute zero to it. That must hold even where such a zero is multiplied by inf or NaN.
// Differentiation already guards its products with a zero tangent, and this pass guards the rest.
#pragma once

#include "ir/ir.h"

namespace adjoin::library {

enum class Guarded : std::uint8_t {
  /// Dots and convolutions become loops, in which a factor that may be fixed at zero is guarded.
  dots,
  /// Such a factor of any product is guarded, and dots and convolutions stay whole.
  all_products,
};

/// Also rewrites the function's callees. Finite results do not change, except by the order of a
/// dot's sum. The function's parameters are taken to vary (variation.h).
ir::Function guard_products(const ir::Function& function, Guarded guarded);

}  // namespace adjoin::library

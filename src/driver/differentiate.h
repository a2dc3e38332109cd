// Differentiation with the passes that must come before and after it.
#pragma once

#include "autodiff/reverse/reverse.h"

namespace adjoin::driver {

/// `optimise`, and the masks that an earlier derivative has left for the next (autodiff/masks.h).
ir::Function prepare_for_derivative(const ir::Function& function);

// These take any function, and give results that are ready to use.

/// With more `directions`, it takes and gives so many sets of tangents. The function must then have
/// no calls, since a custom rule says nothing of the derivatives of its own values.
ir::Function differentiate_forward(const ir::Function& function,
                                   const autodiff::DerivativeRequest& request,
                                   std::int64_t directions = 1);
autodiff::ReverseDerivative differentiate_reverse(const ir::Function& function,
                                                  const autodiff::DerivativeRequest& request);

}  // namespace adjoin::driver

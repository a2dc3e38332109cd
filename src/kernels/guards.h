// Guarded products and solves, in which a masked zero stays zero even when it is multiplied by inf
// or NaN. The BLAS or oneDNN kernel runs first, and these functions repair its result if needed.
#pragma once

#include <functional>

#include "kernels/routines.h"
#include "runtime/context.h"

namespace adjoin::kernels {

/// `kernel` has just computed the call's result. A repair runs it again on other arrays.
void apply_guards(const runtime::DotCall& call,
                  const std::function<void(const runtime::DotCall&)>& kernel);
void apply_guards(const runtime::ConvolutionCall& call,
                  const std::function<void(const runtime::ConvolutionCall&)>& kernel);

/// Each runs after the routine of the same name, and acts only if the flag `guarded_solution` is
/// set.
template <class T>
struct SolutionGuards {
  static void lu_solve(const RoutineArguments& arguments);
  static void triangular_solve(const RoutineArguments& arguments);
};

}  // namespace adjoin::kernels

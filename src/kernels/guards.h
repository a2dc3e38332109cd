// Guarded products and solves, in which a zero that stands for "does not count" stays zero even
// when it meets inf or NaN. The library's kernel runs first, and these mend its result if they have
// to.
#pragma once

#include <functional>

#include "kernels/routines.h"
#include "runtime/context.h"

namespace adjoin::kernels {

/// `kernel` has just made the call's result, and may be run on other arrays.
void apply_guards(const runtime::DotCall& call,
                  const std::function<void(const runtime::DotCall&)>& kernel);
void apply_guards(const runtime::ConvolutionCall& call,
                  const std::function<void(const runtime::ConvolutionCall&)>& kernel);

/// These follow the routines of the same names, and heed their flag `guarded_solution`.
template <class T>
struct SolutionGuards {
  static void lu_solve(const RoutineArguments& arguments);
  static void triangular_solve(const RoutineArguments& arguments);
};

}  // namespace adjoin::kernels

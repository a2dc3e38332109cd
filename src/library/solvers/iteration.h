// Applies a function until its value has converged, and says whether it did.
//
// A small step does not prove convergence: at a rate of 0.999, the remaining error is a thousand
// times the step. Elements may also differ greatly in size, so each is judged separately.
//
// The steps are taken in *stretches*, each a quarter as long as all the earlier ones together. An
// element's *pace* is the mean length of its steps in a stretch. Comparing the paces of two
// stretches gives its rate of convergence, and so an estimate of its remaining error.
#pragma once

#include <functional>

#include "adjoin/implicit.h"

namespace adjoin::library {

struct IterationEnd {
  detail::Leaves x;
  Array steps;
  Array has_converged;
  Array is_finite;
};

IterationEnd iterate_to_convergence(const std::function<detail::Leaves(const detail::Leaves&)>& f,
                                    const detail::Leaves& start, const FixedPointOptions& options);

}  // namespace adjoin::library

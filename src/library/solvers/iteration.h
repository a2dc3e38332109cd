// Applies a function until its value has settled, and says whether it did.
//
// A small step says little: at a rate of 0.999 the error is a thousand steps long. And no element's
// size says anything about another's. So the steps are taken in stretches, each a quarter as long
// as all before it, and each element is judged by how its mean step compares with the last
// stretch's.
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

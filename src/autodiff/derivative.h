// What the two modes of differentiation are asked for.
#pragma once

#include <vector>

namespace adjoin::autodiff {

using Positions = std::vector<std::size_t>;

struct DerivativeRequest {
  /// The float parameters and results to differentiate, by position.
  std::vector<std::size_t> parameters;
  std::vector<std::size_t> results;
  /// Promises that no element of a seed is zero, as with `grad`. Otherwise a zero in a seed means
  /// "does not count", and the products that it flows through are guarded.
  bool seeds_are_nonzero = false;
};

}  // namespace adjoin::autodiff

// The attributes of `dot` and `dot_into`.
#pragma once

#include <array>
#include "ir/ops/scalar/arithmetic.h"

namespace adjoin::ir {

struct DotAttributes {
  /// For each matrix, whether its transpose is multiplied.
  std::array<bool, 2> transposed{};
  /// They apply to each term.
  Guards guards{};
  /// Every copy of the op must add up its terms in the same order (autodiff/reverse/decisions.h).
  bool reproducible = false;

  void fields(auto& field) {
    field("transposed", transposed);
    field("guards", guards);
    field("reproducible", reproducible);
  }
  bool operator==(const DotAttributes&) const = default;
};

}  // namespace adjoin::ir

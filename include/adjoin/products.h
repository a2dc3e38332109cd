// Matrix and tensor products.
#pragma once

#include <string_view>
#include <vector>

#include "adjoin/array.h"

namespace adjoin {

/// As NumPy's: a vector is a row on the left and a column on the right; leading axes broadcast.
Array matmul(const Operand& a, const Operand& b);

/// As NumPy's, such as `einsum("bij,bj->bi", {a, x})`. Operands are contracted from left to right.
Array einsum(std::string_view subscripts, const std::vector<Array>& operands,
             Location where = Location::current());

template <class... Rest>
Array einsum(std::string_view subscripts, const Operand& first, const Rest&... rest)
  requires(std::convertible_to<Rest, Array> && ...)
{
  return einsum(subscripts, std::vector<Array>{first, rest...}, Location{});
}

}  // namespace adjoin

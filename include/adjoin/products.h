// Matrix and tensor products.
#pragma once

#include <string_view>
#include <vector>

#include "adjoin/array.h"

namespace adjoin {

/// As NumPy's: a vector is a row on the left and a column on the right; leading axes broadcast.
Array matmul(const Operand& a, const Operand& b);
/// Sums over the last axis of `a` and the last but one of `b`, or its only one. Scalars multiply.
Array dot(const Operand& a, const Operand& b);
/// Sums over the last axis of each. Scalars multiply.
Array inner(const Operand& a, const Operand& b);
/// The matrix of products of the flattened arrays.
Array outer(const Operand& a, const Operand& b);
/// The Kronecker product.
Array kron(const Operand& a, const Operand& b);
/// Sums over the last `count` axes of `a` and the first of `b`.
Array tensordot(const Operand& a, const Operand& b, int count = 2);
Array tensordot(const Operand& a, const Operand& b, const std::vector<int>& a_axes,
                const std::vector<int>& b_axes);
/// The dot product of the vectors along `axis`, with `a` conjugated. The other axes broadcast.
Array vecdot(const Operand& a, const Operand& b, int axis = -1);
/// The cross product of the vectors along `axis`.
Array cross(const Operand& a, const Operand& b, int axis = -1);

/// As NumPy's, such as `einsum("bij,bj->bi", {a, x})`. It chooses the cheapest order.
Array einsum(std::string_view subscripts, const std::vector<Array>& operands,
             Location where = Location::current());

template <class... Rest>
Array einsum(std::string_view subscripts, const Operand& first, const Rest&... rest)
  requires(std::convertible_to<Rest, Array> && ...)
{
  return einsum(subscripts, std::vector<Array>{first, rest...}, Location{});
}

}  // namespace adjoin

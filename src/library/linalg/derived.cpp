// Norms, powers, ranks and least squares, in terms of the factorisations.
#include <cmath>

#include "adjoin/statistics.h"
#include "library/linalg/common.h"

namespace adjoin::linalg {
namespace {

using library::fused;

/// The tolerance as matrices of one element, so that it broadcasts with the batch.
Array tolerance_for(X a, const std::optional<Array>& rtol, std::string_view name) {
  library::require_matrices(a, name);
  const DType dtype = library::float_type(a).dtype;
  const Array given =
      rtol ? stop_gradient(*rtol) : maximum(a.shape(-2), a.shape(-1)) * epsilon(asarray(0, dtype));
  return asarray(given, dtype)(ellipsis, newaxis, newaxis);
}

Array is_significant(X singular_values, X tolerance) {
  return singular_values > tolerance(0, 0) * singular_values.at(0).get(0);
}

Array pinv_of_matrix(X a, X tolerance) {
  const auto value = [&](X matrix) {
    const auto [u, s, vh] = svd(matrix, Basis::reduced);
    return matmul(transpose(vh) * where(is_significant(s, tolerance), 1 / s, 0), transpose(u));
  };
  // Golub and Pereyra's formula, which needs no gaps between the singular values.
  const auto rule = [](X matrix, X inverse, X tangent) {
    const Array turned = transpose(tangent);
    const Array off_range = turned - matmul(matmul(turned, matrix), inverse);
    const Array spread = matmul(matmul(turned, transpose(inverse)), inverse);
    return matmul(matmul(inverse, transpose(inverse)), off_range) -
           matmul(matmul(inverse, tangent), inverse) +
           (spread - matmul(matmul(inverse, matrix), spread));
  };
  return library::with_derivative(a, value, rule);
}

Array positive_power(X a, std::uint64_t exponent) {
  if (exponent == 1) return a;
  const Array root = positive_power(a, exponent / 2);
  const Array even_part = matmul(root, root);
  return exponent % 2 == 0 ? even_part : matmul(even_part, a);
}

/// The largest of some magnitudes, which is 0 if it is known that there are none.
Array largest(X magnitudes, const Axes& axes, KeepDims keep = KeepDims::no) {
  const bool is_empty = library::are_same(magnitudes.size(), 0);
  return is_empty ? sum(magnitudes, axes, keep) : max(magnitudes, axes, keep);
}

Array norm_of_matrices(X a, MatrixNorm kind) {
  switch (kind) {
    case MatrixNorm::frobenius: return norm(a, {-2, -1});
    case MatrixNorm::nuclear: return sum(svdvals(a), -1);
    case MatrixNorm::max_column_sum: return largest(sum(abs(a), -2), -1);
    case MatrixNorm::min_column_sum: return min(sum(abs(a), -2), -1);
    case MatrixNorm::max_singular_value: return largest(svdvals(a), -1);
    case MatrixNorm::min_singular_value: return min(svdvals(a), -1);
    case MatrixNorm::max_row_sum: return largest(sum(abs(a), -1), -1);
    case MatrixNorm::min_row_sum: return min(sum(abs(a), -1), -1);
  }
  library::reject(ErrorKind::value, "matrix_norm was given an unknown kind; use a MatrixNorm");
}

Array norm_of_vectors(X x, const Axes& axes, KeepDims keep, double order) {
  if (order == 2) return norm(x, axes, keep);
  if (order == 1) return sum(abs(x), axes, keep);
  if (order == 0) return count_nonzero(x, axes, keep);
  if (std::isinf(order)) return order > 0 ? largest(abs(x), axes, keep) : min(abs(x), axes, keep);
  const Array total = sum(pow(abs(x), order), axes, keep);
  if (order < 0) return pow(total, 1 / order);
  return where(total == 0, 0, pow(where(total == 0, 1, total), 1 / order));
}

}  // namespace

Array diagonal(const Operand& a, std::int64_t offset) {
  return adjoin::diagonal(a, offset, -2, -1);
}

Array trace(const Operand& a, std::int64_t offset) {
  return fused([&] { return sum(linalg::diagonal(a, offset), -1); });
}

Array matrix_rank(const Operand& a, const std::optional<Array>& rtol) {
  const auto rank = [](const Leaves& each) {
    return Leaves{count_nonzero(is_significant(svdvals(stop_gradient(each[0])), each[1]))};
  };
  return each_matrix("matrix_rank", {a, tolerance_for(a, rtol, "matrix_rank")}, rank).front();
}

Array pinv(const Operand& a, const std::optional<Array>& rtol) {
  const auto invert = [](const Leaves& each) { return Leaves{pinv_of_matrix(each[0], each[1])}; };
  return each_matrix("pinv", {a, tolerance_for(a, rtol, "pinv")}, invert).front();
}

Lstsq lstsq(const Operand& a, const Operand& b, const std::optional<Array>& rtol) {
  const Leaves parts = library::fused_all([&] {
    const Array tolerance = tolerance_for(a, rtol, "lstsq");
    if (b.ndim() == 0) library::require_rank(b, 1, "lstsq");
    const bool is_vector = b.ndim() == 1;
    const Array fitted =
        library::with_size(b, is_vector ? 0 : -2, a.shape(-2), "the right-hand side of lstsq");
    const auto fit = [&](const Leaves& each) {
      const Array rhs = is_vector ? squeeze(each[1], 1) : each[1];
      const Array x = matmul(pinv_of_matrix(each[0], each[2]), rhs);
      const Array s = svdvals(each[0]);
      return Leaves{x, sum(square(matmul(each[0], x) - rhs), 0),
                    count_nonzero(is_significant(s, each[2])), s};
    };
    return each_matrix("lstsq", {a, is_vector ? expand_dims(fitted, 1) : fitted, tolerance}, fit);
  });
  return {parts[0], parts[1], parts[2], parts[3]};
}

Array matrix_power(const Operand& a, std::int64_t exponent) {
  return fused([&] {
    const Array square = as_square(a, "matrix_power");
    if (exponent == 0) return broadcast_to(identity_like(square), square.shape());
    const auto count = static_cast<std::uint64_t>(exponent);
    return exponent > 0 ? positive_power(square, count) : positive_power(inv(square), -count);
  });
}

Array vector_norm(const Operand& x, const Axes& axes, KeepDims keep, double order) {
  if (std::isnan(order)) {
    library::reject(ErrorKind::value, "the order of vector_norm is NaN; give a number or infinity");
  }
  return fused([&] {
    const trace::ElementType type = library::float_type(x);
    return library::convert(norm_of_vectors(library::widened(x, type), axes, keep, order), type);
  });
}

Array matrix_norm(const Operand& a, MatrixNorm kind, KeepDims keep) {
  library::require_matrices(a, "matrix_norm");
  return fused([&] {
    const trace::ElementType type = library::float_type(a);
    const Array norms = library::convert(norm_of_matrices(library::widened(a, type), kind), type);
    return keep == keepdims ? norms(ellipsis, newaxis, newaxis) : norms;
  });
}

}  // namespace adjoin::linalg

// Norms, powers and traces.
#include <cmath>

#include "adjoin/statistics.h"
#include "library/linalg/common.h"
#include "library/reductions.h"

namespace adjoin::linalg {
namespace {

using library::fused;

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
  if (library::are_same(x.size(), 1)) return norm(x, axes, keep);
  // In units of the largest term, whose power may be out of range.
  const Array extreme =
      library::extreme_or_identity(abs(stop_gradient(x)), axes, keepdims, order > 0);
  const Array unit = where(isfinite(extreme) & (extreme > 0), extreme, 1);
  const Array total = sum(pow(abs(x) / unit, order), axes, keep);
  const Array root = order < 0 ? pow(total, 1 / order)
                               : where(total == 0, 0, pow(where(total == 0, 1, total), 1 / order));
  return root * reshape(unit, total.shape());
}

}  // namespace

Array diagonal(const Operand& a, std::int64_t offset) {
  return adjoin::diagonal(a, offset, -2, -1);
}

Array trace(const Operand& a, std::int64_t offset) {
  return fused([&] { return sum(linalg::diagonal(a, offset), -1); });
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

// Norms, powers, traces, and products and solves of tensors.
#include <cmath>

#include <numeric>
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
    return library::convert(norm_of_vectors(library::widened(x, type), axes, keep, order),
                            {part_type(type.dtype), type.weak});
  });
}

Array matrix_norm(const Operand& a, MatrixNorm kind, KeepDims keep) {
  library::require_matrices(a, "matrix_norm");
  return fused([&] {
    const trace::ElementType type = library::float_type(a);
    const Array norms = library::convert(norm_of_matrices(library::widened(a, type), kind),
                                         {part_type(type.dtype), type.weak});
    return keep == keepdims ? norms(ellipsis, newaxis, newaxis) : norms;
  });
}

Array cond(const Operand& a, MatrixNorm kind) {
  return fused([&] {
    const bool is_spectral =
        kind == MatrixNorm::max_singular_value || kind == MatrixNorm::min_singular_value;
    Array ratio;
    if (is_spectral) {
      const Array s = svdvals(a);
      ratio = kind == MatrixNorm::max_singular_value ? max(s, -1) / min(s, -1)
                                                     : min(s, -1) / max(s, -1);
    } else {
      ratio = matrix_norm(a, kind) * matrix_norm(inv(a), kind);
    }
    return where(isnan(ratio) & !any(isnan(a), {-2, -1}), infinity, ratio);
  });
}

Array multi_dot(const std::vector<Array>& factors, Location where) {
  detail::note(where);
  constexpr std::string_view labels = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  if (factors.size() < 2 || factors.size() >= labels.size()) {
    library::reject(ErrorKind::value, "multi_dot was given {} factors; give from 2 to {}",
                    factors.size(), labels.size() - 1);
  }
  std::string inputs;
  std::string output;
  for (std::size_t k = 0; k < factors.size(); ++k) {
    const bool is_first = k == 0;
    const bool is_last = k + 1 == factors.size();
    const bool is_vector = (is_first || is_last) && factors[k].ndim() == 1;
    if (!is_vector) library::require_rank(factors[k], 2, "multi_dot");
    if (!is_first) library::with_size(factors[k], 0, factors[k - 1].shape(-1), "multi_dot");
    inputs += is_vector ? labels.substr(is_first ? 1 : k, 1) : labels.substr(k, 2);
    inputs += is_last ? "->" : ",";
    if (!is_vector && (is_first || is_last)) output += labels[is_first ? 0 : k + 1];
  }
  return einsum(inputs + output, factors);
}

Array tensorinv(const Operand& a, int leading) {
  if (leading < 1 || leading > a.ndim()) {
    library::reject(ErrorKind::value,
                    "tensorinv cannot take {} axes of {} as rows; give from 1 to its rank", leading,
                    trace::type_of(a));
  }
  return fused([&] {
    std::vector<Size> shape = library::sizes_of(a);
    const Size rows =
        std::accumulate(shape.begin(), shape.begin() + leading, Size(1), std::multiplies());
    std::ranges::rotate(shape, shape.begin() + leading);
    return reshape(inv(reshape(a, {rows, -1})), shape);
  });
}

Array tensorsolve(const Operand& a, const Operand& b) {
  if (b.ndim() > a.ndim()) library::require_rank(b, a.ndim(), "tensorsolve");
  return fused([&] {
    Array matrix = a;
    for (int axis = 0; axis < b.ndim(); ++axis)
      matrix = library::with_size(matrix, axis, b.shape(axis), "tensorsolve");
    const std::vector<Size> shape = library::sizes_of(a);
    return reshape(solve(reshape(matrix, {b.size(), -1}), ravel(b)),
                   std::vector(shape.begin() + b.ndim(), shape.end()));
  });
}

}  // namespace adjoin::linalg

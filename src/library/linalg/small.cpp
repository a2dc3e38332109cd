#include "library/linalg/small.h"

#include "adjoin/data_types.h"
#include "adjoin/detail/unrolled.h"

namespace adjoin::linalg::small {
namespace {

/// I - tau v v^T, acting on the elements from `first` on.
struct Reflection {
  std::size_t first;
  /// Without its leading 1.
  Vector v;
  Array tau;

  void apply(Vector& x) const {
    Array weight = x[first];
    for (std::size_t i = 0; i < v.size(); ++i) weight += v[i] * x[first + 1 + i];
    weight *= tau;
    x[first] -= weight;
    for (std::size_t i = 0; i < v.size(); ++i) x[first + 1 + i] -= v[i] * weight;
  }
};

/// The reflection that clears `column` below `first`.
Reflection reflection_for(const Vector& column, std::size_t first) {
  Vector x(column.begin() + static_cast<std::ptrdiff_t>(first), column.end());
  const Array inverse_scale = 1 / scale_of(x);
  for (Array& element : x) element *= inverse_scale;
  Array tail = zeros_like(x[0]);
  for (std::size_t i = 1; i < x.size(); ++i) tail += square(x[i]);
  const Array is_clear = tail == 0;
  const Array length = where(is_clear, 1, copysign(sqrt(square(x[0]) + tail), x[0]));
  const Array head = where(is_clear, 1, x[0] + length);
  Reflection reflection{.first = first, .tau = where(is_clear, 0, head / length)};
  for (std::size_t i = 1; i < x.size(); ++i) reflection.v.push_back(x[i] / head);
  return reflection;
}

void subtract_multiple(Array& total, X factor, X unknown, bool is_guarded) {
  total = is_guarded ? total + library::guarded_product(unknown, -factor, {true, false})
                     : total - (factor * unknown);
}

}  // namespace

Matrix unpack(X a) {
  Matrix rows;
  for (X row : unstack(a)) rows.push_back(unstack(row));
  return rows;
}

Array pack(const Matrix& a) {
  Leaves rows;
  for (const Vector& row : a) rows.push_back(stack(row));
  return stack(rows);
}

Matrix transposed(const Matrix& a) {
  Matrix result(a.front().size());
  for (const Vector& row : a) {
    for (std::size_t j = 0; j < row.size(); ++j) result[j].push_back(row[j]);
  }
  return result;
}

Matrix identity(std::size_t side, DType dtype) {
  Matrix result(side, Vector(side, asarray(0, dtype)));
  for (std::size_t i = 0; i < side; ++i) result[i][i] = asarray(1, dtype);
  return result;
}

void swap_if(X condition, Array& a, Array& b) {
  const Array first = where(condition, b, a);
  b = where(condition, a, b);
  a = first;
}

Array scale_of(const Vector& elements) {
  const DType dtype = elements.front().dtype();
  const DType bits = library::signed_bits(dtype);
  Array largest = asarray(finfo(dtype).smallest_normal, dtype);
  for (X element : elements) largest = where(abs(element) > largest, abs(element), largest);
  const Array exponent_mask =
      library::bitcast(asarray(std::numeric_limits<double>::infinity(), dtype), bits);
  return library::bitcast(library::bitcast(largest, bits) & exponent_mask, dtype);
}

Array nan_unless_finite(const Matrix& a) {
  Array is_finite = true;
  for (X element : tree::leaves(a)) is_finite &= isfinite(element);
  return where(is_finite, 1, not_a_number);
}

Array map_columns(X b, FunctionRef<Vector(const Vector&)> f) {
  if (!is_small(b, max_unrolled_dense_side) && !(is_small(b) && library::are_same(b.shape(1), 1))) {
    const auto column = [&](X j) { return stack(f(unstack(b(slice(), j)))); };
    return transpose(tabulate(b.shape(1), column));
  }
  Matrix columns = transposed(unpack(b));
  for (Vector& column : columns) column = f(column);
  return pack(transposed(columns));
}

Vector substitute(const Matrix& a, Vector b, Triangle triangle, bool is_guarded) {
  detail::substitute_in_place(
      std::ssize(a), triangle,
      [&](std::size_t k) { b[k] = library::guarded_quotient(b[k], a[k][k], is_guarded); },
      [&](std::size_t i, std::size_t k) { subtract_multiple(b[i], a[i][k], b[k], is_guarded); });
  return b;
}

Lu Lu::factor(Matrix a) {
  const std::size_t n = a.size();
  Matrix swaps(n);
  for (std::size_t k = 0; k + 1 < n; ++k) {
    for (std::size_t i = k + 1; i < n; ++i) {
      const Array is_larger = swaps[i].emplace_back(abs(a[i][k]) > abs(a[k][k]));
      for (std::size_t j = k; j < n; ++j) swap_if(is_larger, a[k][j], a[i][j]);
    }
    // Below a pivot of zero there is nothing left to eliminate.
    const Array pivot = where(a[k][k] == 0, 1, a[k][k]);
    for (std::size_t i = k + 1; i < n; ++i) {
      a[i][k] /= pivot;
      for (std::size_t j = k + 1; j < n; ++j) a[i][j] -= a[i][k] * a[k][j];
    }
  }
  return {std::move(a), std::move(swaps)};
}

Vector Lu::eliminate(Vector b, bool is_guarded) const {
  for (std::size_t k = 0; k < b.size(); ++k) {
    for (std::size_t i = k + 1; i < b.size(); ++i) swap_if(swaps[i][k], b[k], b[i]);
    for (std::size_t i = k + 1; i < b.size(); ++i)
      subtract_multiple(b[i], packed[i][k], b[k], is_guarded);
  }
  return b;
}

Vector Lu::solve(Vector b, bool is_guarded) const {
  return substitute(packed, eliminate(std::move(b), is_guarded), Triangle::upper, is_guarded);
}

Vector Lu::solve_transposed(Vector b, bool is_guarded) const {
  b = substitute(transposed(packed), std::move(b), Triangle::lower, is_guarded);
  for (std::size_t k = b.size(); k-- > 0;) {
    for (std::size_t i = k + 1; i < b.size(); ++i)
      subtract_multiple(b[k], packed[i][k], b[i], is_guarded);
    for (std::size_t i = b.size() - 1; i > k; --i) swap_if(swaps[i][k], b[k], b[i]);
  }
  return b;
}

Array Lu::parity() const {
  Array is_odd = false;
  for (X swap : tree::leaves(swaps)) is_odd ^= swap;
  return where(is_odd, -1.0, 1.0);
}

Matrix cholesky(Matrix a) {
  const std::size_t n = a.size();
  detail::cholesky_in_place(std::ssize(a),
                            [&](std::size_t i, std::size_t j) -> Array& { return a[i][j]; });
  Array is_definite = true;
  for (std::size_t i = 0; i < n; ++i) is_definite &= a[i][i] > 0;
  // A product, since `where` would give a failed factor a derivative of zero.
  const Array poison = where(is_definite, 1, not_a_number);
  const Array zero = zeros_like(a[0][0]);
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = 0; j < n; ++j) a[i][j] = j <= i ? a[i][j] * poison : zero;
  }
  return a;
}

std::pair<Matrix, Matrix> qr(const Matrix& a, std::size_t width) {
  const DType dtype = a[0][0].dtype();
  Matrix r_columns = transposed(a);
  Matrix q_rows = identity(a.size(), dtype);
  for (std::size_t k = 0; k < std::min(a.size() - 1, r_columns.size()); ++k) {
    const Reflection reflection = reflection_for(r_columns[k], k);
    for (std::size_t j = k; j < r_columns.size(); ++j) reflection.apply(r_columns[j]);
    for (std::size_t i = k + 1; i < a.size(); ++i) r_columns[k][i] = asarray(0, dtype);
    for (Vector& row : q_rows) reflection.apply(row);
  }
  for (Vector& row : q_rows) row.resize(width);
  for (Vector& column : r_columns) column.resize(width);
  return {q_rows, transposed(r_columns)};
}

}  // namespace adjoin::linalg::small

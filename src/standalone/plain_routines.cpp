// Matrices are column-major, as in LAPACK, so a(j) is column j.
#include "standalone/plain_routines.h"

#include <algorithm>

#include "adjoin/sorting.h"
#include "library/linalg/rotation.h"
#include "library/primitives.h"
#include "standalone/plain_complex_routines.h"

namespace adjoin::standalone {
namespace {

using library::iota;
using library::Leaves;
using X = const Array&;

/// Jacobi's method converges quadratically, in about ten sweeps. This limit only ends a loop that
/// rounding keeps going.
constexpr int max_sweeps = 60;

/// A bottom-up merge sort.
Array sorted_positions(X keys) {
  const Array n = keys.size();
  const auto merge = [&](const std::pair<Array, Array>& state) {
    X order = state.first;
    X width = state.second;
    const auto take = [&](const std::pair<Array, Array>& heads, X i) {
      const Array start = i - (i % (2 * width));
      const Array left = where(i == start, start, heads.first);
      const Array right = where(i == start, start + width, heads.second);
      const Array first = order(minimum(left, n - 1));
      const Array second = order(minimum(right, n - 1));
      const Array is_left = (left < start + width) & ((right >= minimum(start + (2 * width), n)) |
                                                      (keys(first) <= keys(second)));
      return std::pair(std::pair(left + is_left, right + !is_left), where(is_left, first, second));
    };
    return std::pair(scan(take, std::pair(0, 0), iota(keys.size())).second, 2 * width);
  };
  const auto goes_on = [&](const std::pair<Array, Array>& state) { return state.second < n; };
  return while_loop(goes_on, merge, std::pair(astype(iota(keys.size()), DType::i64), 1)).first;
}

/// The largest magnitude, or 1 if all are zero. Dividing by it keeps squares in range.
Array scale_of(X x) {
  const Array largest = max(concat({ravel(abs(x)), zeros({1}, x.dtype())}));
  return where(largest == 0, 1, largest);
}

Array length_of(X x) {
  const Array scale = scale_of(x);
  return scale * sqrt(sum(square(x / scale)));
}

Array leading_identity(const Size& rows, const Size& columns, DType dtype) {
  return tabulate(rows, columns, [&](X i, X j) { return astype(i == j, dtype); });
}

struct Rotated {
  Array columns;
  /// The same rotations, applied to an identity.
  Array basis;
  Array goes_on;
  Array sweeps;
};

/// One-sided Jacobi: rotates pairs of columns until all are orthogonal. The matrix must be scaled
/// to about 1.
Rotated orthogonalised(X columns) {
  const Size n = columns.shape(0);
  const double eps = linalg::epsilon(columns);
  const Array tolerance = eps * sqrt(astype(Array(columns.shape(1)), columns.dtype()) + 4);
  const auto rotate = [&](X p, X q, Rotated state) {
    const Array first = sum(square(state.columns(p)));
    const Array second = sum(square(state.columns(q)));
    const Array overlap = sum(state.columns(p) * state.columns(q));
    // A column this short is rounding error, which no rotation makes orthogonal.
    const Array is_needed = (abs(overlap) > tolerance * sqrt(first) * sqrt(second)) &
                            (minimum(first, second) > std::pow(eps, 4));
    const linalg::Rotation rotation(first, second, overlap, is_needed);
    for (Array* matrix : {&state.columns, &state.basis}) {
      // With the cosine taken out, each element takes two ops, where `apply` takes up to three.
      const Array x = (*matrix)(p)*rotation.cosine;
      const Array y = (*matrix)(q)*rotation.cosine;
      *matrix = matrix->at(p).set(x - (rotation.tangent * y)).at(q).set(y + (rotation.tangent * x));
    }
    // Test the rotation itself, since one whose angle rounds to zero would be `is_needed` in every
    // sweep.
    state.goes_on |= rotation.tangent != 0;
    return state;
  };
  const auto sweep = [&](const Rotated& before) {
    const auto pair_with = [&](X p, const Rotated& state) {
      return fori_loop(p + 1, n, [&](X q, const Rotated& s) { return rotate(p, q, s); }, state);
    };
    return fori_loop(0, n, pair_with,
                     Rotated{before.columns, before.basis, false, before.sweeps + 1});
  };
  return while_loop([](const Rotated& s) { return s.goes_on & (s.sweeps < max_sweeps); }, sweep,
                    Rotated{columns, leading_identity(n, n, columns.dtype()), true, 0});
}

/// Sorts non-negative floats, whose bit patterns have the same order as their values.
Array ascending_positions(X lengths) {
  const Array bits = library::bitcast(lengths, library::signed_bits(lengths.dtype()));
  return sorted_positions(bits);
}

/// A shift makes the matrix positive definite, and then its singular vectors are its eigenvectors.
Leaves eigh(X lower) {
  const Size n = lower.shape(0);
  const Array a = tabulate(n, n, [&](X j, X i) { return where(i >= j, lower(j, i), lower(i, j)); });
  const Array scaled = a / scale_of(a);
  const Array shift = 2 * maximum(sqrt(sum(square(scaled))), 1);
  const Array vectors = orthogonalised(scaled + (shift * leading_identity(n, n, a.dtype()))).basis;
  const Array values = tabulate(
      n, [&](X k) { return sum(sum(a * vectors(k), 1) * vectors(k)) / sum(square(vectors(k))); });
  // Distinct eigenvalues may round to the same shifted value, so sort by the unshifted ones.
  const Array ranks = tabulate(
      n, [&](X k) { return sum((values < values(k)) | ((values == values(k)) & (iota(n) < k))); });
  const Array order = sorted_positions(ranks);
  return {tabulate(n, [&](X k) { return values(order(k)); }),
          tabulate(n, [&](X k) { return vectors(order(k)); })};
}

/// (left vectors, values, right vectors) of a matrix with no more columns than rows.
Leaves tall_svd(X a, const Size& lefts, const Size& count, const Size& rights) {
  const Size n = a.shape(0);
  const Array scale = scale_of(a);
  const Rotated rotated = orthogonalised(a / scale);
  const Array lengths = tabulate(n, [&](X j) { return length_of(rotated.columns(j)); });
  const Array ascending = ascending_positions(lengths);
  const auto nth = [&](X x) { return [&](X j) { return x(ascending(Array(n) - 1 - j)); }; };
  // Columns of length zero have no direction until QR gives them one.
  const Leaves factors = library::call_routine(
      "qr", {tabulate(n, nth(rotated.columns))},
      {{a.dtype(), {lefts, rotated.columns.shape(1)}}, {a.dtype(), {n, lefts}}});
  const auto left = [&](X j) { return factors[0](j) * copysign(1, factors[1].at(j, j).get(1)); };
  return {tabulate(lefts, left), scale * tabulate(count, nth(lengths)),
          tabulate(rights, nth(rotated.basis))};
}

Leaves svd(X a, const Size& lefts, const Size& count, const Size& rights) {
  const auto tall = [&] { return tall_svd(a, lefts, count, rights); };
  const auto wide = [&] {
    const Leaves mirrored = tall_svd(transpose(a), rights, count, lefts);
    return Leaves{mirrored[2], mirrored[1], mirrored[0]};
  };
  Leaves parts;
  if (a.shape(0).is_constant() && a.shape(1).is_constant()) {
    parts = a.shape(0).value() <= a.shape(1).value() ? tall() : wide();
  } else {
    parts = cond(Array(a.shape(0)) <= Array(a.shape(1)), tall, wide);
  }
  return {parts[0], parts[1], transpose(parts[2])};
}

Leaves nan_unless_finite(X a, Leaves results) {
  for (Array& result : results) result = where(all(isfinite(a)), result, not_a_number);
  return results;
}

bool is_empty(X x) {
  return std::ranges::any_of(library::sizes_of(x),
                             [](const Size& size) { return library::are_same(size, 0); });
}

}  // namespace

Leaves plain_routine(std::string_view name, const Leaves& operands, const Leaves& results) {
  X a = operands[0];
  if (is_complex_routine(name)) return plain_complex_routine(name, a, results);
  if (is_empty(operands.back())) {
    // With an empty operand, the only result that can have elements is a complete basis.
    return tree::map(
        [](X like) {
          return like.ndim() == 2 ? leading_identity(like.shape(0), like.shape(1), like.dtype())
                                  : like;
        },
        results);
  }
  if (name == "argsort") return {sorted_positions(a)(window(0, results[0].size()))};
  if (name == "eigh") return nan_unless_finite(a, eigh(a));
  if (name == "eigvalsh") return nan_unless_finite(a, {eigh(a)[0]});
  if (name == "svd")
    return nan_unless_finite(a,
                             svd(a, results[0].shape(0), results[1].size(), results[2].shape(1)));
  invariant(name == "svdvals", "a routine has no plain form");
  const Size count = results[0].size();
  return nan_unless_finite(a, {svd(a, count, count, count)[1]});
}

}  // namespace adjoin::standalone

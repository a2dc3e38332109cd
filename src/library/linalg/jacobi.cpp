// The eigenvalues and singular values of small matrices.
#include <cmath>

#include "library/linalg/rotation.h"
#include "library/linalg/small.h"

namespace adjoin::linalg::small {
namespace {

/// Convergence is quadratic, and takes about five. This only ends a loop that rounding keeps going.
constexpr int max_sweeps = 30;

struct Sweeps {
  Matrix a;
  /// The rotations so far, applied to the rows of an identity.
  Matrix vectors;
  Array goes_on;
  Array count;
};

Sweeps converge(const Matrix& a, void (*sweep)(Sweeps&)) {
  const auto step = [&](Sweeps state) {
    sweep(state);
    state.count += 1;
    return state;
  };
  const auto goes_on = [](const Sweeps& state) {
    return state.goes_on & (state.count < max_sweeps);
  };
  return while_loop(goes_on, step, Sweeps{a, identity(a.size(), a[0][0].dtype()), true, 0});
}

Matrix times(Matrix a, X factor) {
  for (Vector& row : a) {
    for (Array& element : row) element *= factor;
  }
  return a;
}

Array inner_product(const Vector& x, const Vector& y) {
  Array total = x[0] * y[0];
  for (std::size_t i = 1; i < x.size(); ++i) total += x[i] * y[i];
  return total;
}

/// Puts `keys` in ascending order, and the rows of each matrix with them.
void sort_rows(Vector& keys, std::initializer_list<Matrix*> matrices) {
  for (std::size_t end = keys.size(); end > 1; --end) {
    for (std::size_t i = 1; i < end; ++i) {
      const Array is_reversed = keys[i] < keys[i - 1];
      swap_if(is_reversed, keys[i - 1], keys[i]);
      for (Matrix* matrix : matrices) {
        for (std::size_t j = 0; j < (*matrix)[i].size(); ++j) {
          swap_if(is_reversed, (*matrix)[i - 1][j], (*matrix)[i][j]);
        }
      }
    }
  }
}

/// Clears each element off the diagonal in turn. Only the upper triangle is kept.
void symmetric_sweep(Sweeps& state) {
  const std::size_t n = state.a.size();
  const auto at = [&](std::size_t i, std::size_t j) -> Array& {
    return state.a[std::min(i, j)][std::max(i, j)];
  };
  for (std::size_t p = 0; p < n; ++p) {
    for (std::size_t q = p + 1; q < n; ++q) {
      const Rotation rotation(at(p, p), at(q, q), at(p, q), at(p, q) != 0);
      at(p, p) -= rotation.tangent * at(p, q);
      at(q, q) += rotation.tangent * at(p, q);
      at(p, q) = zeros_like(at(p, q));
      for (std::size_t k = 0; k < n; ++k) {
        if (k != p && k != q) rotation.apply(at(k, p), at(k, q));
      }
      rotation.apply(state.vectors[p], state.vectors[q]);
    }
  }
  // The largest element began near 1.
  state.goes_on = false;
  for (std::size_t p = 0; p < n; ++p) {
    for (std::size_t q = p + 1; q < n; ++q) state.goes_on |= abs(at(p, q)) > epsilon(at(p, q)) / 8;
  }
}

/// Makes each pair of rows orthogonal in turn.
void one_sided_sweep(Sweeps& state) {
  Matrix& rows = state.a;
  const double eps = epsilon(rows[0][0]);
  // A row this short is rounding error, which no rotation makes orthogonal.
  const double negligible = std::pow(eps, 4);
  state.goes_on = false;
  for (std::size_t p = 0; p < rows.size(); ++p) {
    for (std::size_t q = p + 1; q < rows.size(); ++q) {
      const Array first = inner_product(rows[p], rows[p]);
      const Array second = inner_product(rows[q], rows[q]);
      const Array overlap = inner_product(rows[p], rows[q]);
      const Array is_needed = (abs(overlap) > 2 * eps * sqrt(first * second)) &
                              (first > negligible) & (second > negligible);
      const Rotation rotation(first, second, overlap, is_needed);
      rotation.apply(rows[p], rows[q]);
      rotation.apply(state.vectors[p], state.vectors[q]);
      state.goes_on |= is_needed;
    }
  }
}

Array length_of(const Vector& x) {
  const Array scale = scale_of(x);
  const Vector scaled = times({x}, 1 / scale).front();
  return scale * sqrt(inner_product(scaled, scaled));
}

Svd tall_svd(const Matrix& a, Basis basis) {
  const Array scale = scale_of(tree::leaves(a));
  Sweeps state = converge(times(transposed(a), 1 / scale), &one_sided_sweep);
  Vector negated;
  for (const Vector& column : state.a) negated.push_back(-length_of(column));
  sort_rows(negated, {&state.a, &state.vectors});
  // The columns are orthogonal, but those of length zero have no direction until QR gives them one.
  auto [u, r] = qr(transposed(state.a), basis == Basis::complete ? a.size() : negated.size());
  for (Vector& row : u) {
    for (std::size_t j = 0; j < negated.size(); ++j) row[j] *= copysign(1, r[j][j]);
  }
  const Array poison = nan_unless_finite(a);
  return {pack(times(u, poison)), stack(times({negated}, -scale * poison).front()),
          pack(times(state.vectors, poison))};
}

}  // namespace

Eigh eigh(X a) {
  const Matrix elements = unpack(a);
  const Array scale = scale_of(tree::leaves(elements));
  const Array poison = nan_unless_finite(elements);
  Sweeps state = converge(times(elements, 1 / scale), &symmetric_sweep);
  Vector values;
  for (std::size_t i = 0; i < elements.size(); ++i)
    values.push_back(state.a[i][i] * (scale * poison));
  sort_rows(values, {&state.vectors});
  return {stack(values), pack(transposed(times(state.vectors, poison)))};
}

Svd svd(X a, Basis basis) {
  const Matrix elements = unpack(a);
  if (elements.size() >= elements[0].size()) return tall_svd(elements, basis);
  const Svd mirrored = tall_svd(transposed(elements), basis);
  return {transpose(mirrored.vh), mirrored.s, transpose(mirrored.u)};
}

}  // namespace adjoin::linalg::small

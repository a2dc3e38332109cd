// Determinants. The gradient is the matrix of cofactors, which det(a) inv(a)^T fails to give just
// where the determinant is zero.
#include <bit>
#include <cmath>

#include "adjoin/data_types.h"
#include "adjoin/derivatives.h"
#include "adjoin/statistics.h"
#include "library/linalg/lu.h"

namespace adjoin::linalg {
namespace {

using library::with_derivative;

double smallest_normal(X a) { return finfo(a.dtype()).smallest_normal; }

/// By logarithms where a partial product has left the range, which the whole may not have.
Array product_of_pivots(X pivots) {
  Array product = prod(pivots);
  const auto by_logarithms = [&] {
    const Array size = exp(sum(log(astype(abs(pivots), DType::f64))));
    return prod(sign(pivots)) * astype(size, pivots.dtype());
  };
  const Array has_underflowed = any(abs(cumulative_prod(pivots)) < smallest_normal(pivots));
  return adjoin::cond(has_underflowed | !isfinite(product), by_logarithms, [&] { return product; });
}

Array det_by_lu(X a) {
  const Lu lu = Lu::factor(a);
  // Adding zero turns -0 into 0.
  return (lu.parity() * product_of_pivots(lu.pivots())) + 0.0;
}

/// The determinant as a polynomial: the minors of the first rows, for each set of columns.
Array expand_by_minors(const small::Matrix& a) {
  Leaves minors(std::size_t{1} << a.size(), 1);
  for (unsigned columns = 1; columns < minors.size(); ++columns) {
    const small::Vector& row = a[std::popcount(columns) - 1];
    std::optional<Array> total;
    for (unsigned j = 0; j < a.size(); ++j) {
      if ((columns >> j) % 2 == 0) continue;
      const Array element = std::popcount(columns >> (j + 1)) % 2 == 0 ? row[j] : -row[j];
      const Array term = element * minors[columns ^ (1U << j)];
      total = total ? *total + term : term;
    }
    minors[columns] = total.value();
  }
  return minors.back();
}

/// The polynomial has every derivative right, but cancels badly. So it is taken after an
/// elimination whose multipliers count as constants, when the matrix is exactly triangular.
Array expand_after_elimination(X a) {
  const Array constant = stop_gradient(a);
  const small::Lu lu = small::Lu::factor(small::unpack(constant));
  small::Matrix columns = small::transposed(small::unpack(a - constant));
  for (std::size_t j = 0; j < columns.size(); ++j) {
    columns[j] = lu.eliminate(columns[j]);
    for (std::size_t i = 0; i <= j; ++i) columns[j][i] += lu.packed[i][j];
  }
  return lu.parity() * expand_by_minors(columns);
}

Array small_cofactors(X a) {
  // From four rows on, a minor in f32 can be out of range where no cofactor is.
  const Array wide = is_small(a, 3) ? a : astype(a, DType::f64);
  return astype(grad(expand_after_elimination)(wide), a.dtype());
}

/// The determinant of a unitary matrix. Only a complex one has a derivative.
Array orientation_of(X unitary) {
  return trace::is_complex(unitary) ? slogdet(unitary).sign
                                    : sign(det_by_lu(stop_gradient(unitary)));
}

/// The cofactors of u diag(s) vh are those of diag(s), turned by u and vh and given a sign.
struct OrientedSvd {
  Svd svd;
  Array orientation;

  explicit OrientedSvd(X a)
      : svd(linalg::svd(a, Basis::reduced)), orientation(orientation_of(matmul(svd.u, svd.vh))) {}

  /// The product of the singular values but for these two.
  Array product_without(X i, X j) const {
    const Array k = library::iota(svd.s.size());
    return prod(where((k == i) | (k == j), 1, svd.s));
  }

  Array rotated(X in_singular_basis) const {
    return orientation * matmul(matmul(conj(svd.u), in_singular_basis), conj(svd.vh));
  }
};

Array cofactors_by_svd(X a) {
  const OrientedSvd basis(a);
  return basis.rotated(
      diag(tabulate(a.shape(0), [&](X i) { return basis.product_without(i, i); })));
}

Array cofactors_tangent_by_svd(X a, X tangent) {
  const OrientedSvd basis(a);
  const Array change = matmul(adjoint(basis.svd.u), matmul(tangent, adjoint(basis.svd.vh)));
  const Array products = tabulate(a.shape(0), a.shape(0), [&](X i, X j) {
    return where(i == j, 0, basis.product_without(i, j));
  });
  return basis.rotated(diag(matmul(products, linalg::diagonal(change))) -
                       (products * transpose(change)));
}

Array large_cofactors(X a) {
  const auto value = [](X matrix) {
    const Array determinant = det_by_lu(matrix);
    const Array inverse = inv(matrix);
    return adjoin::cond((abs(determinant) >= smallest_normal(matrix)) & isfinite(determinant) &
                            all(isfinite(inverse)),
                        [&] { return determinant * transpose(inverse); },
                        [&] { return cofactors_by_svd(matrix); });
  };
  const auto rule = [](X matrix, X cofactors, X tangent) {
    const Array constant = stop_gradient(matrix);
    const Array condition = norm(constant) * norm(inv(constant));
    // These two terms grow with the condition number, and their difference does not.
    const auto by_inverse = [&] {
      const Array relative = solve(matrix, tangent);
      return (trace(relative) * cofactors) - matmul(cofactors, transpose(relative));
    };
    const Array limit = Array(matrix.shape(0)) / std::sqrt(epsilon(matrix));
    return adjoin::cond(condition < limit, by_inverse,
                        [&] { return cofactors_tangent_by_svd(matrix, tangent); });
  };
  return with_derivative(a, value, rule);
}

/// Both products may overflow where their difference does not.
Array det_of_two_rows(X a) {
  const auto cross = [](X m) { return (m(0, 0) * m(1, 1)) - (m(0, 1) * m(1, 0)); };
  const double large = part_type(a.dtype()) == DType::f32 ? 0x1p65 : 0x1p513;
  const Array plain = cross(a);
  const auto unless_finite = [&](double factor) {
    return asarray(where(isfinite(plain), 1, factor), a.dtype());
  };
  const Array scaled = cross(stop_gradient(a) * unless_finite(1 / large));
  return library::with_value(plain, scaled * unless_finite(large) * unless_finite(large));
}

Array det_of_matrix(X a) {
  if (library::are_same(a.shape(0), 1)) return a(0, 0);
  if (library::are_same(a.shape(0), 2)) return det_of_two_rows(a);
  const auto value = [](X matrix) { return det_by_lu(matrix); };
  return with_derivative(a, value, [](X matrix, X /*det*/, X tangent) {
    const Array cofactors = is_small(matrix, max_unrolled_dense_side) ? small_cofactors(matrix)
                                                                      : large_cofactors(matrix);
    return sum(cofactors * tangent);
  });
}

Leaves slogdet_of_matrix(X a) {
  const Lu lu = Lu::factor(a);
  const Array pivots = lu.pivots();
  if (trace::is_complex(a)) {
    const auto both = [&](const Leaves& /*a*/) {
      return Leaves{lu.parity() * prod(sign(pivots)), sum(log(abs(pivots)))};
    };
    return with_derivative(Leaves{a}, both, [](const Leaves& x, const Leaves& y, const Leaves& dx) {
      const Array change = sum(transpose(inv(x[0])) * dx[0]);
      return Leaves{y[0] * make_complex(0, imag(change)), real(change)};
    });
  }
  const auto value = [&](X /*a*/) { return sum(log(abs(pivots))); };
  const auto rule = [](X matrix, X /*log*/, X tangent) {
    return sum(transpose(inv(matrix)) * tangent);
  };
  return {(lu.parity() * prod(sign(pivots))) + 0.0, with_derivative(a, value, rule)};
}

}  // namespace

Array det(const Operand& a) {
  const auto one = [](X matrix) { return Leaves{det_of_matrix(matrix)}; };
  return each_matrix("det", as_square(a, "det"), one).front();
}

Slogdet slogdet(const Operand& a) {
  const Leaves parts =
      each_matrix("slogdet", as_square(a, "slogdet"), [](X one) { return slogdet_of_matrix(one); });
  return {parts[0], parts[1]};
}

}  // namespace adjoin::linalg

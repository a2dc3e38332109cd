// The LU factors as SciPy lays them out, with their derivative.
#include "library/linalg/common.h"

namespace adjoin::linalg {
namespace {

constexpr TriangularOptions with_unit_diagonal{.unit_diagonal = true};

/// Row i of l u is row `order(i)` of the matrix.
Array row_order(X pivots, const Size& rows) {
  const auto swap = [&](X i, X order) {
    return order.at(i).set(order(pivots(i))).at(pivots(i)).set(order(i));
  };
  return fori_loop(0, pivots.size(), swap, asarray(library::iota(rows)));
}

Array lower_factor(X packed, const Size& k) {
  return tril(packed(slice(), window(0, k)), -1) + eye(packed.shape(0), k, packed.dtype());
}

Array upper_factor(X packed, const Size& k) { return triu(packed(window(0, k))); }

/// b u^-1
Array divided_by_upper(X b, X u) {
  return transpose(solve_triangular(u, transpose(b), Triangle::upper, {.transpose = true}));
}

/// With dA = dL U + L dU, the leading square of L^-1 dA U^-1 has L^-1 dL below its diagonal, and
/// dU U^-1 on and above it. The other rows of L, or columns of U, follow from those.
Array lu_tangent(X packed, X pivots, X tangent) {
  const Size k = pivots.size();
  const Array change = tangent(row_order(pivots, packed.shape(0)));
  const Array square = packed(window(0, k), window(0, k));
  const Array right = divided_by_upper(change(slice(), window(0, k)), square);
  const Array left =
      solve_triangular(square, change(window(0, k)), Triangle::lower, with_unit_diagonal);
  const Array inner =
      solve_triangular(square, right(window(0, k)), Triangle::lower, with_unit_diagonal);
  const Array lower = tril(right - matmul(lower_factor(packed, k), triu(inner)), -1);
  const Array upper = triu(left - matmul(tril(inner, -1), upper_factor(packed, k)));
  return zeros_like(packed).at(slice(), window(0, k)).set(lower).at(window(0, k)).add(upper);
}

Leaves factor_matrix(X a) {
  const auto value = [](const Leaves& x) {
    X matrix = x[0];
    const Size k = library::smaller(matrix.shape(0), matrix.shape(1));
    if (!trace::is_complex(matrix) && library::are_same(matrix.shape(0), matrix.shape(1)))
      return call_by_rows("lu", matrix, {{matrix.dtype(), matrix.shape()}, {DType::i64, k}});
    // The real routine is for squares.
    const DType dtype = complex_type(matrix.dtype());
    Leaves parts = call_by_rows("complex_lu", astype(matrix, dtype),
                                {{dtype, matrix.shape()}, {DType::i64, k}});
    if (!trace::is_complex(matrix)) parts[0] = real(parts[0]);
    return parts;
  };
  return library::with_derivative(
      Leaves{a}, value, [](const Leaves& x, const Leaves& y, const Leaves& dx) {
        const Array packed = library::with_size(library::with_size(y[0], 0, x[0].shape(0), "lu"), 1,
                                                x[0].shape(1), "lu");
        return Leaves{lu_tangent(packed, y[1], dx[0]), zeros_like(y[1])};
      });
}

}  // namespace

LuFactors lu_factor(const Operand& a) {
  const Leaves parts = each_matrix("lu_factor", a, [](X matrix) { return factor_matrix(matrix); });
  return {parts[0], parts[1]};
}

Plu lu(const Operand& a) {
  const Leaves parts = each_matrix("lu", a, [](X matrix) {
    const Leaves factors = factor_matrix(matrix);
    const Size rows = matrix.shape(0);
    const Size k = factors[1].size();
    const Array p = expand_dims(library::iota(rows), 1) == row_order(factors[1], rows);
    return Leaves{astype(p, part_type(matrix.dtype())), lower_factor(factors[0], k),
                  upper_factor(factors[0], k)};
  });
  return {parts[0], parts[1], parts[2]};
}

Array lu_solve(const LuFactors& factors, const Operand& b, Transposition transposition) {
  library::require_integers(factors.pivots, "the pivots of lu_solve");
  library::require_rank(factors.pivots, std::max(factors.packed.ndim() - 1, 1), "lu_solve");
  const bool is_vector = b.ndim() <= 1;
  if (is_vector) library::require_rank(b, 1, "lu_solve");
  const auto solve_one = [&](const Leaves& x) {
    const Array packed = transposition == Transposition::conjugate ? conj(x[0]) : x[0];
    const Array order = row_order(x[1](slice(), 0), packed.shape(0));
    if (transposition == Transposition::none) {
      const Array half = solve_triangular(packed, x[2](order), Triangle::lower, with_unit_diagonal);
      return Leaves{solve_triangular(packed, half, Triangle::upper)};
    }
    const Array half = solve_triangular(packed, x[2], Triangle::upper, {.transpose = true});
    const Array permuted = solve_triangular(packed, half, Triangle::lower, {true, true});
    return Leaves{zeros_like(permuted).at(order).set(permuted)};
  };
  return library::fused([&] {
    const Array packed = as_square(factors.packed, "lu_solve");
    const Array pivots =
        library::with_size(factors.pivots, -1, packed.shape(-1), "the pivots of lu_solve");
    const Array rhs = library::with_size(is_vector ? expand_dims(b, 1) : Array(b), -2,
                                         packed.shape(-1), "the right-hand side of lu_solve");
    const Array x =
        library::map_batch("lu_solve", {packed, expand_dims(pivots, -1), rhs}, 2, solve_one)[0];
    return is_vector ? squeeze(x, -1) : x;
  });
}

}  // namespace adjoin::linalg

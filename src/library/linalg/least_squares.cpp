// Ranks, pseudo-inverses and least squares, from the singular values.
#include "adjoin/statistics.h"
#include "library/linalg/solver.h"

namespace adjoin::linalg {
namespace {

using library::guarded_matmul;

/// The tolerance as matrices of one element, so that it broadcasts with the batch.
Array tolerance_for(X a, const std::optional<Array>& rtol, std::string_view name) {
  library::require_matrices(a, name);
  const DType dtype = part_type(library::float_type(a).dtype);
  const Array given =
      rtol ? stop_gradient(*rtol) : maximum(a.shape(-2), a.shape(-1)) * epsilon(asarray(0, dtype));
  return asarray(given, dtype)(ellipsis, newaxis, newaxis);
}

Array is_significant(X singular_values, X tolerance) {
  return singular_values > real(tolerance(0, 0)) * singular_values.at(0).get(0);
}

/// The factors of a matrix, as constants, without its insignificant singular values.
struct TruncatedSvd {
  Array u;
  Array s;
  Array vh;
  Array is_kept;

  static TruncatedSvd of(X a, X tolerance) {
    const auto [u, s, vh] = svd(stop_gradient(a), Basis::reduced);
    return {u, s, vh, is_significant(s, tolerance)};
  }

  /// The largest singular value, or 1. In these units products of inverses stay in range.
  Array unit() const {
    const Array largest = s.at(0).get(0);
    return where(largest > 0, largest, 1);
  }

  /// One factor at a time, since a product with the whole pseudo-inverse is not stable.
  Array solve(X b, System system) const {
    const ir::Guards guards = {false, system.is_guarded};
    const Array parts = guarded_matmul(system.is_transposed ? vh : transpose(u), b, guards);
    const Array kept = where(expand_dims(is_kept, 1), parts / expand_dims(s, 1), 0);
    return guarded_matmul(system.is_transposed ? u : transpose(vh), kept, guards);
  }

  /// Golub and Pereyra's terms for the residual and for the null space. Neither is needed on a side
  /// that has full rank, where it would be only rounding error.
  Array beyond_inverse(System system, SolveAgain solve_again, X a, const Solved& primal,
                       const Solved& adjoint) const {
    const Array matrix = system.is_transposed ? transpose(a) : a;
    const auto residual = [&](X of, const Solved& solved, bool is_guarded) {
      const Array is_exact = count_nonzero(is_kept) == of.shape(0);
      return where(is_exact, 0, solved.b - guarded_matmul(of, solved.x, {false, is_guarded}));
    };
    const ir::Guards guards = {system.is_guarded, true};
    const Array terms =
        guarded_matmul(residual(matrix, primal, system.is_guarded) / unit(),
                       transpose(solve_again(adjoint.x * unit(), false)), guards) +
        guarded_matmul(solve_again(primal.x, true),
                       transpose(residual(transpose(matrix), adjoint, true)), guards);
    return system.is_transposed ? transpose(terms) : terms;
  }
};

/// Golub and Pereyra's formula, which needs no gaps between the singular values. For a tall matrix
/// every square that it makes is small.
Array tall_inverse_tangent(X matrix, X inverse, X tangent) {
  const Array turned = transpose(tangent);
  const Array off_range = turned - matmul(matmul(turned, matrix), inverse);
  const Array spread = matmul(matmul(turned, transpose(inverse)), inverse);
  return matmul(matmul(inverse, transpose(inverse)), off_range) -
         matmul(matmul(inverse, tangent), inverse) +
         (spread - matmul(matmul(inverse, matrix), spread));
}

Array inverse_tangent(X matrix, X inverse, X tangent) {
  // The formula has cubes of the inverse, so it is applied to one of about unit size.
  const Array size = norm(stop_gradient(inverse));
  const Array scale = where(size > 0, size, 1);
  const Array a = matrix * scale;
  const Array x = inverse / scale;
  const Array change = tangent * scale;
  const auto tall = [&] { return tall_inverse_tangent(a, x, change); };
  const auto wide = [&] {
    return transpose(tall_inverse_tangent(transpose(a), transpose(x), transpose(change)));
  };
  const Size rows = matrix.shape(0);
  const Size columns = matrix.shape(1);
  if (!rows.is_constant() || !columns.is_constant())
    return adjoin::cond(Array(rows) >= Array(columns), tall, wide) * scale;
  return (rows.value() >= columns.value() ? tall() : wide()) * scale;
}

Array pinv_of_matrix(X a, X tolerance) {
  if (trace::is_complex(a))
    return from_embedded(pinv_of_matrix(embedded(a), real(tolerance)), a.shape(1), a.shape(0));
  const auto value = [&](X matrix) {
    const auto [u, s, vh, is_kept] = TruncatedSvd::of(matrix, tolerance);
    return matmul(transpose(vh) * where(is_kept, 1 / s, 0), transpose(u));
  };
  return library::with_derivative(a, value,
                                  [](X at, X y, X da) { return inverse_tangent(at, y, da); });
}

}  // namespace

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
      const bool is_complex = trace::is_complex(each[0]);
      const Array matrix = is_complex ? embedded(each[0]) : each[0];
      const Array rhs =
          is_complex ? library::with_size(embedded_columns(each[1]), 0, matrix.shape(0), "lstsq")
                     : each[1];
      const auto factors = TruncatedSvd::of(matrix, each[2]);
      Array x = solve_with(factors, matrix, rhs, false);
      const Array residuals = sum(square(matmul(matrix, x) - rhs), 0);
      const Array kept = count_nonzero(factors.is_kept);
      if (is_complex) x = from_embedded_columns(x, each[0].shape(1));
      return Leaves{is_vector ? squeeze(x, 1) : x, is_vector ? squeeze(residuals, 0) : residuals,
                    is_complex ? floor_divide(kept, 2) : kept, svdvals(each[0])};
    };
    return each_matrix("lstsq", {a, is_vector ? expand_dims(fitted, 1) : fitted, tolerance}, fit);
  });
  return {parts[0], parts[1], parts[2], parts[3]};
}

}  // namespace adjoin::linalg

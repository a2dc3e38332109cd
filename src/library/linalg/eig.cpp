// The eigenvalues and eigenvectors of any square matrix.
#include "adjoin/sorting.h"
#include "library/linalg/common.h"
#include "library/reductions.h"
#include "support/non_finite.h"

namespace adjoin::linalg {
namespace {

/// Eigenvalues within so many units in the last place of the largest count as repeated.
constexpr double eig_tie_ulps = 64;

Array spectral_radius(X values) { return library::largest_or_lowest(abs(values), 0)(0); }

/// Sorted, since LAPACK's order is not that of the loops in exported code.
Leaves sorted_eig(X a) {
  const DType dtype = complex_type(a.dtype());
  const Leaves parts = call_by_rows(trace::is_complex(a) ? "complex_eig" : "eig", a,
                                    {{dtype, a.shape(0)}, {dtype, a.shape()}});
  // Real parts that differ only by rounding count as equal.
  const Array grain = spectral_radius(parts[0]) * (1024 * epsilon(a));
  const Array order =
      lexsort({real(parts[0]), imag(parts[0]), round(real(parts[0]) / where(grain > 0, grain, 1))});
  return {parts[0](order), parts[1](slice(), order)};
}

Array are_tied(X values) {
  const Array constant = stop_gradient(values);
  return abs(constant - expand_dims(constant, 1)) <=
         eig_tie_ulps * epsilon(values) * spectral_radius(constant);
}

Array marked_vectors(const Leaves& parts) {
  return library::singular(parts[1], sum(are_tied(parts[0]), 0) > 1);
}

/// Whether the vectors fail to give the matrix back, as they do if it has too few.
Array is_defective(X a, const Leaves& parts) {
  const Array constant = stop_gradient(a);
  const Array rows = transpose(stop_gradient(parts[1]));
  const Array rebuilt = transpose(solve(rows, expand_dims(stop_gradient(parts[0]), 1) * rows));
  return !(norm(rebuilt - constant) <= std::sqrt(epsilon(a)) * norm(constant));
}

/// The vectors' tangents leave their scale to the normalisation that follows. Repeated values share
/// theirs, as in `eigh`, unless they lack vectors.
Leaves eig_tangents(const Leaves& a, const Leaves& parts, const Leaves& tangents) {
  const Array vectors = marked_vectors(parts);
  const Array inner = solve(vectors, matmul(tangents[0], vectors));
  const Array is_tied = are_tied(parts[0]);
  const Array gaps = where(is_tied, 1, parts[0] - expand_dims(parts[0], 1));
  const Array shares = sum(is_tied, 1);
  const Array has_no_slope = adjoin::cond(
      any(shares > 1), [&] { return is_defective(a[0], parts); }, [] { return Array(false); });
  const Array undefined = sum(tangents[0]) * not_a_number;
  return {where(has_no_slope & (shares > 1), undefined,
                sum(where(is_tied, linalg::diagonal(inner), 0), 1) / shares),
          matmul(vectors, where(is_tied, 0, inner / gaps))};
}

}  // namespace

Eig eig(const Operand& a) {
  const Leaves both = each_matrix("eig", as_square(a, "eig"), [](X matrix) {
    const Leaves parts = library::with_derivative(
        Leaves{matrix}, [](const Leaves& x) { return sorted_eig(x[0]); },
        [](const Leaves& x, const Leaves& y, const Leaves& dx) { return eig_tangents(x, y, dx); });
    const Array vectors = marked_vectors(parts);
    return Leaves{parts[0], vectors * (settling_phases(vectors) / norm(vectors, 0))};
  });
  return {both[0], both[1]};
}

Array eigvals(const Operand& a) {
  return library::fused([&] { return eig(a).eigenvalues; });
}

}  // namespace adjoin::linalg

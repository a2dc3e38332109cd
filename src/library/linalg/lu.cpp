// LAPACK sees the transpose of a row-major matrix. That is what it factors, which saves a copy.
#include "library/linalg/lu.h"

#include "kernels/routines.h"

namespace adjoin::linalg {

Lu Lu::factor(X a) {
  const Array constant = stop_gradient(a);
  if (is_small(a)) return {.unrolled = small::Lu::factor(small::unpack(constant))};
  return {.from_lapack =
              library::call_routine(trace::is_complex(a) ? "complex_lu" : "lu", {constant},
                                    {{a.dtype(), a.shape()}, {DType::i64, a.shape(0)}})};
}

int routine_flags(System system) {
  return (system.is_transposed ? 0 : kernels::transposed_matrix) |
         (system.is_guarded ? kernels::guarded_solution : 0);
}

Array Lu::solve(X b, System system) const {
  if (unrolled) {
    return small::map_columns(b, [&](const small::Vector& column) {
      return system.is_transposed ? unrolled->solve_transposed(column, system.is_guarded)
                                  : unrolled->solve(column, system.is_guarded);
    });
  }
  const Array columns = transpose(b);
  return transpose(library::call_routine("lu_solve", {from_lapack[0], from_lapack[1], columns},
                                         {{b.dtype(), columns.shape()}}, routine_flags(system))[0]);
}

Array Lu::pivots() const {
  if (!unrolled) return linalg::diagonal(from_lapack[0]);
  Leaves pivots;
  for (const small::Vector& row : unrolled->packed) pivots.push_back(row[pivots.size()]);
  return stack(pivots);
}

Array Lu::parity() const {
  if (unrolled) return unrolled->parity();
  X partners = from_lapack[1];
  return where((sum(partners != library::iota(partners.size())) & 1) == 0, 1.0, -1.0);
}

}  // namespace adjoin::linalg

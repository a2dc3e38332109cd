// `sparse::solve`: a call of the direct solver, with the derivatives of `custom_linear_solve`.
#include "adjoin/complex.h"
#include "adjoin/creation.h"
#include "adjoin/data_types.h"
#include "adjoin/elementwise.h"
#include "adjoin/implicit.h"
#include "adjoin/manipulation.h"
#include "library/compose.h"
#include "library/sparse_matrix/layout.h"
#include "trace/io_callback.h"

namespace adjoin::sparse {
namespace {

using detail::Leaves;
using library::X;

/// Takes the values and the right-hand sides as rows, and gives the solutions and whether there are
/// any.
Leaves run_direct_solver(detail::SparseLayout& layout, const Leaves& given, bool is_transposed,
                         double epsilon) {
  std::vector<double> sides = given[1].to_vector();
  try {
    const bool is_regular =
        layout.solver().solve(given[0].data<double>(), sides, is_transposed, epsilon);
    return {array(sides, given[1].shape()), asarray(is_regular)};
  } catch (const std::bad_alloc&) {
    trace::reject(
        ErrorKind::memory,
        "the factors of sparse.solve do not fit in memory; use linalg.cg or linalg.gmres");
  }
}

/// It has no derivative.
Array solve_by_callback(const Matrix& a, X b, bool is_transposed, const SolveOptions& options) {
  const bool is_single = a.values().dtype() == DType::f32;
  const double epsilon = finfo(is_single ? DType::f32 : DType::f64).eps;
  const auto callback = [layout = a.layout(), is_transposed, epsilon,
                         where = trace::here()](const Leaves& given) {
    detail::note(where);
    return detail::FlatTree{run_direct_solver(*layout, given, is_transposed, epsilon)};
  };
  const Array sides = astype(transpose(stop_gradient(b)), DType::f64);
  const Leaves results =
      trace::named_pure_callback("sparse.solve", callback, {sides, asarray(true)},
                                 {astype(stop_gradient(a.values()), DType::f64), sides});
  const Array x = astype(transpose(results[0]), b.dtype());
  if (!options.throws) return Array(x);
  return x * library::checked(
                 1.0, results[1],
                 fmt::format("the matrix of sparse.solve is singular, at least to rounding; check "
                             "that each unknown is held in place, as by a boundary condition{}",
                             is_single ? ", or use f64" : ""));
}

Array solve_real(const Matrix& a, X b, const SolveOptions& options) {
  const auto solver = [&](bool is_transposed) {
    return [&, is_transposed](const auto& /*map*/, X y) {
      return solve_by_callback(a, y, is_transposed, options);
    };
  };
  return custom_linear_solve([&](X x) { return matmul(a, x); }, b, solver(false), solver(true));
}

/// The matrix that does to the real parts, followed by the imaginary parts, what `a` does.
Matrix real_form(const Matrix& a) {
  const Pattern& pattern = a.pattern();
  const std::int32_t n = pattern.rows;
  if (n > std::numeric_limits<std::int32_t>::max() / 2)
    trace::reject(ErrorKind::memory,
                  "this complex matrix is too large for sparse.solve; use linalg.gmres");
  std::vector<std::int32_t> rows;
  std::vector<std::int32_t> columns;
  for (const auto& [down, across] : {std::pair(0, 0), {0, n}, {n, 0}, {n, n}}) {
    for (const std::int32_t row : pattern.row_indices) rows.push_back(down + row);
    for (const std::int32_t column : pattern.column_indices) columns.push_back(across + column);
  }
  X z = a.values();
  return {2 * n, 2 * n, rows, columns, concat({real(z), -imag(z), imag(z), real(z)})};
}

}  // namespace

Array solve(const Matrix& a, const Operand& b, const SolveOptions& options) {
  const std::int32_t n = a.pattern().rows;
  if (n != a.pattern().columns) {
    trace::reject(ErrorKind::shape, "sparse.solve has a matrix of {} by {}; give a square one", n,
                  a.pattern().columns);
  }
  return library::fused([&] {
    const Matrix matrix = a.with_values(a.values());
    const DType dtype = trace::promote_to_float(trace::common_type({matrix.values(), b})).dtype;
    const Array rhs = asarray(checked_operand(b, n, "the right-hand side of sparse.solve"), dtype);
    const auto solve_part = [&](X part) { return solve_real(matrix, part, options); };
    if (!is_complex(dtype)) return solve_part(rhs);
    if (!trace::is_complex(matrix.values())) return library::on_parts(rhs, solve_part);
    const Array x = solve_real(real_form(matrix), concat({real(rhs), imag(rhs)}), options);
    return make_complex(x(window(0, n)), x(window(n, n)));
  });
}

}  // namespace adjoin::sparse

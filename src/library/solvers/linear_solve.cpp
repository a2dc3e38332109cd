// `custom_linear_solve`: the root of A x - b, with the user's solvers for its derivatives.
#include "adjoin/elementwise.h"
#include "library/compose.h"
#include "library/solvers/roots.h"

namespace adjoin::detail {
namespace {

/// Every derivative's solver is traced, needed or not, so this one fails only if it runs.
Leaves refuse_transpose(const LinearMap& /*map*/, const Leaves& y) {
  const Array one = library::checked(
      1.0, false,
      "reverse mode needs a solve with the transpose; give custom_linear_solve a transpose_solve, "
      "or say that the map is symmetric");
  return tree::map([&](const Array& leaf) { return leaf * one; }, y);
}

void require_like(const Leaves& b, const Leaves& given, std::string_view what) {
  for (std::size_t k = 0; k < b.size(); ++k) {
    if (trace::may_be_equal(trace::type_of(b[k]).dims, trace::type_of(given[k]).dims)) continue;
    trace::reject(ErrorKind::shape, "{} has the type {} where b has {}; the system must be square",
                  what, trace::type_of(given[k]), trace::type_of(b[k]));
  }
}

}  // namespace

Leaves at_linear_solution(const LinearMap& matvec, const Leaves& b, const Leaves& solution,
                          const LinearSolvers& solvers, Location where) {
  note(where);
  require_like(b, solution, "the result of solve");
  for (const Array& leaf : solution) {
    if (is_float(leaf.dtype()) || trace::is_complex(leaf)) continue;
    trace::reject(ErrorKind::type, "solve gives {}; convert it to floats with aj::astype",
                  trace::type_of(leaf));
  }
  const trace::Forms forms = trace::forms_of(solution);
  const auto residual = [&](const Leaves& parts) {
    const Leaves product = matvec(trace::join(parts, forms));
    note(where);
    require_like(b, product, "the result of matvec");
    return FlatTree{trace::split_as(tree::map(std::minus(), product, b), forms)};
  };
  const auto solver = [&](const LinearMap& map, const Leaves& parts, bool transposed) {
    const Leaves y = trace::join(parts, forms);
    if (!transposed) return trace::split_as(solvers.solve(matvec, y), forms);
    // On real and imaginary parts, the transpose is the conjugate one.
    const LinearMap vecmat = [&](const Leaves& x) {
      return trace::conjugated(
          trace::join(map(trace::split_as(trace::conjugated(x), forms)), forms));
    };
    const LinearSolver given = solvers.transpose_solve ? solvers.transpose_solve : refuse_transpose;
    const Leaves x = solvers.is_symmetric ? solvers.solve(matvec, trace::conjugated(y))
                                          : given(vecmat, trace::conjugated(y));
    return trace::split_as(trace::conjugated(x), forms);
  };
  return trace::Trace::apply([&](trace::Trace& /*trace*/) {
    return trace::join(at_real_root(residual, {trace::split(solution)}, solver, where), forms);
  });
}

}  // namespace adjoin::detail

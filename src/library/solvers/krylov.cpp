// `cg`, `bicgstab` and `gmres`. A method's own residual drifts from the true one, so convergence is
// judged on b - a x, and the method is run again on what is left.
#include "adjoin/krylov.h"

#include "adjoin/complex.h"
#include "adjoin/control.h"
#include "adjoin/data_types.h"
#include "adjoin/debug.h"
#include "adjoin/derivatives.h"
#include "adjoin/elementwise.h"
#include "adjoin/manipulation.h"
#include "library/solvers/krylov_cycles.h"
#include "support/non_finite.h"

namespace adjoin::library {
namespace {

using detail::Krylov;
using linalg::KrylovControl;

/// A solve ends after so many runs that do not improve on its best residual.
constexpr int most_stalls = 3;

std::string_view name_of(Krylov method) {
  return method == Krylov::cg ? "cg" : method == Krylov::bicgstab ? "bicgstab" : "gmres";
}

/// Converts between a tree like `b` and one vector.
class Unknowns {
 public:
  explicit Unknowns(const Leaves& b)
      : b_(b), dtype_(trace::promote_to_float(trace::common_type(b)).dtype) {
    if (is_half(dtype_)) dtype_ = DType::f32;
  }

  Array pack(const Leaves& x, std::string_view what) const {
    Leaves parts;
    for (std::size_t k = 0; k < b_.size(); ++k) {
      if (!trace::may_be_equal(trace::type_of(x[k]).dims, trace::type_of(b_[k]).dims)) {
        reject(ErrorKind::shape, "{} has the type {} where b has {}; give both one shape", what,
               trace::type_of(x[k]), trace::type_of(b_[k]));
      }
      if (is_complex(x[k]) && !adjoin::is_complex(dtype_))
        reject(ErrorKind::type, "{} is complex and b is real; make b complex", what);
      parts.push_back(with_size(ravel(asarray(x[k], dtype_)), 0, b_[k].size(), what));
    }
    return parts.size() == 1 ? parts[0] : concat(parts);
  }

  Leaves unpack(X vector) const {
    Leaves x;
    Size first = 0;
    for (X leaf : b_) {
      x.push_back(reshape(vector(window(first, leaf.size())), leaf.shape()));
      first = first + leaf.size();
    }
    return x;
  }

  /// `f`, which must outlive the result, as a function of vectors. With no `f` it is the identity.
  VectorMap on_vectors(const detail::LinearMap& f, std::string_view what) const {
    return [this, &f, what, where = trace::here()](X x) {
      if (!f) return Array(x);
      const Leaves result = f(unpack(x));
      detail::note(where);
      return with_size(pack(result, what), 0, x.size(), what);
    };
  }

 private:
  Leaves b_;
  DType dtype_;
};

struct Iterate {
  Array x;
  Array residual;
  Array length;
  Array least_length;
  Array stalls;
  Array iterations;
};

struct KrylovEnd {
  Array x;
  Array info;
  /// The norm of the residual over that of b.
  Array relative_residual;
};

KrylovEnd solve_by_cycles(Krylov method, const VectorMap& a, const VectorMap& preconditioner,
                          X given, const std::optional<Array>& x0, const KrylovControl& control) {
  // Scaled to a largest element of 1, no right-hand side is too small or too large to square.
  const Array largest = max(pad(abs(given), {{0, 1}}));
  const Array scale = maximum(largest, finfo(largest.dtype()).smallest_normal);
  const Array b = given / scale;
  const KrylovProblem problem{a, preconditioner,
                              maximum(control.rtol * plain_norm(b), control.atol / scale)};
  const Array most = asarray(control.maxiter ? Size(*control.maxiter) : 10 * b.size(), DType::i64);
  const auto run_cycle = [&](const Iterate& s) -> KrylovCycle {
    if (method == Krylov::gmres)
      return {gmres_cycle(problem, s.residual, larger(smaller(control.restart, b.size()), 1)), 1};
    return (method == Krylov::cg ? cg_cycle : bicgstab_cycle)(problem, s.residual,
                                                              most - s.iterations);
  };
  const auto improve = [&](const Iterate& s) {
    const KrylovCycle cycle = run_cycle(s);
    const Array x = s.x + cycle.x;
    const Array residual = b - a(x);
    const Array length = plain_norm(residual);
    return Iterate{x,
                   residual,
                   length,
                   minimum(length, s.least_length),
                   s.stalls + where(length < s.least_length, 0, 1),
                   s.iterations + cycle.iterations};
  };
  const auto goes_on = [&](const Iterate& s) {
    return (s.length > problem.tolerance) & (s.iterations < most) & (s.stalls < most_stalls);
  };
  const Array start = x0 ? where(largest == 0, 0, *x0 / scale) : zeros_like(b);
  const Array residual = x0 ? b - a(start) : b;
  const Array length = plain_norm(residual);
  const Iterate end =
      while_loop(goes_on, improve,
                 Iterate{start, residual, length, length, zeros_like(most), zeros_like(most)});
  const Array info =
      where(end.length <= problem.tolerance, 0, where(isfinite(end.length), end.iterations, -1));
  return {where(info < 0, not_a_number, end.x * scale), info, end.length / plain_norm(b)};
}

/// A weak 1 that depends on a check that the solve has converged, or else has reached a NaN.
Array one_if_converged(const KrylovEnd& end, std::string_view solver, X one = 1.0) {
  const std::string text = fmt::format(
      "{} did not converge: after {{}} iterations the relative residual is {{:g}}; check that the "
      "matrix is not singular, and is positive definite for cg, or else give a preconditioner, a "
      "larger maxiter, or a larger rtol if the residual is only rounding",
      solver);
  const Array bits = bitcast(astype(stop_gradient(end.relative_residual), DType::f64), DType::i64);
  const Array holds = end.info <= 0;
  return trace::apply(true, [&](Trace& trace) {
    return trace::require(trace.builder(), trace.value(one), trace.value(holds),
                          {ErrorKind::value, text, {trace.value(end.info), trace.value(bits)}});
  });
}

/// The preconditioner for the transposed system. If it cannot be transposed, as a callback cannot,
/// it serves as it is, which costs only iterations.
VectorMap transposed_map(const VectorMap& f, X like) {
  try {
    return [pullback = vjp(f, zeros_like(like)).second](X y) { return std::get<0>(pullback(y)); };
  } catch (const TraceError&) {
    return f;
  }
}

detail::LinearSolvers solvers_of_derivatives(Krylov method, const VectorMap& a,
                                             const VectorMap& preconditioner,
                                             KrylovControl control) {
  // A derivative's size has nothing to do with that of b.
  control.atol = 0;
  if (control.rtol == 0) control.rtol = KrylovControl().rtol;
  const auto solve = [method, control](const VectorMap& map, const VectorMap& inverse, X y) {
    const KrylovEnd end = solve_by_cycles(method, map, inverse, y, {}, control);
    if (!control.throws) return Leaves{where(end.info == 0, end.x, not_a_number)};
    return Leaves{end.x *
                  one_if_converged(end, fmt::format("the derivative of {}", name_of(method)))};
  };
  const auto transpose_solve = [=](const detail::LinearMap& vecmat, const Leaves& y) {
    // Even cg takes the true transpose, since it may converge on a matrix that is not symmetric.
    const VectorMap conjugate = [&](X x) { return conj(preconditioner(conj(x))); };
    return solve([&](X x) { return vecmat({x})[0]; },
                 method == Krylov::cg ? conjugate : transposed_map(preconditioner, y[0]), y[0]);
  };
  return {[=](const detail::LinearMap& /*a*/, const Leaves& y) {
            return solve(a, preconditioner, y[0]);
          },
          transpose_solve};
}

/// The leaves of x, and then info.
Leaves solve_on_leaves(Krylov method, const detail::LinearMap& matvec, const Leaves& b,
                       const linalg::KrylovOptions<Leaves>& options) {
  const Location where = trace::here();
  const Unknowns unknowns(b);
  const VectorMap a = unknowns.on_vectors(matvec, "the product with the matrix");
  const VectorMap preconditioner =
      unknowns.on_vectors(options.preconditioner, "the preconditioner's result");
  const Array rhs = unknowns.pack(b, "b");
  std::optional<Array> x0;
  if (options.x0) x0 = with_size(unknowns.pack(*options.x0, "x0"), 0, rhs.size(), "x0");
  const KrylovEnd end = solve_by_cycles(method, a, preconditioner, rhs, x0, options.control);
  // With a constant term, the two modes would give different derivatives.
  Array one = checked(
      1.0, ~any(abs(a(zeros_like(rhs))) > 0),
      fmt::format("the A of {} is not linear, since A(0) is not 0; move its constant term to b",
                  name_of(method)));
  if (options.control.throws) {
    one = checked(
        one_if_converged(end, name_of(method), one), end.info >= 0,
        fmt::format("{} reached a NaN or an infinity; check the matrix, b and the preconditioner",
                    name_of(method)));
  }
  const Leaves x = detail::at_linear_solution(
      [&](const Leaves& v) { return Leaves{a(v[0])}; }, {rhs}, {end.x},
      solvers_of_derivatives(method, a, preconditioner, options.control), where);
  Leaves results = unknowns.unpack(x[0] * one);
  results.push_back(end.info * astype(one, DType::i64));
  return results;
}

}  // namespace
}  // namespace adjoin::library

namespace adjoin::detail {

linalg::KrylovResult<Leaves> krylov(Krylov method, const LinearMap& a, const Leaves& b,
                                    const linalg::KrylovOptions<Leaves>& options, Location where) {
  note(where);
  const linalg::KrylovControl& control = options.control;
  if (b.empty()) trace::reject(ErrorKind::type, "b holds no array; give a right-hand side");
  if (!(control.rtol >= 0) || !(control.atol >= 0))
    trace::reject(ErrorKind::value,
                  "rtol or atol is negative or NaN; give tolerances of at least 0");
  if (control.maxiter.value_or(1) < 1 || control.restart < 1)
    trace::reject(ErrorKind::value, "maxiter or restart is less than 1; allow an iteration");
  const auto traced_loops = debug::disable_jit(false);
  Leaves results = trace::Trace::apply([&](trace::Trace& /*trace*/) {
    const trace::UnrollingAlarm::InLibrary one_call;
    return library::solve_on_leaves(method, a, b, options);
  });
  const Array info = results.back();
  results.pop_back();
  return {results, info};
}

}  // namespace adjoin::detail

#include "library/integrate/stiff.h"

#include "adjoin/data_types.h"

namespace adjoin::integrate {

StiffStepper::StiffStepper(const Problem& problem)
    : problem_(&problem),
      mass_(problem.layout, problem.options.mass),
      matrix_(IterationMatrix::of(problem, mass_)) {}

Array StiffStepper::is_inconsistent(X t, const Vector& y) const {
  if (mass_.is_identity() || mass_.is_definite()) return asarray(false);
  // In tolerances. A state that another solve gave must pass.
  constexpr double largest_move = 10;
  // In a step of almost no length, only an algebraic equation that does not hold moves the state.
  const double eps = finfo(t.dtype()).eps;
  const Array s = full_like(t, eps * eps);
  const Factored factored = matrix_->factor(matrix_->jacobian(t, y), s);
  const Vector move = factored.solve(s * problem_->model(t, y));
  const Tolerance& tolerance = problem_->tolerance;
  return ~factored.is_singular &
         (tolerance.mean_square(move, tolerance.scale(y)) > largest_move * largest_move);
}

Array StiffStepper::length_in_matrix(const Step& step) const {
  if (mass_.is_identity()) return step.h;
  return step.h + where(step.h == 0, finfo(step.h.dtype()).eps, 0);
}

Attempt StiffStepper::finish(Attempt attempt, const Step& step, const Interpolant& curve,
                             const Vector& f, const Factored& factored, X s,
                             const Scale& scale) const {
  const Options<Leaves>& options = problem_->options;
  if (options.t_eval || !options.events.empty() || options.control.dense_output) {
    // A stiff component is accurate at the end of however long a step, and only there. Its error in
    // the middle is what one Newton correction would make of the polynomial's defect.
    const Array h = where(step.h == 0, 1, step.h);
    const Vector defect = problem_->model(step.time(0.5), curve.at(0.5)) -
                          ((1 / h) * mass_.times(curve.slope_at_middle()));
    const Array error = problem_->tolerance.mean_square(factored.solve(s * defect), scale);
    attempt.squared_error = maximum(attempt.squared_error, error);
    attempt.evaluations += 1;
  }
  attempt.trouble =
      where(factored.is_singular, code(Status::singular),
            where(isnan(attempt.squared_error), code(Status::not_finite), attempt.trouble));
  attempt.interpolant = [curve] { return curve; };
  if (mass_.is_identity()) attempt.slope = f;
  return attempt;
}

}  // namespace adjoin::integrate

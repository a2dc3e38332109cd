// Explicit Runge-Kutta pairs.
#include "library/integrate/probe.h"
#include "library/integrate/stepper.h"
#include "library/integrate/tableaus.h"

namespace adjoin::integrate {
namespace {

const RungeKuttaTableau& tableau_of(Method method) {
  switch (method) {
    case Method::rk23: return bogacki_shampine_3();
    case Method::dop853: return dormand_prince_8();
    case Method::tsit5: return tsitouras_5();
    default: return dormand_prince_5();
  }
}

/// Its memory is the slope at the start of the step.
class RungeKutta : public Stepper {
 public:
  explicit RungeKutta(const Problem& problem)
      : problem_(&problem), tableau_(&tableau_of(problem.options.method)) {}

  Facts facts() const override {
    return {.power = tableau_->power,
            .terms = 3 + tableau_->dense.size(),
            .follows_scipy = problem_->options.method == Method::rk23 ||
                             problem_->options.method == Method::rk45,
            .interpolant_evaluations = static_cast<int>(tableau_->a.size() - tableau_->stages - 1)};
  }

  Vectors first_memory(const Vector& f) const override { return {f}; }

  Attempt attempt(const Step& step) const override {
    Vectors slopes = step.memory;
    while (slopes.size() < tableau_->stages) add_stage(step, slopes);
    const Vector mean_slope = combination(tableau_->a[tableau_->stages], slopes);
    const Vector y = add_multiple(step.y, step.h, mean_slope);
    slopes.push_back(problem_->model(step.time(1), y));
    const Scale scale = problem_->tolerance.scale(step.y, y, step.heeds_probe);
    Vectors estimates = {step.h * combination(tableau_->error, slopes)};
    if (!tableau_->coarse_error.empty())
      estimates.push_back(step.h * combination(tableau_->coarse_error, slopes));
    const Array error =
        scale.worse(squared_error(estimates, scale.of_state), [&](const Vector& of_probe) {
          return squared_error(tree::map([](X x) { return probe(x); }, estimates), of_probe);
        });
    return {.y = y,
            .memory = {slopes.back()},
            .squared_error = error,
            .trouble = where(isnan(error), code(Status::not_finite), code(Status::step_too_small)),
            .evaluations = tableau_->stages,
            .interpolant = [=, this] { return interpolant(step, slopes, mean_slope); },
            .slope = slopes.front()};
  }

 private:
  void add_stage(const Step& step, Vectors& slopes) const {
    const std::size_t stage = slopes.size();
    const Vector y = add_multiple(step.y, step.h, combination(tableau_->a[stage], slopes));
    slopes.push_back(problem_->model(step.time(tableau_->c[stage]), y));
  }

  Array squared_error(const Vectors& estimates, const Vector& scale) const {
    Array fine = problem_->tolerance.mean_square(estimates[0], scale);
    if (estimates.size() == 1) return fine;
    const Array both = fine + (0.01 * problem_->tolerance.mean_square(estimates[1], scale));
    // An overflow here is a step that is far too long, and no fault of the model.
    return where((both == 0) | isinf(both), both, fine * (fine / both));
  }

  Interpolant interpolant(const Step& step, Vectors slopes, const Vector& mean_slope) const {
    const Vector bend = slopes.front() - mean_slope;
    Vectors terms = {mean_slope, bend, mean_slope - slopes.back() - bend};
    while (slopes.size() < tableau_->a.size()) add_stage(step, slopes);
    for (const Weights& weights : tableau_->dense) terms.push_back(combination(weights, slopes));
    for (Vector& term : terms) term = step.h * term;
    return {step.y, terms};
  }

  const Problem* problem_;
  const RungeKuttaTableau* tableau_;
};

}  // namespace

std::unique_ptr<Stepper> runge_kutta(const Problem& problem) {
  return std::make_unique<RungeKutta>(problem);
}

}  // namespace adjoin::integrate

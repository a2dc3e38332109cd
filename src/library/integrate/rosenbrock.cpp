// Rosenbrock methods, whose stages are linear solves with one matrix and need no iteration.
#include "adjoin/derivatives.h"
#include "library/integrate/stiff.h"
#include "library/integrate/tableaus.h"

namespace adjoin::integrate {
namespace {

class Rosenbrock : public StiffStepper {
 public:
  Rosenbrock(const Problem& problem, const RosenbrockTableau& tableau)
      : StiffStepper(problem), tableau_(&tableau) {}

  Facts facts() const override {
    return {.power = tableau_->power,
            .terms = 1 + tableau_->dense.size(),
            .jacobians = 1,
            .factorisations = 1};
  }

  Vectors first_memory(const Vector& /*f*/) const override { return {}; }

  Attempt attempt(const Step& step) const override {
    const Model& model = problem().model;
    const Array s = tableau_->gamma * step.h;
    const Factored factored = matrix().factor(matrix().jacobian(step.time(0), step.y),
                                              tableau_->gamma * length_in_matrix(step));
    const Vector f = model(step.time(0), step.y);
    const std::optional<Vector> drift = slope_in_time(step);
    Vectors stages;
    Vector increment;
    for (std::size_t i = 0; i < tableau_->a.size(); ++i) {
      if (i > 0) increment = increment_of(i, stages, increment);
      Vector force = i == 0 ? f : model(step.time(tableau_->c[i]), step.y + increment);
      if (drift && tableau_->d[i] != 0)
        force = add_multiple(force, tableau_->d[i] * step.h, *drift);
      stages.push_back(factored.solve(
          i == 0 ? s * force : add_multiple(mass().times(coupling_of(i, stages)), s, force)));
    }
    Interpolant curve{step.y, {increment + stages.back()}};
    for (const Weights& weights : tableau_->dense)
      curve.terms.push_back(combination(weights, stages));
    const Vector y = step.y + curve.terms[0];
    const Scale scale = problem().tolerance.scale(step.y, y, step.heeds_probe);
    return finish({.y = y,
                   .squared_error = problem().tolerance.mean_square(stages.back(), scale),
                   .trouble = code(Status::step_too_small),
                   .evaluations = stages.size()},
                  step, curve, f, factored, s, scale);
  }

 private:
  std::optional<Vector> slope_in_time(const Step& step) const {
    if (!problem().model.depends_on_time()) return std::nullopt;
    const auto model = [&](X t) { return problem().model(t, step.y); };
    return jvp(model, step.time(0), ones_like(step.t)).second.map([](X x) {
      return finite_or_zero(x);
    });
  }

  /// The last rows of the tableau each add one stage to the row before.
  Vector increment_of(std::size_t i, const Vectors& stages, const Vector& previous) const {
    Weights extended = tableau_->a[i - 1];
    extended.push_back(1);
    if (i > 1 && extended == tableau_->a[i]) return previous + stages.back();
    return combination(tableau_->a[i], stages);
  }

  Vector coupling_of(std::size_t i, const Vectors& stages) const {
    Weights weights = tableau_->coupling[i];
    for (double& weight : weights) weight *= tableau_->gamma;
    return combination(weights, stages);
  }

  const RosenbrockTableau* tableau_;
};

}  // namespace

std::unique_ptr<Stepper> rosenbrock(const Problem& problem) {
  return std::make_unique<Rosenbrock>(problem, rodas_5p());
}

}  // namespace adjoin::integrate

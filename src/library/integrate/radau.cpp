// Radau IIA of order 5, after Hairer and Wanner's "Solving Ordinary Differential Equations II".
//
// The increments z of the three stages solve M z = h A f(y + z). In the eigenvectors of A, Newton's
// iteration for them splits into one real system and one complex system of the size of the state.
#include "adjoin/complex.h"
#include "adjoin/data_types.h"
#include "library/integrate/probe.h"
#include "library/integrate/stiff.h"

namespace adjoin::integrate {
namespace {

using Triple = std::array<double, 3>;

constexpr Triple nodes = {0.15505102572168219, 0.64494897427831781, 1};
/// The eigenvalues of the inverse of A.
constexpr double real_eigenvalue = 3.6378342527444957;
constexpr std::complex<double> complex_eigenvalue(2.6810828736277523, -3.0504301992474105);
/// To the real eigenvector and the two parts of the complex one, and back.
constexpr std::array<Triple, 3> to_eigenvectors = {
    Triple{4.17871859155190428, 0.32768282076106237, 0.52337644549944951},
    Triple{-4.17871859155190428, -0.32768282076106237, 0.47662355450055044},
    Triple{0.50287263494578682, -2.57192694985560522, 0.59603920482822492}};
constexpr std::array<Triple, 3> from_eigenvectors = {
    Triple{0.09443876248897524, -0.14125529502095421, 0.03002919410514742},
    Triple{0.25021312296533332, 0.20412935229379994, -0.38294211275726192}, Triple{1, 1, 0}};
constexpr Triple error_weights = {-10.048809399827416, 1.3821427331607489, -1.0 / 3};
/// The collocation polynomial, as the terms of an `Interpolant`.
constexpr std::array<Triple, 3> collocation = {
    Triple{0, 0, 1}, Triple{10.048809399827416, -1.3821427331607489, -2.0 / 3},
    Triple{-15.580782047249224, 8.914115380582557, -10.0 / 3}};

constexpr int most_iterations = 7;
/// Looser than the state's, since a tangent's tolerance may be close to its rounding.
constexpr double probe_newton_tolerance = 0.1;
/// The `squared_error` that makes the next attempt half as long.
constexpr double error_that_halves = 110;

struct Newton {
  Vectors z;
  Array iterations;
  /// The `mean_square` of the last correction.
  Array correction;
  Array has_converged;
  Array goes_on;
};

struct Systems {
  Array real_s;
  Factored real;
  Array complex_s;
  Factored complex;
};

/// Its memory is the last step's polynomial, which predicts the stages.
class Radau : public StiffStepper {
 public:
  explicit Radau(const Problem& problem) : StiffStepper(problem) {
    const Array& rtol = problem.tolerance.least_rtol();
    newton_tolerance_ = maximum(finfo(rtol.dtype()).eps * 10 / rtol, minimum(0.03, sqrt(rtol)));
  }

  Facts facts() const override {
    return {.power = 4, .terms = collocation.size(), .jacobians = 1, .factorisations = 2};
  }

  Vectors first_memory(const Vector& f) const override { return Vectors(3, zeroed(f)); }

  Attempt attempt(const Step& step) const override {
    const Systems systems = factor(step);
    const Vector first_scale = problem().tolerance.scale(step.y);
    const Newton newton =
        while_loop([](const Newton& state) { return state.goes_on; },
                   [&](const Newton& state) { return iterate(step, systems, first_scale, state); },
                   Newton{predict(step), zeros({}, DType::i64), zeros_like(step.h), asarray(false),
                          asarray(true)});
    Interpolant curve{step.y, {}};
    for (const Triple& weights : collocation) curve.terms.push_back(combination(weights, newton.z));
    const Vector y = step.y + newton.z[2];
    const Vector f = problem().model(step.time(0), step.y);
    const Scale scale = problem().tolerance.scale(step.y, y, step.heeds_probe);
    const Array error = estimate_error(step, systems, newton.z, f, scale);
    Attempt attempt = finish({.y = y,
                              .memory = curve.terms,
                              .squared_error = error,
                              .trouble = where(newton.has_converged, code(Status::step_too_small),
                                               code(Status::not_converged)),
                              .evaluations = (3 * newton.iterations) + 1},
                             step, curve, f, systems.real, systems.real_s, scale);
    attempt.squared_error = where(newton.has_converged, attempt.squared_error, error_that_halves);
    return attempt;
  }

 private:
  Systems factor(const Step& step) const {
    const Leaves jacobian = matrix().jacobian(step.time(0), step.y);
    const auto of_real = [](X h) { return h * (1 / real_eigenvalue); };
    const auto of_complex = [](X h) {
      const std::complex<double> inverse = 1.0 / complex_eigenvalue;
      return make_complex(h * inverse.real(), h * inverse.imag());
    };
    const Array h = length_in_matrix(step);
    return {of_real(step.h), matrix().factor(jacobian, of_real(h)), of_complex(step.h),
            matrix().factor(jacobian, of_complex(h))};
  }

  static Vectors predict(const Step& step) {
    const Interpolant last{Array(-1) * step.memory[0], step.memory};
    // A step of no length is followed by a fresh start, whose memory is zero.
    const Array ratio = step.h / where(step.last_h == 0, 1, step.last_h);
    Vectors z;
    for (const double node : nodes) z.push_back(last.at(1 + (node * ratio)));
    return z;
  }

  Vectors correction_of(const Step& step, const Systems& systems, const Vectors& z) const {
    Vectors f;
    for (std::size_t k = 0; k < nodes.size(); ++k)
      f.push_back(problem().model(step.time(nodes[k]), step.y + z[k]));
    const auto real_part = [](const Vectors& x) { return combination(to_eigenvectors[0], x); };
    const auto complex_part = [](const Vectors& x) {
      return combination(to_eigenvectors[1], x)
          .map(combination(to_eigenvectors[2], x), [](X a, X b) { return make_complex(a, b); });
    };
    const Vectors inertia = {mass().times(z[0]), mass().times(z[1]), mass().times(z[2])};
    const Vector u = systems.real.solve((systems.real_s * real_part(f)) - real_part(inertia));
    const Vector w =
        systems.complex.solve((systems.complex_s * complex_part(f)) - complex_part(inertia));
    const Vectors parts = {u, w.map([](X x) { return real(x); }),
                           w.map([](X x) { return imag(x); })};
    Vectors correction;
    for (const Triple& weights : from_eigenvectors)
      correction.push_back(combination(weights, parts));
    return correction;
  }

  /// The `mean_square` of a correction that has led to `z`.
  Array size_of(const Step& step, const Vector& first_scale, const Vectors& correction,
                const Vectors& z) const {
    const Tolerance& tolerance = problem().tolerance;
    const auto mean_of = [&](const Vectors& stages, const Vector& scale) {
      Array total = 0;
      for (const Vector& stage : stages) total = total + tolerance.mean_square(stage, scale);
      return total * (1.0 / 3);
    };
    const auto probe_size = [&](const Vector& scale) {
      return mean_of(tree::map([](X x) { return probe(x); }, correction), scale) *
             square(newton_tolerance_ / probe_newton_tolerance);
    };
    return tolerance.scale(step.y, step.y + z[2], step.heeds_probe)
        .worse(mean_of(correction, first_scale), probe_size);
  }

  Newton iterate(const Step& step, const Systems& systems, const Vector& scale,
                 Newton state) const {
    const Vectors correction = correction_of(step, systems, state.z);
    for (std::size_t k = 0; k < nodes.size(); ++k) state.z[k] = state.z[k] + correction[k];
    const Array size = size_of(step, scale, correction, state.z);
    // There are always two iterations. The second gives the rate, and lets derivatives converge
    // where the state needs no correction at all.
    const Array is_first = state.iterations == 0;
    const Array rate = sqrt(size / state.correction);
    // Corrections that are this small may be rounding, which does not contract.
    const Array is_negligible = sqrt(size) <= 0.1 * newton_tolerance_;
    state.has_converged =
        ~is_first & (is_negligible | (rate * sqrt(size) < (1 - rate) * newton_tolerance_));
    state.iterations += 1;
    state.correction = size;
    state.goes_on =
        is_first | (~state.has_converged & (rate < 1) & (state.iterations < most_iterations));
    return state;
  }

  Array estimate_error(const Step& step, const Systems& systems, const Vectors& z, const Vector& f,
                       const Scale& scale) const {
    const Vector of_stages =
        Array(1 / real_eigenvalue) * mass().times(combination(error_weights, z));
    const Vector first = systems.real.solve(add_multiple(of_stages, systems.real_s, f));
    const Array error = problem().tolerance.mean_square(first, scale);
    // For a very stiff component that estimate does not shrink with the step, and this one does.
    // Filtering it through the model, in place of the Jacobian, would hide a jump near the start.
    const auto refined = [&] {
      return problem().tolerance.mean_square(systems.real.solve(mass().times(first)), scale);
    };
    return cond(step.follows_rejection & (error > 1), refined, [&] { return Array(error); });
  }

  Array newton_tolerance_;
};

}  // namespace

std::unique_ptr<Stepper> radau(const Problem& problem) { return std::make_unique<Radau>(problem); }

}  // namespace adjoin::integrate

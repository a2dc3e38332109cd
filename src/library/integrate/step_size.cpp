#include "library/integrate/step_size.h"

#include "adjoin/data_types.h"
#include "library/integrate/probe.h"

namespace adjoin::integrate {
namespace {

constexpr double safety = 0.9;
/// In epsilons. Below it, an error estimate is mostly rounding.
constexpr double least_relative_error = 10;
/// A tangent's error is usually several times the state's. With this much more allowed, it shortens
/// few of the steps that the state alone would take. But the slack loosens no rtol past the second.
constexpr double probe_slack = 10;
constexpr double loosest_slack_rtol = 1e-3;
/// A tangent that is small beside the state has its atol scaled down, but by no more than this,
/// since it may be nothing but rounding.
constexpr double least_amplitude = 1e-3;
/// In epsilons of its largest element. Below it, an element of a tangent may be rounding.
constexpr double least_probe_error = 100;

Vector larger_sizes(const Vector& from, const Vector& to) {
  return from.map(to, [](X a, X b) { return greater_of(abs(a), abs(b)); });
}

}  // namespace

Array Scale::worse(X state_error, FunctionRef<Array(const Vector&)> probe_error) const {
  if (!of_probe) return state_error;
  const Array other = probe_error(*of_probe);
  return where(is_probed & (other > state_error), other, state_error);
}

Tolerance::Tolerance(const Layout& layout, const Control& control, bool may_be_probed)
    : count_(asarray(library::larger(layout.size(), 1), layout.dtype())),
      may_be_probed_(may_be_probed) {
  const FloatInfo type = finfo(layout.dtype());
  const auto reachable = [&](X rtol) { return maximum(rtol, least_relative_error * type.eps); };
  rtol_ = held_constant(layout.spread(control.rtol, "rtol")).map(reachable);
  // With an atol of zero, an element that stays zero would have the error 0 / 0.
  atol_ = held_constant(layout.spread(control.atol, "atol")).map([&](X atol) {
    return maximum(atol, type.smallest_normal);
  });
  least_rtol_ = reachable(min(stop_gradient(asarray(control.rtol, layout.dtype()))));
  slack_ = clip(loosest_slack_rtol / least_rtol_, 1, probe_slack);
}

Vector Tolerance::scale(const Vector& y) const {
  Vector allowed = held_constant(y);
  for (std::size_t k = 0; k < allowed.parts.size(); ++k)
    allowed.parts[k] = 1 / (atol_.parts[k] + (rtol_.parts[k] * abs(allowed.parts[k])));
  return allowed;
}

Vector Tolerance::probe_scale(const Vector& from, const Vector& to) const {
  // The sizes are those of the start, so that the next step does not wait for them.
  const Vector state = held_constant(from);
  const Vector first = probe(from);
  const Array size = largest(first);
  const double eps = finfo(size.dtype()).eps;
  const Array ratio = size / greater_of(greater_of(largest(state), 1), size);
  const Array amplitude = greater_of(ratio, least_amplitude);
  Vector allowed = larger_sizes(first, probe(to));
  for (std::size_t k = 0; k < allowed.parts.size(); ++k) {
    const Array rounding = (eps * least_probe_error * size) + (eps * abs(state.parts[k]));
    const Array floor = rounding + (slack_ * atol_.parts[k] * amplitude);
    allowed.parts[k] = 1 / (floor + (slack_ * rtol_.parts[k] * allowed.parts[k]));
  }
  return allowed;
}

Scale Tolerance::scale(const Vector& from, const Vector& to, X heeds_probe) const {
  const Vector of_state = scale(larger_sizes(held_constant(from), held_constant(to)));
  if (!may_be_probed_) return {.of_state = of_state};
  return {of_state, probe_scale(from, to), heeds_probe & is_probed(to)};
}

Array Tolerance::mean_square(const Vector& x, const Scale& scale) const {
  return scale.worse(mean_square(x, scale.of_state),
                     [&](const Vector& of_probe) { return mean_square(probe(x), of_probe); });
}

Array Tolerance::mean_square(const Vector& x, const Vector& scale) const {
  const Leaves ratios = held_constant(x).map(scale, std::multiplies()).parts;
  Array total = sum(square(ratios[0]));
  for (X ratio : std::span(ratios).subspan(1)) total += square(ratio);
  return total * (1 / count_);
}

Array shortest_step(X t) {
  const FloatInfo type = finfo(t.dtype());
  return (abs(stop_gradient(t)) * (8 * type.eps)) + type.smallest_normal;
}

Array first_step(FunctionRef<Vector(X, const Vector&)> model, const Tolerance& tolerance, int power,
                 X t, const Vector& y, const Vector& f, X reach) {
  const Vector scale = tolerance.scale(y);
  const auto size_of = [&](const Vector& x) { return sqrt(tolerance.mean_square(x, scale)); };
  const Array of_state = size_of(y);
  const Array of_slope = size_of(f);
  const Array guess =
      where((of_state < 1e-5) | (of_slope < 1e-5), 1e-6, 0.01 * of_state / of_slope);
  const Array trial = minimum(guess, abs(reach));
  const Array h = copysign(trial, reach);
  const Array of_curvature = size_of(model(t + h, add_multiple(y, h, f)) - f) / trial;
  const Array largest = maximum(of_slope, of_curvature);
  const Array estimate = where(largest <= 1e-15, maximum(1e-6, trial * 1e-3),
                               exp(log(0.01 / largest) * (1.0 / power)));
  // The trial step may have left the model's domain.
  return stop_gradient(where(isnan(estimate), trial, minimum(100 * trial, estimate)));
}

Array step_factor(X squared_error, int power) {
  return safety * exp(log(squared_error) * (-0.5 / power));
}

Array rough_step_factor(X squared_error, int power) {
  // A positive float's bits are nearly its logarithm, scaled and shifted.
  constexpr int shift = 12;
  const DType dtype = squared_error.dtype();
  const auto bits = [&](X x) {
    return library::bitcast(asarray(x, dtype), library::signed_bits(dtype));
  };
  const auto root = [&](X x) { return (bits(x) >> shift) * ((1 << shift) / (2 * power)); };
  return library::bitcast(bits(safety) + root(1) - root(abs(squared_error)), dtype);
}

}  // namespace adjoin::integrate

#include "library/integrate/probe.h"

#include "adjoin/data_types.h"
#include "adjoin/derivatives.h"

namespace adjoin::integrate {
namespace {

/// So that the first step is judged too.
constexpr int starting_products = 6;
/// This much of the seed is added to each direction, so that a mode which is slow now is not lost.
constexpr double trace_of_seed = 1e-20;

// In units of the stability limit, which is for a mode that only decays. One that turns or grows is
// unstable sooner, and never forgets its errors.
constexpr double turning_limit = 0.6;
constexpr double decaying_step = 0.85;
constexpr double turning_step = 0.2;

Array total_size(const Vector& x) {
  Array total = sum(abs(x.parts[0]));
  for (X part : std::span(x.parts).subspan(1)) total += sum(abs(part));
  return total;
}

Array median_of(const std::array<Array, 3>& x) {
  const Array low = where(x[0] < x[1], x[0], x[1]);
  const Array high = where(x[0] > x[1], x[0], x[1]);
  const Array capped = where(x[2] < high, x[2], high);
  return where(capped > low, capped, low);
}

/// An irregular direction, which no symmetry of a model hides from a mode.
Vector seed_like(const Vector& y, const Layout& layout) {
  const auto irregular = [&](X k) {
    const Array low = k & 0xfffff;
    return astype((((low * low * 40503) + (k * 25033) + 9973) & 0xffff) - 32767.5, layout.dtype());
  };
  Vector seed;
  if (layout.is_unrolled()) {
    for (std::int64_t k = 0; k < std::ssize(y.parts); ++k)
      seed.parts.push_back(irregular(asarray(k, DType::i64)));
  } else {
    seed = y.like(tabulate(layout.size(), irregular));
  }
  return (1 / total_size(seed)) * seed;
}

}  // namespace

Prober::Prober(const Problem& problem, const Stepper& stepper)
    : problem_(&problem),
      stability_limit_(stepper.facts().stability_limit),
      is_needed_(stability_limit_ > 0) {
  if (!is_needed_) return;
  accuracy_limit_ = minimum(3 * exp(log(problem.tolerance.least_rtol()) / stepper.facts().power),
                            decaying_step * stability_limit_);
  seed_ = seed_like(problem.y0, problem.layout);
  try {
    product(problem.t0, problem.y0, seed_);
  } catch (const TraceError&) {
    is_needed_ = false;
  }
}

Vector Prober::product(X t, const Vector& y, const Vector& direction) const {
  const Array time = stop_gradient(t);
  const auto model = [&](const Vector& state) { return problem_->model(time, state); };
  return problem_->direction * held_constant(jvp(model, held_constant(y), direction).second);
}

Probe Prober::iterate(Probe probe, X t, const Vector& y) const {
  const Vector image = product(t, y, probe.direction);
  const Array growth = total_size(image);
  const Array is_usable = isfinite(growth) & (growth >= finfo(growth.dtype()).smallest_normal);
  probe.is_reversed = total_size(add_multiple(image, growth, probe.direction)) <= 0.5 * growth;
  probe.direction =
      either(is_usable, add_multiple(trace_of_seed * seed_, 1 / growth, image), probe.direction);
  const Array before = std::exchange(probe.growth, where(is_usable, growth, 0));
  // An oscillator stretches its positions and its speeds by turns, so two products give the rate.
  probe.estimates = {before * probe.growth, probe.estimates[0], probe.estimates[1]};
  return probe;
}

std::optional<Probe> Prober::start(X t, const Vector& y) const {
  if (!is_needed_) return std::nullopt;
  const Array zero = zeros({}, problem_->layout.dtype());
  return fori_loop(
      0, starting_products, [&](X /*k*/, const Probe& probe) { return iterate(probe, t, y); },
      Probe{seed_, zero, asarray(false), {zero, zero, zero}, zero, asarray(true)});
}

Prober::Verdict Prober::judge(const Probe& probe, const Step& step, const Attempt& attempt,
                              X is_accurate) const {
  // With the old state, this does not wait for the stages. The new time shows a model that
  // switches.
  Probe next = iterate(probe, step.time(1), step.y);
  // Where the largest element passes through zero, one estimate is far too low and one too high.
  const Array squared_rate = median_of(next.estimates);
  const Array decays = next.is_reversed & probe.is_reversed;
  const Array length = abs(stop_gradient(step.h));
  const FloatInfo type = finfo(length.dtype());
  const Array unit = asarray(stability_limit_, length.dtype());
  const Array inverse = where(decays, 1 / square(unit), 1 / square(turning_limit * unit));
  const Array over = 0.5 * ((square(length) * squared_rate * inverse) - 1);

  // The error estimate lets no mode that it sees be unstable for long. Until one is, the steps are
  // left alone.
  const Array was_blind = probe.excess > 1;
  const Array excess = probe.excess + over;
  next.excess = where(is_accurate & ~was_blind, where(excess > 0, excess, 0), probe.excess);
  const Array is_blind = was_blind | (is_accurate & (excess > 1));

  const Tolerance& tolerance = problem_->tolerance;
  const Array stays =
      tolerance.mean_square(attempt.y - step.y, tolerance.scale(step.y, attempt.y)) <= 1;
  const Array is_exact = attempt.squared_error <= square(type.eps / tolerance.least_rtol());
  next.is_at_rest &= ~is_accurate | stays | (is_exact & ~decays);

  // A little under 1 / rate. A root and a quotient would slow a batch of small systems.
  const Array period = rough_step_factor(squared_rate, 1);
  const Array stable = period * where(decays, decaying_step * unit,
                                      clip(accuracy_limit_, turning_step * unit,
                                           decaying_step * turning_limit * unit));
  const Array accurate = period * accuracy_limit_;
  return {next, is_blind & (over > 0) & (length > 4 * shortest_step(step.t)),
          where(next.is_at_rest & is_accurate, where(accurate < stable, accurate, stable),
                where(is_blind, stable, type.max))};
}

}  // namespace adjoin::integrate

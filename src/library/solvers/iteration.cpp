#include "library/solvers/iteration.h"

#include <algorithm>
#include <cmath>

#include "adjoin/control.h"
#include "adjoin/creation.h"
#include "adjoin/data_types.h"
#include "adjoin/elementwise.h"
#include "adjoin/manipulation.h"
#include "adjoin/reductions.h"
#include "trace/tracer.h"

namespace adjoin::library {
namespace {

using detail::Leaves;
using Iterated = std::function<Leaves(const Leaves&)>;

/// Without `max_steps`, the limit starts at the first of these. Whenever the steps get shorter, it
/// is raised to twice the steps taken so far, up to the second.
constexpr std::int64_t fewest_steps_allowed = 1000;
constexpr std::int64_t most_steps_allowed = 1'000'000;
constexpr double least_progress = 0.999;
/// The default tolerance, unless epsilon is larger. Reaching the last digits of an f64 would take
/// twice as long.
constexpr double finest_tolerance = 1e-13;
constexpr double infinitely_far = std::numeric_limits<double>::infinity();

/// An element may oscillate for ever because of rounding in what `f` captures, or because the map
/// does not contract. A push tells these apart: the element is displaced by this many of its steps,
/// and returns only in the first case.
constexpr double steps_of_a_push = 256;

/// Rounding in one unknown can also keep a smaller one oscillating. A shake detects that: the
/// stretch is repeated with every step perturbed by this many times the noise, to see which
/// elements respond.
constexpr double noises_of_a_shake = 32;
constexpr double hardest_shake = 0.25;
/// In fewer steps, an oscillation that dies away may look like noise.
constexpr std::int64_t shortest_stretch_of_noise = 8;

/// Convergence is judged in f64, since 16-bit floats would overflow or stop accumulating.
Array widened(const Array& x) { return astype(x, DType::f64); }

Leaves wide_zeros(const Leaves& like) {
  return tree::map([](const Array& leaf) { return zeros(leaf.shape(), DType::f64); }, like);
}

/// The maximum of non-negative numbers, or 0 if there are none.
Array largest(const Array& x) {
  if (x.ndim() == 0) return x;
  const bool may_be_empty = trace::type_of(x).constant_size().value_or(0) == 0;
  return max(may_be_empty ? concat({ravel(x), zeros(1, x.dtype())}) : x);
}

/// `wide` in the type of `leaf`, and weak if that is.
Array narrowed(const Array& wide, const Array& leaf) {
  return trace::apply(trace::is_weak(leaf),
                      [&](trace::Trace& trace) { return trace.value(wide, leaf.dtype()); });
}

struct Stretch {
  Leaves x;
  /// For each element: its last step, and the total length of its steps.
  Leaves step;
  Leaves path;
  Array length;
  Array moves;
};

/// `f` is also given the number of the step.
Stretch take_steps(const std::function<Leaves(const Leaves&, const Array&)>& f, const Leaves& start,
                   const Array& count) {
  const auto goes_on = [&](const Stretch& so_far) {
    return so_far.moves & (so_far.length < count);
  };
  const auto advance = [&](const Stretch& so_far) {
    Stretch next{.x = f(so_far.x, so_far.length), .length = so_far.length + 1, .moves = false};
    for (std::size_t k = 0; k < next.x.size(); ++k) {
      const Array step = widened(next.x[k]) - widened(so_far.x[k]);
      next.step.push_back(step);
      next.path.push_back(so_far.path[k] + abs(step));
      next.moves = next.moves | any(step != 0);
    }
    return next;
  };
  return while_loop(goes_on, advance,
                    Stretch{start, wide_zeros(start), wide_zeros(start), 0, true});
}

/// What is remembered of one leaf from one stretch to the next.
struct LeafHistory {
  /// For each element: the mean length of its steps, and its last step divided by its value.
  Array pace;
  Array relative_step;
  /// The magnitude of the unknowns whose rounding is known to affect this element.
  Array reach;
  /// While the element is smaller than this, it keeps its value if `f` gives it inf or NaN.
  Array held_below;
  /// The largest magnitude so far of the element, and of the whole leaf, each capped at 1.
  Array own_peak;
  Array peak;
  Array has_stalled;
  /// Zero unless the leaf has been pushed.
  Array pace_before_push;
};

/// Applies `f`, but keeps a negligible element as it is if `f` gives it inf or NaN. That happens
/// when a map divides by an element that has underflowed on its way to zero.
Leaves step_or_hold(const Iterated& f, const Leaves& x, const std::vector<LeafHistory>& leaves) {
  Leaves next = f(x);
  for (std::size_t k = 0; k < x.size(); ++k) {
    if (next[k].dtype() != x[k].dtype()) continue;
    const Array is_held = ~isfinite(next[k]) & (abs(widened(x[k])) < leaves[k].held_below);
    next[k] = where(is_held, x[k], next[k]);
  }
  return next;
}

struct Thresholds {
  Thresholds(const Leaves& x, std::optional<double> given) : tolerance(given) {
    for (const Array& leaf : x) epsilon = std::max(epsilon, finfo(leaf.dtype()).eps);
    noise = std::pow(epsilon, 0.75);
    last_step = tolerance.value_or(noise);
    last_error = std::max(tolerance.value_or(std::sqrt(epsilon)), noise);
    shake = std::min(noises_of_a_shake * std::max(noise, last_step), hardest_shake);
  }

  std::optional<double> tolerance;
  /// The epsilon of the least precise leaf, whose rounding can affect the others.
  double epsilon = 0;
  /// The remaining thresholds are relative. An oscillation with steps up to `noise` is rounding
  /// error.
  double noise = 0;
  double shake = 0;
  /// The looser bounds on the step and the error that apply once the steps have run out.
  double last_step = 0;
  double last_error = 0;
};

/// Perturbs each element by a different fraction of `shake`, so that the changes do not cancel.
Leaves shaken(Leaves x, double shake, const Array& seed) {
  Array first = widened(seed);
  for (Array& leaf : x) {
    const Array place = first + reshape(arange(leaf.size()), leaf.shape());
    leaf = narrowed(widened(leaf) * (1 + shake * sin(place * (place + seed))), leaf);
    first = first + Array(leaf.size());
  }
  return x;
}

/// Judges one leaf at the end of a stretch.
class LeafVerdict {
 public:
  /// `gap` is the number of steps from the middle of the last stretch to that of this one.
  LeafVerdict(const Stretch& stretch, std::size_t k, const Array& start, const LeafHistory& before,
              const Array& gap, const Thresholds& thresholds)
      : thresholds_(thresholds),
        gap_(gap),
        length_(stretch.length),
        x_(widened(stretch.x[k])),
        advance_(abs(x_ - widened(start))),
        step_(stretch.step[k]),
        pace_before_(before.pace),
        history_(before) {
    const FloatInfo type = finfo(stretch.x[k].dtype());
    const Array size = abs(x_);
    const Array pace = stretch.path[k] / stretch.length;
    size_ = maximum(largest(size), type.smallest_normal);
    history_.pace = pace;
    history_.peak = minimum(maximum(before.peak, size_), 1.0);

    const Array rounding = 2 * type.eps * maximum(size, type.smallest_normal);
    const Array gain = before.pace - pace - rounding;
    const Array error = pace * gap * (before.pace / gain);
    const double tolerance = thresholds.tolerance.value_or(std::max(type.eps, finest_tolerance));
    is_settled_ = (pace <= rounding) | ((gain > 0) & (error <= tolerance * size));
    if (thresholds.tolerance) {
      // An element whose step is a fixed fraction of its value is decaying to exactly zero.
      history_.relative_step = step_ / x_;
      is_settled_ =
          is_settled_ | ((gain > 0) & (size <= tolerance * history_.peak) &
                         (abs(history_.relative_step - before.relative_step) <= 2 * type.eps));
    }

    // Decide which elements `step_or_hold` may hold: those that have decayed until they are
    // negligible, and from then on also those that have stopped moving.
    const Array was = abs(widened(start));
    const Array& peak = history_.own_peak = minimum(maximum(before.own_peak, was), 1.0);
    const Array negligible = type.eps * peak;
    const Array decays = (size <= std::pow(type.eps, 0.25) * peak) &
                         where(before.held_below > 0, size <= maximum(was, negligible),
                               (size > 0) & (size < was) & (was < peak / 4));
    const Array rests = any(decays & (size < negligible)) & (pace <= rounding);
    history_.held_below = where(decays, negligible, where(rests, 2 * size, 0.0));

    pace_ = largest_among(~is_settled_, pace);
    is_stuck_ = goes_nowhere(~is_settled_) & (pace_ >= largest_among(~is_settled_, before.pace));
  }

  const Array& size() const { return size_; }
  /// The largest pace among the elements that have not settled.
  const Array& pace() const { return pace_; }

  /// Whether the leaf oscillates by more than its own rounding explains, so that a shake might
  /// explain it.
  Array is_worth_a_shake() const { return is_stuck_ & ~is_all_noise(); }

  /// Records how much further each element moved in the shaken stretch. An element that moves for
  /// its own reasons moves no further than before.
  void note_shake(const Array& path, const Array& size_of_all) {
    const Array gain = (path / length_) - history_.pace;
    const Array reach =
        where(isfinite(gain) & (gain > history_.pace), gain / thresholds_.shake, 0.0);
    history_.reach = minimum(maximum(history_.reach, reach), size_of_all);
  }

  LeafHistory history() const {
    LeafHistory history = history_;
    history.has_stalled = is_all_noise() & (history_.has_stalled | is_stuck_);
    return history;
  }
  Array has_converged() const { return (pace_ == 0) | history().has_stalled; }

  /// Once the steps have run out: the elements that do not meet even the looser bounds.
  Array stragglers() const {
    const Thresholds& most = thresholds_;
    const Array step = abs(step_);
    const Array is_close = (step <= most.last_step * scale()) &
                           (step * steps_to_go(~is_settled_) <= most.last_error * scale());
    const Array noise = maximum(most.last_error * abs(x_), 8 * most.noise * history_.reach);
    return ~(is_settled_ | is_close | (goes_nowhere(~is_settled_) & (history_.pace <= noise)));
  }

  /// Whether the stragglers `rest` are acceptable after all. One that tends to zero has no useful
  /// size of its own, so its error is compared with the leaf's peak.
  Array is_near(const Array& rest) const {
    const Thresholds& most = thresholds_;
    const Array step = largest_among(rest, abs(step_));
    const Array size = largest_among(rest, abs(x_));
    const Array error = step * steps_to_go(rest);
    const Array& peak = history_.peak;
    const Array is_zero =
        (error >= 0.9 * size) | ((error >= size / 4) & (size <= most.last_step * peak));
    return has_converged() | ~any(rest) |
           (is_zero & (step <= most.last_step * peak) & (error <= most.last_error * peak)) |
           circles_within(rest, 16 * history_.pace_before_push);
  }

  Array may_be_noise(const Array& rest) const {
    return circles_within(rest, thresholds_.last_step);
  }

  /// Pushes the chosen elements of `leaf`, and gives their pace.
  Array push(Array& leaf, const Array& chosen) const {
    const Array pace = where(chosen, history_.pace, 0.0);
    leaf = narrowed(x_ + steps_of_a_push * pace, leaf);
    return largest(pace);
  }

 private:
  static Array largest_among(const Array& chosen, const Array& each) {
    return largest(where(chosen, each, 0.0));
  }

  /// What each element's rounding errors are relative to.
  Array scale() const { return maximum(abs(x_), history_.reach); }

  Array is_all_noise() const {
    return all(is_settled_ | (history_.pace <= thresholds_.noise * scale()));
  }

  Array goes_nowhere(const Array& chosen) const {
    return 2 * largest_among(chosen, advance_) <= largest_among(chosen, history_.pace) * length_;
  }

  Array circles_within(const Array& rest, const Array& pace) const {
    return goes_nowhere(rest) & (largest_among(rest, history_.pace) <= pace);
  }

  /// Estimates the remaining error, in units of the last step, from the rate at which the pace
  /// decays.
  Array steps_to_go(const Array& chosen) const {
    const Array ratio = largest_among(chosen, pace_before_) / largest_among(chosen, history_.pace);
    return where(ratio > 1, gap_ / log(ratio), infinitely_far);
  }

  Thresholds thresholds_;
  Array gap_;
  Array length_;
  // For each element.
  Array x_;
  Array advance_;
  Array step_;
  Array pace_before_;
  Array is_settled_;
  // For the whole leaf.
  LeafHistory history_;
  Array size_;
  Array pace_;
  Array is_stuck_;
};

struct Progress {
  IterationEnd end;
  std::vector<LeafHistory> leaves;
  Array last_length;
  Array least_pace;
  Array most_steps;
  Array has_pushed;
};

/// Decides once the steps have run out: converged, failed, or unsure. If unsure, it pushes the
/// doubtful elements, and allows half as many steps again.
Progress conclude(Progress progress, const std::vector<LeafVerdict>& verdicts) {
  Array is_near = true;
  Array is_worth_a_push = ~progress.has_pushed;
  Leaves unsure;
  for (const LeafVerdict& verdict : verdicts) {
    const Array rest = verdict.stragglers();
    const Array own = verdict.is_near(rest);
    unsure.push_back(rest & ~own);
    is_near = is_near & own;
    is_worth_a_push = is_worth_a_push & (own | verdict.may_be_noise(rest));
  }
  progress.end.has_converged = progress.end.has_converged | is_near;
  const Array pushes = is_worth_a_push & ~progress.end.has_converged;
  for (std::size_t k = 0; k < verdicts.size(); ++k) {
    progress.leaves[k].pace_before_push = verdicts[k].push(progress.end.x[k], pushes & unsure[k]);
  }
  progress.end.steps = where(pushes, floor_divide(progress.end.steps, 2), progress.end.steps);
  progress.has_pushed = true;
  return progress;
}

/// Repeats the stretch with perturbations, if that could change the verdict, to find which elements
/// the others' rounding affects. Returns the largest magnitude of any unknown.
Array shake(const Iterated& f, const Progress& before, const Array& length,
            const Thresholds& thresholds, std::vector<LeafVerdict>& verdicts) {
  Array size = 0.0;
  Array pace = 0.0;
  Array is_wanted = false;
  for (const LeafVerdict& verdict : verdicts) {
    size = maximum(size, verdict.size());
    pace = maximum(pace, verdict.pace());
    is_wanted = is_wanted | verdict.is_worth_a_shake();
  }
  is_wanted = is_wanted & (pace <= thresholds.noise * size) & (length >= shortest_stretch_of_noise);
  is_wanted = is_wanted | ((pace > 0) & (before.end.steps + length >= before.most_steps));
  const auto step = [&](const Leaves& x, const Array& number) {
    const Array seed = before.end.steps + number;
    return shaken(step_or_hold(f, x, before.leaves), thresholds.shake, seed);
  };
  const Stretch again = take_steps(step, before.end.x, where(is_wanted, length, 0));
  for (std::size_t k = 0; k < verdicts.size(); ++k) verdicts[k].note_shake(again.path[k], size);
  return size;
}

Progress take_stretch(const Iterated& f, const Progress& before, const FixedPointOptions& options) {
  const Array& taken = before.end.steps;
  const auto step = [&](const Leaves& x, const Array& /*number*/) {
    return step_or_hold(f, x, before.leaves);
  };
  const Stretch stretch = take_steps(
      step, before.end.x, minimum(1 + floor_divide(taken, 4), before.most_steps - taken));
  const Thresholds thresholds(stretch.x, options.tolerance);
  const Array gap = (before.last_length + stretch.length) / 2;
  Progress after{.end = {stretch.x, taken + stretch.length, true, true},
                 .last_length = stretch.length,
                 .most_steps = before.most_steps,
                 .has_pushed = before.has_pushed};
  std::vector<LeafVerdict> verdicts;
  verdicts.reserve(stretch.x.size());
  for (std::size_t k = 0; k < stretch.x.size(); ++k)
    verdicts.emplace_back(stretch, k, before.end.x[k], before.leaves[k], gap, thresholds);
  const Array size = shake(f, before, stretch.length, thresholds, verdicts);
  const trace::UnrollingAlarm::InLibrary no_more_calls_of_f;
  Array pace = 0.0;
  for (const LeafVerdict& verdict : verdicts) {
    after.leaves.push_back(verdict.history());
    after.end.has_converged = after.end.has_converged & verdict.has_converged();
    pace = maximum(pace, where(verdict.has_converged(), 0.0, verdict.pace()));
  }
  const Array has_gained = pace < least_progress * before.least_pace;
  after.least_pace = where(has_gained, pace, before.least_pace);
  if (!options.max_steps) {
    const Array doubled = minimum(2 * after.end.steps, most_steps_allowed);
    after.most_steps = where(has_gained, maximum(before.most_steps, doubled), before.most_steps);
  }
  after.end.is_finite = isfinite(size);
  after.end.has_converged = after.end.has_converged | ~stretch.moves;
  after = cond(
      after.end.steps >= after.most_steps, [&] { return conclude(after, verdicts); },
      [&] { return after; });
  after.end.has_converged = after.end.has_converged & after.end.is_finite;
  return after;
}

}  // namespace

IterationEnd iterate_to_convergence(const Iterated& f, const Leaves& start,
                                    const FixedPointOptions& options) {
  Progress first{.end = {start, 0, false, true},
                 .last_length = 0,
                 .least_pace = widened(infinitely_far),
                 .most_steps = options.max_steps.value_or(fewest_steps_allowed),
                 .has_pushed = false};
  for (const Array& leaf : start) {
    const Array none = zeros(leaf.shape(), DType::f64);
    first.leaves.push_back({.pace = none,
                            .relative_step = options.tolerance ? none : widened(0.0),
                            .reach = none,
                            .held_below = none,
                            .own_peak = none,
                            .peak = minimum(largest(abs(widened(leaf))), 1.0),
                            .has_stalled = false,
                            .pace_before_push = widened(0.0)});
  }
  const auto goes_on = [](const Progress& so_far) {
    return ~so_far.end.has_converged & so_far.end.is_finite &
           (so_far.end.steps < so_far.most_steps);
  };
  const auto advance = [&](const Progress& so_far) { return take_stretch(f, so_far, options); };
  return while_loop(goes_on, advance, first).end;
}

}  // namespace adjoin::library

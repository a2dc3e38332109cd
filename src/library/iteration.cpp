#include "library/iteration.h"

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

/// Without `max_steps`, it takes this many, and then more for as long as doubling their number has
/// made the steps shorter.
constexpr std::int64_t fewest_steps_allowed = 1000;
constexpr std::int64_t most_steps_allowed = 1'000'000;
constexpr double least_progress = 0.999;
/// The default tolerance, unless epsilon is larger. The last digits of an f64 take twice as long.
constexpr double finest_tolerance = 1e-13;
constexpr double infinitely_far = std::numeric_limits<double>::infinity();

/// Rounding in what `f` captures can keep a tiny unknown moving for ever, and so can a map that
/// does not contract. A push of this many steps tells them apart: only the first comes back.
constexpr double steps_of_a_push = 256;

/// All judging is in f64, where halves neither overflow nor stop adding up.
Array widened(const Array& x) { return astype(x, DType::f64); }

Leaves wide_zeros(const Leaves& like) {
  return tree::map([](const Array& leaf) { return zeros(leaf.shape(), DType::f64); }, like);
}

/// Of numbers that are not negative.
Array largest(const Array& x) {
  if (x.ndim() == 0) return x;
  const bool may_be_empty = trace::type_of(x).constant_size().value_or(0) == 0;
  return max(may_be_empty ? concat({ravel(x), zeros(1, x.dtype())}) : x);
}

struct Stretch {
  Leaves x;
  /// For each element: its last step, and the sum of the lengths of its steps.
  Leaves step;
  Leaves path;
  Array length;
  Array moves;
};

Stretch take_steps(const Iterated& f, const Leaves& start, const Array& count) {
  const auto goes_on = [&](const Stretch& so_far) {
    return so_far.moves & (so_far.length < count);
  };
  const auto advance = [&](const Stretch& so_far) {
    Stretch next{.x = f(so_far.x), .length = so_far.length + 1, .moves = false};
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
  /// For each element: the mean length of its steps, and its last step over its value.
  Array pace;
  Array relative_step;
  /// The largest that it has been, or 1 if that is less.
  Array peak;
  Array has_stalled;
  /// Zero unless it has been pushed.
  Array pace_before_push;
};

struct Thresholds {
  Thresholds(const Leaves& x, std::optional<double> given) : tolerance(given) {
    for (const Array& leaf : x) epsilon = std::max(epsilon, finfo(leaf.dtype()).eps);
    noise = std::pow(epsilon, 0.75);
    last_step = tolerance.value_or(noise);
    last_error = std::max(tolerance.value_or(std::sqrt(epsilon)), noise);
  }

  std::optional<double> tolerance;
  /// That of the coarsest leaf, whose rounding can reach the others.
  double epsilon = 0;
  /// The rest are relative to a leaf. Steps to and fro of up to this length are rounding errors.
  double noise = 0;
  /// What is good enough when there are no steps left.
  double last_step = 0;
  double last_error = 0;
};

/// Judges one leaf at the end of a stretch.
class LeafVerdict {
 public:
  /// `gap` is the number of steps from the middle of the last stretch to that of this one.
  LeafVerdict(const Stretch& stretch, std::size_t k, const Array& start, const LeafHistory& before,
              const Array& gap, const Thresholds& thresholds)
      : thresholds_(thresholds), gap_(gap), x_(widened(stretch.x[k])), step_(stretch.step[k]) {
    const FloatInfo type = finfo(stretch.x[k].dtype());
    const Array size = abs(x_);
    const Array pace = stretch.path[k] / stretch.length;
    size_ = maximum(largest(size), type.smallest_normal);
    history_ = {pace, before.relative_step, minimum(maximum(before.peak, size_), 1.0), false,
                before.pace_before_push};

    const Array rounding = 2 * type.eps * maximum(size, type.smallest_normal);
    const Array gain = before.pace - pace - rounding;
    const Array error = pace * gap * (before.pace / gain);
    const double tolerance = thresholds.tolerance.value_or(std::max(type.eps, finest_tolerance));
    is_settled_ = (pace <= rounding) | ((gain > 0) & (error <= tolerance * size));
    if (thresholds.tolerance) {
      // Only a decay to exactly zero takes steps in a fixed ratio to its value.
      history_.relative_step = step_ / x_;
      is_settled_ =
          is_settled_ | ((gain > 0) & (size <= tolerance * history_.peak) &
                         (abs(history_.relative_step - before.relative_step) <= 2 * type.eps));
    }

    pace_ = worst(pace);
    pace_before_ = worst(before.pace);
    goes_nowhere_ = 2 * worst(abs(x_ - widened(start))) <= pace_ * stretch.length;
    history_.has_stalled = (pace_ <= thresholds.noise * size_) &
                           (before.has_stalled | (goes_nowhere_ & (pace_ >= pace_before_)));
  }

  const LeafHistory& history() const { return history_; }
  const Array& size() const { return size_; }
  /// Of the elements that have not settled.
  const Array& pace() const { return pace_; }
  Array has_converged() const { return (pace_ == 0) | history_.has_stalled; }

  /// For when there are no steps left. A leaf that tends to zero has no size of its own, so it is
  /// held against what it has been.
  Array is_near() const {
    const Thresholds& most = thresholds_;
    const Array step = worst(abs(step_));
    const Array error =
        where(pace_ < pace_before_, step * gap_ / log(pace_before_ / pace_), infinitely_far);
    const auto is_close_for = [&](const Array& size) {
      return (step <= most.last_step * size) & (error <= most.last_error * size);
    };
    const Array size = worst(abs(x_));
    const Array is_zero =
        (error >= 0.9 * size) | ((error >= size / 4) & (size <= most.last_step * history_.peak));
    const Array noise = maximum(most.last_error * size_, 16 * history_.pace_before_push);
    return has_converged() | is_close_for(size_) | (is_zero & is_close_for(history_.peak)) |
           (goes_nowhere_ & (pace_ <= noise));
  }

  Array may_be_noise(const Array& size_of_all) const {
    return goes_nowhere_ & (pace_ <= thresholds_.last_step * maximum(size_of_all, 1.0));
  }

  Array pushed(const Array& leaf, const Array& is_pushed) const {
    const Array moved = where(is_pushed & ~is_settled_, x_ + steps_of_a_push * history_.pace, x_);
    return trace::apply(trace::is_weak(leaf),
                        [&](trace::Trace& trace) { return trace.value(moved, leaf.dtype()); });
  }

 private:
  /// Among the elements that have not settled.
  Array worst(const Array& each) const { return largest(where(is_settled_, 0.0, each)); }

  Thresholds thresholds_;
  Array gap_;
  // For each element.
  Array x_;
  Array step_;
  Array is_settled_;
  // For the whole leaf.
  LeafHistory history_;
  Array size_;
  Array pace_;
  Array pace_before_;
  Array goes_nowhere_;
};

struct Progress {
  IterationEnd end;
  std::vector<LeafHistory> leaves;
  Array last_length;
  Array least_pace;
  Array most_steps;
  Array has_pushed;
};

/// With no steps left, it either has converged, has failed, or pushes and takes half of them again.
Progress conclude(Progress progress, const std::vector<LeafVerdict>& verdicts, const Array& size) {
  Array is_near = true;
  Array is_worth_a_push = ~progress.has_pushed;
  Leaves leaf_is_near;
  for (const LeafVerdict& verdict : verdicts) {
    const Array& own = leaf_is_near.emplace_back(verdict.is_near());
    is_near = is_near & own;
    is_worth_a_push = is_worth_a_push & (own | verdict.may_be_noise(size));
  }
  progress.end.has_converged = progress.end.has_converged | is_near;
  const Array pushes = is_worth_a_push & ~progress.end.has_converged;
  for (std::size_t k = 0; k < verdicts.size(); ++k) {
    const Array is_pushed = pushes & ~leaf_is_near[k];
    progress.end.x[k] = verdicts[k].pushed(progress.end.x[k], is_pushed);
    progress.leaves[k].pace_before_push = where(is_pushed, verdicts[k].pace(), 0.0);
  }
  progress.end.steps = where(pushes, floor_divide(progress.end.steps, 2), progress.end.steps);
  progress.has_pushed = true;
  return progress;
}

Progress take_stretch(const Iterated& f, const Progress& before, const FixedPointOptions& options) {
  const Array& taken = before.end.steps;
  const Stretch stretch =
      take_steps(f, before.end.x, minimum(1 + floor_divide(taken, 4), before.most_steps - taken));
  const Thresholds thresholds(stretch.x, options.tolerance);
  const Array gap = (before.last_length + stretch.length) / 2;
  Progress after{.end = {stretch.x, taken + stretch.length, true, true},
                 .last_length = stretch.length,
                 .most_steps = before.most_steps,
                 .has_pushed = before.has_pushed};
  std::vector<LeafVerdict> verdicts;
  Array size = 0.0;
  Array pace = 0.0;
  for (std::size_t k = 0; k < stretch.x.size(); ++k) {
    const LeafVerdict& verdict =
        verdicts.emplace_back(stretch, k, before.end.x[k], before.leaves[k], gap, thresholds);
    after.leaves.push_back(verdict.history());
    after.end.has_converged = after.end.has_converged & verdict.has_converged();
    size = maximum(size, verdict.size());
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
      after.end.steps >= after.most_steps, [&] { return conclude(after, verdicts, size); },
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
    first.leaves.push_back({none, options.tolerance ? none : widened(0.0),
                            minimum(largest(abs(widened(leaf))), 1.0), false, widened(0.0)});
  }
  const auto goes_on = [](const Progress& so_far) {
    return ~so_far.end.has_converged & so_far.end.is_finite &
           (so_far.end.steps < so_far.most_steps);
  };
  const auto advance = [&](const Progress& so_far) { return take_stretch(f, so_far, options); };
  return while_loop(goes_on, advance, first).end;
}

}  // namespace adjoin::library

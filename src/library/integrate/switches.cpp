#include "library/integrate/switches.h"

#include "adjoin/data_types.h"
#include "adjoin/derivatives.h"
#include "library/integrate/probe.h"
#include "library/integrate/tables.h"

namespace adjoin::integrate {
namespace {

/// Each round makes one more order of derivatives exact, up to the four of `Switches::move`.
constexpr int delay_rounds = 4;
/// Besides one for each decision. A rounding may pass many levels in a step.
constexpr int most_extra_rounds = 1000;
/// Switches whose delays agree this well are taken to be one.
constexpr double same_delay = 1e-3;

/// NaN differs from nothing.
Array differs(X a, X b) { return (a < b) | (a > b); }

/// As a fraction of the step. This far from a switch, rounding does not decide the side.
Array clearance(const Step& step, const Vector& end) {
  const double eps = finfo(step.h.dtype()).eps;
  const Array of_state = 64 * eps * largest(end) / largest(end - step.y);
  const Array of_time = 4 * eps * abs(step.t / step.h);
  const Array wanted = (64 * eps) + finite_or_zero(of_state) + finite_or_zero(of_time);
  return stop_gradient(minimum(wanted, std::pow(eps, 0.4)));
}

bool has_forward_mode(const Problem& problem) {
  const auto model = [&](const std::pair<Array, Vector>& x) {
    return std::pair(problem.model(x.first, x.second),
                     problem.model.decisions(x.first, x.second).margins);
  };
  try {
    // The region joins no op, so it never runs.
    trace::Trace::current()->conditional_region({}, [&](const ir::Values& /*none*/) {
      const std::pair x(problem.t0, problem.y0);
      jvp(model, x, x);
      return ir::Values();
    });
  } catch (const TraceError&) {
    return false;
  }
  return true;
}

}  // namespace

struct Switches::Point {
  Array t;
  Vector y;
  Vector f;
  Decisions decisions;
};

struct Switches::Search {
  /// For each decision, the level up to which its changes have been examined.
  Array levels;
  /// Around the earliest jump so far.
  Array before;
  Array after;
  Array round;
};

Switches::Switches(const Problem& problem, const Stepper& stepper)
    : problem_(&problem),
      stepper_(&stepper),
      can_cross_(problem.model.decides() && !problem.options.mass && has_forward_mode(problem)) {}

Switches::Point Switches::point(const Step& step, const Interpolant& curve, X fraction) const {
  const Array t = step.time_at(fraction);
  const Vector y = curve.at(fraction);
  return {t, y, problem_->model(t, y), problem_->model.decisions(t, y)};
}

Array Switches::rates(const Point& point) const {
  const auto margins = [&](const std::pair<Array, Vector>& x) {
    return problem_->model.decisions(x.first, x.second).margins;
  };
  const auto at = held_constant(std::pair(point.t, point.y));
  const auto along = std::pair(Array(ones_like(point.t)), held_constant(point.f));
  return stop_gradient(finite_or_zero(jvp(margins, at, along).second));
}

Vector Switches::move(X t, const Vector& y, X h) const {
  // The classical Runge-Kutta method, as a loop, so that the model is copied once.
  const auto stage = [&](X k, const std::pair<Vector, Vector>& state) {
    const Array ahead = h * where(k == 0, 0, where(k == 3, 1, 0.5));
    const Vector f = problem_->model(t + ahead, add_multiple(y, ahead, state.first));
    const Array weight = h * where((k == 0) | (k == 3), 1.0 / 6, 1.0 / 3);
    return std::pair(f, add_multiple(state.second, weight, f));
  };
  return fori_loop(0, 4, stage, std::pair(zeroed(y), zeroed(y))).second;
}

std::pair<Array, Vector> Switches::delay(const Point& point, X decision, X rate) const {
  const auto improve = [&](X /*round*/, const std::pair<Array, Vector>& last) {
    const Decisions there = problem_->model.decisions(point.t + last.first, point.y + last.second);
    const Array margin = element(there.margins, decision);
    const Array d = last.first - astype((margin - stop_gradient(margin)) / rate, point.t.dtype());
    return std::pair(d, move(point.t, point.y, d));
  };
  return fori_loop(0, delay_rounds, improve,
                   std::pair(Array(zeros_like(point.t)), zeroed(point.y)));
}

Switches::Search Switches::examine(const Step& step, const Interpolant& curve, X goals,
                                   const std::pair<Vector, Vector>& slopes, Search search) const {
  const Array k = argmax(astype(differs(search.levels, goals), DType::i32));
  const Array level = element(search.levels, k);
  const Array goal = element(goals, k);
  const auto halve = [&](X /*round*/, const std::pair<Array, Array>& ends) {
    const Array middle = (ends.first + ends.second) / 2;
    const Array there =
        element(problem_->model.decisions(step.time_at(middle), curve.at(middle)).levels, k);
    const Array is_past = (there - level) * (goal - level) > 0;
    return std::pair(Array(where(is_past, ends.first, middle)),
                     Array(where(is_past, middle, ends.second)));
  };
  const double eps = finfo(step.h.dtype()).eps;
  const auto [low, high] =
      fori_loop(0, static_cast<int>(-std::log2(64 * eps)), halve,
                std::pair(Array(zeros_like(step.h)), Array(ones_like(step.h))));
  const Array gap = clearance(step, curve.at(1));
  const Array before = maximum(low - gap, 0);
  const Array after = minimum(high + gap, 1);
  const Point a = point(step, curve, before);
  const Point b = point(step, curve, after);

  // Across the gap a continuous model makes a tiny part of its change in the step, even at a root.
  const Array change =
      abs(a.f.flat() - slopes.first.flat()) + abs(slopes.second.flat() - b.f.flat());
  const Array rounding = eps * ((1000 * abs(a.f.flat())) + (16 * largest(a.f)));
  const Array jumps = any(abs(b.f.flat() - a.f.flat()) > (10 * sqrt(gap) * change) + rounding);

  search.levels = where(a.decisions.levels == search.levels, b.decisions.levels, search.levels);
  const Array reached = element(search.levels, k);
  const Array goes_on = ~jumps & ((reached - level) * (goal - reached) > 0);
  search.levels = with_element(search.levels, k, where(goes_on, reached, goal));
  const Array is_earliest = jumps & (after < search.after);
  return {stop_gradient(search.levels), where(is_earliest, before, search.before),
          where(is_earliest, after, search.after), search.round + 1};
}

Cut Switches::cross(const Step& step, const Interpolant& curve, X before, X after) const {
  const Point a = point(step, curve, before);
  const Point b = point(step, curve, after);
  const Array changes = differs(a.decisions.levels, b.decisions.levels);
  const Array shifts = where(changes, probe(a.decisions.margins), 0);
  // A solve that starts on a switch has the derivative of the path taken.
  const Array is_within = (before > 0) | (step.t != problem_->t0);
  Cut cut{.exists = asarray(true),
          .before = before,
          .after = after,
          .y = b.y,
          .slides = asarray(false)};
  if (can_cross_) {
    const Array rate = where(changes, rates(a), 0);
    const Array delays = where(rate != 0, shifts / rate, 0);
    const Array k = argmax(abs(delays));
    const Array longest = element(delays, k);
    const Array moves = is_within & (longest != 0);
    const Array is_ambiguous =
        any((rate != 0) & (abs(delays - longest) > same_delay * abs(longest)));
    cut.slides = moves & (element(rate, k) * element(rates(b), k) < 0);
    const Array is_hidden = any(shifts(window(0, problem_->model.summed_decisions())) != 0);
    cut.is_refused = cut.slides | (moves & is_ambiguous) | (is_within & is_hidden);
    const auto delayed = [&] {
      const auto [d, longer] = delay(a, k, element(rate, k));
      return (b.y + longer) + move(b.t + d, b.y + longer, -d);
    };
    cut.y = cond(moves, delayed, [&] { return b.y; });
  } else {
    cut.is_refused = is_within & any(shifts != 0);
  }
  cut.memory = stepper_->first_memory(problem_->model(b.t, cut.y));
  return cut;
}

Cut Switches::search(const Step& step, const Interpolant& curve, X levels, X goals,
                     const Cut& whole) const {
  const std::pair slopes(problem_->model(step.time(0), step.y),
                         problem_->model(step.time(1), curve.at(1)));
  const Array most_rounds = goals.size() + most_extra_rounds;
  const Array never = full_like(step.h, 2);
  const Search found = while_loop(
      [&](const Search& s) { return any(differs(s.levels, goals)) & (s.round < most_rounds); },
      [&](const Search& s) { return examine(step, curve, goals, slopes, s); },
      Search{levels, never, never, zeros({}, DType::i64)});
  return cond(
      found.after <= 1, [&] { return cross(step, curve, found.before, found.after); },
      [&] { return whole; });
}

Cut Switches::compare(const Step& step, const Attempt& attempt, const Cut& whole) const {
  const Decisions first = problem_->model.decisions(step.time(0), step.y);
  const Array levels = stop_gradient(first.levels);
  const auto levels_at = [&](const Vector& end) {
    const Decisions last = problem_->model.decisions(step.time(1), end);
    const Array is_moved = (probe(first.margins) != 0) | (probe(last.margins) != 0);
    return stop_gradient(where(is_moved, last.levels, levels));
  };
  Array goals = levels_at(attempt.y);
  const Array crosses = any(differs(levels, goals));
  // Where the state slides, explicit steps may all end on one side, and only their stages cross.
  // So a step that crosses nothing has its tangent line searched, for that alone.
  const bool is_explicit = stepper_->facts().jacobians == 0;
  const Vector line = is_explicit ? step.h * attempt.slope.value() : Vector();
  if (is_explicit) goals = where(crosses, goals, levels_at(step.y + line));
  const auto find = [&] {
    Interpolant curve = attempt.interpolant();
    for (std::size_t k = 0; is_explicit && k < curve.terms.size(); ++k)
      curve.terms[k] = either(crosses, curve.terms[k], k == 0 ? line : zeroed(line));
    const Cut found = search(step, curve, levels, goals, whole);
    Cut cut = either(crosses, found, whole);
    cut.is_refused |= found.slides;
    return cut;
  };
  return cond(any(differs(levels, goals)), find, [&] { return whole; });
}

Cut Switches::cut(const Step& step, const Attempt& attempt, X is_accepted) const {
  const Array one = ones_like(step.h);
  const Array no = asarray(false);
  Cut whole{no, one, one, attempt.y, attempt.memory, no, no};
  if (!problem_->model.decides()) return whole;
  return cond(
      is_accepted & is_probed(attempt.y), [&] { return compare(step, attempt, whole); },
      [&] { return whole; });
}

Array Switches::fails(const Cut& cut, X is_terminal) const {
  return can_cross_ ? Array(cut.is_refused & ~(cut.exists & is_terminal)) : cut.is_refused;
}

Vector Switches::on_curve(const Step& step, const Interpolant& curve, const Cut& cut,
                          X fraction) const {
  if (!can_cross_) return curve.at(fraction);
  const auto by_model = [&] {
    const Array fixed = stop_gradient(fraction);
    const Array near = minimum(fixed, cut.before);
    return curve.at(fixed) + move(step.time_at(near), curve.at(near), (fraction - fixed) * step.h);
  };
  return cond(cut.exists, by_model, [&] { return curve.at(fraction); });
}

}  // namespace adjoin::integrate

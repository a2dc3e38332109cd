#include "library/integrate/events.h"

#include "adjoin/data_types.h"
#include "adjoin/implicit.h"

namespace adjoin::integrate {
namespace {

/// A sign change lies between `kept` and `latest`.
struct Bracket {
  Array kept;
  Array at_kept;
  Array latest;
  Array at_latest;
  Array round;
};

/// A zero of `g` in [0, 1], by the Illinois form of regula falsi. Every fourth round bisects, so it
/// ends even if `g` jumps.
Array find_zero(FunctionRef<Array(X)> g, X at_start, X at_end) {
  const double width = 4 * finfo(at_start.dtype()).eps;
  const auto is_wide = [&](const Bracket& b) {
    return (abs(b.latest - b.kept) > width) & (b.at_latest != 0) & (b.at_kept != 0);
  };
  const auto narrow = [&](const Bracket& b) {
    const Array secant = b.at_latest / (b.at_latest - b.at_kept);
    const Array bisects = ((b.round & 3) == 3) | ~((secant > 0) & (secant < 1));
    const Array span = b.kept - b.latest;
    // A move of at least half the final width closes the bracket once `latest` is at the zero.
    const Array move = maximum(abs(span) * where(bisects, 0.5, secant), width / 2);
    const Array next = b.latest + copysign(move, span);
    const Array at_next = stop_gradient(g(next));
    const Array flips = (at_next < 0) != (b.at_latest < 0);
    return Bracket{where(flips, b.latest, b.kept), where(flips, b.at_latest, b.at_kept / 2), next,
                   at_next, b.round + 1};
  };
  const Bracket end = while_loop(
      is_wide, narrow,
      Bracket{zeros_like(at_start), at_start, ones_like(at_start), at_end, zeros({}, DType::i64)});
  return where(end.at_kept == 0, end.kept, end.latest);
}

/// The same, with the derivatives that the implicit function theorem gives.
Array differentiable_zero(FunctionRef<Array(X)> g, X at_start, X at_end) {
  return custom_root(
      g, zeros_like(at_start),
      [&](const auto& /*g*/, X /*guess*/) { return find_zero(g, at_start, at_end); },
      [](const auto& linear, X y) { return y / linear(ones_like(y)); });
}

}  // namespace

Array Events::value(std::size_t event, X t, const Vector& y) const {
  const Location where = trace::here();
  const Array result = problem_->options.events[event].function(t, problem_->layout.unpack(y));
  detail::note(where);
  if (trace::is_complex(result) || result.dtype() == DType::boolean) {
    reject(ErrorKind::type,
           "event {} of solve_ivp gives {}; return a real number that changes sign at the event",
           event, trace::type_of(result));
  }
  if (!library::are_same(result.size(), 1)) {
    reject(ErrorKind::shape,
           "event {} of solve_ivp gives {}; return a scalar, with one function for each event",
           event, trace::type_of(result));
  }
  return asarray(reshape(result, {}), problem_->layout.dtype());
}

Leaves Events::values(X t, const Vector& y) const {
  Leaves all;
  for (std::size_t k = 0; k < problem_->options.events.size(); ++k)
    all.push_back(stop_gradient(value(k, t, y)));
  return all;
}

Leaves Events::crossings(const Leaves& before, const Leaves& after, X is_first_step) const {
  Leaves happens;
  for (std::size_t k = 0; k < before.size(); ++k) {
    const Array leaves_zero = is_first_step & (before[k] == 0);
    const Array rises = ((before[k] < 0) & (after[k] >= 0)) | (leaves_zero & (after[k] > 0));
    const Array falls = ((before[k] > 0) & (after[k] <= 0)) | (leaves_zero & (after[k] < 0));
    const int direction = problem_->options.events[k].direction;
    happens.push_back((rises & (direction >= 0)) | (falls & (direction <= 0)));
  }
  return happens;
}

StepEnd Events::resolve(const Step& step, FunctionRef<Vector(X)> curve, X reach,
                        const Leaves& crossings, const Leaves& before, const Leaves& after,
                        StepEnd end) const {
  const auto time_at = [&](X fraction) { return step.t + (fraction * reach * step.h); };
  const auto state_at = [&](X fraction) { return curve(fraction * reach); };
  const Array never = full_like(step.h, 2);
  Array last = ones_like(step.h);
  Leaves fractions;
  for (std::size_t k = 0; k < crossings.size(); ++k) {
    const auto g = [&](X fraction) { return value(k, time_at(fraction), state_at(fraction)); };
    const auto locate = [&] { return differentiable_zero(g, before[k], after[k]); };
    fractions.push_back(cond(crossings[k], locate, [&] { return Array(never); }));
    const int terminal = problem_->options.events[k].terminal;
    if (terminal == 0) continue;
    const Array ends = (fractions[k] <= last) & (end.logs[k].count + 1 == terminal);
    last = where(ends, fractions[k], last);
    end.is_terminal |= ends;
  }
  for (std::size_t k = 0; k < crossings.size(); ++k) {
    const EventLog log = end.logs[k];
    const auto record = [&] {
      return EventLog{log.count + 1,
                      log.times.at(log.count).with(OutOfRange::drop).set(time_at(fractions[k])),
                      with_row(log.states, log.count, state_at(fractions[k]))};
    };
    end.logs[k] = cond(fractions[k] <= last, record, [&] { return EventLog(log); });
  }
  end.t = where(end.is_terminal, time_at(last), end.t);
  end.y = either(end.is_terminal, state_at(last), end.y);
  return end;
}

}  // namespace adjoin::integrate

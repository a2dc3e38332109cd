#include "library/integrate/time_loop.h"

#include "adjoin/data_types.h"
#include "library/integrate/history.h"
#include "library/integrate/switches.h"
#include "library/integrate/tables.h"
#include "support/non_finite.h"

namespace adjoin::integrate {
namespace {

/// A step is stretched by up to this factor to reach a stop, so that rounding leaves no sliver.
constexpr double stretch = 1 + 1e-9;
/// From the length of one step to that of the next.
constexpr double least_factor = 0.2;
constexpr double greatest_factor = 10;
/// From the first step to `Footing::least_probed_h`.
constexpr double least_probed_factor = 1e-9;

/// The next time that a step must not pass.
struct Stop {
  Array t;
  Array is_jump;
  std::optional<Segment> segment;
};

/// A step's dense output, and the time in which its fraction goes from 0 to 1.
std::pair<Interpolant, Array> polynomial_of(const Step& step, const Attempt& attempt) {
  Interpolant curve = attempt.interpolant();
  // A step of no length has no polynomial, and stands for the tangent at its start.
  const Array is_empty = step.h == 0;
  if (attempt.slope) curve.terms[0] = either(is_empty, *attempt.slope, curve.terms[0]);
  return {curve, where(is_empty, 1, step.h)};
}

class TimeLoop {
 public:
  TimeLoop(const Problem& problem, const Stepper& stepper,
           const std::optional<std::vector<Size>>& room)
      : problem_(&problem),
        options_(&problem.options),
        stepper_(&stepper),
        events_(problem),
        switches_(problem, stepper),
        room_(room) {
    if (options_->t_eval) times_ = pad(*options_->t_eval, {{0, 1}}, {.value = not_a_number});
    if (!room_ || !problem.keeps_steps) return;
    const std::size_t terms = options_->control.dense_output ? stepper.facts().terms + 1 : 0;
    step_like_ = {problem.t0, problem.y0, problem.t0, Vectors(terms, problem.y0)};
    history_.emplace(tree::leaves(step_like_));
  }

  /// After the loop.
  std::optional<KeptSteps> kept_steps(const Progress& end) const {
    if (!history_) return std::nullopt;
    return detail::with_leaves(step_like_, history_->close(end.accepted));
  }

  Progress start() const {
    const Array none = zeros({}, DType::i64);
    Progress p{.t = problem_->t0,
               .last_h = ones_like(problem_->t0),
               .follows_rejection = asarray(false),
               .next_jump = none,
               .samples = {.count = none, .next_time = zeros_like(problem_->t0)},
               .attempts = none,
               .accepted = none,
               .evaluations = none + starting_evaluations(),
               .is_running = asarray(true),
               .status = code(Status::finished)};
    if (options_->jump_times) p.next_jump = sum(is_before(*options_->jump_times, problem_->t0));
    p.footing = footing_at(p.t, problem_->y0, p.next_jump);
    if (options_->t_eval)
      p.samples = samples_of(none, empty_rows(options_->t_eval->size(), problem_->y0));
    for (std::size_t k = 0; k < options_->events.size(); ++k) {
      const Size room = room_ ? (*room_)[k] : Size(0);
      p.logs.push_back({none, zeros(room, p.t.dtype()), empty_rows(room, problem_->y0)});
    }
    const std::optional<Segment> segment = next_stop(p.next_jump).segment;
    const Array time = stop_gradient(segment ? segment->clamp(p.t) : p.t);
    // With a jump at the start, y0 is not where the steps begin from.
    const Array begins_here =
        options_->jump ? Array(next_stop(p.next_jump).t != p.t) : asarray(true);
    end_if(p, begins_here & stepper_->is_inconsistent(time, held_constant(problem_->y0)),
           code(Status::not_converged));
    return p;
  }

  Progress advance(Progress p) const {
    const Stop stop = next_stop(p.next_jump);
    const Array distance = stop.t - p.t;
    const Array lands = abs(distance) <= p.footing.h * stretch;
    const Array ahead = p.t + (problem_->direction * p.footing.h);
    // Derivatives that no step can follow must not make the solve fail.
    const Array least = p.footing.least_probed_h + (4 * shortest_step(p.t));
    const Step step{.t = p.t,
                    .h = where(lands, distance, stop_gradient(ahead - p.t)),
                    .y = p.footing.y,
                    .memory = p.footing.memory,
                    .last_h = p.last_h,
                    .follows_rejection = p.follows_rejection,
                    .segment = stop.segment,
                    .heeds_probe = (p.footing.h > least) & (abs(distance) > least)};
    const Attempt attempt = stepper_->attempt(step);
    const Array is_finite = all_finite(attempt.y);
    const Array is_accepted = (attempt.squared_error <= 1) & is_finite;
    p.attempts += 1;
    p.evaluations += attempt.evaluations;

    const Cut cut = switches_.cut(step, attempt, is_accepted);
    const Array is_whole = cut.after == 1;
    StepEnd end{where(is_whole, where(lands, stop.t, ahead), step.t + (cut.after * step.h)), cut.y,
                asarray(false), p.logs};
    if (!options_->events.empty()) end = handle_events(p, step, attempt, cut, is_accepted, end);
    end_if(p, switches_.fails(cut, end.is_terminal), code(Status::unresolved_switch));
    if (options_->t_eval) take_samples(p, step, attempt, is_accepted, end.t);
    if (history_) keep(p, step, attempt, is_accepted, end);
    p.t = where(is_accepted, end.t, p.t);
    p.footing.y = either(is_accepted, end.y, step.y);
    p.footing.memory = either(is_accepted, cut.memory, step.memory);
    p.last_h = where(is_accepted, step.h, p.last_h);

    p.footing.h = next_length(step, attempt.squared_error, is_finite);
    p.follows_rejection = ~is_accepted;
    const Array arrives = is_accepted & lands & is_whole & ~end.is_terminal;
    if (options_->jump_times) p = jump_if(arrives & stop.is_jump, p);

    const Array is_overflow = ~is_finite & (attempt.trouble == code(Status::step_too_small));
    end_if(p, ~is_accepted & ~(abs(step.h) > 2 * shortest_step(step.t)),
           where(is_overflow, code(Status::not_finite), attempt.trouble));
    end_if(p, end.is_terminal, code(Status::terminated));
    end_if(p, arrives & ~stop.is_jump, code(Status::finished));
    end_if(p, p.attempts >= options_->control.max_steps, code(Status::too_many_steps));
    return p;
  }

 private:
  /// The first reason to end is the one that is reported.
  static void end_if(Progress& p, X condition, X status) {
    p.status = where(p.is_running & condition, status, p.status);
    p.is_running &= ~condition;
  }

  Array is_before(X a, X b) const { return problem_->direction * a < problem_->direction * b; }

  int starting_evaluations() const { return options_->control.first_step ? 1 : 2; }

  Stop next_stop(X next_jump) const {
    if (!options_->jump_times) return {.t = problem_->t1, .is_jump = false};
    const Array beyond = problem_->direction * infinity;
    const Array next = options_->jump_times->at(next_jump).get(beyond);
    const Array previous =
        where(next_jump > 0, options_->jump_times->at(next_jump - 1).get(-beyond), -beyond);
    const Array from = stop_gradient(nextafter(previous, beyond));
    const Array to = stop_gradient(nextafter(next, -beyond));
    const Array is_jump = is_before(next, problem_->t1);
    return {where(is_jump, next, problem_->t1), is_jump,
            Segment{minimum(from, to), maximum(from, to)}};
  }

  Array bounded(X h, X t) const {
    const Array longest = options_->control.max_step.value_or(finfo(t.dtype()).max);
    const Array least = shortest_step(t);
    const Array capped = where(h > longest, longest, h);
    return where(capped < least, least, capped);
  }

  /// The limits do not wait for the error, which keeps them off the path to the next step.
  Array next_length(const Step& step, X squared_error, X is_finite) const {
    const Array length = abs(stop_gradient(step.h));
    const Array growth = where(step.follows_rejection, 1, greatest_factor);
    const Array least = bounded(length * least_factor, step.t);
    const Array most = bounded(length * where(is_finite, growth, least_factor), step.t);
    const Stepper::Facts facts = stepper_->facts();
    const Array wanted = length * (facts.follows_scipy ? step_factor : rough_step_factor)(
                                      squared_error, facts.power);
    // In this order, NaN gives the least.
    const Array raised = where(wanted > least, wanted, least);
    return where(raised < most, raised, most);
  }

  Footing footing_at(X t, const Vector& y, X next_jump) const {
    const Stop stop = next_stop(next_jump);
    const auto model = [&](X time, const Vector& state) {
      return problem_->model(stop.segment ? stop.segment->clamp(time) : time, state);
    };
    const Vector f = model(t, y);
    const Array h =
        options_->control.first_step
            ? *options_->control.first_step
            : first_step(model, problem_->tolerance, stepper_->facts().power, t, y, f, stop.t - t);
    return {y, bounded(h, t), stepper_->first_memory(f), events_.values(t, y),
            least_probed_factor * stop_gradient(minimum(h, abs(stop.t - t)))};
  }

  Progress jump_if(X condition, Progress p) const {
    const auto jump = [&] {
      Vector y = p.footing.y;
      if (options_->jump) {
        const Location where = trace::here();
        const Leaves after = options_->jump(p.next_jump, p.t, problem_->layout.unpack(y));
        detail::note(where);
        y = problem_->layout.pack(after, "the result of jump");
      }
      return footing_at(p.t, y, p.next_jump + 1);
    };
    p.footing = cond(condition, jump, [&] { return p.footing; });
    p.next_jump += where(condition, 1, 0);
    p.evaluations += where(condition, starting_evaluations(), 0);
    return p;
  }

  StepEnd handle_events(Progress& p, const Step& step, const Attempt& attempt, const Cut& cut,
                        X is_accepted, const StepEnd& whole) const {
    const Leaves before = p.footing.event_values;
    const Leaves after = events_.values(whole.t, whole.y);
    const Leaves crossings = events_.crossings(before, after, step.t == problem_->t0);
    Array any_happens = false;
    for (X happens : crossings) any_happens |= happens & is_accepted;
    const auto resolve = [&] {
      const Interpolant curve = attempt.interpolant();
      const auto at = [&](X fraction) { return switches_.on_curve(step, curve, cut, fraction); };
      return events_.resolve(step, at, cut.after, crossings, before, after, whole);
    };
    StepEnd end = cond(any_happens, resolve, [&] { return whole; });
    p.evaluations += where(any_happens, stepper_->facts().interpolant_evaluations, 0);
    p.footing.event_values = either(is_accepted, after, before);
    p.logs = end.logs;
    for (std::size_t k = 0; k < after.size(); ++k) {
      // NaN has no sign, so an event would be missed.
      end_if(p, is_accepted & (isnan(before[k]) | isnan(after[k])), code(Status::not_finite));
      if (room_) end_if(p, p.logs[k].count > (*room_)[k], code(Status::too_many_events));
    }
    return end;
  }

  void keep(Progress& p, const Step& step, const Attempt& attempt, X is_accepted,
            const StepEnd& end) const {
    const auto write = [&] {
      KeptSteps kept{end.t, end.y, step.h, {}};
      if (options_->control.dense_output) {
        const auto [curve, h] = polynomial_of(step, attempt);
        kept.h = h;
        kept.terms = curve.terms;
        kept.terms.insert(kept.terms.begin(), curve.start);
      }
      history_.value().write(p.accepted, tree::leaves(kept));
      return p.accepted + 1;
    };
    p.accepted = cond(is_accepted, write, [&] { return p.accepted; });
    if (options_->control.dense_output)
      p.evaluations += where(is_accepted, stepper_->facts().interpolant_evaluations, 0);
  }

  Samples samples_of(X count, const Vector& rows) const {
    return {count, stop_gradient(element(times_, count)), rows};
  }

  void take_samples(Progress& p, const Step& step, const Attempt& attempt, X is_accepted,
                    X t_end) const {
    const auto is_due = [&](const Samples& s) {
      return problem_->direction * s.next_time <= problem_->direction * t_end;
    };
    const auto take_all = [&] {
      const auto [curve, h] = polynomial_of(step, attempt);
      const auto take = [&](const Samples& s) {
        const Vector y = curve.at((element(times_, s.count) - step.t) / h);
        return samples_of(s.count + 1, s.rows.map(y, [&](X rows, X row) {
          return with_element(rows, s.count, row);
        }));
      };
      // A step seldom has a second sample, and the reverse of a loop is slow to start.
      Samples first = take(p.samples);
      return cond(
          is_due(first), [&] { return while_loop(is_due, take, first); }, [&] { return first; });
    };
    const Array any_is_due = is_accepted & is_due(p.samples);
    p.samples = cond(any_is_due, take_all, [&] { return p.samples; });
    p.evaluations += where(any_is_due, stepper_->facts().interpolant_evaluations, 0);
  }

  const Problem* problem_;
  const Options<Leaves>* options_;
  const Stepper* stepper_;
  Events events_;
  Switches switches_;
  /// `t_eval`, and then NaN.
  Array times_;
  std::optional<std::vector<Size>> room_;
  KeptSteps step_like_;
  std::optional<History> history_;
};

}  // namespace

Progress run_steps(const Problem& problem, const Stepper& stepper,
                   const std::optional<std::vector<Size>>& room) {
  const TimeLoop loop(problem, stepper, room);
  Progress end = while_loop([](const Progress& p) { return p.is_running; },
                            [&](const Progress& p) { return loop.advance(p); }, loop.start(),
                            {.checkpoint = problem.options.control.checkpoint});
  end.steps = loop.kept_steps(end);
  return end;
}

}  // namespace adjoin::integrate

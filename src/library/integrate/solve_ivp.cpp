// Runs a solve, and lays its results out as SciPy does.
#include <algorithm>

#include "adjoin/debug.h"
#include "library/integrate/arguments.h"
#include "library/integrate/status.h"
#include "library/integrate/time_loop.h"
#include "support/non_finite.h"

namespace adjoin::integrate {
namespace {

std::unique_ptr<Stepper> stepper_for(const Problem& problem) {
  switch (problem.options.method) {
    case Method::radau: return radau(problem);
    case Method::rodas5p: return rosenbrock(problem);
    default: return runge_kutta(problem);
  }
}

bool is_terminal(const Event<Leaves>& event) { return event.terminal > 0; }

/// How many occurrences of each event to record. Where no limit is known, a first solve counts.
std::vector<Size> room_for_events(const Problem& problem, const Stepper& stepper) {
  const auto& events = problem.options.events;
  const std::optional<std::int64_t> limit = problem.options.control.max_events;
  std::vector<EventLog> counted;
  if (!limit && !std::ranges::all_of(events, is_terminal))
    counted = run_steps(problem, stepper, std::nullopt).logs;
  std::vector<Size> room;
  for (std::size_t k = 0; k < events.size(); ++k) {
    if (is_terminal(events[k])) {
      room.emplace_back(events[k].terminal);
    } else {
      room.push_back(limit ? Size(*limit) : Size(counted[k].count));
    }
  }
  return room;
}

/// Makes the results of what a solve has reached.
class Report {
 public:
  Report(const Problem& problem, Progress end)
      : problem_(&problem),
        end_(std::move(end)),
        one_(problem.options.control.throws ? one_unless_failed(problem, end_) : 1.0) {}

  Solution<Leaves> solution(const Stepper::Facts& facts) const {
    const Array status = end_.status * astype(one_, DType::i64);
    Solution<Leaves> solution{.nfev = end_.evaluations,
                              .njev = end_.attempts * facts.jacobians,
                              .nlu = end_.attempts * facts.factorisations,
                              .status = status,
                              .success = status >= 0};
    std::tie(solution.t, solution.y) = problem_->options.t_eval ? samples() : ends();
    if (end_.steps && !problem_->options.t_eval)
      std::tie(solution.t, solution.y) = with_steps_between(solution.t, solution.y, *end_.steps);
    if (end_.steps && problem_->options.control.dense_output)
      solution.sol = dense_output(*end_.steps);
    for (Array& leaf : solution.y) leaf = moveaxis(leaf, 0, -1);
    for (std::size_t k = 0; k < end_.logs.size(); ++k) {
      const EventLog& log = end_.logs[k];
      const Array causes = causes_of_event(k);
      const Size count = kept(log.times.size(), log.count);
      solution.t_events.push_back(filled(log.times, count, log.count, causes));
      solution.y_events.push_back(states(log.states, count, log.count, causes));
    }
    return solution;
  }

 private:
  /// How many of so many rows the result has.
  Size kept(const Size& room, X reached) const {
    return problem_->options.control.max_events ? room : Size(minimum(reached, room));
  }

  /// The first `count` rows, of which those that were not reached are NaN. They are a multiple of
  /// `last`, so that their derivatives are NaN too. Any use of a row keeps the check for failure.
  Array filled(X rows, const Size& count, X reached, X last) const {
    return tabulate(count, [&](X k) {
      return where(k < reached, rows.at(k).get(0), last * not_a_number) * one_;
    });
  }

  /// A scalar that depends on all that the event's time would have depended on.
  Array causes_of_event(std::size_t event) const {
    if (!problem_->options.control.max_events) return end_.t;
    const Vector& y = end_.footing.y;
    return end_.t + sum(y.flat()) + Events(*problem_).value(event, end_.t, y);
  }

  Leaves states(const Vector& rows, const Size& count, X reached, X causes = 0) const {
    return problem_->layout.unpack_rows(rows.map(end_.footing.y, [&](X part, X last) {
      return filled(part, count, reached, last + causes);
    }));
  }

  std::pair<Array, Leaves> samples() const {
    const Array& times = *problem_->options.t_eval;
    Size count = times.size();
    if (std::ranges::any_of(problem_->options.events, is_terminal))
      count = kept(count, where(end_.status < 0, count, end_.samples.count));
    return {times(window(0, count)) * one_, states(end_.samples.rows, count, end_.samples.count)};
  }

  std::pair<Array, Leaves> ends() const {
    const Array factor = where(end_.status < 0, not_a_number, one_);
    const Vector rows = problem_->y0.map(
        end_.footing.y, [&](X first, X last) { return stack({first, last * factor}); });
    return {stack({problem_->t0, end_.t * one_}), problem_->layout.unpack_rows(rows)};
  }

  /// The last row stays that of `ends`, which knows of a failure and of a jump.
  std::pair<Array, Leaves> with_steps_between(X t, const Leaves& y, const KeptSteps& steps) const {
    const Size count = library::larger(steps.t.size() - 1, 0);
    const auto join = [&](X ends, X rows) {
      return concat({ends(window(0, 1)), rows(window(0, count)), ends(window(1, 1))});
    };
    return {join(t, steps.t), tree::map(join, y, problem_->layout.unpack_rows(steps.y))};
  }

  DenseOutput<Leaves> dense_output(const KeptSteps& steps) const {
    const auto terms_of_step = [&](X k) {
      std::vector<Leaves> each_leaf;
      for (const Vector& term : steps.terms) {
        const Leaves leaves = problem_->layout.unpack(term.map([&](X part) { return part(k); }));
        each_leaf.resize(leaves.size());
        for (std::size_t i = 0; i < leaves.size(); ++i) each_leaf[i].push_back(leaves[i]);
      }
      Leaves stacked;
      for (const Leaves& terms : each_leaf) stacked.push_back(stack(terms));
      return stacked;
    };
    return {.ts = concat({expand_dims(problem_->t0, 0), steps.t}) * one_,
            .lengths = steps.h * where(end_.status < 0, not_a_number, one_),
            .terms = tabulate(steps.t.size(), terms_of_step)};
  }

  const Problem* problem_;
  Progress end_;
  Array one_;
};

Solution<Leaves> solve(const Problem& problem) {
  const std::unique_ptr<Stepper> stepper = stepper_for(problem);
  const Progress end = run_steps(problem, *stepper, room_for_events(problem, *stepper));
  return Report(problem, end).solution(stepper->facts());
}

}  // namespace
}  // namespace adjoin::integrate

namespace adjoin::detail {

integrate::Solution<Leaves> solve_ivp(FlatModel fun, const std::pair<Array, Array>& t_span,
                                      const Leaves& y0, const integrate::Options<Leaves>& options,
                                      Location where) {
  note(where);
  // Unlike `fused_all`, this leaves the model its derivative rules, which a Jacobian needs.
  const auto traced_loops = debug::disable_jit(false);
  const bool is_transformed = trace::Trace::current() != nullptr;
  integrate::Solution<Leaves> solution;
  const Leaves results = trace::Trace::apply([&](trace::Trace& /*trace*/) {
    const trace::UnrollingAlarm::InLibrary one_call;
    solution = integrate::solve(integrate::pose(fun, t_span, y0, options, is_transformed));
    return take_leaves(solution).leaves;
  });
  return with_leaves(solution, results);
}

}  // namespace adjoin::detail

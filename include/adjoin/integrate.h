// Initial value problems of ordinary differential equations. docs/integrate.md is the manual.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "adjoin/implicit.h"
#include "adjoin/tree.h"

namespace adjoin::detail {

Leaves dense_output_at(const Array& times, const Array& lengths, const Leaves& terms,
                       const Array& t, Location where);

}  // namespace adjoin::detail

namespace adjoin::integrate {

/// `radau` and `rodas5p` are for stiff problems, and the others are explicit Runge-Kutta pairs.
enum class Method : std::uint8_t { rk23, rk45, dop853, tsit5, radau, rodas5p };

/// The values of `Solution::status`. Those of failures are negative.
enum class Status : std::int8_t {
  finished = 0,
  terminated = 1,
  step_too_small = -1,
  too_many_steps = -2,
  not_finite = -3,
  singular = -4,
  not_converged = -5,
  too_many_events = -6,
  unresolved_switch = -7
};
/// What happened, and for a failure what to do about it.
std::string_view message(Status status);

/// A zero of `function(t, y)`, which gives a real scalar.
template <class State = Array>
struct Event {
  std::function<Array(const Array& t, const State& y)> function;
  /// The solve ends when the event has happened so many times. With 0 it never does.
  int terminal = 0;
  /// If positive, only a rising function counts, and if negative only a falling one.
  int direction = 0;
};

/// The options whose types do not depend on the state's.
struct Control {
  /// Each is a scalar, has the shape of the state, or is a vector of all of a tree's elements.
  Array rtol = 1e-3;
  Array atol = 1e-6;
  std::optional<Array> first_step;
  std::optional<Array> max_step;
  /// Rejected steps count too. No memory is set aside for them.
  std::int64_t max_steps = 10'000'000;
  /// Gives the results fixed sizes, with room for so many of each event that is not terminal. What
  /// is not reached is then NaN.
  std::optional<std::int64_t> max_events;
  /// If set, reverse mode keeps O(log n) states of n steps, and takes O(n log n) time.
  bool checkpoint = false;
  /// If not set, a failure gives a negative status, and NaN for what was not reached.
  bool throws = true;
  /// If set, the solution has `sol`.
  bool dense_output = false;
};

template <class State = Array>
struct Options {
  Method method = Method::rk45;
  /// The times of the results, in the order that they are reached. By default they are those of the
  /// steps, but within a transform only the first and last.
  std::optional<Array> t_eval;
  std::vector<Event<State>> events;
  /// The constant M of M y' = f(t, y), or its diagonal. It may be singular.
  std::optional<Array> mass;
  /// Where the model or the state jumps, in the order that they are reached. Steps end there.
  std::optional<Array> jump_times;
  /// The state just after jump number `index`.
  std::function<State(const Array& index, const Array& t, const State& y)> jump;
  Control control;
};

/// The solution at any time, from the polynomial of each step. It is a tree.
template <class State = Array>
struct DenseOutput {
  /// The times between which the steps lie.
  Array ts;
  Array lengths;
  /// Each leaf has two more first axes, for the steps and for the terms of each.
  State terms;

  /// `t` is a scalar, or a vector that becomes the last axis of each leaf.
  State operator()(const Array& t, Location where = Location::current()) const {
    return detail::with_leaves(
        terms, detail::dense_output_at(ts, lengths, detail::flatten(terms).leaves, t, where));
  }
};

/// A tree.
template <class State = Array>
struct Solution {
  Array t;
  /// Time is the last axis of each leaf.
  State y;
  /// One entry for each event, in which the first axis counts its occurrences.
  std::vector<Array> t_events;
  std::vector<State> y_events;
  /// How often the model was evaluated, its Jacobian was, and a matrix was factored.
  Array nfev;
  Array njev;
  Array nlu;
  Array status;
  Array success;
  std::optional<DenseOutput<State>> sol;
};

}  // namespace adjoin::integrate

namespace adjoin::detail {

using FlatModel = FunctionRef<Leaves(const Array& t, const Leaves& y)>;
integrate::Solution<Leaves> solve_ivp(FlatModel fun, const std::pair<Array, Array>& t_span,
                                      const Leaves& y0, const integrate::Options<Leaves>& options,
                                      Location where);

/// The result refers to `options` and `y0`.
template <class State>
integrate::Options<Leaves> flat_options(const integrate::Options<State>& options, const State& y0,
                                        Location where) {
  integrate::Options<Leaves> flat;
  flat.method = options.method;
  flat.t_eval = options.t_eval;
  flat.mass = options.mass;
  flat.jump_times = options.jump_times;
  flat.control = options.control;
  for (const integrate::Event<State>& event : options.events) {
    const auto function = [&event, &y0](const Array& t, const Leaves& y) {
      return event.function(t, with_leaves(y0, y));
    };
    flat.events.push_back({function, event.terminal, event.direction});
    if (!event.function) flat.events.back().function = nullptr;
  }
  if (options.jump) {
    flat.jump = [&options, &y0, where](const Array& index, const Array& t, const Leaves& y) {
      return leaves_like(y0, options.jump(index, t, with_leaves(y0, y)),
                         "y0 and the result of jump", where);
    };
  }
  return flat;
}

}  // namespace adjoin::detail

namespace adjoin::integrate {

/// Solves y' = `fun(t, y)` from `y0` over `t_span`, which may run backwards. The state is a tree of
/// real or complex arrays. Derivatives are those of the steps taken, with their sizes held
/// constant, and reach what the functions capture. Taking one may shorten the steps, since the
/// tolerances apply to it too. A failure throws ValueError when it runs.
template <class F, class Initial>
auto solve_ivp(F fun, const std::pair<Array, Array>& t_span, const Initial& y0,
               const Options<detail::Lifted<Initial>>& options = {},
               Location where = Location::current()) {
  using State = detail::Lifted<Initial>;
  const State start = detail::lift(y0);
  const auto model = [&](const Array& t, const detail::Leaves& y) {
    return detail::leaves_like<State>(start,
                                      detail::call_lifted(fun, t, detail::with_leaves(start, y)),
                                      "y0 and the result of fun", where);
  };
  const Solution<detail::Leaves> flat =
      detail::solve_ivp(model, t_span, detail::flatten(start).leaves,
                        detail::flat_options(options, start, where), where);
  using States = detail::Stacked<State>;
  Solution<States> pattern;
  pattern.y = detail::retype<detail::Stacking>(start);
  pattern.t_events.resize(options.events.size());
  pattern.y_events.resize(options.events.size(), pattern.y);
  if (flat.sol) pattern.sol = DenseOutput<States>{.terms = pattern.y};
  return detail::with_leaves(pattern, detail::flatten(flat).leaves);
}

}  // namespace adjoin::integrate

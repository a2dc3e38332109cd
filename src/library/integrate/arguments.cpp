#include "library/integrate/arguments.h"

#include <algorithm>

#include "adjoin/data_types.h"

namespace adjoin::integrate {
namespace {

Array real_argument(X x, int rank, DType dtype, std::string_view what) {
  trace::require_real(x, what);
  if (x.ndim() != rank) {
    reject(ErrorKind::shape, "{} has the shape {}; give solve_ivp a {}", what,
           trace::describe(trace::type_of(x).dims), rank == 0 ? "scalar" : "vector");
  }
  return asarray(x, dtype);
}

Array is_in_order(X times, X direction) {
  const Array forwards = direction * times;
  const Size pairs = library::larger(times.size() - 1, 0);
  return ~any(isnan(times)) &
         all(tabulate(pairs, [&](X k) { return forwards(k) <= forwards(k + 1); }));
}

/// Whether f32 holds the span and these times to a thousandth of the span's length.
Array survives_rounding(const std::pair<Array, Array>& t_span, const Options<Leaves>& options) {
  const auto exact = [](X t) { return stop_gradient(asarray(t, DType::f64)); };
  const auto shift = [&](X t) {
    return where(isfinite(exact(t)), exact(astype(exact(t), DType::f32)) - exact(t), 0);
  };
  const Array t0 = exact(t_span.first);
  const Array t1 = exact(t_span.second);
  const Array allowed = 1e-3 * abs(t1 - t0);
  const auto is_lost = [&](X t) { return abs(shift(t) - shift(t0)) > allowed; };
  Array any_is_lost = is_lost(t1);
  for (const std::optional<Array>& times : {options.t_eval, options.jump_times}) {
    if (!times) continue;
    trace::require_real(*times, "a time of solve_ivp");
    const Array t = exact(*times);
    any_is_lost |= any(is_lost(t) & (t >= minimum(t0, t1)) & (t <= maximum(t0, t1)));
  }
  return ~any_is_lost;
}

void check_settings(const Options<Leaves>& options) {
  if (options.control.max_steps < 1)
    reject(ErrorKind::value, "max_steps is {}; allow at least one", options.control.max_steps);
  if (options.control.max_events.value_or(0) < 0)
    reject(ErrorKind::value, "max_events is negative; give a count, or leave it out");
  if (options.control.dense_output && options.control.checkpoint)
    reject(ErrorKind::value, "dense_output keeps every step, and checkpoint few; give one of them");
  if (options.jump && !options.jump_times)
    reject(ErrorKind::value, "solve_ivp has a jump but no jump_times; say when it happens");
  if (options.mass && !is_implicit(options.method))
    reject(ErrorKind::value, "an explicit method takes no mass matrix; use Radau or Rodas5P");
  for (const Event<Leaves>& event : options.events) {
    if (!event.function) reject(ErrorKind::value, "an event has no function; give it one");
    if (event.terminal < 0)
      reject(ErrorKind::value, "an event's terminal is negative; give a bool or a count");
  }
}

}  // namespace

bool is_implicit(Method method) { return method == Method::radau || method == Method::rodas5p; }

Problem pose(detail::FlatModel fun, const std::pair<Array, Array>& t_span, const Leaves& y0,
             Options<Leaves> options, bool is_transformed) {
  check_settings(options);
  const Layout layout(y0);
  const DType dtype = layout.dtype();
  const Array t0 = real_argument(t_span.first, 0, dtype, "the start of t_span");
  const Array t1 = real_argument(t_span.second, 0, dtype, "the end of t_span");
  const Array direction = asarray(where(t1 < t0, -1, 1), dtype);

  // Everything depends on the start, so the checks run before the first step.
  Array start = t0;
  const auto check = [&](X holds, std::string_view text) {
    start = library::checked(start, holds, text);
  };
  check(isfinite(t0) & ~isnan(t1), "t_span has a NaN or starts at infinity; give it numbers");
  if (dtype == DType::f32) {
    check(survives_rounding(t_span, options),
          "the times are f32, as y0 is, which is too coarse for a span so short and so far from 0; "
          "use f64 for y0, or count time from the start");
  }
  if (std::ranges::none_of(options.events, [](const auto& event) { return event.terminal > 0; })) {
    check(~isinf(t1),
          "t_span is infinite and no event is terminal, so the solve would never end; give a "
          "finite end or a terminal event");
  }
  if (options.t_eval) {
    const Array times = real_argument(*options.t_eval, 1, dtype, "t_eval");
    check(is_in_order(times, direction),
          "t_eval has a NaN or is out of order; sort it in the direction of t_span");
    check(~any((times < minimum(t0, t1)) | (times > maximum(t0, t1))),
          "t_eval has a time outside t_span; widen t_span");
    options.t_eval = times;
  }
  if (options.jump_times) {
    options.jump_times = real_argument(*options.jump_times, 1, dtype, "jump_times");
    check(is_in_order(*options.jump_times, direction),
          "jump_times has a NaN or is out of order; sort it in the direction of t_span");
  }
  Control& control = options.control;
  const Tolerance tolerance(layout, control, is_transformed);
  check(all(control.rtol >= 0) & all(control.atol >= 0),
        "rtol or atol is negative or NaN; give tolerances of at least 0");
  for (const auto& [length, name] :
       {std::pair(&control.first_step, "first_step"), std::pair(&control.max_step, "max_step")}) {
    if (!*length) continue;
    const Array given = stop_gradient(real_argument(**length, 0, dtype, name));
    check(given > 0, fmt::format("{} must be positive, also when time runs backwards", name));
    *length = minimum(given, finfo(dtype).max);
  }
  const Vector state = layout.pack(y0, "y0");
  Model model(fun, layout, t0, state);
  if (is_transformed) model.find_decisions();
  // Within a transform the sizes stay fixed, as batches, loops and exports need.
  const bool gives_steps =
      !is_transformed && !options.t_eval && !control.max_events && !control.checkpoint;
  const bool keeps_steps = gives_steps || control.dense_output;
  return {layout, start, t1, direction, state, model, tolerance, std::move(options), keeps_steps};
}

}  // namespace adjoin::integrate

#include "library/integrate/status.h"

#include "adjoin/data_types.h"

namespace adjoin::integrate {

std::string_view message(Status status) {
  switch (status) {
    case Status::finished: return "the end of t_span was reached";
    case Status::terminated: return "a terminal event happened";
    case Status::step_too_small:
      return "the step that the tolerances need is too small for the precision of t; check whether "
             "the solution blows up there, list any jumps in jump_times, or loosen rtol and atol";
    case Status::too_many_steps:
      return "it has taken max_steps steps; if the problem is stiff use Radau or Rodas5P, and "
             "otherwise raise max_steps";
    case Status::not_finite:
      return "the state, the model or an event function is NaN or infinite, however short the "
             "step; check the model's domain and its parameters";
    case Status::singular:
      return "the matrix of the implicit step is singular; check that each algebraic equation "
             "determines an unknown, since the index must be 1";
    case Status::not_converged:
      return "Newton's iteration does not converge, however short the step; check that the model "
             "is continuous there, and that y0 satisfies any algebraic equations";
    case Status::too_many_events:
      return "an event has happened more than max_events times; raise max_events, or leave it out";
    case Status::unresolved_switch:
      return "the model jumps here, and the derivative of the time of that switch cannot be found, "
             "as when the state slides along it or several happen at once; solve each side with a "
             "model of its own, ended by a terminal event, or make the switch smooth";
  }
  return "this is not a status of solve_ivp";
}

Array one_unless_failed(const Problem& problem, const Progress& end) {
  X status = end.status;
  X t = end.t;
  const Array time = library::bitcast(astype(stop_gradient(t), DType::f64), DType::i64);
  Array one = 1.0;
  const auto refuse = [&](X has_failed, std::string_view why) {
    const std::string text = fmt::format("solve_ivp failed at t = {{:g}}: {}", why);
    const Array holds = ~has_failed;
    one = trace::apply(true, [&](trace::Trace& trace) {
      return trace::require(trace.builder(), trace.value(one), trace.value(holds),
                            {ErrorKind::value, text, {trace.value(time)}});
    });
  };
  if (problem.options.mass) {
    refuse((status == code(Status::not_converged)) & (end.attempts == 0),
           "y0 breaks the algebraic equations that a singular mass gives; solve them for y0 "
           "first, to within rtol and atol");
  }
  if (!problem.options.events.empty()) {
    // Steps that grow freely take t to infinity long before there are too many.
    refuse(isinf(problem.t1) & ((status == code(Status::too_many_steps)) |
                                ((status < 0) & (abs(t) > finfo(t.dtype()).max / 100))),
           "t_span is infinite, and no terminal event was reached within max_steps steps or the "
           "range of t; check that the event happens, or give a finite end");
  }
  for (const Status failure :
       {Status::step_too_small, Status::too_many_steps, Status::not_finite, Status::singular,
        Status::not_converged, Status::too_many_events, Status::unresolved_switch})
    refuse(status == code(failure), message(failure));
  return one;
}

}  // namespace adjoin::integrate

#include "library/integrate/status.h"

#include "library/integrate/stepper.h"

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
  }
  return "this is not a status of solve_ivp";
}

Array one_unless_failed(X status, X t) {
  const Array time = library::bitcast(astype(stop_gradient(t), DType::f64), DType::i64);
  Array one = 1.0;
  for (const Status failure : {Status::step_too_small, Status::too_many_steps, Status::not_finite,
                               Status::singular, Status::not_converged, Status::too_many_events}) {
    const std::string text = fmt::format("solve_ivp failed at t = {{:g}}: {}", message(failure));
    const Array holds = status != code(failure);
    one = trace::apply(true, [&](trace::Trace& trace) {
      return trace::require(trace.builder(), trace.value(one), trace.value(holds),
                            {ErrorKind::value, text, {trace.value(time)}});
    });
  }
  return one;
}

}  // namespace adjoin::integrate

#pragma once

#include "adjoin/detail/differentiation.h"
#include "autodiff/derivative.h"
#include "trace/tracer.h"

namespace adjoin::trace {

/// A user's function, traced and cut out of its surroundings so that it can be differentiated.
struct Closure {
  /// Takes what the function captures and then its arguments.
  ir::Function function;
  /// The values for those parameters.
  ir::Values operands;
  std::size_t capture_count = 0;
  /// What the function returned. Its trace has ended, so these serve only to tell weak types.
  detail::Outputs outputs;

  ir::Value* argument(std::size_t k) const { return operands[capture_count + k]; }
  std::size_t argument_count() const { return operands.size() - capture_count; }

  /// Asks for the derivatives of all float results, auxiliary ones aside, in all float arguments.
  autodiff::DerivativeRequest request() const;
};

Closure trace_closure(Trace& trace, detail::Differentiable function, const Leaves& arguments);

/// Throws TypeError, which names `transform`, if an argument or a result is not a float.
void require_floats(const Closure& closure, std::string_view transform);

ir::Function forward_derivative_of(Trace& trace, const Closure& closure,
                                   const autodiff::DerivativeRequest& request);

/// Reverse mode with its forward half emitted.
struct ReversePass {
  ir::Values results;
  ir::Values residuals;
  ir::Function backward;
};

ReversePass emit_forward_half(Trace& trace, const Closure& closure,
                              const autodiff::DerivativeRequest& request);

}  // namespace adjoin::trace

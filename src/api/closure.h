#pragma once

#include "adjoin/detail/differentiation.h"
#include "autodiff/derivative.h"
#include "trace/tracer.h"

namespace adjoin::trace {

/// A user's function, traced and closure-converted so that it can be differentiated.
struct Closure {
  /// Its parameters are the captured values and then the arguments.
  ir::Function function;
  /// The values for those parameters.
  ir::Values operands;
  std::size_t capture_count = 0;
  /// What the function returned. Their trace has ended, so they only tell which results are weak.
  detail::Outputs outputs;

  ir::Value* argument(std::size_t k) const { return operands[capture_count + k]; }
  std::size_t argument_count() const { return operands.size() - capture_count; }

  /// A request for the derivatives of all float results that are not auxiliary, with respect to all
  /// float arguments.
  autodiff::DerivativeRequest request() const;
};

/// A user's function that has been traced, but whose `Scalar`s are still only on their record.
struct OpenClosure {
  ir::Block* block = nullptr;
  /// They may be deferred.
  ir::Values arguments;
  detail::Outputs outputs;
};

OpenClosure open_closure(Trace& trace, detail::Differentiable function, const Leaves& arguments);
Closure close_closure(Trace& trace, OpenClosure open);

/// Throws TypeError, which names `transform`, if an argument or a result is not a float.
void require_floats(const Closure& closure, std::string_view transform);

ir::Function forward_derivative_of(Trace& trace, const Closure& closure,
                                   const autodiff::DerivativeRequest& request);

/// A reverse-mode derivative whose forward pass has been emitted, and whose backward pass has not.
struct ReversePass {
  ir::Values results;
  ir::Values residuals;
  ir::Function backward;
};

ReversePass emit_forward_half(Trace& trace, const Closure& closure,
                              const autodiff::DerivativeRequest& request);

}  // namespace adjoin::trace

#include "api/closure.h"

#include "driver/differentiate.h"
#include "ir/cloner.h"

namespace adjoin::trace {

autodiff::DerivativeRequest Closure::request() const {
  autodiff::DerivativeRequest request;
  for (std::size_t k = capture_count; k < operands.size(); ++k) {
    if (is_float(operands[k]->dtype())) request.parameters.push_back(k);
  }
  for (std::size_t k = 0; k < outputs.differentiated; ++k) {
    if (is_float(function.results()[k]->dtype())) request.results.push_back(k);
  }
  return request;
}

OpenClosure open_closure(Trace& trace, detail::Differentiable function, const Leaves& arguments) {
  OpenClosure open;
  for (const Array& argument : arguments) open.arguments.push_back(trace.deferred_value(argument));
  open.block = trace.differentiated_region(open.arguments, [&](const ir::Values& parameters) {
    open.outputs = function(trace.wrap(parameters, arguments));
    ir::Values yields;
    for (const Array& result : open.outputs.leaves) yields.push_back(trace.deferred_value(result));
    return yields;
  });
  return open;
}

Closure close_closure(Trace& trace, OpenClosure open) {
  {
    const ir::Builder::Scope scope(trace.builder(), open.block);
    for (ir::Value*& result : open.block->yields) result = trace.resolved(result);
    trace.settle();
  }
  for (ir::Value*& argument : open.arguments) argument = trace.resolved(argument);
  trace.settle();
  ir::Extracted extracted = ir::extract_function(*open.block);
  return {.function = std::move(extracted.function),
          .operands = ir::concat(extracted.captures, open.arguments),
          .capture_count = extracted.captures.size(),
          .outputs = std::move(open.outputs)};
}

void require_floats(const Closure& closure, std::string_view transform) {
  for (std::size_t k = 0; k < closure.argument_count(); ++k) {
    if (is_float(closure.argument(k)->dtype())) continue;
    reject(
        ErrorKind::type,
        "{} cannot differentiate in an argument of type {}; write 3.0 and not 3, convert it with "
        "aj::astype, or choose another argument, as in aj::{}<1>(f)",
        transform, closure.argument(k)->type, transform);
  }
  for (std::size_t k = 0; k < closure.outputs.differentiated; ++k) {
    const ir::Type& type = closure.function.results()[k]->type;
    if (is_float(type.dtype)) continue;
    reject(ErrorKind::type,
           "{} cannot differentiate a result of type {}; return floats, and anything else with "
           "aj::has_aux",
           transform, type);
  }
}

ir::Function forward_derivative_of(Trace& trace, const Closure& closure,
                                   const autodiff::DerivativeRequest& request) {
  return trace.is_in_named_function()
             ? trace.definitions().derivatives.forward(closure.function, request)
             : driver::differentiate_forward(closure.function, request);
}

ReversePass emit_forward_half(Trace& trace, const Closure& closure,
                              const autodiff::DerivativeRequest& request) {
  autodiff::ReverseDerivative derivative =
      trace.is_in_named_function()
          ? trace.definitions().derivatives.reverse(closure.function, request)
          : driver::differentiate_reverse(closure.function, request);
  const ir::Values values =
      ir::inline_function(trace.builder(), derivative.forward, closure.operands);
  const auto split = values.begin() + std::ssize(closure.outputs.leaves);
  return {{values.begin(), split}, {split, values.end()}, std::move(derivative.backward)};
}

}  // namespace adjoin::trace

#include "library/primitives.h"

#include <algorithm>

#include "adjoin/complex.h"
#include "adjoin/creation.h"
#include "adjoin/derivatives.h"
#include "adjoin/elementwise.h"
#include "adjoin/function.h"
#include "adjoin/manipulation.h"
#include "ir/op_info.h"

namespace adjoin::library {
namespace {

/// `second` broadcasts to the shape of `first`.
Array elementwise_op(ir::OpCode code, const Array& first, const Array& second,
                     const ir::Attributes& attributes = {}) {
  return trace::apply(trace::is_weak(first), [&](Trace& trace) {
    ir::Value* x = trace.value(first);
    ir::Value* other =
        trace::broadcast(trace.builder(), trace.value(second), x->type.dims, ir::info(code).name);
    return trace.builder().emit(code, {x, other}, attributes);
  });
}

}  // namespace

Leaves with_derivative(const Leaves& inputs, FunctionRef<Leaves(const Leaves&)> value,
                       TangentRule rule) {
  if (is_running_at_once() || std::ranges::none_of(inputs, trace::is_traced)) return value(inputs);
  using Arguments = std::tuple<Leaves, Leaves>;
  std::function<Leaves(const Leaves&, const Leaves&)> attach;
  attach = custom_jvp([](const Leaves& /*inputs*/, const Leaves& outputs) { return outputs; },
                      [&](const Arguments& primals, const Arguments& tangents) {
                        const Leaves outputs = std::apply(attach, primals);
                        return std::pair(
                            outputs, rule(std::get<0>(primals), outputs, std::get<0>(tangents)));
                      });
  Leaves constants;
  for (const Array& input : inputs) constants.push_back(stop_gradient(input));
  return attach(inputs, value(constants));
}

Array with_derivative(const Array& input, FunctionRef<Array(const Array&)> value, UnaryRule rule) {
  const auto values = [&](const Leaves& x) { return Leaves{value(x[0])}; };
  const auto tangents = [&](const Leaves& x, const Leaves& y, const Leaves& dx) {
    return Leaves{rule(x[0], y[0], dx[0])};
  };
  return with_derivative(Leaves{input}, values, tangents).front();
}

Array slope_in(const Leaves& inputs, std::size_t k, FunctionRef<Array(const Leaves&)> f) {
  const auto of_one = [&](const Array& x) {
    Leaves at = inputs;
    at[k] = x;
    return f(at);
  };
  return jvp(of_one, inputs[k], ones_like(inputs[k])).second;
}

Array with_forward_slopes(const Leaves& inputs, FunctionRef<Array(const Leaves&)> f) {
  const auto value = [&](const Leaves& x) { return Leaves{f(x)}; };
  const auto rule = [&](const Leaves& x, const Leaves& y, const Leaves& dx) {
    Array total = zeros_like(y[0]);
    for (std::size_t k = 0; k < x.size(); ++k) {
      if (trace::is_traced(inputs[k])) total += dx[k] * slope_in(x, k, f);
    }
    return Leaves{total};
  };
  return with_derivative(inputs, value, rule).front();
}

Array with_value(const Array& x, const Array& value) {
  if (is_complex(x))
    return on_parts({x, value}, [](const Leaves& a) { return with_value(a[0], a[1]); });
  if (is_running_at_once()) return broadcast_to(asarray(value, x.dtype()), x.shape());
  return elementwise_op(ir::OpCode::with_value, x, asarray(value, x.dtype()));
}

Array singular(const Array& x, const Array& condition, ir::Singularity kind) {
  if (is_running_at_once() || !trace::is_traced(x)) return x;
  if (is_complex(x)) return on_parts(x, [&](X part) { return singular(part, condition, kind); });
  return elementwise_op(ir::OpCode::singular, x, condition, ir::SingularAttributes{kind});
}

Array guarded_product(const Array& a, const Array& b, ir::Guards guards) {
  if (guards == ir::Guards{}) return a * b;
  return elementwise_op(ir::OpCode::guarded_mul, a, asarray(b, a.dtype()),
                        ir::GuardedMulAttributes{guards});
}

Array guarded_quotient(const Array& a, const Array& b, bool is_guarded) {
  return is_guarded ? elementwise_op(ir::OpCode::guarded_div, a, asarray(b, a.dtype())) : a / b;
}

Leaves call_routine(const std::string& name, const Leaves& operands,
                    const std::vector<ResultLike>& results, std::int64_t flags) {
  return Trace::apply([&](Trace& trace) {
    ir::Types types;
    trace::Forms forms;
    for (const ResultLike& like : results) {
      types.push_back(trace::interleaved(ir::Type{like.dtype, trace.dims(like.shape)}));
      forms.push_back({.is_complex = is_complex(like.dtype)});
    }
    const ir::Values values = trace.values(trace::interleaved(operands));
    return trace.wrap_interleaved(
        trace.builder().create(ir::OpCode::routine, values,
                               ir::RoutineAttributes::with_flags(name, flags), types),
        forms);
  });
}

}  // namespace adjoin::library

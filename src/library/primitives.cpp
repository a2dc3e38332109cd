#include "library/primitives.h"

#include <algorithm>

#include "adjoin/elementwise.h"
#include "adjoin/function.h"

namespace adjoin::library {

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

Array unguarded_product(const Array& a, const Array& b) {
  using Pair = std::tuple<Array, Array>;
  std::function<Array(const Array&, const Array&)> product;
  product = custom_vjp(
      [](const Array& x, const Array& y) { return x * y; },
      [&](const Array& x, const Array& y) { return std::pair(product(x, y), Pair(x, y)); },
      [&](const Pair& factors, const Array& cotangent) {
        const auto& [x, y] = factors;
        return Pair(product(cotangent, y), product(x, cotangent));
      });
  return product(a, b);
}

Leaves call_routine(const std::string& name, const Leaves& operands,
                    const std::vector<ResultLike>& results, std::int64_t flags) {
  return Trace::apply([&](Trace& trace) {
    ir::Types types;
    for (const ResultLike& like : results) types.push_back({like.dtype, trace.dims(like.shape)});
    Leaves leaves;
    for (ir::Value* value : trace.builder().create(ir::OpCode::routine, trace.values(operands),
                                                   {.ints = {flags}, .text = name}, types)) {
      leaves.push_back(trace.wrap(value));
    }
    return leaves;
  });
}

}  // namespace adjoin::library

#include "library/sparse/problem.h"

#include <algorithm>

namespace adjoin::library {

ir::Value* table(ir::Builder& builder, std::span<const std::int32_t> elements) {
  const ir::Tensor tensor(DType::i32, {std::ssize(elements)}, builder.where());
  std::ranges::copy(elements, reinterpret_cast<std::int32_t*>(tensor.data()));
  return builder.function().constant(tensor);
}

ir::Function function_of_arguments(
    const SparseProblem& problem,
    const std::function<ir::Value*(ir::Builder&, const ir::Values&)>& body) {
  ir::Function function;
  ir::Builder builder(function, problem.where);
  for (const ir::Value* parameter : problem.function.parameters())
    function.add_argument(function.body(), parameter->type);
  function.body()->yields.push_back(body(builder, function.parameters()));
  return function;
}

}  // namespace adjoin::library

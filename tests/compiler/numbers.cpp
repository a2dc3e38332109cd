#include "compiler/numbers.h"

#include <cmath>

#include "driver/differentiate.h"
#include "ir/cloner.h"

namespace adjoin::testing {

using namespace ir;

Numbers numbers(const Tensors& tensors) {
  Numbers all;
  for (const Tensor& tensor : tensors) {
    for (std::int64_t k = 0; k < tensor.size(); ++k) all.push_back(tensor.get(k).as_double());
  }
  return all;
}

Tensors joined(Tensors a, const Tensors& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Tensors moved(const Tensors& point, const Tensors& direction, double distance) {
  Tensors result;
  for (std::size_t k = 0; k < point.size(); ++k) {
    const Tensor& x = result.emplace_back(point[k].copy());
    for (std::int64_t i = 0; i < x.size(); ++i) {
      const double change = distance * direction[k].get(i).as_double();
      x.set(i, Scalar::from_double(x.dtype(), x.get(i).as_double() + change));
    }
  }
  return result;
}

::testing::AssertionResult close(const Numbers& got, const Numbers& want, double tolerance) {
  if (got.size() != want.size())
    return ::testing::AssertionFailure() << got.size() << " numbers, not " << want.size();
  double scale = 1;
  for (const double value : want) scale = std::max(scale, std::abs(value));
  for (std::size_t k = 0; k < got.size(); ++k) {
    if (std::abs(got[k] - want[k]) <= tolerance * scale) continue;
    return ::testing::AssertionFailure()
           << "number " << k << " is " << got[k] << ", not " << want[k];
  }
  return ::testing::AssertionSuccess();
}

Function pullback_of(const Function& function, const std::vector<std::size_t>& parameters,
                     const Tensors& seeds) {
  autodiff::DerivativeRequest request{.parameters = parameters};
  for (std::size_t k = 0; k < seeds.size(); ++k) request.results.push_back(k);
  const auto derivative = driver::differentiate_reverse(function, request);
  Function whole;
  Builder builder(whole, {});
  Cloner types(builder);
  for (const Value* parameter : function.parameters())
    types.bind(parameter, whole.add_argument(whole.body(), types(parameter->type)));
  Values residuals = inline_function(builder, derivative.forward, whole.parameters());
  residuals.erase(residuals.begin(), residuals.begin() + std::ssize(function.results()));
  for (const Tensor& seed : seeds) residuals.push_back(whole.constant(seed));
  whole.body()->yields = inline_function(builder, derivative.backward, residuals);
  return whole;
}

Function gradient_of(const Function& function, const std::vector<std::size_t>& parameters) {
  const Tensor one(Scalar::from_double(function.results().at(0)->dtype(), 1));
  return pullback_of(function, parameters, {one});
}

}  // namespace adjoin::testing

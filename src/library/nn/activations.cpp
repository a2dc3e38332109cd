#include <numbers>

#include "adjoin/nn/functions.h"
#include "library/compose.h"

namespace adjoin::nn {
namespace {

using X = const Array&;

/// `f(x)` as one program, rounded once if `x` is a half.
Array activate(X x, library::FunctionRef<Array(X)> f) {
  return library::fused([&] {
    const library::ElementType type = library::float_type(x);
    return library::convert(f(library::widened(x, type)), type);
  });
}

/// log(1 + exp(x)). It avoids abs(x) and max(x, 0), whose kinks would spoil the derivatives at 0.
Array log_one_plus_exp(X x) {
  const Array is_positive = x > 0;
  return where(is_positive, x, 0) + log1p(exp(where(is_positive, -x, x)));
}

}  // namespace

Array gelu(const Operand& x, Gelu form) {
  using std::numbers::inv_sqrtpi;
  using std::numbers::sqrt2;
  if (form == Gelu::exact) {
    return activate(x, [](X a) { return 0.5 * a * (1 + erf(a * (1 / sqrt2))); });
  }
  constexpr double slope = sqrt2 * inv_sqrtpi;
  constexpr double cubic = 0.044715;
  // (1 + tanh u) / 2 is sigmoid(2u), which is cheaper and keeps the tail.
  return activate(
      x, [](X a) { return a * sigmoid(a * ((2 * slope) + ((2 * slope * cubic) * (a * a)))); });
}

Array silu(const Operand& x) {
  return activate(x, [](X a) { return a * sigmoid(a); });
}

Array softplus(const Operand& x) {
  return activate(x, [](X a) { return log_one_plus_exp(a); });
}

Array log_sigmoid(const Operand& x) {
  return activate(x, [](X a) { return -log_one_plus_exp(-a); });
}

Array leaky_relu(const Operand& x, const Operand& negative_slope) {
  return activate(x, [&](X a) { return where(a > 0, a, negative_slope * a); });
}

Array elu(const Operand& x, const Operand& alpha) {
  return activate(x, [&](X a) { return where(a > 0, a, alpha * expm1(a)); });
}

}  // namespace adjoin::nn

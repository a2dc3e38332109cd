#include <numbers>

#include "adjoin/manipulation.h"
#include "adjoin/nn/functions.h"
#include "library/exponentials.h"
#include "library/special/normal.h"

namespace adjoin::nn {
namespace {

using library::Leaves;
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

/// A gate, such as the sigmoid, which rises from 0 to 1, evaluated at one point. `share` is its
/// value.
struct Gate {
  Array share;
  /// A bell-shaped factor of all the gate's derivatives, which then need no exponential of their
  /// own.
  Array bell;
};

/// sigmoid(u), and its slope.
Gate logistic(X u) {
  const Array small = exp(-abs(u));
  const Array large = 1 / (1 + small);
  const Array rest = small * large;
  return {where(u < 0, rest, large), rest * large};
}

Gate logistic_slopes(const Gate& at, X du) {
  const Array slope = at.bell * du;
  return {slope, slope * (1 - (2 * at.share))};
}

/// x * gate(x), for a gate that is 0 or 1 where |x| > `reach`. That range is handled separately,
/// since at infinity the product and its derivatives would be zero times infinity.
Array gated(X x, double reach, library::FunctionRef<Gate(X)> gate,
            library::FunctionRef<Gate(X, const Gate&)> slopes) {
  const auto value = [&](const Leaves& a) {
    const Gate at = gate(a[0]);
    return Leaves{where(a[0] < -reach, -reach, a[0]) * at.share, at.share, at.bell};
  };
  const auto rule = [&](const Leaves& a, const Leaves& y, const Leaves& da) {
    const Array within = where(abs(a[0]) > reach, 0, a[0]);
    const Gate slope = slopes(within, {y[1], y[2]});
    return Leaves{da[0] * (y[1] + (within * slope.share)), da[0] * slope.share, da[0] * slope.bell};
  };
  const auto each = [&](const Leaves& a) { return library::with_derivative(a, value, rule)[0]; };
  return activate(x, [&](X a) { return library::by_element({a}, each); });
}

}  // namespace

Array gelu(const Operand& x, Gelu form) {
  using std::numbers::inv_sqrtpi;
  using std::numbers::sqrt2;
  constexpr double reach = 40;
  if (form == Gelu::exact) {
    const auto gate = [](X a) {
      const auto [share, bell] = special::ndtr_and_bell(a);
      return Gate{share, bell};
    };
    return gated(x, reach, gate, [](X a, const Gate& at) {
      return Gate{at.bell * (inv_sqrtpi / sqrt2), -a * at.bell};
    });
  }
  // (1 + tanh u) / 2 is sigmoid(2u), which is cheaper and stays accurate for very negative u.
  constexpr double linear = 2 * sqrt2 * inv_sqrtpi;
  constexpr double cubic = linear * 0.044715;
  return gated(
      x, reach, [](X a) { return logistic(a * (linear + (cubic * (a * a)))); },
      [](X a, const Gate& at) { return logistic_slopes(at, linear + ((3 * cubic) * (a * a))); });
}

Array silu(const Operand& x) {
  constexpr double reach = 750;
  return gated(
      x, reach, [](X a) { return logistic(a); },
      [](X /*a*/, const Gate& at) { return logistic_slopes(at, 1); });
}

Array softplus(const Operand& x) {
  return activate(x, [](X a) { return log_one_plus_exp(a); });
}

Array log_sigmoid(const Operand& x) {
  return activate(x, [](X a) { return -log_one_plus_exp(-a); });
}

Array leaky_relu(const Operand& x, const Operand& negative_slope) {
  const std::optional<runtime::Scalar> known = trace::constant_scalar(negative_slope);
  if (known && known->as_double() == 0) return activate(x, [](X a) { return relu(a); });
  return activate(x, [&](X a) { return where(a > 0, a, negative_slope * a); });
}

Array elu(const Operand& x, const Operand& alpha) {
  return activate(x, [&](X a) { return where(a > 0, a, alpha * expm1(a)); });
}

Array celu(const Operand& x, const Operand& alpha) {
  return activate(x, [&](X a) { return where(a > 0, a, alpha * expm1(a / alpha)); });
}

Array selu(const Operand& x) {
  constexpr double alpha = 1.6732632423543772;
  constexpr double scale = 1.0507009873554805;
  return activate(x, [](X a) { return scale * elu(a, alpha); });
}

Array relu6(const Operand& x) {
  return activate(x, [](X a) { return where(a >= 6, 6, relu(a)); });
}

Array hard_sigmoid(const Operand& x) {
  return activate(x, [](X a) { return relu6(a + 3) / 6; });
}

Array hard_silu(const Operand& x) {
  return activate(x, [](X a) { return where(a <= -3, 0, where(a >= 3, a, a * (a + 3) / 6)); });
}

Array hard_swish(const Operand& x) { return hard_silu(x); }

Array swish(const Operand& x) { return silu(x); }

Array hard_tanh(const Operand& x) {
  return activate(x, [](X a) { return where(a > 1, 1, where(a < -1, -1, a)); });
}

Array mish(const Operand& x) {
  return activate(x, [](X a) {
    // With e = exp(x), tanh(log(1 + e)) is n / (n + 2) for n = e (e + 2).
    const Array e = exp(a);
    const Array n = e * (e + 2);
    return where(a > 20, a, where(a == -infinity, 0, a * (n / (n + 2))));
  });
}

Array soft_sign(const Operand& x) {
  return activate(x, [](X a) {
    // The second form has slopes that do not cancel, and a value at infinity.
    const Array inverse = 1 / (1 + abs(a));
    return where(abs(a) < 1, a * inverse, where(a < 0, inverse - 1, 1 - inverse));
  });
}

Array sparse_plus(const Operand& x) {
  return activate(x, [](X a) { return where(a <= -1, 0, where(a >= 1, a, 0.25 * square(a + 1))); });
}

Array sparse_sigmoid(const Operand& x) {
  return activate(x, [](X a) { return 0.5 * clip(a + 1, 0, 2); });
}

Array identity(const Operand& x) { return x; }

Array log1mexp(const Operand& x) {
  return activate(
      x, [](X a) { return where(a < std::numbers::ln2, log(-expm1(-a)), log1p(-exp(-a))); });
}

Array squareplus(const Operand& x, const Operand& b) {
  return activate(x, [&](X a) {
    const Array root = where(abs(a) > 1e18, abs(a), sqrt(square(a) + b));
    // On the left the sum would cancel.
    return where(a < 0, (0.5 * b) / (root - a), (0.5 * a) + (0.5 * root));
  });
}

Array glu(const Operand& x, int axis) {
  return activate(x, [&](X a) {
    const std::vector<Array> halves = split(a, 2, axis);
    return halves[0] * sigmoid(halves[1]);
  });
}

Array logmeanexp(const Operand& x, const Axes& axes, KeepDims keep) {
  return activate(x, [&](X a) {
    return logsumexp(a, axes, keep) - log(astype(library::reduced_count(a, axes), a.dtype()));
  });
}

Array standardize(const Operand& x, const Axes& axes, const StandardizeOptions& options) {
  return activate(x, [&](X a) {
    const Array centre = options.mean ? *options.mean : mean(a, axes, keepdims);
    const Array variance =
        options.variance ? *options.variance : mean(square(a - centre), axes, keepdims);
    return (a - centre) / sqrt(variance + options.epsilon);
  });
}

}  // namespace adjoin::nn

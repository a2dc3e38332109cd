// Combinations of logarithms and exponentials that would cancel or give NaN if written plainly.
#include "library/special/elementary.h"

#include "adjoin/nn/layers.h"

namespace adjoin::special {
namespace {

/// log(x / y), whose derivatives are those of the difference of the logarithms.
Array log_of_ratio(X x, X y) {
  const Array ratio = x / y;
  const Array plain = log(x) - log(y);
  const Array is_near = (ratio > 0.5) & (ratio < 2);
  const Array is_in_range = (ratio > 1e-30) & (ratio < 1e30);
  const Array accurate =
      log1p(where(is_near, x - y, abs(x - y)) / where(is_near, y, minimum(x, y)));
  return with_value(plain, where(is_in_range, copysign(accurate, x - y), plain));
}

/// Box and Cox's transform of x + offset, for an offset of 0 or 1.
Array box_cox(std::string_view function, X x, X lambda, int offset) {
  const auto logarithm = [&](X a) { return offset == 0 ? log(a) : log1p(a); };
  const auto value = [&](const Leaves& a) {
    const Array l = logarithm(a[0]);
    const Array z = zero_or_product(a[1], l);
    const Array root = exp(0.5 * z);
    return Leaves{where(abs(z) < 1e-19, l, where(z > 80, root / a[1] * root, expm1(z) / a[1]))};
  };
  const auto rule = [&](const Leaves& a, const Leaves& /*y*/, const Leaves& da) {
    const Array l = logarithm(a[0]);
    const Array z = zero_or_product(a[1], l);
    const auto ratio = [](long double k) { return (k + 1) / (k * (k + 2)); };
    const Array near = 0.5 * square(l) * polynomial(z, from_ratios(21, ratio));
    const Array far = (where(z < -1000, 0, exp(z) * (z - 1)) + 1) / square(a[1]);
    const Array in_x = offset == 0 ? pow(a[0], a[1] - 1) : exp(zero_or_product(a[1] - 1, l));
    return Leaves{(da[0] * defined_if(!isnan(l), in_x)) + (da[1] * where(abs(z) < 1, near, far))};
  };
  return library::each_float(function, {x, lambda},
                             [&](const Leaves& a) { return with_derivative(a, value, rule)[0]; });
}

/// What `rel_entr` and `kl_div` give outside their domain.
Array divergence(X x, X y, X within) {
  return defined_if(!(isnan(x) | isnan(y)), where((x < 0) | (y < 0), infinity, within));
}

}  // namespace

Array log1p_curvature(X x) {
  // log(1 + x) is 2 atanh(s), whose first term cancels most of x.
  const Array inverse = 1 / (2 + x);
  const Array s = x * inverse;
  const auto ratio = [](long double k) { return ((2 * k) + 1) / ((2 * k) + 3); };
  const Array series = polynomial(square(s), from_ratios(x.dtype() == DType::f32 ? 8 : 19, ratio));
  return inverse * (1 - ((2.0 / 3) * s * inverse * series));
}

Array deviance(X x, X y, X gap) {
  const Array relative = gap / x;
  return cond((relative > -0.5) & (relative < 1),
              [&] { return gap * relative * log1p_curvature(relative); },
              [&] { return zero_or_product(x, log_of_ratio(x, y)) + gap; });
}

Array softmax(const Operand& x, const Axes& axes) { return nn::softmax(x, axes); }

Array log_softmax(const Operand& x, const Axes& axes) { return nn::log_softmax(x, axes); }

Array expit(const Operand& x) { return sigmoid(x); }

Array logit(const Operand& p) {
  return library::each_float("logit", {p}, [](const Leaves& x) {
    const auto value = [](X a) {
      return copysign(log1p(abs((2 * a) - 1) / minimum(a, 1 - a)), a - 0.5);
    };
    // The quotient overflows for a subnormal p.
    return with_slope(
        x[0], [&](X a) { return where(a < 1e-30, log(a), value(a)); },
        [](X a, X y) { return defined_if(!isnan(y), 1 / (a * (1 - a))); });
  });
}

Array xlogy(const Operand& x, const Operand& y) {
  return library::each_float("xlogy", {x, y}, [](const Leaves& a) {
    return defined_if(!isnan(a[1]), zero_or_product(a[0], log(a[1])));
  });
}

Array xlog1py(const Operand& x, const Operand& y) {
  return library::each_float("xlog1py", {x, y}, [](const Leaves& a) {
    return defined_if(!isnan(a[1]), zero_or_product(a[0], log1p(a[1])));
  });
}

Array entr(const Operand& x) {
  return library::each_float("entr", {x}, [](const Leaves& a) {
    return with_slope(
        a[0], [](X p) { return where(p < 0, -infinity, zero_or_product(p, -log(p))); },
        [](X p, X /*y*/) { return -1 - log(p); });
  });
}

Array rel_entr(const Operand& x, const Operand& y) {
  return library::each_float("rel_entr", {x, y}, [](const Leaves& a) {
    return divergence(a[0], a[1], zero_or_product(a[0], log_of_ratio(a[0], a[1])));
  });
}

Array kl_div(const Operand& x, const Operand& y) {
  const auto value = [](const Leaves& a) {
    return Leaves{divergence(a[0], a[1], deviance(a[0], a[1], a[1] - a[0]))};
  };
  const auto rule = [](const Leaves& a, const Leaves& /*y*/, const Leaves& da) {
    const Array plain = 1 - library::guarded_quotient(a[0], a[1], true);
    const Array in_y = with_value(plain, where(a[0] == 0, 1, (a[1] - a[0]) / a[1]));
    return Leaves{(da[0] * log_of_ratio(a[0], a[1])) + (da[1] * in_y)};
  };
  return library::each_float("kl_div", {x, y},
                             [&](const Leaves& a) { return with_derivative(a, value, rule)[0]; });
}

Array boxcox(const Operand& x, const Operand& lambda) { return box_cox("boxcox", x, lambda, 0); }

Array boxcox1p(const Operand& x, const Operand& lambda) {
  return box_cox("boxcox1p", x, lambda, 1);
}

Array cosm1(const Operand& x) {
  return library::on_floats("cosm1", {x},
                            [](const Leaves& a) { return -2 * square(sin(0.5 * a[0])); });
}

}  // namespace adjoin::special

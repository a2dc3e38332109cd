#include "library/special/incomplete.h"

namespace adjoin::special {

Array Tail::probability(End end) const {
  const Array tail = factor * exp(exponent);
  return where(is_upper == (end == End::upper), tail, 1 - tail);
}

Tail Tail::from_power(X exponent, X rest) {
  const Array upper = -expm1(exponent) - (exp(exponent) * rest);
  const Array is_upper = upper < 0.5;
  return {where(is_upper, 0, exponent), where(is_upper, upper, 1 + rest), is_upper};
}

// Newton's method on the logarithm of the smaller tail, which is concave in log(x).
Array invert_tail(X p, End end, X start, FunctionRef<TailAndSlope(X)> at) {
  constexpr double lowest = std::numeric_limits<double>::min();
  const Array is_upper = (p > 0.5) != (end == End::upper);
  const Array target = log(minimum(p, 1 - p));
  const auto improve = [&](X k, const Leaves& s) {
    const auto [tail, log_slope] = at(s[0]);
    const Array log_tail = where(tail.is_upper == is_upper, tail.exponent + log(tail.factor),
                                 log1p(-tail.factor * exp(tail.exponent)));
    const Array residual = target - log_tail;
    const Array step = where(is_upper, -residual, residual) * exp(log_tail - log_slope);
    // A tail may fall exponentially in x or 1 / x, so a full step could overshoot by far.
    const Array x = clip(s[0] * where(step > 0, 1 + step, 1 / (1 - step)), lowest, 1 / lowest);
    const Array is_rough = (abs(residual) > 1e-9) | (abs(step) > 1e-9);
    const Array is_noise = (abs(residual) < 5e-16) | (abs(step) < 5e-16) | (x == s[0]);
    return Iteration{{x}, is_rough & !is_noise & (k < 200)};
  };
  const Array x = iterate({clip(start, lowest, 1 / lowest)}, isfinite(target), improve)[0];
  const Array edge = where(is_upper, infinity, 0);
  return where(isinf(target), edge, where(x == lowest, 0, where(x == 1 / lowest, infinity, x)));
}

}  // namespace adjoin::special

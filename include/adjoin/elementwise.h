// Element-wise functions. Operands broadcast as in NumPy, and their types are promoted as in JAX.
#pragma once

#include "adjoin/array.h"

namespace adjoin {

/// Floats become integers by truncating and saturating, with NaN as 0. Integers wrap. A complex
/// array becomes only another, or bool: take `real` to drop its imaginary part.
Array astype(const Operand& x, DType dtype);

Array operator+(const Operand& a, const Operand& b);
Array operator-(const Operand& a, const Operand& b);
Array operator*(const Operand& a, const Operand& b);
/// Always gives floats; see `floor_divide`.
Array operator/(const Operand& a, const Operand& b);
/// `remainder`.
Array operator%(const Operand& a, const Operand& b);
Array operator-(const Operand& x);
Array operator+(const Operand& x);

Array operator==(const Operand& a, const Operand& b);
Array operator!=(const Operand& a, const Operand& b);
Array operator<(const Operand& a, const Operand& b);
Array operator<=(const Operand& a, const Operand& b);
Array operator>(const Operand& a, const Operand& b);
Array operator>=(const Operand& a, const Operand& b);

// On integers and bool. There is no `&&` or `||`, since they could not short-circuit.
Array operator&(const Operand& a, const Operand& b);
Array operator|(const Operand& a, const Operand& b);
Array operator^(const Operand& a, const Operand& b);
Array operator<<(const Operand& a, const Operand& b);
Array operator>>(const Operand& a, const Operand& b);
Array operator~(const Operand& x);
/// `logical_not`.
Array operator!(const Array& x);

// These rebind `a`; other copies of the array keep their value.
Array& operator+=(Array& a, const Operand& b);
Array& operator-=(Array& a, const Operand& b);
Array& operator*=(Array& a, const Operand& b);
Array& operator/=(Array& a, const Operand& b);
Array& operator%=(Array& a, const Operand& b);
Array& operator&=(Array& a, const Operand& b);
Array& operator|=(Array& a, const Operand& b);
Array& operator^=(Array& a, const Operand& b);
Array& operator<<=(Array& a, const Operand& b);
Array& operator>>=(Array& a, const Operand& b);

/// Rounds down. An integer divisor of zero is an error.
Array floor_divide(const Operand& a, const Operand& b);
/// Has the sign of `b`.
Array remainder(const Operand& a, const Operand& b);
/// With two integers it is exact but for wrapping, and a negative exponent is an error.
Array pow(const Operand& a, const Operand& b);
/// A NaN operand gives NaN, and a tie shares the derivative equally.
Array minimum(const Operand& a, const Operand& b);
/// The larger operand, with NaN and ties as in `minimum`.
Array maximum(const Operand& a, const Operand& b);
/// The angle of the point whose y is `a` and whose x is `b`, from -pi to pi.
Array atan2(const Operand& a, const Operand& b);
/// The magnitude of `a`, with the sign of `b`.
Array copysign(const Operand& a, const Operand& b);
/// sqrt(a^2 + b^2) without overflow, and with slope 0 at (0, 0).
Array hypot(const Operand& a, const Operand& b);
/// log(exp(a) + exp(b)), without overflow.
Array logaddexp(const Operand& a, const Operand& b);
/// The float next to `a` in the direction of `b`. Its slope in `a` is 1.
Array nextafter(const Operand& a, const Operand& b);

/// The magnitude, with slope 0 at 0.
Array abs(const Operand& x);
Array sign(const Operand& x);
Array square(const Operand& x);
/// 1 / x.
Array reciprocal(const Operand& x);
Array sqrt(const Operand& x);
/// The cube root.
Array cbrt(const Operand& x);
Array exp(const Operand& x);
/// exp(x) - 1, which is accurate near 0.
Array expm1(const Operand& x);
/// The natural logarithm.
Array log(const Operand& x);
/// log(1 + x), which is accurate near 0.
Array log1p(const Operand& x);
Array log2(const Operand& x);
Array log10(const Operand& x);
Array sin(const Operand& x);
Array cos(const Operand& x);
Array tan(const Operand& x);
Array asin(const Operand& x);
Array acos(const Operand& x);
Array atan(const Operand& x);
Array sinh(const Operand& x);
Array cosh(const Operand& x);
Array tanh(const Operand& x);
Array asinh(const Operand& x);
Array acosh(const Operand& x);
Array atanh(const Operand& x);
/// The error function.
Array erf(const Operand& x);
Array floor(const Operand& x);
Array ceil(const Operand& x);
/// Rounds towards zero.
Array trunc(const Operand& x);
/// Rounds to the nearest integer, and ties to the even one.
Array round(const Operand& x);
/// max(x, 0), with slope 0 at 0.
Array relu(const Operand& x);
/// 1 / (1 + exp(-x)), without overflow in it or its derivatives.
Array sigmoid(const Operand& x);

Array isnan(const Operand& x);
Array isinf(const Operand& x);
Array isfinite(const Operand& x);
/// Whether the sign bit is set, as it is in -0.
Array signbit(const Operand& x);
Array logical_not(const Operand& x);
Array logical_and(const Operand& a, const Operand& b);
Array logical_or(const Operand& a, const Operand& b);
Array logical_xor(const Operand& a, const Operand& b);

/// Evaluates both sides. The side not taken contributes exactly zero to a derivative.
Array where(const Operand& condition, const Operand& if_true, const Operand& if_false);
/// `x`, brought within the bounds.
Array clip(const Operand& x, const Operand& lowest, const Operand& highest);

/// `x`, with a derivative of zero.
Array stop_gradient(const Operand& x);

}  // namespace adjoin

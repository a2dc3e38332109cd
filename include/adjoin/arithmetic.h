// NumPy's other element-wise functions and comparisons. The basic ones are in elementwise.h.
#pragma once

#include <utility>

#include "adjoin/array.h"

namespace adjoin {

/// Rounds to a number of decimal places, which may be negative, and ties to the even digit.
Array around(const Operand& x, int decimals = 0);
/// `round`, as a float.
Array rint(const Operand& x);
/// The magnitude, as a float.
Array fabs(const Operand& x);
/// (the fraction, the whole part), each with the sign of `x`.
std::pair<Array, Array> modf(const Operand& x);

/// (`floor_divide`, `remainder`)
std::pair<Array, Array> divmod(const Operand& a, const Operand& b);
/// The remainder that has the sign of `a`.
Array fmod(const Operand& a, const Operand& b);
/// a b + c, rounded once.
Array fma(const Operand& a, const Operand& b, const Operand& c);
/// The greatest common divisor of integers, which is never negative.
Array gcd(const Operand& a, const Operand& b);
/// The least common multiple of integers, which is never negative.
Array lcm(const Operand& a, const Operand& b);

/// `maximum`, where a number wins over NaN.
Array fmax(const Operand& a, const Operand& b);
/// `minimum`, where a number wins over NaN.
Array fmin(const Operand& a, const Operand& b);
/// 0 below zero, `at_zero` at it, and 1 above it.
Array heaviside(const Operand& x, const Operand& at_zero);

/// From degrees to radians.
Array deg2rad(const Operand& x);
/// From radians to degrees.
Array rad2deg(const Operand& x);
/// 2^x.
Array exp2(const Operand& x);
/// `pow` in f64 or c128.
Array float_power(const Operand& a, const Operand& b);
/// log2(2^a + 2^b), without overflow.
Array logaddexp2(const Operand& a, const Operand& b);
/// sin(pi x) / (pi x), with its value and derivatives at 0.
Array sinc(const Operand& x);

/// Whether each element is -inf.
Array isneginf(const Operand& x);
/// Whether each element is +inf.
Array isposinf(const Operand& x);
/// Whether the imaginary part is not zero.
Array iscomplex(const Operand& x);
/// Whether the imaginary part is zero.
Array isreal(const Operand& x);

/// Whether NaN counts as equal to NaN.
enum class EqualNan : bool { no, yes };
/// Whether the shapes and the elements are equal, as a bool scalar.
Array array_equal(const Operand& a, const Operand& b, EqualNan equal_nan = EqualNan::no);
/// Whether the shapes broadcast, and the elements are then equal.
Array array_equiv(const Operand& a, const Operand& b);

}  // namespace adjoin

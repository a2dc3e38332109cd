// Pieces that the expansions share. They use only what AVX2 has for 64-bit lanes: no conversions
// between floats and integers, and no arithmetic shifts.
#pragma once

#include <span>

#include "ir/expr.h"
#include "support/non_finite.h"

namespace adjoin::passes::math {

using ir::Expr;
using ir::OpCode;

/// The layout of f32 or f64.
struct Format {
  DType bits;
  int width;
  int fraction_bits;
  int bias;
  /// Adding this rounds a small number to an integer, which then lies in the sum's low bits.
  double shifter;
};

inline Format format_of(Expr x) {
  if (x.dtype() == DType::f32) return {DType::u32, 32, 23, 127, 0x1.8p23};
  return {DType::u64, 64, 52, 1023, 0x1.8p52};
}

inline Expr bits_of(Expr x) { return x.bitcast(format_of(x).bits); }
inline Expr operator<<(Expr bits, int count) { return bits.apply(OpCode::shl, count); }
inline Expr operator>>(Expr bits, int count) { return bits.apply(OpCode::shr, count); }
inline Expr operator^(Expr a, Expr b) { return a.apply(OpCode::bit_xor, b); }
inline Expr abs(Expr x) { return x.apply(OpCode::abs); }
inline Expr sqrt(Expr x) { return x.apply(OpCode::sqrt); }
inline Expr copysign(Expr magnitude, Expr sign) { return magnitude.apply(OpCode::copysign, sign); }

/// These two pass NaN on, and are one instruction each, unlike the IR's `min` and `max`.
inline Expr at_most(Expr x, double limit) { return select(x.like(limit) < x, x.like(limit), x); }
inline Expr at_least(Expr x, double limit) { return select(x < limit, x.like(limit), x); }

/// What is lost of a constant when it is rounded to the type of `like`.
inline double low_part(long double exact, Expr like) {
  return static_cast<double>(exact - (like.dtype() == DType::f32 ? double{static_cast<float>(exact)}
                                                                 : static_cast<double>(exact)));
}

/// `usual`, unless the argument is one of the rare ones that are left to libm.
Expr unless_rare(Expr is_rare, const std::function<Expr()>& from_libm, Expr usual);

/// c[0] + c[1] x + c[2] x^2 + ...
Expr horner(Expr x, std::span<const double> c);
/// `horner`'s polynomial from its even and odd terms, which halves the chain of dependent ops.
Expr polynomial(Expr x, Expr x_squared, std::span<const double> c);

}  // namespace adjoin::passes::math

// Payne and Hanek's reduction. For a = m 2^e, only 192 bits of 2 / pi bear on the quarter turns in
// a, modulo 4: those before them add multiples of 4, and those after them are lost.
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "passes/math/floats.h"
#include "passes/math/functions.h"

namespace adjoin::passes::math {
namespace {

/// 2 / pi in binary, from 64 places before the point.
constexpr std::array<std::uint64_t, 20> two_over_pi = {
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
    0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
    0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
    0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};
constexpr std::size_t window_words = 3;
constexpr std::int64_t digit_mask = 0xffffffff;

/// In base 2^32, the lowest first.
using Digits = std::vector<Expr>;

Digits window_at(Expr first_bit) {
  const auto word = [&](std::size_t offset) {
    Expr chosen = first_bit.like(0);
    for (std::size_t k = 0; k + window_words < two_over_pi.size(); ++k) {
      const auto bits = std::bit_cast<std::int64_t>(two_over_pi[k + offset]);
      chosen = select(equal(first_bit >> 6, static_cast<std::int64_t>(k)), first_bit.like(0) + bits,
                      chosen);
    }
    return chosen;
  };
  const Expr shift = first_bit & 63;
  Digits digits;
  for (std::size_t k = window_words; k-- > 0;) {
    const Expr bits = word(k).apply(OpCode::shl, shift.value()) |
                      word(k + 1).apply(OpCode::shr, (64.0 - shift).value());
    digits.insert(digits.end(), {bits & digit_mask, bits >> 32});
  }
  return digits;
}

/// The digits that overflow are dropped.
Digits multiply(const Digits& digits, Expr factor) {
  Digits product(digits.size(), factor.like(0));
  for (const std::size_t place : {0, 1}) {
    const Expr digit = place == 0 ? factor & digit_mask : factor >> 32;
    Expr carry = factor.like(0);
    for (std::size_t k = place; k < digits.size(); ++k) {
      const Expr sum = digits[k - place] * digit + product[k] + carry;
      product[k] = sum & digit_mask;
      carry = sum >> 32;
    }
  }
  return product;
}

}  // namespace

Expr huge_sin(Expr a, int quarter_turns) {
  constexpr std::int64_t leading_one = std::int64_t{1} << 52;
  constexpr int exponent_of_first_bit = 1075 - 62;
  constexpr int half_quarter = 1 << 29;
  constexpr double half_pi_low = 0x1.1a62633145c07p-54;

  const Expr mantissa = (bits_of(a) & (leading_one - 1)) | leading_one;
  const Digits turns = multiply(window_at((bits_of(a) >> 52) - exponent_of_first_bit), mantissa);
  // The top two bits count quarter turns. What is left of the nearest one is high + low.
  const Expr top = turns.back() + half_quarter;
  Expr high = ((top & ((2 * half_quarter) - 1)).cast(DType::f64) - half_quarter) * 0x1p-30;
  Expr low = a.like(0);
  for (int k = 1; k < 5; ++k) {
    const Expr term =
        turns[turns.size() - 1 - k].cast(DType::f64) * std::ldexp(1.0, -30 - (32 * k));
    const Expr sum = high + term;
    low = low + (term - (sum - high));
    high = sum;
  }
  const Expr r =
      fma(high, std::numbers::pi / 2, fma(high, half_pi_low, low * (std::numbers::pi / 2)));
  const Expr quadrant = (top >> 30) + quarter_turns;
  const Expr magnitude = select(equal(quadrant & 1, 0), turned_sin(r, 0), turned_sin(r, 1));
  const Expr result = select(equal(quadrant & 2, 0), magnitude, -magnitude);
  return select(a < infinity, result, a.like(not_a_number));
}

}  // namespace adjoin::passes::math

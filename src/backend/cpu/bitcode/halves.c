// Conversions between f16 and f32. LLVM calls these by name where the processor has no instruction
// for them, and they are not in libc.
#include <stdint.h>

typedef union {
  _Float16 value;
  uint16_t bits;
} Half;

typedef union {
  float value;
  uint32_t bits;
} Single;

enum {
  half_sign = 0x8000,
  half_infinity = 0x7c00,
  half_nan = 0x7e00,
  half_least_normal = 0x0400,
  single_infinity = 0x7f800000,
  /// How many more bits a single's fraction has.
  extra_bits = 13,
  /// The difference of the exponents' biases, in a single's bits.
  rebias = (127 - 15) << 23,
};

static uint32_t bits_of(float value) { return (Single){.value = value}.bits; }
static float single_of(uint32_t bits) { return (Single){.bits = bits}.value; }

__attribute__((used)) static float __extendhfsf2(_Float16 x) {
  const uint32_t bits = (Half){.value = x}.bits;
  const uint32_t magnitude = bits & ~half_sign;
  uint32_t wide = (magnitude << extra_bits) + rebias;
  if (magnitude >= half_infinity) wide = (magnitude << extra_bits) | single_infinity;
  if (magnitude < half_least_normal) wide = bits_of((float)magnitude * 0x1p-24F);
  return single_of(wide | ((bits & half_sign) << 16));
}

__attribute__((used)) static _Float16 __truncsfhf2(float x) {
  const uint32_t magnitude = bits_of(x) & INT32_MAX;
  // Adding just under half of the last place, and one more if that place is odd, rounds to even.
  const uint32_t rounding = (1 << (extra_bits - 1)) - 1 + ((magnitude >> extra_bits) & 1);
  uint32_t narrow = (magnitude - rebias + rounding) >> extra_bits;
  // Adding a half leaves the rounded subnormal in the lowest bits.
  if (magnitude < bits_of(0x1p-14F)) narrow = bits_of(single_of(magnitude) + 0.5F) - bits_of(0.5F);
  if (magnitude >= bits_of(0x1p16F))
    narrow = magnitude > single_infinity ? half_nan : half_infinity;
  return (Half){.bits = (uint16_t)(narrow | ((bits_of(x) >> 16) & half_sign))}.value;
}

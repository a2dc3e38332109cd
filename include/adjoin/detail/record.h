// The end of the record that `Scalar`'s arithmetic appends to. It is here so that an operator
// compiles to a few stores in the caller's own code. src/trace/record has the rest.
#pragma once

#include <cstdint>

#include "adjoin/error.h"

namespace adjoin::detail {

enum class ScalarOp : std::uint8_t {
  // clang-format off
  add, subtract, multiply, divide, negate, fma,
  abs, sign, min, max, remainder, copysign, floor, ceil, round, trunc,
  pow, sqrt, cbrt, exp, expm1, log, log1p, log2, log10, hypot, erf,
  sin, cos, tan, asin, acos, atan, atan2, sinh, cosh, tanh, asinh, acosh, atanh,
  equal, not_equal, less, less_equal, both, either, invert, select,
  guarded_multiply, stop_gradient,
  erfc, lgamma, tgamma, polygamma, norm_square, norm_root,
  element, outer, pair, check, guard,
  // clang-format on
};

/// What a `Scalar` holds. A comparison is a number too, 1 or 0.
struct Number {
  double value = 0;
  /// Zero for a constant. Otherwise a record's serial number, and in the low half a place in it.
  std::uint64_t id = 0;
};

/// One op of a record.
struct [[gnu::packed, gnu::aligned(4)]] Entry {
  /// The operands' values. A unary op has its result in `y`.
  double x;
  double y;
  /// The operands' places, or zero for a constant.
  std::uint32_t a;
  std::uint32_t b;
  /// The op, and above its byte the number of its source line.
  std::uint32_t tag;
};

inline constexpr std::uint32_t entries_per_chunk = 1U << 14U;

class BranchWatcher;

struct Cursor {
  /// Whether an op on these numbers can be written to `chunk`. The library does all else.
  bool takes(std::uint64_t a, std::uint64_t b) const {
    const std::uint64_t strangers = (a == 0 ? 0 : a ^ next) | (b == 0 ? 0 : b ^ next);
    return strangers >> 32U == 0 && next % entries_per_chunk != 0;
  }

  Number append(ScalarOp op, Number a, Number b, double result) {
    const std::uint64_t id = next++;
    chunk[id % entries_per_chunk] = {a.value, b.value, static_cast<std::uint32_t>(a.id),
                                     static_cast<std::uint32_t>(b.id),
                                     static_cast<std::uint32_t>(op)};
    return {result, id};
  }

  /// The id of the next entry, or zero if no record is open to the operators.
  std::uint64_t next = 0;
  Entry* chunk = nullptr;
  BranchWatcher* watcher = nullptr;
};

extern constinit thread_local Cursor cursor;

/// Any op of one or two operands, whether they are constants or traced.
Number apply(ScalarOp op, Number a, Number b, Location where);

template <ScalarOp Op>
[[gnu::always_inline]] inline Number arithmetic(Number a, Number b, double result, Location where) {
  if ((a.id | b.id) == 0) return {result};
  if (!cursor.takes(a.id, b.id)) [[unlikely]]
    return apply(Op, a, b, where);
  // The constant zeros of a rotation or a sparse matrix then cost nothing further on.
  if (Op == ScalarOp::multiply && result == 0 &&
      ((a.id == 0 && a.value == 0) || (b.id == 0 && b.value == 0)))
    return {result};
  return cursor.append(Op, a, b, result);
}

[[gnu::always_inline]] inline Number maths(ScalarOp op, Number a, double result, Location where) {
  if (a.id == 0) return {result};
  if (!cursor.takes(a.id, 0)) [[unlikely]]
    return apply(op, a, {}, where);
  return cursor.append(op, a, {result}, result);
}

}  // namespace adjoin::detail

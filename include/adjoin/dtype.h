// The types that an array's elements can have.
#pragma once

#include <cstdint>
#include <string_view>

namespace adjoin {

/// An element type. `f16` and `bf16`, the "halves", are storage formats: each op computes in `f32`
/// and rounds its result.
enum class DType : std::uint8_t {
  boolean,
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  f16,
  bf16,
  f32,
  f64,
  /// Complex numbers with parts of `f32`, and of `f64`.
  c64,
  c128
};

/// "bool", "i32", "f64", ...
std::string_view name(DType dtype);

}  // namespace adjoin

#pragma once

#include <array>
#include <cstdint>

#include "adjoin/dtype.h"

namespace adjoin {

/// Those of the IR, in which a complex array is two real ones (trace/complex_parts.h).
inline constexpr std::array all_dtypes = {
    DType::boolean, DType::i8,  DType::i16, DType::i32,  DType::i64, DType::u8, DType::u16,
    DType::u32,     DType::u64, DType::f16, DType::bf16, DType::f32, DType::f64};

/// Those of arrays and of files.
inline constexpr auto array_dtypes = [] {
  std::array<DType, all_dtypes.size() + 2> dtypes{};
  for (std::size_t k = 0; k < dtypes.size(); ++k) dtypes[k] = static_cast<DType>(k);
  return dtypes;
}();

/// Inside a generic function, T0, T1, ... stand for float types that each call chooses. Their
/// constants are held as f64.
inline constexpr int max_type_variables = 8;
constexpr DType type_variable(int number) {
  return static_cast<DType>(static_cast<int>(DType::c128) + 1 + number);
}
constexpr bool is_variable(DType dtype) { return dtype > DType::c128; }
constexpr int variable_number(DType dtype) {
  return static_cast<int>(dtype) - static_cast<int>(type_variable(0));
}

constexpr bool is_complex(DType dtype) { return dtype == DType::c64 || dtype == DType::c128; }
/// Float or complex.
constexpr bool is_inexact(DType dtype) { return dtype >= DType::f16; }
constexpr bool is_float(DType dtype) { return is_inexact(dtype) && !is_complex(dtype); }
constexpr bool is_half(DType dtype) { return dtype == DType::f16 || dtype == DType::bf16; }
constexpr bool is_signed_integer(DType dtype) { return dtype >= DType::i8 && dtype <= DType::i64; }
constexpr bool is_unsigned_integer(DType dtype) {
  return dtype >= DType::u8 && dtype <= DType::u64;
}
constexpr bool is_integer(DType dtype) { return dtype >= DType::i8 && dtype <= DType::u64; }

/// The type of a complex number's parts. Any other type is itself.
constexpr DType part_type(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::c64 ? DType::f32 : DType::f64;
}

/// The narrowest complex type that holds a float or a complex number.
constexpr DType complex_type(DType dtype) {
  return part_type(dtype) == DType::f64 ? DType::c128 : DType::c64;
}

constexpr std::int64_t byte_size(DType dtype) {
  constexpr std::array<std::int64_t, array_dtypes.size()> sizes = {1, 1, 2, 4, 8, 1, 2, 4,
                                                                   8, 2, 2, 4, 8, 8, 16};
  return sizes[static_cast<std::size_t>(is_variable(dtype) ? DType::f64 : dtype)];
}

/// Lets fmt print a `DType`.
inline std::string_view format_as(DType dtype) { return name(dtype); }

/// An f32 running total of this many terms can be wrong in its fifth digit.
inline constexpr std::int64_t most_f32_terms = 4096;

}  // namespace adjoin

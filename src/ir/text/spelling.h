// How the text form spells its smallest parts. The printer and the parser both ask here.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "support/dtype.h"

namespace adjoin::ir::spelling {

inline constexpr std::string_view format_name = "adjoin-ir";
inline constexpr std::string_view format_version = "2";

/// In the order of `Kind`.
inline constexpr std::array<std::string_view, 4> kinds = {"value", "accumulator", "tape", "buffer"};

/// Whether `c` may stand in a keyword, a number, or a name without quotes.
bool is_word_character(char c);

/// In double quotes, on one line.
std::string quote(std::string_view text);

/// The shortest text that `read_element` turns back into the same bits.
std::string write_element(DType dtype, const void* address);
/// False if `text` is not a value of that type.
bool read_element(DType dtype, std::string_view text, void* address);

/// The type of a literal that has no suffix: bool, i64 or f64.
DType default_dtype(std::string_view text);
std::optional<DType> dtype_named(std::string_view text);

}  // namespace adjoin::ir::spelling

// The errors that a program meets as it runs, worded once for the interpreter and compiled code.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "support/errors.h"

namespace adjoin::runtime {

inline constexpr std::size_t max_fault_details = 4;

[[noreturn]] void raise_stack_exhausted(Location where);
[[noreturn]] void raise_division_by_zero(Location where);
[[noreturn]] void raise_bad_index(Location where, std::int64_t index, std::int64_t size);
/// Replaces each "{}" in `text` by the next detail, and each "{:g}" by the double that has its
/// bits. Nothing else in `text` is special.
std::string with_details(std::string_view text, std::span<const std::int64_t> details);
[[noreturn]] void raise_requirement(ErrorKind kind, Location where, std::string_view text,
                                    std::span<const std::int64_t> details);

}  // namespace adjoin::runtime

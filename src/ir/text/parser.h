// Reads the text form that docs/ir.md describes.
#pragma once

#include <memory>
#include <string_view>

#include "ir/ir.h"
#include "ir/module.h"

namespace adjoin::ir {

inline constexpr std::size_t max_text_bytes = std::size_t{1} << 28;
/// Passes recurse into regions, so this bounds their use of the stack too.
inline constexpr int max_text_nesting = 200;
inline constexpr std::size_t max_text_rank = 64;

/// Builds the IR exactly as written, and checks only its syntax: `verify` each function before
/// using it. An op with no location gets its own line of `file`. Throws ValueError.
std::unique_ptr<Module> parse(std::string_view text, std::string_view file = "<text>");

}  // namespace adjoin::ir

// Bytes as UTF-8 text.
#pragma once

#include <string>

namespace adjoin::data {

/// Stands for bytes that are no character of their encoding. UTF-8 never has it.
inline constexpr char undecodable = '\xff';

/// Throws ValueError if iconv knows no such encoding. A byte order mark is left out.
std::string decode_text(std::string bytes, const std::string& encoding);

}  // namespace adjoin::data

// Bytes as UTF-8 text.
#pragma once

#include <string>

namespace adjoin::data {

/// Replaces bytes that are invalid in their encoding. It never occurs in UTF-8.
inline constexpr char undecodable = '\xff';

/// Throws ValueError if iconv knows no such encoding. A byte order mark is left out.
std::string decode_text(std::string bytes, const std::string& encoding);

}  // namespace adjoin::data

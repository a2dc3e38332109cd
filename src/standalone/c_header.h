// The C99 header of an exported function.
#pragma once

#include "standalone/build.h"

namespace adjoin::standalone {

/// Throws ValueError unless a C function can have this name.
void require_c_name(const std::string& name);

/// Throws ValueError unless there is a name for each "input" or "output", or none.
void require_count(const std::vector<std::string>& names, std::size_t count, std::string_view what);

/// Quotes text so that it cannot end a comment, start another, join lines or form a trigraph.
std::string quoted_for_comment(std::string_view text);

/// The declarations, with what every header has around them.
std::string framed_header(std::string_view declarations, const ExportOptions& options,
                          const cpu::Target& target);

/// Users' names are sanitised and prefixed in identifiers, and escaped in comments.
std::string c_header(const Built& built, const ExportOptions& options, const cpu::Target& target);

}  // namespace adjoin::standalone

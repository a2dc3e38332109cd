// The C99 header of an exported function.
#pragma once

#include "standalone/build.h"

namespace adjoin::standalone {

/// Throws ValueError unless a C function can have this name.
void require_c_name(const std::string& name);

/// Users' names are sanitised and prefixed in identifiers, and escaped in comments.
std::string c_header(const Built& built, const ExportOptions& options, const cpu::Target& target);

}  // namespace adjoin::standalone

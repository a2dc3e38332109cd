// For bindings to languages that know which function a line is in.
#pragma once

#include <string_view>

#include "adjoin/error.h"

namespace adjoin::detail {

/// Whether ADJOIN_PERF is set. It is read once.
bool is_perf_on();

/// Gives `perf` this name for the code that comes from the line.
void name_function_at(Location where, std::string_view name);

/// Marks the line's ops as another library's reverse mode, for `perf` and for profiles.
Location in_foreign_reverse(Location where);

}  // namespace adjoin::detail

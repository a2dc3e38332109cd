// ADJOIN_PERF: names for generated code, which Linux's `perf` reads from /tmp/perf-PID.map.
#pragma once

#include "adjoin/detail/perf.h"
#include "support/code_map.h"

namespace adjoin {

using detail::is_perf_on;

/// Throws FileError if the map cannot be written.
void add_to_perf_map(const void* entry, const CodeMap& code);

}  // namespace adjoin

// ADJOIN_PERF: names for generated code, which Linux's `perf` reads from /tmp/perf-PID.map.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "adjoin/detail/perf.h"

namespace adjoin {

using detail::is_perf_on;

/// Such as "loss model.py:12 (reverse)". `function` is used if no name was recorded for the line.
std::string perf_symbol(Location where, std::string_view function);

/// A stretch of machine code.
struct CodeRange {
  /// From the entry's first byte.
  std::int64_t offset = 0;
  std::uint64_t bytes = 0;
  std::string symbol;
};

/// Throws FileError if the map cannot be written.
void add_to_perf_map(const void* entry, const std::vector<CodeRange>& ranges);

}  // namespace adjoin

// What each stretch of a program's machine code does, for `profile` and for Linux's `perf`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "adjoin/error.h"

namespace adjoin {

struct CodeMap {
  struct Loop {
    Location where;
    /// The loop around it, in the same function.
    std::optional<std::size_t> outer;
    /// Whether its iterations could run in any order.
    bool is_independent = false;
    bool has_lanes = false;
    bool is_threaded = false;
    /// Whether it only moves elements.
    bool is_copy = false;
    /// Each is a clause that follows "because".
    std::string obstacle_to_lanes;
    std::string obstacle_to_threads;
  };

  /// The ops of one line that have all of this in common.
  struct Mark {
    Location where;
    /// Empty for the entry.
    std::string function;
    /// The innermost loop that they are in.
    std::optional<std::size_t> loop;
    /// They call a library's product or convolution, which has lanes and threads of its own.
    bool is_kernel = false;
    /// They allocate what reverse mode reads later.
    bool is_tape = false;
    /// If they allocate one block for many buffers, the mark and the bytes of each.
    std::vector<std::pair<std::size_t, std::int64_t>> parts;
  };

  struct Range {
    /// From the entry's first byte.
    std::int64_t offset = 0;
    std::int64_t bytes = 0;
    std::size_t mark = 0;
  };

  std::vector<Loop> loops;
  /// The first stands for the call as a whole.
  std::vector<Mark> marks;
  /// In the order of their addresses.
  std::vector<Range> ranges;
};

}  // namespace adjoin

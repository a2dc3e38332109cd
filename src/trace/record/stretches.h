// Cuts a long sequence of ops into stretches, of which there are few kinds.
//
// This is byte-pair encoding. Each op starts as a stretch, and the commonest neighbours are joined,
// again and again. A loop's body soon becomes one stretch, and then several of its iterations do,
// while what is rare stays in short stretches of kinds that everything shares. So loops need not be
// recognised, and a branch inside one costs only a few more kinds.
#pragma once

#include <span>
#include <vector>

#include "trace/record/operations.h"

namespace adjoin::record {

/// Marks an operand that is not the result of a step.
inline constexpr std::uint32_t from_outside = 1U << 31U;
/// With that mark, one that is a constant.
inline constexpr std::uint32_t is_literal = 1U << 30U;

/// An op whose operands are numbers of earlier steps, or else marked.
struct Step {
  std::array<std::uint32_t, 3> operands{};
  std::uint32_t site : 24 = 0;
  ScalarOp op : 8 = {};
};

struct Stretch {
  std::uint32_t first = 0;
  /// Stretches of one kind have the same ops, which use each other's results in the same way.
  std::uint32_t kind = 0;
};

/// Each ends where the next begins. The kinds are numbered from zero, the commonest first.
std::vector<Stretch> find_stretches(std::span<const Step> steps);

}  // namespace adjoin::record

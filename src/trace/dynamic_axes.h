// Which axes of a function's arguments have run-time sizes, and which of those share one size.
#pragma once

#include <optional>

#include "adjoin/jit.h"
#include "ir/builder.h"

namespace adjoin::trace {

struct SizeSlots {
  /// For each axis of each leaf, the number of its size parameter if it has one.
  std::vector<std::vector<std::optional<std::size_t>>> of_axis;
  std::size_t count = 0;
  /// The name of each size, or an empty string.
  std::vector<std::string> names;
};

/// Throws if an entry names an argument or an axis that is not there.
SizeSlots find_size_slots(const std::vector<DynamicAxis>& axes, const detail::LeafCounts& counts,
                          const ir::Types& leaves);

/// Gives the builder's block the size parameters and then one for each leaf, and returns the
/// latter.
ir::Values add_parameters(ir::Builder& builder, const SizeSlots& slots, const ir::Types& leaves);

[[noreturn]] void reject_unequal_sizes(std::int64_t first, std::int64_t second);

}  // namespace adjoin::trace

// Where a load or a store is in its array, as a sum of multiples of integers.
#pragma once

#include "ir/ir.h"

namespace adjoin::loops {

struct Position {
  /// All but the constant. Two positions with one base are a known distance apart.
  struct Base {
    const ir::Value* array = nullptr;
    /// The indices along the first axes, if the size of their rows is not a constant.
    std::vector<const ir::Value*> rows;
    std::map<const ir::Value*, std::int64_t> multiples;

    friend auto operator<=>(const Base&, const Base&) = default;
  };

  Base base;
  /// In elements.
  std::int64_t offset = 0;

  /// How far it moves in each iteration of the loop, if that is a constant.
  std::optional<std::int64_t> step(const ir::Op& loop) const;
};

Position position_of(const ir::Op& access);
/// Takes one index apart. The position has no array.
Position position_in_a_vector(const ir::Value* index);

}  // namespace adjoin::loops

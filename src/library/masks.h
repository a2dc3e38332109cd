// Bool arrays as indices.
#pragma once

#include "adjoin/indexing.h"

namespace adjoin::library {

bool has_mask(const std::vector<Index>& indices);

/// The same elements, with each mask replaced by the positions where it is true. The array that
/// they are selected from is `x`, with a new axis of size 1 for each scalar mask.
Selection without_masks(Array x, const std::vector<Index>& indices);

}  // namespace adjoin::library

// Bool arrays as indices.
#pragma once

#include "adjoin/indexing.h"

namespace adjoin::library {

bool has_mask(const std::vector<Index>& indices);

/// An equivalent selection, with each mask replaced by the positions where it is true. It selects
/// from `x` with a new axis of size 1 for each scalar mask.
Selection without_masks(Array x, const std::vector<Index>& indices);

}  // namespace adjoin::library

// A merge sort in which each element of each pass is found by itself, with a binary search.
#pragma once

#include "adjoin/array.h"

namespace adjoin::standalone {

/// Whether there may be enough keys to share among threads.
bool suits_parallel_sort(const Array& keys);

/// The first `count` positions of a stable sort.
Array sorted_positions_in_parallel(const Array& keys, const Size& count);

}  // namespace adjoin::standalone

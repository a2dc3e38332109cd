// The forward transform as loops, by Stockham's passes, which need no bit reversal.
//
// Between passes a signal of n = m l terms is a matrix of m rows: row j is the transform of terms
// j, j + m, j + 2m and so on. A pass combines r rows into one that is r times as long. Its lanes
// run along the rows, except in the first pass, whose rows are single terms.
#pragma once

#include "library/fft/butterfly.h"

namespace adjoin::fft {

/// Whether its prime factors are all small enough for butterflies.
bool is_smooth(std::int64_t n);

/// Along one axis, whose length is smooth or is known only at run time.
Planar forward_along(const Planar& z, int axis);

}  // namespace adjoin::fft

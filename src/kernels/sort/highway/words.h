#pragma once

#include <cstdint>
#include <span>

namespace adjoin::kernels {

/// Highway's vectorised quicksort, for the widest vectors that this processor has.
void sort_words(std::span<std::uint64_t> words);

}  // namespace adjoin::kernels

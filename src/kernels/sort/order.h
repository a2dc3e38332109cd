#pragma once

#include <cstdint>
#include <span>

namespace adjoin::kernels {

/// Fills `positions` with those of the smallest keys, in order. Of equal keys the earlier is first.
void first_in_order(std::span<const std::int64_t> keys, std::span<std::int64_t> positions);

}  // namespace adjoin::kernels

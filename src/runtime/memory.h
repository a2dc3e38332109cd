// The memory pool behind every array and workspace, so that repeated calls take no page faults.
#pragma once

#include <cstddef>
#include <cstdint>

namespace adjoin::runtime {

/// The most that one allocation may ask for (256 TiB); sums of a few such sizes cannot overflow.
inline constexpr std::int64_t max_allocation_bytes = std::int64_t{1} << 48;

struct Allocation {
  std::byte* data = nullptr;
  std::int64_t capacity = 0;
};

/// False under guard pages or the address sanitizer, which need each buffer to have its exact size
/// and to be freed.
bool recycles_memory() noexcept;

/// At least `bytes` bytes, aligned to 64 except under guard pages. `data` is null on failure.
Allocation pool_acquire(std::int64_t bytes) noexcept;
void pool_return(Allocation allocation) noexcept;

void drop_idle_memory() noexcept;

/// Limits the total of all blocks, idle ones included. 0 is no limit.
void limit_memory(std::int64_t bytes);

}  // namespace adjoin::runtime

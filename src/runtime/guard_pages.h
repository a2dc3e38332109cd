// ADJOIN_GUARD_PAGES: a mode in which a stray access by generated code, which sanitizers cannot
// see, is a segmentation fault.
//
// Each buffer is mapped by itself between two pages that cannot be touched, and lies flush with the
// one at its `start` or at its `end`. It begins as NaN, and is unmapped when it is released.
#pragma once

#include <cstddef>
#include <cstdint>

namespace adjoin::runtime {

/// The variable is read once. Throws ValueError, each time, if it has some other value.
void check_guard_setting();
bool has_guard_pages() noexcept;

/// Null on failure. It is aligned to the largest power of two that divides `bytes`.
std::byte* map_guarded(std::int64_t bytes) noexcept;
void unmap_guarded(std::byte* data, std::int64_t bytes) noexcept;

}  // namespace adjoin::runtime

#include "runtime/memory_use.h"

namespace adjoin::runtime {

void MemoryUse::add(const void* block, std::vector<Share> shares) {
  for (const auto& [holder, bytes] : shares) {
    now_.holders[holder] += bytes;
    now_.bytes += bytes;
  }
  blocks_[block] = std::move(shares);
}

void MemoryUse::remove(const void* block) {
  const auto removed = blocks_.extract(block);
  if (!removed) return;
  // A peak is copied only as the use begins to fall.
  if (now_.bytes > peak_.bytes) peak_ = now_;
  for (const auto& [holder, bytes] : removed.mapped()) {
    now_.holders[holder] -= bytes;
    now_.bytes -= bytes;
  }
}

}  // namespace adjoin::runtime

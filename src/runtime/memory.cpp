#include "runtime/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <vector>

#include "runtime/guard_pages.h"
#include "runtime/sampling.h"
#include "support/fork_gate.h"

namespace adjoin::runtime {
namespace {

constexpr std::int64_t alignment = 64;
constexpr std::int64_t huge_page = std::int64_t{2} << 20;
// malloc recycles smaller blocks well enough by itself.
constexpr std::int64_t smallest_pooled = std::int64_t{32} << 10;
/// A network whose sizes come at run time takes a block for each activation and gradient.
constexpr std::size_t most_idle_blocks = 2048;

/// Rounds up to one of eight sizes per power of two, so that similar requests share blocks and at
/// most an eighth is wasted.
std::int64_t size_class(std::int64_t bytes) {
  const auto step = std::max<std::int64_t>(
      alignment, static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(bytes))) / 8);
  return std::max(alignment, (bytes + step - 1) / step * step);
}

std::atomic<std::int64_t> held_bytes = 0;
std::atomic<std::int64_t> most_held_bytes = 0;

std::byte* take_from_system(std::int64_t capacity) {
  if (has_guard_pages()) return map_guarded(capacity);
  const bool huge = capacity >= 2 * huge_page;
  void* data = nullptr;
  if (posix_memalign(&data, huge ? huge_page : alignment, capacity) != 0) return nullptr;
  if (huge) madvise(data, capacity, MADV_HUGEPAGE);
  return static_cast<std::byte*>(data);
}

std::byte* allocate(std::int64_t capacity) {
  const std::int64_t held = held_bytes.fetch_add(capacity, std::memory_order_relaxed) + capacity;
  const std::int64_t limit = most_held_bytes.load(std::memory_order_relaxed);
  std::byte* data = limit > 0 && held > limit ? nullptr : take_from_system(capacity);
  if (!data) held_bytes.fetch_sub(capacity, std::memory_order_relaxed);
  return data;
}

void deallocate(Allocation allocation) {
  if (has_guard_pages()) {
    unmap_guarded(allocation.data, allocation.capacity);
  } else {
    std::free(allocation.data);
  }
  held_bytes.fetch_sub(allocation.capacity, std::memory_order_relaxed);
}

/// Keeps freed blocks for reuse, as long as idle and used bytes together stay under twice the peak
/// use.
class Pool {
 public:
  Pool() { idle_.reserve(most_idle_blocks + 1); }

  std::byte* acquire(std::int64_t capacity) {
    const std::scoped_lock lock(mutex_);
    std::byte* data = reuse(capacity);
    if (!data) {
      const std::int64_t needed = used_bytes_ + capacity;
      trim(2 * std::max(peak_bytes_, needed) - needed);
      data = allocate(capacity);
    }
    if (!data) {
      trim(0);
      data = allocate(capacity);
    }
    if (data) used_bytes_ += capacity;
    peak_bytes_ = std::max(peak_bytes_, used_bytes_);
    return data;
  }

  void give_back(Allocation allocation) {
    const std::scoped_lock lock(mutex_);
    used_bytes_ -= allocation.capacity;
    idle_bytes_ += allocation.capacity;
    idle_.push_back(allocation);
    if (idle_.size() > most_idle_blocks) free_oldest();
  }

  void drop_idle() {
    const std::scoped_lock lock(mutex_);
    trim(0);
  }

 private:
  std::byte* reuse(std::int64_t capacity) {
    const auto found = std::find_if(idle_.rbegin(), idle_.rend(),
                                    [&](Allocation idle) { return idle.capacity == capacity; });
    if (found == idle_.rend()) return nullptr;
    std::byte* data = found->data;
    idle_.erase(std::next(found).base());
    idle_bytes_ -= capacity;
    return data;
  }

  void trim(std::int64_t idle_limit) {
    while (idle_bytes_ > idle_limit) free_oldest();
  }

  void free_oldest() {
    idle_bytes_ -= idle_.front().capacity;
    deallocate(idle_.front());
    idle_.erase(idle_.begin());
  }

  Mutex mutex_;
  std::vector<Allocation> idle_;
  std::int64_t idle_bytes_ = 0;
  std::int64_t used_bytes_ = 0;
  std::int64_t peak_bytes_ = 0;
};

Pool& pool() {
  // Never destroyed: arrays with static storage may outlive any destructor of ours.
  static Pool* const instance = new Pool;
  return *instance;
}

}  // namespace

bool recycles_memory() noexcept {
#ifdef ADJOIN_CHECKS_ADDRESSES
  return false;
#else
  static const bool recycles = !has_guard_pages();
  return recycles;
#endif
}

Allocation pool_acquire(std::int64_t bytes) noexcept {
  if (bytes < 0 || bytes > max_allocation_bytes) return {};
  if (!recycles_memory()) return {allocate(bytes), bytes};
  const std::int64_t capacity = size_class(bytes);
  if (capacity >= smallest_pooled) return {pool().acquire(capacity), capacity};
  if (std::byte* data = allocate(capacity)) return {data, capacity};
  pool().drop_idle();
  return {allocate(capacity), capacity};
}

void drop_idle_memory() noexcept { pool().drop_idle(); }

void limit_memory(std::int64_t bytes) {
  most_held_bytes = bytes;
  pool().drop_idle();
}

void pool_return(Allocation allocation) noexcept {
  if (is_profiling()) note_release(allocation.data, allocation.capacity);
  if (allocation.capacity < smallest_pooled || !recycles_memory()) {
    deallocate(allocation);
  } else {
    pool().give_back(allocation);
  }
}

}  // namespace adjoin::runtime

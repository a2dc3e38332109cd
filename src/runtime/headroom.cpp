#include "runtime/headroom.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>
#include <vector>

#include "runtime/memory.h"
#include "support/fork_gate.h"

// OpenBLAS's buffer pool, which never unmaps a buffer.
extern "C" void* blas_memory_alloc(int position);
extern "C" void blas_memory_free(void* buffer);

namespace adjoin::runtime {
namespace {

/// OpenBLAS's BUFFER_SIZE on x86-64, and a little for what goes with it.
constexpr std::int64_t blas_buffer_bytes = std::int64_t{129} << 20;

std::atomic<int> blas_buffers_wanted = 0;
std::atomic<int> blas_buffers_mapped = 0;

bool can_map(std::int64_t bytes) {
  void* trial = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (trial == MAP_FAILED) return false;
  munmap(trial, bytes);
  return true;
}

/// Makes the pool grow, by holding that many buffers at once.
bool map_blas_buffers(int count) {
  static Mutex mutex;
  const std::scoped_lock lock(mutex);
  if (count <= blas_buffers_mapped) return true;
  std::vector<void*> held;
  held.reserve(count);
  if (!has_headroom((count - blas_buffers_mapped) * blas_buffer_bytes)) return false;
  while (std::ssize(held) < count) held.push_back(blas_memory_alloc(0));
  std::ranges::for_each(held, blas_memory_free);
  blas_buffers_mapped = count;
  return true;
}

}  // namespace

bool has_headroom(std::int64_t bytes) noexcept {
  if (can_map(bytes)) return true;
  drop_idle_memory();
  return can_map(bytes);
}

bool has_heap_headroom(std::int64_t bytes) noexcept {
  if (has_headroom(bytes)) return true;
  // Volatile, so that the compiler does not drop an allocation that nothing uses.
  void* volatile trial = std::malloc(bytes);
  const bool has_room = trial != nullptr;
  std::free(trial);
  return has_room;
}

BlasWorkspace::BlasWorkspace(int calls) : calls_(calls) {
  const int wanted = blas_buffers_wanted += calls;
  if (wanted <= blas_buffers_mapped || map_blas_buffers(wanted)) return;
  blas_buffers_wanted -= calls;
  throw std::bad_alloc();
}

BlasWorkspace::~BlasWorkspace() { blas_buffers_wanted -= calls_; }

int BlasWorkspace::affordable(int wanted) noexcept {
  const int spare = blas_buffers_mapped - blas_buffers_wanted;
  if (wanted <= std::max(spare, 1)) return wanted;
  return has_headroom((wanted - spare) * blas_buffer_bytes) ? wanted : std::max(spare, 1);
}

}  // namespace adjoin::runtime

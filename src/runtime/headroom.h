// LLVM, OpenBLAS, oneDNN and OpenMP end the process if the system refuses them memory, as under
// `ulimit -v`. So before they need more, we ask the system whether it has that much.
#pragma once

#include <cstdint>

namespace adjoin::runtime {

/// Whether the system would grant `bytes`. It frees the pool's idle blocks if that is necessary.
bool has_headroom(std::int64_t bytes) noexcept;

/// The same for `malloc`, which may be able to reuse freed memory without asking the system.
bool has_heap_headroom(std::int64_t bytes) noexcept;

/// While it lives, reserves OpenBLAS's workspace for `calls` more concurrent calls. Throws
/// std::bad_alloc.
class BlasWorkspace {
 public:
  explicit BlasWorkspace(int calls);
  BlasWorkspace(const BlasWorkspace&) = delete;
  BlasWorkspace& operator=(const BlasWorkspace&) = delete;
  BlasWorkspace(BlasWorkspace&&) = delete;
  BlasWorkspace& operator=(BlasWorkspace&&) = delete;
  ~BlasWorkspace();

  /// How many of `wanted` concurrent calls there is memory for, but at least one.
  static int affordable(int wanted) noexcept;

 private:
  int calls_;
};

}  // namespace adjoin::runtime

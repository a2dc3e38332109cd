// LLVM, OpenBLAS, oneDNN and OpenMP end the process if the system refuses them memory, as under
// `ulimit -v`. So before they need more, we ask the system whether it has that much.
#pragma once

#include <cstdint>

namespace adjoin::runtime {

/// Gives idle blocks of the pool back, if that is what it takes.
bool has_headroom(std::int64_t bytes) noexcept;

/// The same for memory from `malloc`, which may hold much that it has been given back.
bool has_heap_headroom(std::int64_t bytes) noexcept;

/// Sees to it that OpenBLAS has work space for so many more calls at once, for as long as it lives.
/// Throws std::bad_alloc.
class BlasWorkspace {
 public:
  explicit BlasWorkspace(int calls);
  BlasWorkspace(const BlasWorkspace&) = delete;
  BlasWorkspace& operator=(const BlasWorkspace&) = delete;
  BlasWorkspace(BlasWorkspace&&) = delete;
  BlasWorkspace& operator=(BlasWorkspace&&) = delete;
  ~BlasWorkspace();

  /// How many of `wanted` calls at once there is room for, but at least one.
  static int affordable(int wanted) noexcept;

 private:
  int calls_;
};

}  // namespace adjoin::runtime

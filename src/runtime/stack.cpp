#include "runtime/stack.h"

#include <pthread.h>

#include <algorithm>
#include <cstddef>

namespace adjoin::runtime {
namespace {

constexpr std::size_t reserve = std::size_t{512} << 10;
/// A cap, since with no stack limit the system reports the whole gap below the stack as its size.
constexpr std::size_t most_used = std::size_t{1} << 30;

const void* find_limit() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) {
    return static_cast<const std::byte*>(__builtin_frame_address(0)) - reserve;
  }
  void* lowest = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  const std::size_t usable = std::min(size - std::min(reserve, size / 2), most_used);
  return static_cast<const std::byte*>(lowest) + (size - usable);
}

}  // namespace

const void* stack_limit() {
  thread_local const void* const limit = find_limit();
  return limit;
}

}  // namespace adjoin::runtime

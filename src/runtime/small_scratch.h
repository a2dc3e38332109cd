// Memory within a call's context for its smallest buffers, which would otherwise cost more to
// allocate than to fill.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>

namespace adjoin::runtime {

class SmallScratch {  // NOLINT(*-member-init): clearing the memory would cost more than it saves.
 public:
  /// Null if there is no room.
  void* allocate(std::int64_t bytes) {
    if (bytes > largest_block || top_ + bytes >= std::ssize(memory_)) return nullptr;
    void* block = &memory_[top_];
    top_ += ((bytes / alignment) + 1) * alignment;
    ++blocks_;
    return block;
  }

  /// False if the block is not one of these. Room comes back once all are released.
  bool release(const void* block) {
    if (std::less()(block, static_cast<const void*>(memory_.data())) ||
        !std::less()(block, static_cast<const void*>(memory_.data() + memory_.size())))
      return false;
    if (--blocks_ == 0) top_ = 0;
    return true;
  }

 private:
  static constexpr std::int64_t alignment = 64;
  static constexpr std::int64_t largest_block = 1024;

  alignas(alignment) std::array<std::byte, 4096> memory_;
  std::int64_t top_ = 0;
  std::int64_t blocks_ = 0;
};

}  // namespace adjoin::runtime

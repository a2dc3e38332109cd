// Keeps count of which lines hold memory, and of how things stood at the peak.
#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

namespace adjoin::runtime {

class MemoryUse {
 public:
  struct Holder {
    const char* file = nullptr;
    int line = 0;
    bool is_tape = false;

    friend auto operator<=>(const Holder&, const Holder&) = default;
  };
  using Share = std::pair<Holder, std::int64_t>;

  struct Peak {
    std::int64_t bytes = 0;
    std::map<Holder, std::int64_t> holders;
  };

  void add(const void* block, std::vector<Share> shares);
  /// A block that was never added is passed over.
  void remove(const void* block);
  Peak peak() const { return now_.bytes > peak_.bytes ? now_ : peak_; }

 private:
  std::unordered_map<const void*, std::vector<Share>> blocks_;
  Peak now_;
  Peak peak_;
};

}  // namespace adjoin::runtime

#include "runtime/guard_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "support/errors.h"

namespace adjoin::runtime {
namespace {

enum class Side : std::uint8_t { none, start, end, unknown };

/// Filling more would touch pages that the program may never need.
constexpr std::int64_t most_filled_bytes = 1 << 20;

Side read_side() {
  const char* variable = std::getenv("ADJOIN_GUARD_PAGES");
  const std::string_view text = variable ? variable : "";
  if (text.empty() || text == "0") return Side::none;
  if (text == "start") return Side::start;
  return text == "end" || text == "1" ? Side::end : Side::unknown;
}

Side side() {
  static const Side chosen = read_side();
  return chosen;
}

struct Mapping {
  explicit Mapping(std::int64_t bytes)
      : page(getpagesize()),
        usable((bytes + page - 1) / page * page),
        offset(side() == Side::start ? page : page + usable - bytes) {}

  std::int64_t page;
  std::int64_t usable;
  std::int64_t offset;

  std::int64_t whole() const { return usable + (2 * page); }
};

}  // namespace

void check_guard_setting() {
  if (side() != Side::unknown) return;
  fail(ErrorKind::value, {}, "ADJOIN_GUARD_PAGES must be start, end or 0");
}

bool has_guard_pages() noexcept { return side() == Side::start || side() == Side::end; }

std::byte* map_guarded(std::int64_t bytes) noexcept {
  const Mapping mapping(bytes);
  void* memory = mmap(nullptr, mapping.whole(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  auto* first = static_cast<std::byte*>(memory);
  if (mprotect(first + mapping.page, mapping.usable, PROT_READ | PROT_WRITE) != 0) {
    munmap(memory, mapping.whole());
    return nullptr;
  }
  std::memset(first + mapping.offset, 0xff, std::min(bytes, most_filled_bytes));
  return first + mapping.offset;
}

void unmap_guarded(std::byte* data, std::int64_t bytes) noexcept {
  const Mapping mapping(bytes);
  munmap(data - mapping.offset, mapping.whole());
}

}  // namespace adjoin::runtime

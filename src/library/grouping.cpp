#include "library/grouping.h"

#include "adjoin/control.h"
#include "adjoin/creation.h"
#include "adjoin/elementwise.h"
#include "adjoin/indexing.h"
#include "library/compose.h"

namespace adjoin::library {

/// Uses a hash table of positions, which is at most half full.
Array first_occurrences(const Array& keys) {
  constexpr std::int64_t multiplier = 0x5851f42d4c957f2d;
  constexpr int poorly_mixed_bits = 24;
  const Size slots = (2 * keys.size()) + 1;
  const auto insert = [&](const Array& table, const Array& i) {
    const auto is_taken = [&](const Array& slot) {
      return (table(slot) >= 0) & (keys(table(slot)) != keys(i));
    };
    const Array slot = while_loop(
        is_taken, [&](const Array& taken) { return (taken + 1) % slots; },
        ((keys(i) * multiplier) >> poorly_mixed_bits) % slots);
    const Array first = where(table(slot) < 0, i, table(slot));
    return std::pair(table.at(slot).set(first), first);
  };
  return scan(insert, full({slots}, -1, DType::i64), iota(keys.size())).second;
}

}  // namespace adjoin::library

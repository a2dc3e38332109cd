// Sets of column numbers, as binary tries that share their parts. A union takes time in proportion
// to the two sets' difference, so a running sum over n inputs takes O(n log n) and not O(n^2), and
// a million equal dense rows take the room of one.
#pragma once

#include <cstdint>
#include <vector>

#include "adjoin/error.h"

namespace adjoin::sparsity {

/// A handle to a set that an `IndexSets` holds. Equal sets usually, but not always, have the same
/// handle.
using IndexSet = std::uint32_t;
inline constexpr IndexSet empty_set = 0;

class IndexSets {
 public:
  /// Errors are reported at `where`.
  explicit IndexSets(Location where);

  IndexSet single(std::int32_t index);
  /// Gives `a` itself if `b` adds nothing to it. Throws MemoryError if there is no more room.
  IndexSet unite(IndexSet a, IndexSet b) {
    if (a == b || b == empty_set) return a;
    return a == empty_set ? b : unite_distinct(a, b);
  }

  std::int64_t size(IndexSet set) const { return nodes_[set].size; }
  /// Appends the set's indices in increasing order.
  void append_to(std::vector<std::int32_t>& indices, IndexSet set) const;

 private:
  /// Covers the blocks of 64 indices from `first` to `first + 2^level`. At level 0, `content` has a
  /// bit for each index. Above, it names the sets in the two halves, of which neither is empty.
  struct Node {
    std::uint32_t first : 26 = 0;
    std::uint32_t level : 6 = 0;
    std::uint32_t size = 0;
    std::uint64_t content = 0;

    IndexSet half(unsigned which) const { return static_cast<IndexSet>(content >> (32 * which)); }
    bool covers(const Node& other) const { return (first ^ other.first) >> level == 0; }
    friend bool operator==(const Node&, const Node&) = default;
  };

  struct Union {
    IndexSet a = empty_set;
    IndexSet b = empty_set;
    IndexSet result = empty_set;
  };

  IndexSet unite_distinct(IndexSet a, IndexSet b);
  IndexSet merge(IndexSet a, IndexSet b);
  IndexSet with_halves(IndexSet set, IndexSet low, IndexSet high);
  IndexSet fork(IndexSet low, IndexSet high);
  IndexSet intern(const Node& node);

  Location where_;
  std::vector<Node> nodes_;
  // Caches of a fixed size that overwrite old entries, so that they stay in the processor's cache.
  std::vector<IndexSet> recent_nodes_;
  std::vector<Union> recent_unions_;
};

}  // namespace adjoin::sparsity

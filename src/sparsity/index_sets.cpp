#include "sparsity/index_sets.h"

#include <bit>

#include "support/errors.h"

namespace adjoin::sparsity {
namespace {

constexpr unsigned recent_bits = 13;
constexpr std::size_t most_nodes = 1 << 25;

std::size_t recent_place(std::uint64_t key) {
  return (key * 0x9e3779b97f4a7c15ULL) >> (64 - recent_bits);
}

}  // namespace

IndexSets::IndexSets(Location where)
    : where_(where),
      nodes_(1),
      recent_nodes_(std::size_t{1} << recent_bits),
      recent_unions_(std::size_t{1} << recent_bits) {}

IndexSet IndexSets::single(std::int32_t index) {
  const auto position = static_cast<std::uint32_t>(index);
  return intern({.first = position / 64, .size = 1, .content = 1ULL << (position % 64)});
}

void IndexSets::append_to(std::vector<std::int32_t>& indices, IndexSet set) const {
  const Node& node = nodes_[set];
  if (node.level > 0) {
    append_to(indices, node.half(0));
    append_to(indices, node.half(1));
    return;
  }
  for (std::uint64_t bits = node.content; bits != 0; bits &= bits - 1)
    indices.push_back((64 * static_cast<std::int32_t>(node.first)) + std::countr_zero(bits));
}

IndexSet IndexSets::unite_distinct(IndexSet a, IndexSet b) {
  Union& recent = recent_unions_[recent_place((std::uint64_t{a} << 32U) | b)];
  if (recent.a != a || recent.b != b) recent = {a, b, merge(a, b)};
  return recent.result;
}

IndexSet IndexSets::merge(IndexSet a, IndexSet b) {
  const Node x = nodes_[a];
  const Node y = nodes_[b];
  if (!x.covers(y) && !y.covers(x)) return x.first < y.first ? fork(a, b) : fork(b, a);
  if (x.level == y.level && x.level > 0)
    return with_halves(a, unite(x.half(0), y.half(0)), unite(x.half(1), y.half(1)));
  if (x.level == y.level) {
    const std::uint64_t bits = x.content | y.content;
    if (bits == x.content) return a;
    if (bits == y.content) return b;
    return intern({.first = x.first,
                   .size = static_cast<std::uint32_t>(std::popcount(bits)),
                   .content = bits});
  }
  const auto insert = [this](IndexSet set, const Node& wide, IndexSet part, const Node& narrow) {
    return (narrow.first >> (wide.level - 1)) % 2 == 0
               ? with_halves(set, unite(wide.half(0), part), wide.half(1))
               : with_halves(set, wide.half(0), unite(wide.half(1), part));
  };
  return x.level > y.level ? insert(a, x, b, y) : insert(b, y, a, x);
}

IndexSet IndexSets::with_halves(IndexSet set, IndexSet low, IndexSet high) {
  return nodes_[set].half(0) == low && nodes_[set].half(1) == high ? set : fork(low, high);
}

IndexSet IndexSets::fork(IndexSet low, IndexSet high) {
  const std::uint32_t first = nodes_[low].first;
  const std::uint32_t last = nodes_[high].first;
  const auto level = static_cast<std::uint32_t>(std::bit_width(first ^ last));
  return intern({.first = first >> level << level,
                 .level = level,
                 .size = nodes_[low].size + nodes_[high].size,
                 .content = (std::uint64_t{high} << 32U) | low});
}

IndexSet IndexSets::intern(const Node& node) {
  const std::uint64_t place = (std::uint64_t{node.first} << 6U) | node.level;
  IndexSet& recent = recent_nodes_[recent_place(node.content ^ (place * 0xc2b2ae3d27d4eb4fULL))];
  if (nodes_[recent] == node) return recent;
  if (nodes_.size() == most_nodes) {
    fail(ErrorKind::memory, where_,
         "finding this sparsity pattern takes over {} MiB, so it is too large or too nearly dense; "
         "use aj::jvp or aj::vjp for products with the matrix, or split the function",
         (most_nodes * sizeof(Node)) >> 20U);
  }
  recent = static_cast<IndexSet>(nodes_.size());
  nodes_.push_back(node);
  return recent;
}

}  // namespace adjoin::sparsity

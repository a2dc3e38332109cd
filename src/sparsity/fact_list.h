// A persistent vector of facts: copies share the nodes that they have not changed. So updating one
// element costs O(log n) even while the old array lives, as it does across the two sides of a
// branch.
#pragma once

#include <memory>
#include <vector>

#include "sparsity/facts.h"

namespace adjoin::sparsity {

class FactList {
 public:
  FactList(std::int64_t size, const Fact& fill);

  const Fact& operator[](std::int64_t position) const {
    const Node* node = root_.get();
    for (int shift = root_shift_; shift > 0; shift -= width_bits)
      node = node->children[(position >> shift) % width].get();
    return node->facts[position % width];
  }
  void set(std::int64_t position, const Fact& fact);

  std::int64_t size() const { return size_; }
  /// Joins each fact of `other` into its counterpart, and says whether any changed.
  bool widen(Facts& facts, const FactList& other);

 private:
  static constexpr int width_bits = 5;
  static constexpr std::int64_t width = 1 << width_bits;

  /// A leaf has `facts`, and an inner node has `children`.
  struct Node {
    std::vector<Fact> facts;
    std::vector<std::shared_ptr<Node>> children;
  };

  static Node& owned(std::shared_ptr<Node>& node);
  /// Gives `a` itself if nothing changes.
  static std::shared_ptr<Node> widened(Facts& facts, const std::shared_ptr<Node>& a,
                                       const std::shared_ptr<Node>& b);

  std::shared_ptr<Node> root_;
  std::int64_t size_;
  int root_shift_ = 0;
};

}  // namespace adjoin::sparsity

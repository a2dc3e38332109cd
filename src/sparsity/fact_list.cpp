#include "sparsity/fact_list.h"

#include <algorithm>

namespace adjoin::sparsity {

FactList::FactList(std::int64_t size, const Fact& fill)
    : root_(std::make_shared<Node>()), size_(size) {
  root_->facts.assign(std::min(size, width), fill);
  for (std::int64_t covered = width; covered < size; covered *= width) {
    const auto parent = std::make_shared<Node>();
    parent->children.assign(std::min(1 + ((size - 1) / covered), width), root_);
    root_ = parent;
    root_shift_ += width_bits;
  }
}

FactList::Node& FactList::owned(std::shared_ptr<Node>& node) {
  if (node.use_count() > 1) node = std::make_shared<Node>(*node);
  return *node;
}

void FactList::set(std::int64_t position, const Fact& fact) {
  if ((*this)[position] == fact) return;
  Node* node = &owned(root_);
  for (int shift = root_shift_; shift > 0; shift -= width_bits)
    node = &owned(node->children[(position >> shift) % width]);
  node->facts[position % width] = fact;
}

bool FactList::widen(Facts& facts, const FactList& other) {
  invariant(size_ == other.size_, "lists of facts differ in size");
  const std::shared_ptr<Node> before = root_;
  root_ = widened(facts, before, other.root_);
  return root_ != before;
}

std::shared_ptr<FactList::Node> FactList::widened(Facts& facts, const std::shared_ptr<Node>& a,
                                                  const std::shared_ptr<Node>& b) {
  std::shared_ptr<Node> result = a;
  if (a == b) return result;
  for (std::size_t k = 0; k < a->facts.size(); ++k) {
    const Fact fact = facts.join(a->facts[k], b->facts[k]);
    if (fact != a->facts[k]) owned(result).facts[k] = fact;
  }
  for (std::size_t k = 0; k < a->children.size(); ++k) {
    std::shared_ptr<Node> child = widened(facts, a->children[k], b->children[k]);
    if (child != a->children[k]) owned(result).children[k] = std::move(child);
  }
  return result;
}

}  // namespace adjoin::sparsity

// Trees of Python objects, and the keys by which compiled functions tell them apart.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime.h"

namespace adjoin::python {

/// A tree without its leaves: its nodes, each before its children.
class Structure {
 public:
  using Objects = std::vector<nb::object>;

  /// Adds `tree`, and appends its leaves. `is_leaf`, if given, can stop the descent.
  void add_tree(nb::handle tree, Objects& leaves, nb::handle is_leaf = {});
  /// Adds a part with no leaves that stands for `value`.
  void add_static(nb::handle value);
  /// Adds a tuple, whose children are the next `count` parts that are added.
  void add_tuple(std::size_t count);

  /// Copies any mutable static data, so that later changes to it do not affect this structure. Each
  /// tree that is built then gets its own copy too.
  void detach_statics();

  std::size_t leaf_count() const { return leaf_count_; }
  nb::object unflatten(std::span<const nb::object> leaves) const;

  /// A string that is equal for trees that no program can tell apart. Static objects that cannot be
  /// written out are numbered through the dict `numbers`, so only keys made with the same dict can
  /// be compared.
  std::string key(nb::handle numbers) const;

  /// (kind, children, data) for each node, from which Python prints and matches structures.
  nb::list nodes() const;

 private:
  enum class Kind : char {
    leaf = '*',
    constant = 's',
    tuple = 't',
    list = 'l',
    dict = 'd',
    custom = 'c'
  };

  struct Node {
    Kind kind;
    std::size_t children = 0;
    /// A constant's value, a dict's sorted keys, or a custom node's (type, static data).
    nb::object data;
    bool is_copied = false;
  };

  void add_children(Node node, nb::handle children, Objects& leaves, nb::handle is_leaf);
  nb::object build(const Node*& node, const nb::object*& leaf) const;

  std::vector<Node> nodes_;
  std::size_t leaf_count_ = 0;
};

}  // namespace adjoin::python

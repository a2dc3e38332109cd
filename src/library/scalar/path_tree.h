// The paths through a function that branches on `Scalar`s, as a tree with a node for each branch.
// It has the branches on constants too, so that it fits whichever arguments are traced.
#pragma once

#include "library/scalar/access.h"
#include "trace/record/watcher.h"

namespace adjoin::detail {

class PathTree {
 public:
  using Index = std::uint32_t;

  struct Node {
    /// The nodes after a branch that is false and one that is true. Zero if no run went there.
    std::array<Index, 2> sides{};
    /// Whether some path through it returns.
    bool returns = false;
    /// What a run that ended here threw.
    std::string failure;
  };

  /// Finds every path, by running `function` once along each. Throws TraceError if there are too
  /// many, and whatever the function throws if no path returns.
  static PathTree survey(trace::Trace& trace, FunctionRef<FlatTree()> function, Location where);

  const Node& operator[](Index index) const { return nodes_[index]; }
  bool returns(Index index) const { return index != 0 && nodes_[index].returns; }
  /// Why no path through that node returns.
  std::string failure_at(Index index) const;

  static constexpr Index root = 1;

  /// Adds one run. Without a `failure`, it returned.
  void add(const std::vector<bool>& outcomes, const char* failure, Location where);

 private:
  std::vector<Node> nodes_ = std::vector<Node>(2);
  std::size_t returning_paths_ = 0;
};

/// Sees the branches of one block, and leaves those of the loops and transforms within it alone.
class BlockWatcher : public BranchWatcher {
 protected:
  explicit BlockWatcher(trace::Trace& trace) : trace_(trace), block_(trace.block()) {}

  bool is_in_block() const {
    return trace::Trace::current() == &trace_ && trace_.block() == block_;
  }

  trace::Trace& trace_;
  const ir::Block* block_;
};

}  // namespace adjoin::detail

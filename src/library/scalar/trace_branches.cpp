// Traces a tree of paths as nested `cond`s. A branch of which only one side returns is a check.
#include <algorithm>

#include "adjoin/control.h"
#include "ir/analysis/queries.h"
#include "library/scalar/path_tree.h"

namespace adjoin::detail {
namespace {

using trace::Trace;

/// One run of the function, which takes the given sides of its first forks. The next fork, if there
/// is one, is what the run is for, and all after that goes to a scratch block. No exception ends
/// the run, since the function may be `noexcept`.
class Run final : public BlockWatcher {
 public:
  Run(Trace& trace, const PathTree& tree, const std::vector<bool>& sides)
      : BlockWatcher(trace), tree_(tree), sides_(sides) {}

  std::optional<bool> choose(Number flag, Location where) override {
    if (!is_in_block()) return std::nullopt;
    const std::array<PathTree::Index, 2> next = tree_[at_].sides;
    const bool is_fork = tree_.returns(next[0]) && tree_.returns(next[1]);
    bool side = tree_.returns(next[1]);
    if (record::is_constant(flag)) {
      side = flag.value != 0;
    } else if (is_fork && forks_ < sides_.size()) {
      side = sides_[forks_++];
    } else if (is_fork && !condition) {
      condition = record::pack({flag}, {DType::boolean});
      fork = where;
      scratch_.emplace(trace_);
      block_ = trace_.block();
    } else if (!is_fork && !condition && forks_ == sides_.size()) {
      trace_.recorder().check(side ? flag : record::compute(ScalarOp::invert, {flag}), where,
                              tree_.failure_at(next[side ? 0 : 1]));
    }
    at_ = next[side ? 1 : 0];
    if (!tree_.returns(at_)) fail(ErrorKind::trace, where, "{}", tree_.failure_at(at_));
    return side;
  }
  void saw(bool /*outcome*/, Location /*where*/) override {}

  std::optional<Array> condition;
  Location fork;

 private:
  const PathTree& tree_;
  const std::vector<bool>& sides_;
  PathTree::Index at_ = PathTree::root;
  std::size_t forks_ = 0;
  std::optional<Trace::Scratch> scratch_;
};

/// Each run repeats the ops before its forks. The record finds those of `Scalar`s again, and the
/// optimiser removes the other duplicates.
class TreeTracer {
 public:
  TreeTracer(Trace& trace, FunctionRef<FlatTree()> function, const PathTree& tree)
      : trace_(trace), function_(function), tree_(tree) {}

  FlatTree run() {
    const ir::Block* block = trace_.block();
    const std::size_t first_op = block->ops.size();
    Array condition;
    Location fork;
    {
      const trace::LocationGuard location;
      Run run(trace_, tree_, sides_);
      FlatTree result = function_();
      structure_ = result.structure;
      if (!run.condition) return result;
      condition = *run.condition;
      fork = run.fork;
    }
    const auto is_effect = [](const ir::Op* op) { return ir::has_ordered_effects(*op); };
    if (std::ranges::any_of(std::span(block->ops).subspan(first_op), is_effect)) {
      fail(
          ErrorKind::trace, fork,
          "an effect comes before this branch, and trace_branches would repeat it; move the effect "
          "outside, or write the branch with aj::cond");
    }
    const auto side = [&](std::size_t which) {
      sides_.push_back(which == 0);
      FlatTree result = run();
      sides_.pop_back();
      return result;
    };
    Leaves leaves = cond(condition, side);
    return {std::move(leaves), structure_};
  }

 private:
  Trace& trace_;
  FunctionRef<FlatTree()> function_;
  const PathTree& tree_;
  std::vector<bool> sides_;
  std::string structure_;
};

}  // namespace

Leaves trace_branches(FunctionRef<FlatTree()> function, const PathTree* paths, Location where) {
  note(where);
  Trace* trace = Trace::current();
  if (!trace || trace->knows_values()) return function().leaves;
  if (!paths)
    return TreeTracer(*trace, function, PathTree::survey(*trace, function, where)).run().leaves;
  if (!paths->returns(PathTree::root)) {
    fail(ErrorKind::value, where, "every example of trace_branches throws: {}",
         paths->failure_at(PathTree::root));
  }
  return TreeTracer(*trace, function, *paths).run().leaves;
}

}  // namespace adjoin::detail

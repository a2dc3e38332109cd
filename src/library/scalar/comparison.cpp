// Comparing `Scalar`s, and branching on the outcome.
#include <algorithm>
#include <utility>

#include "adjoin/control.h"
#include "ir/analysis/queries.h"
#include "ir/op_info.h"
#include "library/scalar/access.h"

namespace adjoin {
namespace {

using detail::FlatTree;
using detail::Relation;
using detail::ScalarAccess;
using trace::Trace;

constexpr std::size_t max_paths = 256;

template <class T>
auto relate(Relation op, const T& a, const T& b) {
  switch (op) {
    case Relation::equal: return a == b;
    case Relation::not_equal: return a != b;
    case Relation::less: return a < b;
    case Relation::less_equal: return a <= b;
  }
  internal_error("unknown relation");
}

/// Thrown to end a run of the user's function at the first branch that has no decision yet. It is
/// not a std::exception, so that the function's own handlers do not catch it.
struct Fork {
  Array condition;
  Location where;
};

/// One run of the user's function along a list of branch decisions. While it lives, it is this
/// thread's current path.
class Path {
 public:
  Path(const ir::Block* block, const std::vector<bool>& decisions)
      : block_(block), decisions_(decisions), outer_(std::exchange(current, this)) {}
  Path(const Path&) = delete;
  Path& operator=(const Path&) = delete;
  Path(Path&&) = delete;
  Path& operator=(Path&&) = delete;
  ~Path() { current = outer_; }

  bool runs_in(const ir::Block* block) const { return block == block_; }

  bool decide(const Array& condition, Location where) {
    if (next_ == decisions_.size()) throw Fork{condition, where};
    return decisions_[next_++];
  }

  static inline thread_local Path* current = nullptr;

 private:
  const ir::Block* block_;
  const std::vector<bool>& decisions_;
  std::size_t next_ = 0;
  Path* outer_;
};

/// Traces a tree of `cond`s, with a complete run of the function at each leaf. Each run repeats the
/// ops before its branches, and the optimiser removes those duplicates.
class Explorer {
 public:
  Explorer(Trace& trace, detail::FunctionRef<FlatTree()> function)
      : trace_(trace), function_(function) {}

  FlatTree explore() {
    const ir::Block* block = trace_.builder().block();
    const std::size_t first_op = block->ops.size();
    Fork fork;
    try {
      const Path path(block, decisions_);
      FlatTree result = function_();
      structure_ = result.structure;
      return result;
    } catch (const Fork& reached) {
      fork = reached;
    }
    require_repeatable(std::span(block->ops).subspan(first_op), fork.where);
    const auto side = [&](std::size_t which) {
      decisions_.push_back(which == 0);
      FlatTree result = explore();
      decisions_.pop_back();
      return result;
    };
    detail::Leaves leaves = detail::cond(fork.condition, side);
    return {std::move(leaves), structure_};
  }

 private:
  void require_repeatable(std::span<ir::Op* const> ops, Location branch) {
    if (++paths_ > max_paths) {
      fail(ErrorKind::trace, branch,
           "trace_branches found more than {} paths, and this branch adds another; apply it to "
           "smaller parts, or write choices with aj::select and loops with aj::while_loop",
           max_paths);
    }
    const auto is_effect = [](const ir::Op* op) {
      return (ir::traits_of(*op) & ir::stateful) != 0;
    };
    if (std::ranges::any_of(ops, is_effect)) {
      fail(
          ErrorKind::trace, branch,
          "an effect comes before this branch, and trace_branches would repeat it; move the effect "
          "outside, or write the branch with aj::cond");
    }
  }

  Trace& trace_;
  detail::FunctionRef<FlatTree()> function_;
  std::vector<bool> decisions_;
  std::size_t paths_ = 1;
  std::string structure_;
};

}  // namespace

std::optional<bool> ScalarAccess::constant(const Comparison& comparison) {
  return comparison.traced_ ? std::nullopt : std::optional(comparison.constant_);
}

Comparison ScalarAccess::comparison(const Array& holds, Location where) {
  if (!trace::is_traced(holds)) return holds.item<bool>();
  Comparison result;
  result.traced_ = holds;
  result.where_ = where.file ? where : trace::here();
  return result;
}

Comparison detail::compare(Relation op, const Scalar& a, const Scalar& b, Location where) {
  if (ScalarAccess::is_constant(a) && ScalarAccess::is_constant(b)) {
    return relate(op, ScalarAccess::constant(a), ScalarAccess::constant(b));
  }
  if (!is_within_eigen(where)) note(where);
  const Array holds = refuse_skipped_step(relate<Operand>(op, a, b), a, where);
  return ScalarAccess::comparison(holds, where);
}

Comparison::operator bool() const {
  if (!traced_) return constant_;
  const ir::Value* value = Trace::live_value(detail::ArrayAccess::data(*traced_));
  Trace& trace = *Trace::current();
  if (trace.is_known(value)) return traced_->item<bool>();
  if (Path::current && Path::current->runs_in(trace.builder().block())) {
    return Path::current->decide(*traced_, where_);
  }
  const Location caller = trace::here();
  const bool names_caller = detail::is_within_eigen(where_) && caller.file;
  fail(
      ErrorKind::trace, where_,
      "C++ branched on a comparison of aj::Scalars{}, but inside jit, vmap, a loop body or a "
      "branch "
      "they have no values yet; use aj::select, aj::where, aj::cond or aj::while_loop, or wrap the "
      "code that branches in aj::trace_branches",
      names_caller ? fmt::format(" in Eigen, after {}:{}", caller.file, caller.line) : "");
}

Comparison::operator Operand() const { return traced_ ? *traced_ : Array(constant_); }

Comparison Comparison::operator!() const {
  return traced_ ? ScalarAccess::comparison(logical_not(*traced_), where_) : Comparison(!constant_);
}

Comparison Comparison::operator&(const Comparison& other) const {
  if (!traced_) return constant_ ? other : *this;
  return ScalarAccess::comparison(logical_and(*this, other), where_);
}

Comparison Comparison::operator|(const Comparison& other) const {
  if (!traced_) return constant_ ? *this : other;
  return ScalarAccess::comparison(logical_or(*this, other), where_);
}

Scalar select(const Comparison& condition, const Scalar& if_true, const Scalar& if_false) {
  if (const std::optional<bool> known = ScalarAccess::constant(condition)) {
    return *known ? if_true : if_false;
  }
  return where(condition, if_true, if_false);
}

detail::Leaves detail::trace_branches(FunctionRef<FlatTree()> function, Location where) {
  note(where);
  Trace* trace = Trace::current();
  return trace ? Explorer(*trace, function).explore().leaves : function().leaves;
}

}  // namespace adjoin

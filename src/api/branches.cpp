// `cond` and `switch_`.
#include <algorithm>

#include "adjoin/control.h"
#include "api/native_control.h"
#include "ir/cloner.h"
#include "ir/expr.h"
#include "trace/shapes.h"
#include "trace/tracer.h"

namespace adjoin {
namespace {

using trace::ElementType;
using trace::reject;
using trace::Trace;

/// The traced branches of one `cond` or `switch_`, brought to the same result types.
class Branches {
 public:
  Branches(Trace& trace, std::size_t count, detail::FlatBranches branches, std::string_view name)
      : trace_(&trace), what_(fmt::format("the branches of {}", name)) {
    for (std::size_t which = 0; which < count; ++which) {
      blocks_.push_back(trace.conditional_region({}, [&](const ir::Values& /*none*/) {
        const detail::Leaves& leaves = results_.emplace_back(branches(which)).leaves;
        own_types_.push_back(trace::types_of(leaves));
        return ir::Values();
      }));
      detail::require_same_structure(results_.front(), results_.back(), what_, {});
    }
    for (std::size_t leaf = 0; leaf < results_.front().leaves.size(); ++leaf) unify(leaf);
  }

  ir::Block* block(std::size_t which) const { return blocks_[which]; }

  detail::Leaves wrap(const ir::Values& values) const {
    return trace_->wrap(values, trace::forms_of(types_));
  }

 private:
  ElementType element_type(std::size_t which, std::size_t leaf) const {
    return {own_types_[which][leaf].dtype, trace::is_weak(results_[which].leaves[leaf])};
  }

  [[noreturn]] void reject_mismatch(ErrorKind kind, const ir::Type& a, const ir::Type& b) const {
    reject(kind, "{} give different types, {} and {}; make them agree with {}", what_, a, b,
           kind == ErrorKind::type ? "aj::astype" : "aj::broadcast_to or aj::reshape");
  }

  /// Makes each branch yield the leaf.
  void unify(std::size_t leaf) {
    ElementType common = element_type(0, leaf);
    for (std::size_t which = 0; which < blocks_.size(); ++which) {
      common = trace::promote(common, element_type(which, leaf));
    }
    const ir::Type type = own_types_[0][leaf].with(common.dtype);
    const std::size_t first = blocks_[0]->yields.size();
    for (std::size_t which = 0; which < blocks_.size(); ++which) {
      const ir::Type& own = own_types_[which][leaf];
      if (!trace::adapts_to(element_type(which, leaf), type.dtype)) {
        reject_mismatch(ErrorKind::type, own, type);
      }
      if (!trace::may_be_equal(own.dims, type.dims)) reject_mismatch(ErrorKind::shape, type, own);
      const ir::Builder::Scope scope(trace_->builder(), blocks_[which]);
      for (ir::Value* part : trace_->parts(results_[which].leaves[leaf], type.dtype))
        blocks_[which]->yields.push_back(part);
    }
    for (std::size_t k = first; k < blocks_[0]->yields.size(); ++k) conform_yield(k);
    types_.push_back(common);
  }

  void conform_yield(std::size_t k) {
    trace::hoist_sizes(trace_->builder(), *blocks_[0], k, "a branch");
    const ir::Dims dims = blocks_[0]->yields[k]->type.dims;
    for (ir::Block* block : blocks_) {
      const ir::Builder::Scope scope(trace_->builder(), block);
      block->yields[k] = trace::conform(trace_->builder(), block->yields[k], dims, what_);
    }
  }

  Trace* trace_;
  std::string what_;
  std::vector<ir::Block*> blocks_;
  std::vector<detail::FlatTree> results_;
  std::vector<ir::Types> own_types_;
  std::vector<ElementType> types_;
};

/// A binary search, so that an index out of range ends at the nearest branch.
ir::Values select_branch(ir::Expr index, const Branches& branches, std::size_t first,
                         std::size_t end) {
  ir::Builder& builder = index.builder();
  if (end - first == 1) return ir::Cloner(builder).splice(*branches.block(first), {});
  const std::size_t middle = (first + end) / 2;
  return builder.branch(
      index < static_cast<std::int64_t>(middle),
      [&] { return select_branch(index, branches, first, middle); },
      [&] { return select_branch(index, branches, middle, end); });
}

}  // namespace

detail::Leaves detail::cond(const Array& condition, FlatBranches branches) {
  const ir::Type type = trace::type_of(condition);
  if (!type.is_scalar() || type.dtype != DType::boolean) {
    reject(
        type.is_scalar() ? ErrorKind::type : ErrorKind::shape,
        "the condition of cond must be a bool scalar, not {}; compare it, reduce it with aj::any "
        "or aj::all, or choose element by element with aj::where",
        type);
  }
  if (trace::native::is_possible()) return branches(condition.item<bool>() ? 0 : 1).leaves;
  return Trace::apply([&](Trace& trace) {
    ir::Value* holds = trace.value(condition);
    const Branches traced(trace, 2, branches, "cond");
    return traced.wrap(trace.builder().create(ir::OpCode::branch, {holds}, {}, {},
                                              {traced.block(0), traced.block(1)}));
  });
}

detail::Leaves detail::switch_(const Array& index, std::size_t count, FlatBranches branches) {
  const ir::Type type = trace::type_of(index);
  if (!type.is_scalar() || !is_integer(type.dtype)) {
    reject(ErrorKind::type,
           "the index of switch_ must be an integer scalar, not {}; convert it with aj::astype",
           type);
  }
  if (count == 0) reject(ErrorKind::value, "switch_ has no branches; give it at least one");
  if (trace::native::is_possible()) {
    return branches(static_cast<std::size_t>(
                        std::clamp(index.item(), 0.0, static_cast<double>(count - 1))))
        .leaves;
  }
  return Trace::apply([&](Trace& trace) {
    ir::Value* position = trace::to_position(trace.builder(), trace.value(index));
    const Branches traced(trace, count, branches, "switch_");
    return traced.wrap(select_branch({trace.builder(), position}, traced, 0, count));
  });
}

}  // namespace adjoin

#include "loops/lanes/batch_last.h"

#include <ranges>

#include "ir/analysis/liveness.h"
#include "ir/cloner.h"
#include "ir/expr.h"
#include "ir/loop.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/lanes/batch_axes.h"
#include "loops/lanes/vectorise.h"
#include "loops/schedule/collapse.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// The costs are rough, so the new plan must be clearly cheaper.
constexpr double most_share_of_the_cost = 0.9;

/// Every view of a chosen buffer keeps all the instances, as its last axis. The indices that choose
/// an instance wait until an element is accessed.
class BatchMover : public Cloner {
 public:
  BatchMover(Builder& builder, const BatchAxes& axes) : Cloner(builder), axes_(axes) {}

  /// A chosen result is built in scratch, and copied at the end.
  void run(const Function& source) {
    Builder& b = builder();
    Values results = source.results();
    std::erase_if(results, [&](const Value* result) { return !axes_.has(result); });
    for (Value* result : results) bind(result, b.emit(OpCode::alloc, {}, {}, {moved_type(result)}));
    copy_function(source);
    for (Value* result : std::views::reverse(results)) {
      Value* scratch = (*this)(result);
      Value* target = b.emit(OpCode::result, {}, result->op->attributes, {result->type});
      for_each_independent(b, result->type.dims, [&](const Values& at) {
        b.write(OpCode::store, target, b.index(scratch, moved_indices(result, at)), at);
      });
      b.create(OpCode::release, {scratch});
      std::ranges::replace(b.block()->yields, scratch, target);
    }
  }

 protected:
  Values rewrite(const Op& op) override {
    Builder& b = builder();
    if (op.code == OpCode::alloc && axes_.has(op.result()))
      return {b.emit(OpCode::alloc, {}, {}, {moved_type(op.result())})};
    if (op.code == OpCode::result && axes_.has(op.result())) return {(*this)(op.result())};
    if (is_flat_copy(op)) return copy_flat(op);
    if (op.operands.empty() || !axes_.has(op.operands[0]) || op.code == OpCode::release)
      return copy(op);
    const Value* view = op.operands[0];
    Value* buffer = (*this)(op.operands[0]);
    if (op.code == OpCode::reshape)
      return {b.emit(OpCode::reshape, {buffer}, {}, {moved_type(op.result())})};
    if (op.code == OpCode::store) {
      b.write(op.code, buffer, (*this)(op.operands[1]),
              moved_indices(view, (*this)(op.operands_from(2))));
      return {};
    }
    const Values indices = (*this)(op.operands_from(1));
    return {b.index(
        buffer, is_view(op) ? within_an_instance(view, indices) : moved_indices(view, indices))};
  }

 private:
  /// The elements that each instance has in a flattened view. It is 1 for any other.
  std::int64_t row_of(const Value* view) const {
    if (!axes_.has(view) || axes_.count_in(view)) return 1;
    const Value* source = view->op->operands[0];
    return size_of_axes(source, axes_.count_in(source).value(), source->type.rank());
  }

  Type moved_type(const Value* view) const {
    const std::optional<std::size_t> count = axes_.count_in(view);
    Type type = view->type;
    type.dims = count ? type.inner(*count).dims : Dims{row_of(view)};
    type.dims.emplace_back(axes_.batch_size(view));
    return type;
  }

  Values within_an_instance(const Value* view, const Values& indices) const {
    const std::size_t count = std::min(axes_.count_in(view).value(), indices.size());
    return {indices.begin() + static_cast<std::ptrdiff_t>(count), indices.end()};
  }

  /// The first instance that these indices into a view lead to.
  Expr instance_at(const Value* view, const Values& indices) {
    Expr instance(builder(), builder().integer(0));
    if (is_view(*view->op))
      instance = instance_at(view->op->operands[0], (*this)(view->op->operands_from(1)));
    const std::size_t count = axes_.count_in(view).value_or(0);
    for (std::size_t axis = 0; axis < std::min(count, indices.size()); ++axis)
      instance = instance + (instance.wrap(indices[axis]) * size_of_axes(view, axis + 1, count));
    return instance;
  }

  Values moved_indices(const Value* view, const Values& indices) {
    if (axes_.count_in(view))
      return concat(within_an_instance(view, indices), {instance_at(view, indices)});
    const Expr position(builder(), indices[0]);
    const Expr instance = position / row_of(view);
    return {position - (instance * row_of(view)), instance_at(view, {}) + instance};
  }

  Values copy_flat(const Op& op) {
    Builder& b = builder();
    const Loop loop(op);
    Value* from = loop.body()->ops[0]->operands[0];
    Value* to = loop.body()->ops[1]->operands[0];
    const std::int64_t row = std::max(row_of(from), row_of(to));
    if (row == 1) return copy(op);
    const std::int64_t instances = loop.constant_count().value() / row;
    const auto is_whole = [&](const Value* view) {
      return row_of(view) == row && axes_.batch_size(view) == instances;
    };
    if (is_whole(from) && is_whole(to)) {
      copy_into(b, (*this)(to), (*this)(from));
      return {};
    }
    for_each_independent(b, {instances, row}, [&](const Values& at) {
      const auto indices_in = [&](const Value* view) -> Values {
        if (row_of(view) == row) return {at[1], instance_at(view, {}) + at[0]};
        const Values position = {(Expr(b, at[0]) * row) + at[1]};
        return axes_.has(view) ? moved_indices(view, position) : position;
      };
      Value* element = b.index((*this)(from), indices_in(from));
      b.write(OpCode::store, (*this)(to), element, indices_in(to));
    });
    return {};
  }

  const BatchAxes& axes_;
};

}  // namespace

bool put_batches_last(Function& function, const Machine& machine) {
  const BatchAxes axes(function);
  if (axes.empty()) return false;
  const auto cost = [&](const Function& form) {
    return cost_of_best_lanes(collapse_loops(form), machine);
  };
  Function moved = empty_like(function);
  Builder builder(moved, {});
  BatchMover(builder, axes).run(function);
  const bool is_cheaper = cost(moved) < most_share_of_the_cost * cost(function);
  if (is_cheaper) function = std::move(moved);
  return is_cheaper;
}

}  // namespace adjoin::loops

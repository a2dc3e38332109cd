#include "library/integrate/decisions.h"

#include <algorithm>

#include "autodiff/reverse/decisions.h"
#include "ir/analysis/flow.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/expr.h"
#include "ir/loop.h"

namespace adjoin::integrate {
namespace {

using ir::Expr;
using ir::OpCode;

/// Inlines all but recursive calls, and those whose custom rule says what their derivative is.
class CallOpener : public ir::Cloner {
 public:
  CallOpener(ir::Builder& builder, std::vector<const ir::Function*> callers)
      : Cloner(builder), callers_(std::move(callers)) {}

 protected:
  ir::Values rewrite(const ir::Op& op) override {
    const ir::Function* callee = op.callee();
    if (op.code != OpCode::call || !callee->is_defined() || callee->properties().rule.exists() ||
        std::ranges::count(callers_, callee) > 0)
      return copy(op);
    CallOpener inner(builder(), callers_);
    inner.callers_.push_back(callee);
    inner.substitute_types(std::get<ir::CallAttributes>(attributes_of(op)).types);
    return inner.splice(*callee->body(), (*this)(op.operands));
  }

 private:
  std::vector<const ir::Function*> callers_;
};

std::vector<ir::Op*> find_decisions(const ir::Function& model, std::size_t varying) {
  ir::Values sinks = model.results();
  std::vector<ir::Op*> found;
  ir::walk(*model.body(), [&](ir::Op& op) {
    if (op.code == OpCode::branch || op.code == OpCode::for_loop) sinks.push_back(op.operands[0]);
    if (autodiff::is_decision(op)) found.push_back(&op);
  });
  const ir::FlowGraph graph(*model.body(), [](const ir::Op& op, const auto*, const auto*) {
    return op.code != OpCode::stop_gradient;
  });
  const ir::Values& all = model.parameters();
  const ir::ValueSet moving = graph.made_from({all.end() - std::ptrdiff_t(varying), all.end()});
  const ir::ValueSet useful = graph.feeding(sinks);
  std::erase_if(found, [&](const ir::Op* op) {
    return !moving.contains(op->result()) || !useful.contains(op->result());
  });
  return found;
}

ir::Values level_and_margin(ir::Builder& builder, const ir::Op& op) {
  const auto x = [&](std::size_t k) { return Expr(builder, op.operands[k]).cast(DType::f64); };
  if (op.code == OpCode::copysign) return {(x(1) < 0.0).cast(DType::f64), x(1)};
  if (op.code == OpCode::rem) return {(x(0) / x(1)).apply(OpCode::floor), x(0) / x(1)};
  return {builder.cast(op.result(), DType::f64), op.operands.size() == 1 ? x(0) : x(0) - x(1)};
}

/// Whether all the values that it takes fit in one array whose sizes are known outside.
bool can_be_stacked(const ir::Op& op, const ir::Block& top) {
  bool is_known = true;
  const auto check = [&](const ir::Value* x) { is_known &= x->is_constant() || x->block == &top; };
  if (op.block != &top) ir::for_each_size(op.result()->type, check);
  for (const ir::Block* block = op.block; block != &top; block = block->outer) {
    if (block->owner->code == OpCode::while_loop) return false;
    if (block->owner->code == OpCode::for_loop) check(ir::Loop(*block->owner).count());
  }
  return is_known;
}

ir::Value* stacked(ir::Builder& builder, ir::Value* value, const ir::Block* block) {
  for (; block->owner; block = block->outer) {
    value = ir::is_loop(*block->owner)
                ? ir::add_output(builder.function(), *block->owner, value, ir::Combine::stack)
                : ir::pass_out_of_branch(builder, value, *block);
  }
  return value;
}

/// Each element and each iteration has a weight of its own, so that two changes do not cancel.
ir::Value* weighted_sum(ir::Builder& builder, ir::Value* x) {
  const auto term = [&](const ir::Values& at) {
    ir::Values indices = at;
    for (const ir::Block* block = builder.block(); block; block = block->outer) {
      if (block->owner && ir::is_loop(*block->owner)) indices.push_back(block->arguments[0]);
    }
    Expr hash(builder, builder.integer(1));
    for (ir::Value* index : indices) hash = ((hash * 1009) + index) & 0xffff;
    return (((hash * hash) + 1).cast(DType::f64) * builder.index(x, at)).value();
  };
  return builder.tabulate(x->type.dims, term, ir::Combine::sum);
}

}  // namespace

std::optional<ir::Function> decisions_of(const ir::Function& model, std::size_t varying) {
  ir::Function result = ir::rewrite_with<CallOpener>(model, std::vector<const ir::Function*>());
  const std::vector<ir::Op*> decisions = find_decisions(result, varying);
  if (decisions.empty()) return std::nullopt;
  ir::Block& top = *result.body();
  ir::Builder builder(result, decisions.front()->where);
  const auto is_summed = [&](const ir::Op* op) { return !can_be_stacked(*op, top); };
  const ir::Type sums{DType::f64, {ir::Dim(std::ranges::count_if(decisions, is_summed))}};
  ir::Values totals;
  for (int k = 0; k < 2; ++k) {
    const ir::Builder::Scope scope(builder, &top, top.ops.front());
    totals.push_back(builder.emit(OpCode::acc_open, {builder.zeros(sums)}));
  }
  ir::Values pairs;
  std::int64_t place = 0;
  for (const ir::Op* op : decisions) {
    const ir::Builder::Scope scope(builder, op->block);
    const ir::Values pair = level_and_margin(builder, *op);
    for (std::size_t k = 0; k < 2; ++k) {
      if (is_summed(op)) {
        builder.write(OpCode::acc_add, totals[k], weighted_sum(builder, pair[k]),
                      {builder.integer(place)});
      } else {
        pairs.push_back(stacked(builder, pair[k], op->block));
      }
    }
    place += is_summed(op) ? 1 : 0;
  }
  for (ir::Value*& total : totals) total = builder.emit(OpCode::acc_close, {total});
  top.yields = ir::concat(totals, pairs);
  return result;
}

}  // namespace adjoin::integrate

#include "loops/schedule/collapse.h"

#include <algorithm>

#include "ir/analysis/flow.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/expr.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "loops/buffers/access.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// A longer loop fills its vectors by itself, and its sums are the better for being nested.
constexpr std::int64_t longest_merged_loop = 255;

bool is_row_view(const Op* op) {
  return op->code == OpCode::index && op->result()->type.rank() > 0;
}

/// The outer loop, and then those that are merged into it.
using Nest = std::vector<Loop>;

/// The loop that is all that `outer` does, or null.
const Op* only_loop_in(const Op& outer) {
  const std::vector<Op*>& ops = outer.regions[0]->ops;
  if (ops.empty() || !std::all_of(ops.begin(), ops.end() - 1, is_row_view)) return nullptr;
  const Op& inner = *ops.back();
  const bool fits = inner.code == OpCode::for_loop && is_independent(inner) &&
                    inner.as<LoopAttributes>().outputs == outer.as<LoopAttributes>().outputs &&
                    inner.results == outer.regions[0]->yields;
  return fits && Loop(inner).constant_count() > 0 ? &inner : nullptr;
}

/// Whether the access's last indices are the nest's own, over whole axes, and its other indices
/// come from outside the nest.
bool walks_along_memory(const Access& access, const Nest& nest) {
  const Block& body = *nest.front().body();
  if (access.indices.size() < nest.size() || body.contains(access.array->block)) return false;
  const std::size_t fixed = access.indices.size() - nest.size();
  for (std::size_t axis = 0; axis < access.indices.size(); ++axis) {
    const Value* index = access.indices[axis];
    if (axis < fixed ? body.contains(index->block) : index != nest[axis - fixed].index())
      return false;
    if (axis > fixed && access.array->type.dims[axis] != Dim(nest[axis - fixed].count()))
      return false;
  }
  return true;
}

/// `parallelise` must see which elements an outer loop adds to, and a flat view would hide that.
bool is_shared_by_outer_iterations(const Value* accumulator, const Nest& nest) {
  for (const Block* block = nest.front().body()->outer; block != accumulator->block;
       block = block->outer) {
    if (is_independent(*block->owner)) return true;
  }
  return false;
}

bool can_collapse(const Nest& nest) {
  const Block& body = *nest.back().body();
  const auto is_from_a_loop = [&](const Value* x) {
    return nest.front().body()->contains(x->block) && (x->block != &body || !x->op);
  };
  const auto is_fit = [&](const Op* op) {
    if (info(*op).evaluate_scalar) return std::ranges::none_of(op->operands, is_from_a_loop);
    const bool is_load = op->code == OpCode::index && !is_row_view(op);
    const bool is_store = op->code == OpCode::store || op->code == OpCode::acc_add;
    if (!is_load && (!is_store || is_from_a_loop(op->operands[1]))) return false;
    const Access access = Access::of(*op, *nest.front().body());
    return walks_along_memory(access, nest) &&
           (op->code != OpCode::acc_add || !is_shared_by_outer_iterations(access.array, nest));
  };
  return std::ranges::all_of(body.ops, is_fit) && std::ranges::none_of(body.yields, is_from_a_loop);
}

class Collapser : public Cloner {
 public:
  using Cloner::Cloner;

 protected:
  Values rewrite(const Op& op) override {
    if (op.code != OpCode::for_loop || !is_independent(op)) return copy(op);
    if (Loop(op).constant_count() == 1) return splice(*op.regions[0], {builder().integer(0)});
    Nest nest = {Loop(op)};
    std::int64_t row = 1;
    for (const Op* inner = only_loop_in(op); inner; inner = only_loop_in(*inner)) {
      row *=
          std::min(nest.emplace_back(*inner).constant_count().value_or(0), longest_merged_loop + 1);
      if (row > longest_merged_loop) return copy(op);
    }
    return nest.size() > 1 && can_collapse(nest) ? collapse(op, nest, row) : copy(op);
  }

 private:
  Values collapse(const Op& outer, const Nest& nest, std::int64_t row) {
    Builder& b = builder();
    const Block& body = *nest.back().body();
    FlatMap<const Op*, Value*> flat;
    for (const Op* op : body.ops) {
      if (info(*op).evaluate_scalar) continue;
      Access access = Access::of(*op, *outer.regions[0]);
      access.indices.resize(access.indices.size() - nest.size());
      Value* rows = b.index((*this)(access.array), (*this)(access.indices));
      Value* size = Expr(b, b.size(rows->type.dims[0])) * row;
      flat[op] = b.emit(OpCode::reshape, {rows}, {}, {{rows->dtype(), {size}}});
    }
    Block* merged = b.region({{DType::i64}}, [&](const Values& at) {
      for (const Op* op : body.ops) {
        if (!flat.contains(op)) {
          copy_op(*op);
        } else if (op->code == OpCode::index) {
          bind(op->result(), b.index(flat[op], at));
        } else {
          b.write(op->code, flat[op], (*this)(op->operands[1]), at);
        }
      }
      return (*this)(body.yields);
    });
    Value* count = Expr(b, (*this)(nest.front().count())) * row;
    return b.create(OpCode::for_loop, {count}, outer.attributes, {}, {merged});
  }
};

}  // namespace

Function collapse_loops(const Function& function) { return rewrite_with<Collapser>(function); }

}  // namespace adjoin::loops

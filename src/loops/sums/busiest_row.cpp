#include "loops/sums/busiest_row.h"

#include <algorithm>

#include "ir/analysis/flow.h"
#include "ir/analysis/queries.h"
#include "ir/expr.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "loops/buffers/buffer_ops.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// Counting a shorter row would cost about as much as adding it.
constexpr std::int64_t shortest_counted_row = 8;
/// Rows that share a counter only loosen the bound.
constexpr std::int64_t counters = 1024;

/// An add of the form `buffer[places..., j] += term`, in an innermost loop over j.
struct RowAdd {
  const Op* row_loop;
  Values places;
  /// The loops around that one, and the ops that give the places and their lengths.
  FlatSet<const Op*> needed;
};

bool add_what_gives(const Value* value, const Op& loop, const ValueSet& written, RowAdd& add) {
  if (!loop.regions[0]->contains(value->block)) return true;
  if (!value->op) return value->position() == 0;
  const Op& op = *value->op;
  if (!add.needed.insert(&op).second) return true;
  const bool is_load = op.code == OpCode::index || op.code == OpCode::reshape;
  if (is_load ? written.contains(root_of(op.operands[0])) : !info(op).evaluate_scalar) return false;
  return std::ranges::all_of(free_values(op),
                             [&](const Value* x) { return add_what_gives(x, loop, written, add); });
}

std::optional<RowAdd> as_row_add(const Op& op, const Op& loop, const ValueSet& written) {
  const Op* row = op.block->owner;
  if (row == &loop || row->code != OpCode::for_loop || op.operands.back() != Loop(*row).index() ||
      Loop(*row).constant_count().value_or(shortest_counted_row) < shortest_counted_row)
    return std::nullopt;
  RowAdd add{row, {op.operands.begin() + 2, op.operands.end() - 1}};
  const auto is_known = [&](const Value* x) {
    return !op.block->contains(x->block) && add_what_gives(x, loop, written, add);
  };
  if (!std::ranges::all_of(add.places, is_known)) return std::nullopt;
  for (const Op* inner = row; inner != &loop;) {
    inner = inner->block->owner;
    if (inner->code != OpCode::for_loop || !is_known(Loop(*inner).count())) return std::nullopt;
    add.needed.insert(inner);
  }
  return add;
}

class RowCounter : public Cloner {
 public:
  RowCounter(Builder& builder, const RowAdd& add, Value* counts)
      : Cloner(builder), add_(add), counts_(counts) {}

 protected:
  Values rewrite(const Op& op) override {
    if (op.code != OpCode::for_loop) return copy(op);
    builder().for_each({(*this)(Loop(op).count())}, [&](const Values& i) {
      bind(Loop(op).index(), i[0]);
      for (const Op* inner : op.regions[0]->ops) {
        if (add_.needed.contains(inner)) copy_op(*inner);
        if (inner == add_.row_loop) count();
      }
    });
    return op.results;
  }

 private:
  void count() {
    constexpr int mixer = 31;
    Expr hash(builder(), builder().integer(0));
    for (Value* place : (*this)(add_.places)) hash = hash * mixer + place;
    builder().write(OpCode::acc_add, counts_, builder().integer(1), {hash & (counters - 1)});
  }

  const RowAdd& add_;
  Value* counts_;
};

}  // namespace

Value* count_busiest_row(Builder& builder, const Cloner& outer, const Op& loop,
                         const std::vector<const Op*>& adds) {
  // The count runs bounds checks ahead of the loop, so the loop must have no effects for them to
  // overtake.
  if (!is_independent(loop)) return nullptr;
  ValueSet written;
  walk(*loop.regions[0], [&](const Op& op) {
    if (op.code == OpCode::index || op.code == OpCode::reshape) return;
    for (const Value* x : op.operands) {
      if (x->type.is_writable()) written.insert(root_of(x));
    }
  });
  std::vector<RowAdd> rows;
  for (const Op* add : adds) {
    std::optional<RowAdd> row = as_row_add(*add, loop, written);
    if (!row || add->operands[0] != adds[0]->operands[0]) return nullptr;
    rows.push_back(std::move(*row));
  }
  Value* counts = builder.emit(OpCode::alloc, {}, {}, {{DType::i64, {counters}, Kind::buffer}});
  builder.for_each({counters}, [&](const Values& k) {
    builder.write(OpCode::store, counts, builder.integer(0), k);
  });
  for (const RowAdd& row : rows) {
    RowCounter counter(builder, row, counts);
    for (Value* x : free_values(loop)) counter.bind(x, outer(x));
    counter.copy_op(loop);
  }
  const auto count = [&](const Values& k) { return builder.index(counts, k); };
  Value* most = builder.tabulate({counters}, count, Combine::max);
  builder.create(OpCode::release, {counts});
  return most;
}

}  // namespace adjoin::loops

#include "loops/gpu/touched_rows.h"

#include <algorithm>

#include "loops/buffers/access.h"

namespace adjoin::gpu {
namespace {

using namespace ir;

/// How the row of one or more adds is computed.
struct RowChoice {
  Value* row;
  /// Those of the levels up to the one that computes it.
  Values counts;
  /// The ops of that level, up to the one that gives it.
  std::span<Op* const> ops;
};

std::optional<RowChoice> choice_of(Builder& b, Value* row, const Nest& nest) {
  Values counts;
  for (const Loop& level : nest.levels) {
    if (level.constant_count().value_or(0) <= 0) break;
    counts.push_back(b.integer(level.count()->scalar.as_int()));
    if (row->block != level.body() || !row->op) continue;
    const std::vector<Op*>& all = level.body()->ops;
    const std::span ops(all.begin(), std::ranges::find(all, row->op) + 1);
    if (std::ranges::all_of(ops, [&](const Op* op) { return can_repeat(*op, nest.outermost()); }))
      return RowChoice{row, counts, ops};
  }
  return std::nullopt;
}

}  // namespace

std::optional<TouchedRows> TouchedRows::find(Builder& b, Mapping& mapping, const Nest& nest,
                                             const Contention& contention, const Value* accumulator,
                                             const std::function<void(KernelWriter&)>& import) {
  if (accumulator->type.rank() == 0 || !accumulator->type.constant_size()) return std::nullopt;
  std::vector<RowChoice> choices;
  std::int64_t slots = 0;
  for (const Op* add : contention.adds) {
    const auto [array, indices] = loops::Access::of(*add, nest.outermost());
    if (array != accumulator) continue;
    Value* viewed = add->operands[0];
    while (viewed->defined_by(OpCode::index) && viewed != array) viewed = viewed->op->operands[0];
    if (viewed != array) return std::nullopt;
    if (std::ranges::count(choices, indices[0], &RowChoice::row) > 0) continue;
    const std::optional<RowChoice> choice = choice_of(b, indices[0], nest);
    if (!choice) return std::nullopt;
    slots += product(b, choices.emplace_back(*choice).counts)->scalar.as_int();
  }
  const std::int64_t rows = accumulator->type.dims[0].constant();
  if (2 * slots > rows) return std::nullopt;

  TouchedRows touched;
  touched.slots_ = b.emit(OpCode::alloc, {}, {}, {Type{DType::i64, {rows}}});
  touched.rows_ = b.emit(OpCode::alloc, {}, {}, {Type{DType::i64, {slots}}});
  clear(b, {touched.slots_}, true);
  Expr first(b, b.integer(0));
  for (const RowChoice& choice : choices) {
    launch(b, product(b, choice.counts), 1, [&](Value* i) {
      KernelWriter writer(b, mapping, 1);
      import(writer);
      const Values indices = unflatten(b, i, choice.counts);
      writer.copy_outer_levels(nest, indices);
      writer.bind(nest.levels[indices.size() - 1].index(), indices.back());
      for (const Op* op : choice.ops) writer.copy_op(*op);
      // A row that is out of range has its adds skipped, and so may stand for any other.
      const Expr row =
          Expr(b, writer(choice.row)).apply(OpCode::max, 0).apply(OpCode::min, rows - 1);
      const Expr slot = first + i;
      b.write(OpCode::store, touched.rows_, row, {slot});
      b.create(OpCode::acc_add, {touched.slots_, slot, row},
               AccAddAttributes{.atomic = true, .keeps_max = true});
    });
    first = first + product(b, choice.counts);
  }
  return touched;
}

void TouchedRows::release(Builder& builder) const {
  builder.create(OpCode::release, {rows_});
  builder.create(OpCode::release, {slots_});
}

}  // namespace adjoin::gpu

#include "passes/optimise/separate_shifted_adds.h"

#include <algorithm>
#include <map>

#include "ir/analysis/queries.h"
#include "ir/analysis/ranges.h"
#include "ir/builder.h"
#include "ir/flat_map.h"
#include "ir/loop.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// Each further accumulator takes room in the cache.
constexpr std::size_t most_offsets = 3;
/// A shorter loop gains too little to pay for them.
constexpr std::int64_t shortest_loop = 256;
/// Each further accumulator is cleared and added up once.
constexpr std::int64_t fewest_repeats = 4;

using AddsByOffset = std::map<std::int64_t, std::vector<Op*>>;

/// The offset along the last axis, for an add in a long sweep that an outer loop repeats.
std::optional<std::int64_t> offset_in_a_repeated_sweep(const Op& add) {
  std::optional<std::int64_t> offset;
  if (!add.operands[1]->type.is_scalar()) return std::nullopt;
  for (const Block* block = add.block; block != add.operands[0]->block; block = block->outer) {
    if (!is_loop(*block->owner)) continue;
    const Loop loop(*block->owner);
    const std::int64_t count = loop.constant_count().value_or(shortest_loop);
    if (!offset) {
      offset = offset_from(loop.index(), add.operands.back());
      if (!offset || !loop.is_tabulate() || count < shortest_loop) return std::nullopt;
    } else if (!loop.is_tabulate() && count >= fewest_repeats) {
      return offset;
    }
  }
  return std::nullopt;
}

void separate(Builder& builder, Op& close, const AddsByOffset& adds) {
  Value* whole = close.operands[0];
  const Type type = close.result()->type;
  builder.locate(close.where);
  for (auto group = std::next(adds.begin()); group != adds.end(); ++group) {
    Value* part = nullptr;
    {
      const Builder::Scope scope(builder, whole->block, whole->op);
      part = builder.emit(OpCode::acc_open, {builder.zeros(type)});
    }
    for (Op* add : group->second) add->operands[0] = part;
    const Builder::Scope scope(builder, close.block, &close);
    Value* sums = builder.emit(OpCode::acc_close, {part});
    builder.for_each(type.dims, [&](const Values& at) {
      builder.write(OpCode::acc_add, whole, builder.index(sums, at), at);
    });
  }
}

}  // namespace

void separate_shifted_adds(Function& function) {
  FlatMap<const Value*, AddsByOffset> adds;
  std::vector<Op*> closes;
  walk(*function.body(), [&](Op& op) {
    if (op.code == OpCode::acc_close) closes.push_back(&op);
    if (op.code != OpCode::acc_add || !op.operands[0]->op) return;
    if (const auto offset = offset_in_a_repeated_sweep(op))
      adds[op.operands[0]][*offset].push_back(&op);
  });
  Builder builder(function, {});
  for (Op* close : closes) {
    const AddsByOffset& groups = adds[close->operands[0]];
    if (groups.size() > 1 && groups.size() <= most_offsets) separate(builder, *close, groups);
  }
}

}  // namespace adjoin::passes

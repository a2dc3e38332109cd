#include "loops/gpu/nest.h"

#include <algorithm>

#include "ir/analysis/flow.h"
#include "ir/analysis/liveness.h"
#include "ir/analysis/queries.h"
#include "ir/builder.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "loops/buffers/access.h"
#include "loops/buffers/buffer_ops.h"

namespace adjoin::gpu {
namespace {

using namespace ir;

/// Every thread repeats the ops of the outer levels.
constexpr double most_repeated_work = 100;
constexpr std::int64_t widest_window = 1024;

bool is_written_in(const Value* buffer, const Block& block) {
  bool is_written = false;
  walk(block, [&](const Op& op) {
    is_written |= is_store(op) && loops::root_of(op.operands[0]) == loops::root_of(buffer);
  });
  return is_written;
}

using LoopTest = bool (*)(const Op&);

/// The loop that ends `body`, if it can be the nest's next level.
const Op* next_level(const Block& body, const Block& outermost, LoopTest suits) {
  if (body.ops.empty() || !suits(*body.ops.back())) return nullptr;
  const Op& inner = *body.ops.back();
  if (inner.results != body.yields ||
      inner.as<LoopAttributes>().outputs != body.owner->as<LoopAttributes>().outputs ||
      outermost.contains(Loop(inner).count()->block))
    return nullptr;
  double work = 0;
  for (const Op* op : std::span(body.ops).first(body.ops.size() - 1)) {
    if (!can_repeat(*op, outermost)) return nullptr;
    work += estimate_work(*op);
  }
  return work <= most_repeated_work ? &inner : nullptr;
}

Nest nest_of(const Op& loop, LoopTest suits) {
  Nest nest{{Loop(loop)}};
  while (const Op* inner = next_level(nest.innermost(), nest.outermost(), suits))
    nest.levels.emplace_back(*inner);
  return nest;
}

/// Whether `value` differs whenever `index` does, and depends on nothing else within `nest`.
bool follows(const Value* value, const Value* index, const Block& nest) {
  if (value == index) return true;
  if (!value->op || !nest.contains(value->block)) return false;
  const Values& x = value->op->operands;
  const auto is_fixed = [&](const Value* other) { return !nest.contains(other->block); };
  switch (value->op->code) {
    case OpCode::add:
    case OpCode::sub:
      return (is_fixed(x[1]) && follows(x[0], index, nest)) ||
             (is_fixed(x[0]) && follows(x[1], index, nest));
    case OpCode::mul:
      return x[1]->is_constant() && x[1]->scalar.as_int() != 0 && follows(x[0], index, nest);
    case OpCode::neg: return follows(x[0], index, nest);
    case OpCode::check_index: return x[0] == index;
    default: return false;
  }
}

/// The constants (a, b) for which `value` is a * index + b.
std::optional<std::pair<std::int64_t, std::int64_t>> as_line(const Value* value,
                                                             const Value* index) {
  if (value == index) return std::pair(1, 0);
  const bool is_sum = value->defined_by(OpCode::add) != nullptr;
  if ((!is_sum && !value->defined_by(OpCode::mul)) || !value->op->operands[1]->is_constant())
    return std::nullopt;
  const std::int64_t constant = value->op->operands[1]->scalar.as_int();
  const auto line = as_line(value->op->operands[0], index);
  if (!line || constant < 0 || constant > widest_window || line->first > widest_window)
    return std::nullopt;
  return is_sum ? std::pair(line->first, line->second + constant)
                : std::pair(line->first * constant, line->second * constant);
}

/// Whether iterations that differ in `index` share none of these positions, as in the windows of a
/// pool.
bool are_apart(const Values& positions, const Value* index, const Block& nest) {
  if (std::ranges::count(positions, positions[0]) == std::ssize(positions))
    return follows(positions[0], index, nest);
  const auto first = as_line(positions[0], index);
  return first && std::ranges::all_of(positions, [&](const Value* position) {
           const auto line = as_line(position, index);
           return line && line->first == first->first && line->second < line->first;
         });
}

/// What a nest does to one array from outside it.
struct Uses {
  Value* array = nullptr;
  std::vector<const Op*> adds;
  /// For each axis along which all the adds have an index, those indices.
  std::vector<Values> indices;
  /// An open accumulator is only added to. Anything else holds the iterations' own outputs, or is
  /// already safe to share.
  bool is_output = false;

  void note(const Op& op, const Values& at) {
    if (op.code != OpCode::acc_add || op.as<AccAddAttributes>().atomic) {
      is_output = true;
      return;
    }
    indices.resize(adds.empty() ? at.size() : std::min(at.size(), indices.size()));
    adds.push_back(&op);
    for (std::size_t axis = 0; axis < indices.size(); ++axis) indices[axis].push_back(at[axis]);
  }
};

std::vector<Uses> accumulators_of(const Block& body) {
  std::vector<Uses> all;
  FlatMap<const Value*, std::size_t> places;
  walk(body, [&](const Op& op) {
    const loops::Access access =
        is_load(op) || is_store(op) ? loops::Access::of(op, body) : loops::Access();
    if (!access.array) return;
    const auto [place, is_new] = places.try_emplace(access.array, all.size());
    if (is_new) all.push_back({access.array});
    all[place->second].note(op, access.indices);
  });
  std::erase_if(all, [](const Uses& uses) { return uses.is_output; });
  return all;
}

}  // namespace

bool can_repeat(const Op& op, const Block& nest) {
  return is_load(op) ? !is_written_in(op.operands[0], nest)
                     : is_view(op) || info(op).evaluate_scalar;
}

bool may_overlap(const Value* a, const Value* b) {
  a = loops::root_of(a);
  b = loops::root_of(b);
  return a == b || (!a->op && !b->op && a->dtype() == b->dtype());
}

bool is_independent_loop(const Op& op) { return op.code == OpCode::for_loop && is_independent(op); }

bool is_load(const Op& op) { return op.code == OpCode::index && op.result()->type.is_scalar(); }

bool is_store(const Op& op) { return op.code == OpCode::store || op.code == OpCode::acc_add; }

bool is_for_host(const Op& op) {
  return op.code == OpCode::dot_into || op.code == OpCode::routine_into ||
         op.code == OpCode::call_into || op.code == OpCode::callback_into ||
         op.code == OpCode::collective_into;
}

bool needs_host(const Op& op) {
  bool needs = false;
  for (const Block* region : op.regions) {
    walk(*region,
         [&](const Op& inner) { needs |= is_for_host(inner) || inner.code == OpCode::result; });
  }
  return needs;
}

Nest Nest::of(const Op& loop) { return nest_of(loop, is_independent_loop); }

Nest Nest::of_any_order(const Op& loop) {
  return nest_of(loop, [](const Op& op) { return is_loop(op) && Loop(op).is_tabulate(); });
}

Contention Contention::of(const Nest& nest) {
  Contention contention{.separates = std::vector(nest.levels.size(), true)};
  const std::vector<Uses> all = accumulators_of(nest.outermost());
  for (const Uses& uses : all) {
    const bool is_alone = std::ranges::none_of(all, [&](const Uses& other) {
      return &other != &uses && may_overlap(other.array, uses.array);
    });
    bool is_contended = false;
    for (std::size_t level = 0; level < nest.levels.size(); ++level) {
      const auto keeps_apart = [&](const Values& positions) {
        return are_apart(positions, nest.levels[level].index(), nest.outermost());
      };
      if (is_alone && std::ranges::any_of(uses.indices, keeps_apart)) continue;
      contention.separates[level] = false;
      is_contended = true;
    }
    if (!is_contended) continue;
    contention.accumulators.push_back(uses.array);
    contention.adds.insert(contention.adds.end(), uses.adds.begin(), uses.adds.end());
  }
  return contention;
}

OwnWrites OwnWrites::of(const Nest& nest, const Contention& contention) {
  const Block& body = nest.outermost();
  ValueSet read;
  walk(body, [&](const Op& op) {
    if (const Value* array = is_load(op) ? loops::Access::of(op, body).array : nullptr)
      read.insert(array);
  });
  OwnWrites writes;
  walk(body, [&](const Op& op) {
    Value* array = is_store(op) ? loops::Access::of(op, body).array : nullptr;
    if (!array || std::ranges::count(contention.accumulators, array) > 0) return;
    if (std::ranges::none_of(read, [&](const Value* x) { return may_overlap(x, array); })) {
      writes.unread.push_back(&op);
    } else if (std::ranges::count(writes.reread, array) == 0) {
      writes.reread.push_back(array);
    }
  });
  return writes;
}

Value* cleared_buffer(const Op& loop) {
  if (!is_independent_loop(loop) || !loop.results.empty()) return nullptr;
  const Nest nest = Nest::of(loop);
  const std::vector<Op*>& ops = nest.innermost().ops;
  if (ops.size() != 1 || ops[0]->code != OpCode::store) return nullptr;
  const Value* stored = ops[0]->operands[1];
  const auto [buffer, indices] = loops::Access::of(*ops[0], nest.outermost());
  // An `apart` window shares its memory with others that come and go.
  if (!stored->is_constant() || stored->scalar.bits() != 0 || !buffer ||
      loops::root_of(buffer)->defined_by(OpCode::view) || indices.size() != nest.levels.size() ||
      buffer->type.rank() != indices.size())
    return nullptr;
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    const Loop& level = nest.levels[axis];
    const auto& within = level.body()->ops;
    if (indices[axis] != level.index() ||
        buffer->type.dims[axis] != Dim(level.constant_count().value_or(-1)) ||
        !std::all_of(within.begin(), within.end() - 1, [](const Op* op) { return is_view(*op); }))
      return nullptr;
  }
  return buffer;
}

bool is_batch_of_dots(const Op& loop) {
  if (!is_independent_loop(loop) || !loop.results.empty()) return false;
  const std::vector<Op*>& ops = loop.regions[0]->ops;
  // With these alone, each matrix is a fixed step on from the one before.
  const auto is_row = [](const Op* op) {
    return is_view(*op) || (op->code == OpCode::add && op->result()->dtype() == DType::i64);
  };
  if (ops.empty() || !std::all_of(ops.begin(), ops.end() - 1, is_row)) return false;
  const Op& last = *ops.back();
  const Block& body = *loop.regions[0];
  bool is_regular = true;
  walk(body, [&](const Op& op) {
    const auto note = [&](const Value* size) { is_regular &= !body.contains(size->block); };
    if (is_loop(op)) note(op.operands[0]);
    for (const Value* result : op.results) for_each_size(result->type, note);
  });
  return is_regular && (last.code == OpCode::dot_into || is_batch_of_dots(last));
}

}  // namespace adjoin::gpu

#include "loops/schedule/contention.h"

#include <algorithm>

#include "ir/analysis/liveness.h"
#include "ir/analysis/queries.h"
#include "ir/analysis/ranges.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// Adds this near to the index count as a stencil, whose chunks must be as long as its band.
constexpr std::int64_t widest_band = 64;

/// Whether the value is the loop's index, shifted by an amount that is fixed outside the loop.
bool is_shifted_index(const Value* value, const Loop& loop) {
  const Op* sum = value->defined_by(OpCode::add);
  if (!sum) return value == loop.index();
  const auto is_outside = [&](const Value* x) { return !loop.body()->contains(x->block); };
  return (is_outside(sum->operands[1]) && is_shifted_index(sum->operands[0], loop)) ||
         (is_outside(sum->operands[0]) && is_shifted_index(sum->operands[1], loop));
}

/// A caller may pass the same accumulator for two parameters.
bool may_be_one(const Value* a, const Value* b) {
  const bool sizes_differ =
      a->type.constant_size() && b->type.constant_size() && a->type != b->type;
  return a != b && !a->op && !b->op && a->dtype() == b->dtype() && !sizes_differ;
}

/// Whether a buffer that is defined within the loop is allocated there, or is a view of the
/// iteration's own row of an output.
bool is_private(const Value* buffer, const Loop& loop) {
  while (buffer->op && is_view(*buffer->op)) {
    const Op& view = *buffer->op;
    buffer = view.operands[0];
    if (loop.body()->contains(buffer->block)) continue;
    return view.code == OpCode::index && view.operands.size() > 1 &&
           is_shifted_index(view.operands[1], loop);
  }
  return true;
}

/// Where a loop adds to one accumulator from outside.
struct Adds {
  /// The index along each axis if all adds have the same, and otherwise null.
  Values shared_indices;
  /// The least and greatest offset from the loop's index along the first axis, if all have one.
  std::optional<Range> offsets;

  void note(const Op& add, const Loop& loop, bool is_first) {
    const Values indices = add.operands_from(2);
    const auto offset = indices.empty() ? std::nullopt : offset_from(loop.index(), indices[0]);
    if (is_first) shared_indices = indices;
    for (std::size_t axis = 0; axis < shared_indices.size(); ++axis) {
      if (shared_indices[axis] != indices[axis]) shared_indices[axis] = nullptr;
    }
    if (!offset || *offset < -widest_band || *offset > widest_band || !(is_first || offsets)) {
      offsets.reset();
      return;
    }
    const Range known = offsets.value_or(Range{*offset, *offset});
    offsets = {std::min(known.low, *offset), std::max(known.high, *offset)};
  }
};

}  // namespace

Contention find_contention(const Loop& loop) {
  Contention contention;
  Values targets;
  std::unordered_map<const Value*, Adds> adds;
  walk(*loop.body(), [&](const Op& op) {
    if (op.code == OpCode::call_into) {
      // Where a callee adds is not known.
      const Values& parameters = op.callee()->parameters();
      const Values arguments = op.operands_from(op.operands.size() - parameters.size());
      for (std::size_t k = 0; k < arguments.size(); ++k) {
        if (!parameters[k]->type.is_writable() || loop.body()->contains(arguments[k]->block))
          continue;
        if (adds.insert_or_assign(arguments[k], Adds{}).second) targets.push_back(arguments[k]);
      }
    }
    if (op.code != OpCode::acc_add) return;
    if (loop.body()->contains(op.operands[0]->block)) {
      contention.is_hidden |= !is_private(op.operands[0], loop);
      return;
    }
    const auto [known, is_first] = adds.try_emplace(op.operands[0]);
    if (is_first) targets.push_back(op.operands[0]);
    known->second.note(op, loop, is_first);
  });
  for (Value* target : targets) {
    const auto& [indices, offsets] = adds[target];
    const bool is_alone = std::ranges::none_of(
        targets, [&](const Value* other) { return may_be_one(target, other); });
    if (is_alone && offsets) {
      contention.band = std::max(contention.band, offsets->high - offsets->low);
    } else if (!is_alone || std::ranges::none_of(indices, [&](const Value* i) {
                 return i && is_shifted_index(i, loop);
               })) {
      contention.accumulators.push_back(target);
    }
  }
  return contention;
}

}  // namespace adjoin::loops

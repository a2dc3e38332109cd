#include "loops/buffers/buffer_sharing.h"

#include <algorithm>

#include "ir/analysis/flow.h"
#include "ir/analysis/nest.h"
#include "ir/analysis/queries.h"
#include "ir/analysis/ranges.h"
#include "ir/loop.h"
#include "loops/buffers/storage.h"

namespace adjoin::loops {
namespace {

using namespace ir;

bool reads_a_temporary_in_step(const Value* row) {
  return std::ranges::any_of(inputs_read_in_step(row), [&](const Overwritable& input) {
    return input.array->block == row->block;
  });
}

/// `element` is what the loop yields for the indices from `first` up to `end`.
void add_pieces(const Loop& loop, const Value* element, std::int64_t first, std::int64_t end,
                std::vector<Piece>& pieces) {
  if (const Op* read = element->defined_by(OpCode::index); read && read->operands.size() == 2) {
    const Value* array = read->operands[0];
    if (offset_from(loop.index(), read->operands[1]) == -first &&
        array->type.dims[0] == Dim(end - first))
      pieces.push_back({array, first});
  }
  const Op* branch = element->defined_by(OpCode::branch);
  const Op* test = branch ? branch->operands[0]->defined_by(OpCode::lt) : nullptr;
  if (!test || test->operands[0] != loop.index() || !test->operands[1]->is_constant()) return;
  const std::int64_t cut = std::clamp(test->operands[1]->scalar.as_int(), first, end);
  add_pieces(loop, branch->regions[0]->yields[element->position()], first, cut, pieces);
  add_pieces(loop, branch->regions[1]->yields[element->position()], cut, end, pieces);
}

}  // namespace

std::vector<Overwritable> inputs_read_in_step(const Value* output) {
  const TabulateNest nest = TabulateNest::of(output);
  std::vector<Overwritable> inputs;
  if (!nest.innermost || nest.element->type.is_array()) return inputs;
  // If a row is computed from a temporary of its own block, the two share memory. The temporary
  // would then be written over a row of the input that has yet to be read.
  if (std::any_of(nest.arrays.begin() + 1, nest.arrays.end(), reads_a_temporary_in_step))
    return inputs;
  for (const Op* op : nest.innermost->ops) {
    const Value* array = op->code == OpCode::index ? nest.read_in_step(op->result()) : nullptr;
    if (!array || array->type != output->type || output->op->regions[0]->contains(array->block))
      continue;
    const auto known = std::ranges::find(inputs, array, &Overwritable::array);
    ++(known == inputs.end() ? inputs.emplace_back(Overwritable{array, 0}) : *known).reads;
  }
  return inputs;
}

std::vector<Overwrite> overwrites_of_donated(const Function& function,
                                             const std::vector<std::size_t>& donated) {
  const auto is_donated = [&](const Value* x) {
    return !x->op && x->block == function.body() && std::ranges::count(donated, x->position()) > 0;
  };
  std::vector<std::pair<std::size_t, std::vector<const Value*>>> choices;
  for (Value* result : function.results()) {
    auto& [number, arrays] = choices.emplace_back(choices.size(), std::vector<const Value*>());
    if (!result->type.is_array()) continue;
    arrays.push_back(update_root(result, *function.body()));
    for (const Overwritable& input : inputs_read_in_step(arrays[0])) arrays.push_back(input.array);
    std::erase_if(arrays,
                  [&](const Value* x) { return !is_donated(x) || x->type != result->type; });
  }
  // Results with the fewest choices pick first. In Adam, the new weights could overwrite the old
  // moments too, but the new moments have no other choice.
  std::ranges::stable_sort(choices, {}, [](const auto& choice) { return choice.second.size(); });
  std::vector<Overwrite> overwrites;
  ValueSet taken;
  for (const auto& [number, arrays] : choices) {
    const auto free =
        std::ranges::find_if(arrays, [&](const Value* x) { return !taken.contains(x); });
    if (free == arrays.end()) continue;
    taken.insert(*free);
    overwrites.push_back({(*free)->position(), number});
  }
  return overwrites;
}

bool can_be_built_in_its_stack(const Value* row, const Op& stack, const Liveness& liveness) {
  return row->block == stack.block && (is_tabulated(row) || row->defined_by(OpCode::dot)) &&
         row->type.constant_size() && liveness.uses_within(row, stack) == 1 &&
         !liveness.used_after(row, stack);
}

std::multimap<const Op*, const Op*> stacks_by_first_row(const Block& block,
                                                        const Liveness& liveness) {
  FlatMap<const Op*, std::vector<const Op*>> stacks_of;
  for (const Op* op : block.ops) {
    for (const Value* row : op->code == OpCode::stack ? op->operands : Values()) {
      if (can_be_built_in_its_stack(row, *op, liveness)) stacks_of[row->op].push_back(op);
    }
  }
  std::multimap<const Op*, const Op*> stacks;
  FlatSet<const Op*> seen;
  for (const Op* op : stacks_of.empty() ? std::vector<Op*>() : block.ops) {
    for (const Op* stack : stacks_of[op]) {
      if (seen.insert(stack).second) stacks.emplace(op, stack);
    }
  }
  return stacks;
}

std::vector<Piece> concatenated_pieces(const Value* whole) {
  std::vector<Piece> pieces;
  if (!is_tabulated(whole) || whole->type.rank() != 1) return pieces;
  const Loop loop(*whole->op);
  if (const auto count = loop.constant_count())
    add_pieces(loop, loop.output(whole->position()), 0, *count, pieces);
  return pieces;
}

}  // namespace adjoin::loops

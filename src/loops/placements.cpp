#include "loops/placements.h"

#include <algorithm>

#include "ir/loop.h"
#include "ir/ranges.h"

namespace adjoin::loops {
namespace {

using namespace ir;

bool is_tabulated_vector(const Value* array) {
  return array->defined_by(OpCode::for_loop) && Loop(*array->op).is_tabulate() &&
         array->type.rank() == 1;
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
  if (!is_tabulated_vector(output)) return {};
  const Loop loop(*output->op);
  std::vector<Overwritable> inputs;
  for (const Op* op : loop.body()->ops) {
    if (op->code != OpCode::index || op->operands.back() != loop.index() ||
        op->operands[0]->type != output->type || op->operands[0]->block == loop.body()) {
      continue;
    }
    const auto known = std::ranges::find(inputs, op->operands[0], &Overwritable::array);
    ++(known == inputs.end() ? inputs.emplace_back(Overwritable{op->operands[0], 0}) : *known)
          .reads;
  }
  return inputs;
}

std::vector<Piece> concatenated_pieces(const Value* whole) {
  std::vector<Piece> pieces;
  if (!is_tabulated_vector(whole)) return pieces;
  const Loop loop(*whole->op);
  if (const auto count = loop.constant_count())
    add_pieces(loop, loop.output(whole->position()), 0, *count, pieces);
  return pieces;
}

}  // namespace adjoin::loops

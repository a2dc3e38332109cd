#include "loops/lanes/position.h"

#include <algorithm>

#include "ir/analysis/liveness.h"
#include "ir/loop.h"
#include "ir/op_info.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// A longer chain of arithmetic counts as one term, which keeps the time for an access bounded.
constexpr int deepest_index = 6;

/// Indices wrap around in generated code, and so they do here.
std::int64_t multiply_add(std::int64_t a, std::int64_t b, std::int64_t c = 0) {
  return static_cast<std::int64_t>((static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b)) +
                                   static_cast<std::uint64_t>(c));
}

void add_multiple(Position& position, const Value* index, std::int64_t factor, int depth = 0) {
  const Op* op = depth < deepest_index ? index->op : nullptr;
  if (index->is_constant()) {
    position.offset = multiply_add(index->scalar.as_int(), factor, position.offset);
  } else if (op && (op->code == OpCode::add || op->code == OpCode::sub)) {
    add_multiple(position, op->operands[0], factor, depth + 1);
    add_multiple(position, op->operands[1], multiply_add(factor, op->code == OpCode::add ? 1 : -1),
                 depth + 1);
  } else if (op && op->code == OpCode::mul && op->operands[1]->is_constant()) {
    add_multiple(position, op->operands[0], multiply_add(factor, op->operands[1]->scalar.as_int()),
                 depth + 1);
  } else {
    std::int64_t& multiple = position.base.multiples[index];
    multiple = multiply_add(factor, 1, multiple);
  }
}

Position position_in(const Value* array, std::span<Value* const> indices) {
  Position position{.base = {.array = array}};
  if (const Op* row = array->defined_by(OpCode::index)) {
    position = position_in(row->operands[0], std::span(row->operands).subspan(1));
  } else if (array->defined_by(OpCode::reshape) && array->type.constant_size()) {
    position = position_in(array->op->operands[0], {});
  }
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    if (const auto row_size = array->type.inner(axis + 1).constant_size()) {
      add_multiple(position, indices[axis], *row_size);
    } else {
      position.base.rows.push_back(indices[axis]);
    }
  }
  return position;
}

}  // namespace

std::optional<std::int64_t> Position::step(const Op& loop) const {
  const Value* index = Loop(loop).index();
  const auto is_inside = [&](const Value* x) { return loop.regions[0]->contains(x->block); };
  const auto is_unknown = [&](const auto& term) {
    return term.first != index && is_inside(term.first);
  };
  if (is_inside(base.array) || std::ranges::any_of(base.rows, is_inside) ||
      std::ranges::any_of(base.multiples, is_unknown))
    return std::nullopt;
  const auto own = base.multiples.find(index);
  return own == base.multiples.end() ? 0 : own->second;
}

Position position_of(const Op& access) {
  return position_in(access.operands[0],
                     std::span(access.operands).subspan(access.code == OpCode::index ? 1 : 2));
}

Position position_in_a_vector(const Value* index) {
  Position position;
  add_multiple(position, index, 1);
  return position;
}

}  // namespace adjoin::loops

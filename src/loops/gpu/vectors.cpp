#include "loops/gpu/vectors.h"

#include <algorithm>

#include "ir/analysis/liveness.h"
#include "ir/analysis/queries.h"

namespace adjoin::gpu {
namespace {

using namespace ir;

/// A longer body is bound by its arithmetic, and would be compiled once for each lane.
constexpr std::size_t most_widened_ops = 250;
/// A body that loads more has enough under way at once, and would run out of registers.
constexpr std::ptrdiff_t most_widened_loads = 12;

/// Whether each of the array's rows starts a multiple of `width` elements into its allocation. A
/// part that `index` takes starts at a multiple of its own size, so only windows need a test.
bool has_aligned_rows(const Value* array, int width) {
  const Dim last = array->type.dims.back();
  if (!last.is_constant() || last.constant() % width != 0) return false;
  while (array->defined_by(OpCode::index) || array->defined_by(OpCode::reshape))
    array = array->op->operands[0];
  const Op* window = array->defined_by(OpCode::view);
  if (!window) return true;
  const Value* start = window->operands[1];
  return start->is_constant() && start->scalar.as_int() % width == 0 &&
         (is_whole_allocation(window->operands[0]) || has_aligned_rows(window->operands[0], width));
}

/// Lanes take turns op by op, which scratch would not survive. An inner loop is better spread over
/// more threads, unless it is nearly never run.
bool can_widen(const Block& body) {
  const auto is_straight = [](const Op* op) {
    return !is_loop(*op) && std::ranges::none_of(usual_regions(*op), [](const Block* region) {
      return contains(*region, OpCode::for_loop) || contains(*region, OpCode::while_loop);
    });
  };
  const auto loads = std::ranges::count_if(body.ops, [](const Op* op) { return is_load(*op); });
  return count_ops(body) <= most_widened_ops && loads <= most_widened_loads &&
         !contains(body, OpCode::alloc) && !contains(body, OpCode::tape_open) &&
         !contains(body, OpCode::tape_reserve) && std::ranges::all_of(body.ops, is_straight);
}

}  // namespace

bool is_whole_allocation(const Value* array) {
  while (array->defined_by(OpCode::reshape)) array = array->op->operands[0];
  return !array->op || array->op->code == OpCode::alloc || array->op->code == OpCode::result;
}

WideAccesses::WideAccesses(const Loop& loop, int width) : index_(loop.index()), width_(width) {
  varying_.insert(index_);
  for (const Op* op : loop.body()->ops) {
    const auto varies = [&](const Value* x) { return varying_.contains(x); };
    if (!op->regions.empty() || std::ranges::any_of(free_values(*op), varies))
      varying_.insert(op->results.begin(), op->results.end());
  }
}

bool WideAccesses::contains(const Op& op) const {
  if ((!is_load(op) && !is_store(op)) || op.operands[0]->type.rank() == 0) return false;
  if (op.code == OpCode::acc_add && op.as<AccAddAttributes>().atomic) return false;
  Values fixed = op.operands_from(is_load(op) ? 1 : 2);
  fixed.back() = op.operands[0];
  return is_index_plus_multiple(op.operands.back()) && has_aligned_rows(op.operands[0], width_) &&
         std::ranges::none_of(fixed, [&](const Value* x) { return varying_.contains(x); });
}

bool WideAccesses::is_index_plus_multiple(const Value* value) const {
  if (value == index_) return true;
  const Op* sum = value->defined_by(OpCode::add);
  if (!sum) return false;
  const bool varies_first = varying_.contains(sum->operands[0]);
  const Value* offset = sum->operands[varies_first ? 1 : 0];
  return !varying_.contains(offset) && is_multiple(offset) &&
         is_index_plus_multiple(sum->operands[varies_first ? 0 : 1]);
}

bool WideAccesses::is_multiple(const Value* value) const {
  if (value->is_constant()) return value->scalar.as_int() % width_ == 0;
  const auto is_one = [&](const Value* x) { return is_multiple(x); };
  if (value->defined_by(OpCode::add)) return std::ranges::all_of(value->op->operands, is_one);
  return value->defined_by(OpCode::mul) && value->op->operands[1]->is_constant() &&
         is_multiple(value->op->operands[1]);
}

int widest_vector_for(const Loop& loop) {
  if (!can_widen(*loop.body())) return 1;
  for (int width = widest_vector; width > 1; width /= 2) {
    if (loop.constant_count().value_or(1) % width != 0) continue;
    const WideAccesses wide(loop, width);
    std::int64_t bytes = 0;
    for (const Op* op : loop.body()->ops) {
      if (wide.contains(*op))
        bytes = std::max<std::int64_t>(bytes, width * byte_size(op->operands[0]->dtype()));
    }
    if (bytes > 0 && bytes <= vector_bytes) return width;
  }
  return 1;
}

int widest_vector_for(std::int64_t length, DType dtype) {
  int width = widest_vector;
  while (length % width != 0 || width * byte_size(dtype) > vector_bytes) width /= 2;
  return width;
}

}  // namespace adjoin::gpu

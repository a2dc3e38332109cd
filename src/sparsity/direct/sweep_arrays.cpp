// The ops that only move elements. They rearrange the tables of slopes, and emit no derivative
// code.
#include <utility>

#include "sparsity/direct/sweep.h"
#include "sparsity/pattern.h"

namespace adjoin::sparsity {

using namespace ir;

void DirectSweep::move_elements(const Op& op) {
  switch (op.code) {
    case OpCode::index:
      define(op.result(), part_of(op.operands[0], op.operands_from(1), op.result()->type));
      break;
    case OpCode::reshape: define(op.result(), slopes_in_each_run(op.operands[0])); break;
    case OpCode::update: define(op.result(), updated(op)); break;
    case OpCode::stack: define(op.result(), stacked(op)); break;
    case OpCode::acc_open:
      if (scope_->space().size() * size_of(op.result()->type) > most_elements)
        throw NotApplicable();
      accumulators_[op.result()] = {scope_, uncertain_depth_};
      tangents_[op.result()] = {scope_};
      accumulate(op.result(), op.operands[0], {});
      break;
    case OpCode::acc_add: accumulate(op.operands[0], op.operands[1], op.operands_from(2)); break;
    case OpCode::acc_close: {
      const std::int64_t size = scope_->space().size() * size_of(op.result()->type);
      define(op.result(),
             sum_up(accumulators_.at(op.operands[0]).additions, static_cast<std::int32_t>(size)));
      accumulators_.erase(op.operands[0]);
      break;
    }
    default: throw NotApplicable();
  }
}

std::vector<std::int64_t> DirectSweep::starts_of(const Value* value, const Values& indices) {
  Space& space = scope_->space();
  const auto found = tangents_.find(value);
  const std::int32_t runs_for_each =
      found == tangents_.end() ? 1 : space.size() / found->second.scope->space().size();
  const std::int64_t size = size_of(value->type);
  std::vector<std::int64_t> starts(space.size());
  for (std::int32_t run = 0; run < space.size(); ++run) starts[run] = (run / runs_for_each) * size;
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    const Space::Integers* known = space.known((*this)(indices[axis]));
    if (!known) throw NotApplicable();
    const std::int64_t stride = size_of(value->type.inner(axis + 1));
    for (std::int32_t run = 0; run < space.size(); ++run) {
      if (!space.is_live(run)) continue;
      const std::int64_t index = (*known)[run];
      if (index < 0 || index >= value->type.dims[axis].constant()) throw NotApplicable();
      starts[run] += index * stride;
    }
  }
  return starts;
}

Slopes DirectSweep::part_of(const Value* array, const Values& indices, const Type& part) {
  const SharedSlopes source = slopes_of(array);
  const std::vector<std::int64_t> starts = starts_of(array, indices);
  const std::int64_t size = size_of(part);
  Slopes result;
  for (std::int32_t run = 0; run < std::ssize(starts); ++run)
    result.append(scope_->space().is_live(run) ? source.get() : nullptr, starts[run], size);
  return result;
}

SharedSlopes DirectSweep::slopes_in_each_run(const Value* value) {
  SharedSlopes slopes = slopes_of(value);
  if (!slopes || tangents_.at(value).scope == scope_) return slopes;
  slopes = std::make_shared<const Slopes>(part_of(value, {}, value->type));
  sweep_state_.spend(slopes->all.size() + slopes->offsets.size());
  return slopes;
}

SharedSlopes DirectSweep::slopes_from_here(const Value* value) {
  const SharedSlopes slopes = slopes_in_each_run(value);
  if (!slopes) return nullptr;
  const std::int64_t size = size_of(value->type);
  if (std::cmp_greater(size, most_terms)) throw NotApplicable();
  const std::int32_t runs = scope_->space().size();
  std::vector<Slopes> by_element;
  for (std::int64_t k = 0; k < size; ++k) {
    Slopes element;
    for (std::int32_t run = 0; run < runs; ++run) element.append(slopes.get(), (run * size) + k, 1);
    by_element.push_back(scope_->keep(scope_->load(element)));
  }
  const auto result = std::make_shared<Slopes>();
  for (std::int32_t run = 0; run < runs; ++run) {
    for (const Slopes& element : by_element) result->append(&element, run, 1);
  }
  return result;
}

Slopes DirectSweep::updated(const Op& op) {
  const SharedSlopes whole = slopes_in_each_run(op.operands[0]);
  const SharedSlopes part = slopes_in_each_run(op.operands[1]);
  const std::vector<std::int64_t> starts = starts_of(op.operands[0], op.operands_from(2));
  const std::int64_t size = size_of(op.operands[0]->type);
  const std::int64_t part_size = size_of(op.operands[1]->type);
  Slopes result;
  for (std::int32_t run = 0; size > 0 && run < std::ssize(starts); ++run) {
    const std::int64_t before = starts[run] % size;
    result.append(whole.get(), run * size, before);
    result.append(part.get(), run * part_size, part_size);
    result.append(whole.get(), (run * size) + before + part_size, size - before - part_size);
  }
  return result;
}

Slopes DirectSweep::stacked(const Op& op) {
  std::vector<SharedSlopes> parts;
  parts.reserve(op.operands.size());
  for (const Value* part : op.operands) parts.push_back(slopes_in_each_run(part));
  const std::int64_t size = size_of(op.operands[0]->type);
  Slopes result;
  for (std::int32_t run = 0; run < scope_->space().size(); ++run) {
    for (const SharedSlopes& part : parts) result.append(part.get(), run * size, size);
  }
  return result;
}

void DirectSweep::accumulate(const Value* accumulator, const Value* part, const Values& indices) {
  Accumulator& sums = accumulators_.at(accumulator);
  const SharedSlopes added =
      sums.uncertain_depth == uncertain_depth_ ? slopes_in_each_run(part) : slopes_from_here(part);
  if (!added) return;
  sweep_state_.spend(added->all.size());
  const std::vector<std::int64_t> starts = starts_of(accumulator, indices);
  const std::int64_t size = size_of(part->type);
  for (std::int32_t run = 0; run < std::ssize(starts); ++run) {
    for (std::int64_t k = 0; k < size; ++k) {
      for (const Slope& slope : added->of((run * size) + k))
        sums.additions.emplace_back(starts[run] + k, slope);
    }
  }
}

}  // namespace adjoin::sparsity

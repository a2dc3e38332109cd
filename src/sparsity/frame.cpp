#include "sparsity/frame.h"

#include <algorithm>

#include "runtime/interrupt.h"

namespace adjoin::sparsity {
namespace {

using ir::OpCode;

constexpr int blocks_between_polls = 1 << 10;

}  // namespace

Frame::Frame(Analysis& analysis, const NumberedFunction& function)
    : analysis_(analysis),
      facts_(analysis.facts),
      function_(function),
      values_(function.first_frame()) {}

Data Frame::call(Analysis& analysis, const NumberedFunction& function, Data arguments) {
  Frame frame(analysis, function);
  frame.set(function.body().arguments, std::move(arguments));
  frame.run(function.body());
  return frame.get(function.body().yields);
}

Data Frame::get(const Slots& slots) const {
  Data data;
  data.reserve(slots.size());
  for (const std::uint32_t slot : slots) data.push_back(values_[slot]);
  return data;
}

void Frame::set(const Slots& slots, Data data) {
  for (std::size_t k = 0; k < slots.size(); ++k) values_[slots[k]] = std::move(data[k]);
}

FactArray::Indices Frame::indices_from(const Step& step, std::size_t first) {
  analysis_.indices.clear();
  for (std::size_t k = first; k < step.operands.size(); ++k)
    analysis_.indices.push_back(values_[step.operands[k]].scalar);
  return analysis_.indices;
}

runtime::Extents Frame::shape_of(const ir::Type& type) const {
  runtime::Extents shape;
  shape.reserve(type.rank());
  for (const ir::Dim& dim : type.dims) {
    const Fact size = dim.is_constant() ? integer_fact(dim.constant())
                                        : values_[function_.slot_of(dim.value())].scalar;
    shape.push_back(size.is_constant() ? std::max<std::int64_t>(size.bits, 0) : unknown_size);
  }
  return shape;
}

void Frame::run(const Steps& block) {
  analysis_.steps = (analysis_.steps + 1) % blocks_between_polls;
  if (analysis_.steps == 0) runtime::poll_for_interrupt();
  for (const Step& step : block.steps) {
    if (step.is_scalar) {
      const Slots& x = step.operands;
      values_[step.results[0]].scalar =
          facts_.apply(*step.op, values_[x[0]].scalar, values_[x[1]].scalar, values_[x[2]].scalar);
    } else {
      run_on_arrays(step);
    }
  }
}

void Frame::run_on_arrays(const Step& step) {
  const auto operand = [&](std::size_t k) -> const Datum& { return values_[step.operands[k]]; };
  const auto result_shape = [&] { return shape_of(step.op->result()->type); };
  Datum result;
  switch (step.op->code) {
    case OpCode::for_loop:
    case OpCode::while_loop: run_loop(step); return;
    case OpCode::branch: run_branch(step); return;
    case OpCode::call: run_call(step); return;
    case OpCode::acc_add: add_to_accumulator(step); return;
    case OpCode::tape_write: write_to_tape(step); return;
    case OpCode::index:
      result = step.operands.size() == 1 ? operand(0)
                                         : operand(0).array->read(facts_, indices_from(step, 1));
      break;
    case OpCode::update:
      result = operand(step.operands.size() == 2 ? 1 : 0).copy();
      if (step.operands.size() > 2)
        result.array->write(facts_, indices_from(step, 2), operand(1), Write::replace);
      break;
    case OpCode::stack:
      result = Datum::filled(facts_, result_shape(), {});
      for (std::int64_t k = 0; k < std::ssize(step.operands); ++k)
        result.array->write(facts_, std::array{integer_fact(k)}, operand(k), Write::replace);
      break;
    case OpCode::reshape:
      result = operand(0).array ? operand(0).array->reshaped(facts_, result_shape())
                                : Datum::filled(facts_, result_shape(), operand(0).scalar);
      break;
    case OpCode::acc_open: result = opened(operand(0).copy()); break;
    case OpCode::acc_close:
      result = operand(0);
      analysis_.references.erase(result.array.get());
      break;
    case OpCode::tape_open: {
      runtime::Extents shape = result_shape();
      shape.insert(shape.begin(), unknown_size);
      result = opened(Datum::filled(facts_, shape, {}));
      break;
    }
    case OpCode::tape_close: result = close_tape(step); break;
    case OpCode::recall: result = operand(1); break;
    default: run_opaque(step); return;
  }
  values_[step.results[0]] = std::move(result);
}

void Frame::run_opaque(const Step& step) {
  const ir::Op& op = *step.op;
  Fact any = Fact::varying();
  for (std::size_t k = 0; k < op.operands.size(); ++k) {
    if (!op.operands[k]->type.is_writable())
      any = facts_.join(any, values_[step.operands[k]].summary(facts_));
  }
  for (std::size_t k = 0; k < op.operands.size(); ++k) {
    if (!op.operands[k]->type.is_writable()) continue;
    values_[step.operands[k]].array->widen_all(facts_,
                                               facts_.picked_by(any, analysis_.control.inputs));
  }
  // Some results may be the sizes of others.
  for (const std::uint32_t slot : step.results) values_[slot] = {any};
  for (std::size_t k = 0; k < op.results.size(); ++k)
    values_[step.results[k]] = Datum::filled(facts_, shape_of(op.results[k]->type), any);
}

Datum Frame::opened(Datum reference) {
  analysis_.references[reference.array.get()] = {.uncertain_depth =
                                                     analysis_.control.uncertain_depth};
  return reference;
}

void Frame::add_to_accumulator(const Step& step) {
  FactArray& sums = *values_[step.operands[0]].array;
  const Analysis::Control control = analysis_.control;
  const bool is_sure = control.uncertain_depth == 0 ||
                       control.uncertain_depth == analysis_.references.at(&sums).uncertain_depth;
  Datum part = values_[step.operands[1]];
  if (!is_sure && control.inputs != empty_set)
    part.widen_all(facts_, Fact::varying(control.inputs));
  sums.write(facts_, indices_from(step, 2), part, is_sure ? Write::add : Write::perhaps_add);
}

/// A run writes each position once, so a position's fact is the join of all the entries written
/// there.
void Frame::write_to_tape(const Step& step) {
  FactArray& others = *values_[step.operands[0]].array;
  Datum entry = values_[step.operands[1]];
  const Fact position = values_[step.operands[2]].scalar;
  if (analysis_.control.inputs != empty_set)
    entry.widen_all(facts_, Fact::varying(analysis_.control.inputs));
  if (position.is_constant()) {
    auto& entries = analysis_.references.at(&others).entries;
    entries.try_emplace(position.bits, entry).first->second.widen(facts_, entry);
  } else {
    others.write(facts_, std::array{position}, entry, Write::perhaps_replace);
  }
}

Datum Frame::close_tape(const Step& step) {
  const FactArray& others = *values_[step.operands[0]].array;
  const runtime::Extents shape = shape_of(step.op->result()->type);
  const Datum result = Datum::filled(facts_, shape, {});
  const Datum any = others.read(facts_, std::array{integer_fact(0)});
  for (std::int64_t position = 0; position < std::abs(shape[0]); ++position)
    result.array->write(facts_, std::array{integer_fact(position)}, any, Write::replace);
  for (const auto& [position, entry] : analysis_.references.at(&others).entries)
    result.array->write(facts_, std::array{integer_fact(position)}, entry, Write::perhaps_replace);
  analysis_.references.erase(&others);
  return result;
}

}  // namespace adjoin::sparsity

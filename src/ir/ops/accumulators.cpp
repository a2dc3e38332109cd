// Accumulators and tapes: arrays that are written from inside loops and read only when closed.
// In reverse, the reference stands for the closed array's cotangent and each write becomes a read.
#include <algorithm>
#include <cstring>

#include <cmath>
#include "ir/ops/rules.h"

namespace adjoin::ops {
namespace {

using namespace ir;

const Type& reference_type(const Op& op, Kind kind) {
  expect(op, !op.operands.empty() && op.operands[0]->type.kind == kind,
         kind == Kind::tape ? "takes a tape" : "takes an accumulator");
  return op.operands[0]->type;
}

Types acc_open_type(const Op& op, const Types& /*declared*/) {
  expect_operands(op, 1);
  expect(op, op.operands[0]->type.is_array(), "takes an array");
  return {op.operands[0]->type.with(Kind::accumulator)};
}

Types acc_add_type(const Op& op, const Types& /*declared*/) {
  expect(op, op.operands.size() >= 2, "takes an accumulator and a part");
  const Type& target = op.operands[0]->type;
  if (target.kind == Kind::buffer) {
    expect(op, op.operands[1]->type.is_scalar(), "adds only scalars to a buffer");
  } else {
    reference_type(op, Kind::accumulator);
  }
  expect_type(op, op.operands[1]->type, indexed_type(op, target, 2));
  return {};
}

Types acc_close_type(const Op& op, const Types& /*declared*/) {
  expect_operands(op, 1);
  return {reference_type(op, Kind::accumulator).with(Kind::value)};
}

void evaluate_acc_open(Evaluation& e) {
  Datum& sums = e.results.emplace_back(writable(e.operands[0]));
  const DType dtype = sums.tensor.dtype();
  if (dtype == DType::f32 || is_half(dtype))
    sums.totals = std::make_shared<std::unordered_map<const void*, double>>();
}

void evaluate_acc_add(Evaluation& e) {
  const Tensor part = indexed_part(e, e.operands[0].tensor, 2);
  const auto& totals = e.operands[0].totals;
  for (std::int64_t k = 0; k < part.size(); ++k) {
    Scalar sum = combine(Combine::sum, part.get(k), e.operands[1].get(k));
    if (totals && std::isfinite(sum.as_double())) {
      const void* place = static_cast<const std::byte*>(part.data()) + (k * byte_size(sum.dtype()));
      double& total = totals->try_emplace(place, part.get(k).as_double()).first->second;
      total += e.operands[1].get(k).as_double();
      sum = Scalar::from_double(sum.dtype(), total);
    }
    part.set(k, sum);
  }
}

Types tape_open_type(const Op& op, const Types& declared) {
  expect_operands(op, 0);
  return {declared_type(op, declared).with(Kind::tape)};
}

Types tape_write_type(const Op& op, const Types& /*declared*/) {
  expect_operands(op, 3);
  expect_type(op, op.operands[1]->type, reference_type(op, Kind::tape).with(Kind::value));
  expect_type(op, op.operands[2]->type, {DType::i64});
  return {};
}

template <Kind kind>
Types tape_entries_type(const Op& op, const Types& /*declared*/) {
  expect_operands(op, 2);
  expect_type(op, op.operands[1]->type, {DType::i64});
  return {reference_type(op, Kind::tape).outer(op.operands[1]).with(kind)};
}

void evaluate_tape_open(Evaluation& e) {
  e.shape.insert(e.shape.begin(), 0);
  e.results.emplace_back().tape = std::make_shared<Tensor>(e.op.result()->dtype(), e.shape);
}

/// The first `count` entries, with room made for them.
Tensor reserve(const Evaluation& e, std::int64_t count) {
  Tensor& entries = *e.operands[0].tape;
  runtime::Extents shape = entries.shape();
  if (count > shape[0]) {
    shape[0] = std::max(count, 2 * shape[0]);
    Tensor grown(entries.dtype(), shape, e.op.where);
    std::memcpy(grown.data(), entries.data(), entries.bytes());
    entries = std::move(grown);
  }
  shape[0] = count;
  return entries.part(0, shape);
}

void evaluate_tape_write(Evaluation& e) {
  assign(indexed_part(e, reserve(e, e.operands[2].scalar.as_int() + 1), 2), e.operands[1]);
}

void evaluate_tape_entries(Evaluation& e) { e.results = {reserve(e, e.shape[0])}; }

void pass_cotangent_on(const Op& op, Cotangents& cotangents) {
  if (Value* total = cotangents.total(op.result())) cotangents.add(op.operands[0], total);
}

void transpose_write(const Op& op, Cotangents& cotangents) {
  if (Value* total = cotangents.total(op.operands[0])) {
    cotangents.add(op.operands[1], cotangents.builder().index(total, op.operands_from(2)));
  }
}

constexpr unsigned writes = touches_reference | linear;

constexpr std::array accumulator_rows = {
    OpInfo{.code = OpCode::acc_open,
           .name = "acc_open",
           .traits = writes,
           .attributes = attributes_like<AccOpenAttributes>,
           .infer = acc_open_type,
           .evaluate = evaluate_acc_open,
           .transpose = pass_cotangent_on},
    OpInfo{.code = OpCode::acc_add,
           .name = "acc_add",
           .traits = writes | may_fail,
           .cost = 2,
           .attributes = attributes_like<AccAddAttributes>,
           .infer = acc_add_type,
           .evaluate = evaluate_acc_add,
           .transpose = transpose_write},
    OpInfo{
        .code = OpCode::acc_close,
        .name = "acc_close",
        .traits = writes,
        .infer = acc_close_type,
        .evaluate = [](Evaluation& e) { e.results.emplace_back(std::move(e.operands[0].tensor)); },
        .transpose = pass_cotangent_on},
    OpInfo{.code = OpCode::tape_open,
           .name = "tape_open",
           .traits = writes,
           .infer = tape_open_type,
           .evaluate = evaluate_tape_open,
           .transpose = [](const Op&, Cotangents&) {}},
    OpInfo{.code = OpCode::tape_write,
           .name = "tape_write",
           .traits = writes | may_fail,
           .cost = 2,
           .infer = tape_write_type,
           .evaluate = evaluate_tape_write,
           .transpose = transpose_write},
    OpInfo{.code = OpCode::tape_close,
           .name = "tape_close",
           .traits = writes,
           .infer = tape_entries_type<Kind::value>,
           .evaluate = evaluate_tape_entries,
           .transpose = pass_cotangent_on},
    OpInfo{.code = OpCode::tape_reserve,
           .name = "tape_reserve",
           .traits = touches_reference | may_fail,
           .cost = 2,
           .infer = tape_entries_type<Kind::buffer>,
           .evaluate = evaluate_tape_entries},
};

}  // namespace

std::span<const ir::OpInfo> accumulator_ops() { return accumulator_rows; }

}  // namespace adjoin::ops

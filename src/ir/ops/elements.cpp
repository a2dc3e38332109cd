// Reading, replacing and listing the elements or rows of an array.
#include "ir/ops/rules.h"

namespace adjoin::ops {
namespace {

using namespace ir;

Types index_type(const Op& op, const Types& /*declared*/) {
  expect(op, !op.operands.empty(), "takes an array");
  const Type& whole = op.operands[0]->type;
  expect(op, whole.kind == Kind::value || whole.kind == Kind::buffer, "takes an array or buffer");
  const Type part = indexed_type(op, whole, 1);
  return {part.is_scalar() ? part : part.with(whole.kind)};
}

void evaluate_index(Evaluation& e) {
  e.results = {Datum::value_of(indexed_part(e, e.operands[0].to_tensor(), 1))};
  // The row is copied, since one that shared the array's memory would force the next update to copy
  // the whole array.
  if (e.op.result()->type.is_array()) e.results[0].tensor = e.results[0].tensor.copy();
}

void transpose_index(const Op& op, Cotangents& cotangents) {
  if (Value* total = cotangents.total(op.result())) {
    cotangents.add_at(op.operands[0], total, op.operands_from(1));
  }
}

Types update_type(const Op& op, const Types& /*declared*/) {
  expect(op, op.operands.size() >= 2 && !op.operands[0]->type.is_reference(),
         "takes an array and a part");
  expect_type(op, op.operands[1]->type, indexed_type(op, op.operands[0]->type, 2));
  return {op.operands[0]->type};
}

void evaluate_update(Evaluation& e) {
  if (e.operands.size() == 2) {
    e.results = {e.operands[1]};
    return;
  }
  Tensor result = writable(e.operands[0]);
  assign(indexed_part(e, result, 2), e.operands[1]);
  e.results.emplace_back(std::move(result));
}

/// The new part takes that part's cotangent, and the old array all the rest.
void transpose_update(const Op& op, Cotangents& cotangents) {
  Value* total = cotangents.total(op.result());
  if (!total) return;
  Builder& builder = cotangents.builder();
  Value* part = op.operands[1];
  const Values indices = op.operands_from(2);
  cotangents.add(part, builder.index(total, indices));
  cotangents.add(op.operands[0],
                 builder.update(total, builder.zeros(derivative_type(part->type)), indices));
}

Types stack_type(const Op& op, const Types& /*declared*/) {
  expect(op, !op.operands.empty() && !op.operands[0]->type.is_reference(), "takes some values");
  for (const Value* part : op.operands) expect_type(op, part->type, op.operands[0]->type);
  return {op.operands[0]->type.outer(std::ssize(op.operands))};
}

void evaluate_stack(Evaluation& e) {
  Tensor result(e.op.result()->dtype(), e.shape, e.op.where);
  const std::int64_t part_size = result.size() / e.shape[0];
  for (std::int64_t k = 0; k < e.shape[0]; ++k) {
    assign(result.part(k * part_size, {part_size}), e.operands[k]);
  }
  e.results.emplace_back(std::move(result));
}

void transpose_stack(const Op& op, Cotangents& cotangents) {
  Value* total = cotangents.total(op.result());
  if (!total) return;
  Builder& builder = cotangents.builder();
  for (std::int64_t k = 0; k < std::ssize(op.operands); ++k) {
    cotangents.add(op.operands[k], builder.index(total, {builder.integer(k)}));
  }
}

constexpr std::array element_rows = {
    OpInfo{.code = OpCode::index,
           .name = "index",
           .traits = linear | may_fail,
           .infer = index_type,
           .evaluate = evaluate_index,
           .transpose = transpose_index},
    OpInfo{.code = OpCode::update,
           .name = "update",
           .traits = linear | may_fail,
           .infer = update_type,
           .evaluate = evaluate_update,
           .transpose = transpose_update},
    OpInfo{.code = OpCode::stack,
           .name = "stack",
           .traits = linear,
           .infer = stack_type,
           .evaluate = evaluate_stack,
           .transpose = transpose_stack},
};

}  // namespace

std::span<const ir::OpInfo> element_ops() { return element_rows; }

}  // namespace adjoin::ops

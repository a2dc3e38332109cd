// Explicit memory, as it stands after buffer assignment.
#include <cstring>

#include "ir/ops/rules.h"

namespace adjoin::ops {
namespace {

using namespace ir;

Types buffer_type(const Op& op, const Types& declared) {
  expect_operands(op, 0);
  return {declared_type(op, declared).with(Kind::buffer)};
}

void evaluate_allocation(Evaluation& e) {
  Tensor buffer(e.op.result()->dtype(), e.shape, e.op.where);
  // All ones is a NaN, so that a read of memory that nothing wrote shows in the tests.
  std::memset(buffer.data(), 0xff, buffer.bytes());
  e.results.emplace_back(std::move(buffer));
}

Types release_type(const Op& op, const Types& /*declared*/) {
  expect_operands(op, 1);
  const Kind kind = op.operands[0]->type.kind;
  expect(op, kind == Kind::buffer || kind == Kind::tape, "takes a buffer or a tape");
  return {};
}

Types store_type(const Op& op, const Types& /*declared*/) {
  expect(op, op.operands.size() >= 2 && op.operands[0]->type.kind == Kind::buffer,
         "takes a buffer and a scalar");
  expect(op, op.operands[1]->type.is_scalar(), "stores a scalar");
  expect_type(op, op.operands[1]->type, indexed_type(op, op.operands[0]->type, 2));
  return {};
}

void evaluate_store(Evaluation& e) {
  assign(indexed_part(e, e.operands[0].tensor, 2), e.operands[1]);
}

constexpr std::array buffer_rows = {
    OpInfo{.code = OpCode::alloc,
           .name = "alloc",
           .traits = touches_reference | may_fail,
           .cost = 0,
           .infer = buffer_type,
           .evaluate = evaluate_allocation},
    OpInfo{.code = OpCode::release,
           .name = "release",
           .traits = touches_reference,
           .cost = 0,
           .infer = release_type,
           .evaluate = [](Evaluation&) {}},
    OpInfo{.code = OpCode::result,
           .name = "result",
           .traits = touches_reference | may_fail,
           .cost = 0,
           .attributes = attributes_like<ResultAttributes>,
           .infer = buffer_type,
           .evaluate = evaluate_allocation},
    OpInfo{.code = OpCode::store,
           .name = "store",
           .traits = touches_reference | may_fail,
           .infer = store_type,
           .evaluate = evaluate_store},
};

}  // namespace

std::span<const ir::OpInfo> buffer_ops() { return buffer_rows; }

}  // namespace adjoin::ops

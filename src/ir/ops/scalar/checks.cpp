// Ops that pass a scalar on, or fail.
#include "ir/ops/scalar/elementwise.h"
#include "runtime/faults.h"

namespace adjoin::ops {
namespace {

using namespace ir;

Types check_index_type(const Op& op, const Types& /*declared*/) {
  expect_operands(op, 2);
  for (const Value* operand : op.operands) expect_type(op, operand->type, {DType::i64});
  return {{DType::i64}};
}

Scalar check_index(const Op& op, Scalars x) {
  const std::int64_t index = x[0].as_int();
  const std::int64_t size = x[1].as_int();
  if (size < 0 || index < -size || index >= size) runtime::raise_bad_index(op.where, index, size);
  return Scalar::from_int(DType::i64, index < 0 ? index + size : index);
}

Types require_type(const Op& op, const Types& /*declared*/) {
  expect(op, op.operands.size() >= 2 && op.operands.size() <= 2 + runtime::max_fault_details,
         "takes a scalar, a condition and up to four details");
  expect(op, op.operands[0]->type.is_scalar(), "passes on a scalar");
  expect_type(op, op.operands[1]->type, {DType::boolean});
  for (const Value* detail : op.operands_from(2)) expect_type(op, detail->type, {DType::i64});
  return {op.operands[0]->type};
}

Scalar require(const Op& op, Scalars x) {
  if (x[1].as_int()) return x[0];
  std::vector<std::int64_t> details;
  for (const Scalar detail : x.subspan(2)) details.push_back(detail.as_int());
  const auto& requirement = op.as<RequireAttributes>();
  runtime::raise_requirement(requirement.error, op.where, requirement.message, details);
}

constexpr std::array check_rows = {
    OpInfo{.code = OpCode::check_index,
           .name = "check_index",
           .traits = may_fail,
           .cost = 2,
           .infer = check_index_type,
           .evaluate_scalar = check_index},
    OpInfo{.code = OpCode::require,
           .name = "require",
           .traits = may_fail,
           .attributes = attributes_like<RequireAttributes>,
           .infer = require_type,
           .evaluate_scalar = require,
           .partial = [](const Partial& p) -> Value* { return p.tangent; }},
};

}  // namespace

std::span<const ir::OpInfo> check_ops() { return check_rows; }

}  // namespace adjoin::ops

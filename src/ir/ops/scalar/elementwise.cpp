#include "ir/ops/scalar/elementwise.h"

namespace adjoin::ops {

using namespace ir;

Dims common_shape(const Op& op, std::size_t count) {
  expect_operands(op, count);
  Dims dims;
  for (const Value* operand : op.operands) {
    expect(op, !operand->type.is_reference(), "takes values, not references");
    if (operand->type.rank() == 0) continue;
    if (dims.empty()) dims = operand->type.dims;
    expect_type(op, operand->type, {operand->dtype(), dims});
  }
  return dims;
}

Type common_type(const Op& op, std::size_t count, Domain domain) {
  Dims dims = common_shape(op, count);
  const DType dtype = op.operands[0]->dtype();
  for (const Value* operand : op.operands) expect_type(op, {operand->dtype()}, {dtype});
  switch (domain) {
    case Domain::any: break;
    case Domain::numbers: expect(op, dtype != DType::boolean, "takes numbers, not bool"); break;
    case Domain::floats: expect(op, is_float(dtype), "takes floats"); break;
    case Domain::integers: expect(op, is_integer(dtype), "takes integers"); break;
    case Domain::bits: expect(op, !is_float(dtype), "takes integers or bool"); break;
  }
  return {dtype, std::move(dims)};
}

bool less(Scalar a, Scalar b) {
  if (is_float(a.dtype())) return a.as_double() < b.as_double();
  if (a.dtype() != DType::u64) return a.as_int() < b.as_int();
  return static_cast<std::uint64_t>(a.as_int()) < static_cast<std::uint64_t>(b.as_int());
}

}  // namespace adjoin::ops

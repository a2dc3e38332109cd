// Comparisons, bits, choices and conversions.
#include <algorithm>

#include "ir/ops/scalar/elementwise.h"

namespace adjoin::ops {
namespace {

using namespace ir;

Types comparison_type(const Op& op, const Types& /*declared*/) {
  return {common_type(op, 2, Domain::any).with(DType::boolean)};
}

bool equal(Scalar a, Scalar b) {
  return is_float(a.dtype()) ? a.as_double() == b.as_double() : a == b;
}

template <class Operation>
Scalar bitwise(const Op& /*op*/, Scalars x) {
  return Scalar::from_int(x[0].dtype(), Operation()(x[0].as_int(), x[1].as_int()));
}

Scalar invert(const Op& /*op*/, Scalars x) {
  const std::int64_t bits = x[0].as_int();
  return Scalar::from_int(x[0].dtype(), x[0].dtype() == DType::boolean ? bits ^ 1 : ~bits);
}

Scalar shift(const Op& op, Scalars x) {
  const DType dtype = x[0].dtype();
  const auto count = static_cast<std::uint64_t>(x[1].as_int());
  if (op.code == OpCode::shr && is_signed_integer(dtype)) {
    return Scalar::from_int(dtype, x[0].as_int() >> std::min<std::uint64_t>(count, 63));
  }
  if (count >= 64) return Scalar::from_int(dtype, 0);
  const auto bits = static_cast<std::uint64_t>(x[0].as_int());
  return Scalar::from_int(dtype,
                          std::int64_t(op.code == OpCode::shl ? bits << count : bits >> count));
}

Types select_type(const Op& op, const Types& /*declared*/) {
  Dims dims = common_shape(op, 3);
  expect_type(op, {op.operands[0]->dtype()}, {DType::boolean});
  expect_type(op, {op.operands[2]->dtype()}, {op.operands[1]->dtype()});
  return {{op.operands[1]->dtype(), std::move(dims)}};
}

Value* select_partial(const Partial& p) {
  const Expr zero = p.tangent.like(0);
  return p.operand == 1 ? select(p.x(0), p.tangent, zero) : select(p.x(0), zero, p.tangent);
}

Types cast_type(const Op& op, const Types& declared) {
  return {{declared_type(op, declared).dtype, common_shape(op, 1)}};
}

Types bitcast_type(const Op& op, const Types& declared) {
  Types types = cast_type(op, declared);
  const DType from = op.operands[0]->dtype();
  const DType to = types[0].dtype;
  expect(op, byte_size(from) == byte_size(to) && from != DType::boolean && to != DType::boolean,
         "needs two number types of one width");
  return types;
}

Scalar reinterpret(const Op& op, Scalars x) {
  std::int64_t memory = 0;
  x[0].store(&memory);
  return Scalar::load(op.result()->dtype(), &memory);
}

/// With a second operand it is a probe (autodiff/probes.h).
Types stop_gradient_type(const Op& op, const Types& /*declared*/) {
  if (op.operands.size() != 2) return {common_type(op, 1, Domain::any)};
  if (op.operands[0]->dtype() != DType::boolean) return {common_type(op, 2, Domain::floats)};
  expect(op, is_float(op.operands[1]->dtype()), "watches a float");
  return {{DType::boolean, common_shape(op, 2)}};
}

constexpr auto binary_bits = like_operands<2, Domain::bits>;

constexpr std::array logic_rows = {
    with<ConditionAttributes>(row(
        OpCode::eq, "eq", comparison_type,
        [](const Op&, Scalars x) { return Scalar::from_bool(equal(x[0], x[1])); }, nullptr,
        commutative | jumps)),
    with<ConditionAttributes>(row(
        OpCode::ne, "ne", comparison_type,
        [](const Op&, Scalars x) { return Scalar::from_bool(!equal(x[0], x[1])); }, nullptr,
        commutative | jumps)),
    with<ConditionAttributes>(row(
        OpCode::lt, "lt", comparison_type,
        [](const Op&, Scalars x) { return Scalar::from_bool(less(x[0], x[1])); }, nullptr, jumps)),
    with<ConditionAttributes>(row(
        OpCode::le, "le", comparison_type,
        [](const Op&, Scalars x) {
          return Scalar::from_bool(less(x[0], x[1]) || equal(x[0], x[1]));
        },
        nullptr, jumps)),
    with<ConditionAttributes>(
        row(OpCode::bit_and, "and", binary_bits, bitwise<std::bit_and<>>, nullptr, commutative)),
    row(OpCode::bit_or, "or", binary_bits, bitwise<std::bit_or<>>, nullptr, commutative),
    row(OpCode::bit_xor, "xor", binary_bits, bitwise<std::bit_xor<>>, nullptr, commutative),
    row(OpCode::bit_not, "not", like_operands<1, Domain::bits>, invert, nullptr),
    row(OpCode::shl, "shl", like_operands<2, Domain::integers>, shift, nullptr),
    row(OpCode::shr, "shr", like_operands<2, Domain::integers>, shift, nullptr),
    row(
        OpCode::select, "select", select_type,
        [](const Op&, Scalars x) { return x[0].as_int() ? x[1] : x[2]; }, select_partial, selects),
    row(
        OpCode::cast, "cast", cast_type,
        [](const Op& op, Scalars x) { return x[0].cast(op.result()->dtype()); },
        [](const Partial& p) -> Value* { return p.tangent.cast(p.target); }),
    row(OpCode::bitcast, "bitcast", bitcast_type, reinterpret, nullptr, 0, 0),
    row(
        OpCode::stop_gradient, "stop_gradient", stop_gradient_type,
        [](const Op&, Scalars x) { return x[0]; }, nullptr, hint, 0),
};

}  // namespace

std::span<const ir::OpInfo> logic_ops() { return logic_rows; }

}  // namespace adjoin::ops

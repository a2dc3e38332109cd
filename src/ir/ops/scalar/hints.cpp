// Ops that say how a value is to be differentiated. passes/lower/lower_hints.h removes them.
#include "ir/ops/scalar/elementwise.h"
#include "support/non_finite.h"

namespace adjoin::ops {
namespace {

using namespace ir;

Scalar scaled_square_of(const Op& /*op*/, Scalars x) {
  return Scalar::from_double(x[0].dtype(), x[0].as_double() * x[1].as_double() * x[0].as_double());
}

Value* scaled_square_partial(const Partial& p) {
  if (p.operand != 0) return nullptr;
  return p.tangent.builder().product(p.tangent, p.x(0) * p.x(1) * 2.0, {true, true});
}

Scalar scaled_root_of(const Op& /*op*/, Scalars x) {
  return Scalar::from_double(x[0].dtype(), x[2].as_double() * x[1].as_double());
}

/// The slope is 1 / (2 * root). That root is written as a `scaled_root` with a unit of 1, so that
/// higher derivatives are right too.
Value* scaled_root_partial(const Partial& p) {
  if (p.operand != 0) return nullptr;
  return p.over((p.x(0) / p.x(1)).apply(OpCode::scaled_root, 1.0, p.x(2)) * 2.0);
}

Types singular_type(const Op& op, const Types& /*declared*/) {
  const Dims dims = common_shape(op, 2);
  expect(op, is_float(op.operands[0]->dtype()), "takes floats");
  expect_type(op, {op.operands[1]->dtype()}, {DType::boolean});
  return {{op.operands[0]->dtype(), dims}};
}

Singularity kind_of_derivative(Singularity kind, bool is_cotangent) {
  if (kind == Singularity::both_modes) return kind;
  const bool is_transposed = (kind == Singularity::transposed) != is_cotangent;
  return is_transposed ? Singularity::transposed : Singularity::reverse_mode;
}

/// The NaN is added, and not selected, so that the derivative stays linear and can be transposed.
Value* singular_partial(const Partial& p) {
  Builder& builder = p.tangent.builder();
  const Singularity kind = p.op.as<SingularAttributes>().kind;
  const Singularity next = kind_of_derivative(kind, p.is_cotangent);
  const Expr passed(builder,
                    builder.emit(OpCode::singular, {p.tangent, p.x(1)}, SingularAttributes{next}));
  if (kind != Singularity::both_modes && (kind == Singularity::transposed || !p.is_cotangent))
    return passed;
  Expr is_unknown = p.x(1);
  if (kind == Singularity::second_order) {
    is_unknown = is_unknown & builder.emit(OpCode::counts, {p.tangent},
                                           CountsAttributes{.for_higher_orders = true});
  } else if (kind == Singularity::reverse_mode && !p.guarded) {
    return passed;  // No guard has hidden the infinite slope.
  } else if (p.guarded) {
    is_unknown = is_unknown & p.tangent.apply(OpCode::counts);
  }
  return passed + select(is_unknown, passed.like(not_a_number), passed.like(-0.0));
}

Types counts_type(const Op& op, const Types& /*declared*/) {
  return {common_type(op, 1, Domain::floats).with(DType::boolean)};
}

constexpr std::array hint_rows = {
    row(
        OpCode::with_value, "with_value", like_operands<2, Domain::floats>,
        [](const Op&, Scalars x) { return x[1]; },
        [](const Partial& p) -> Value* { return p.operand == 0 ? p.tangent.value() : nullptr; },
        hint, 0),
    row(OpCode::scaled_square, "scaled_square", like_operands<2, Domain::floats>, scaled_square_of,
        scaled_square_partial, hint | selects),
    row(OpCode::scaled_root, "scaled_root", like_operands<3, Domain::floats>, scaled_root_of,
        scaled_root_partial, hint),
    with<SingularAttributes>(row(
        OpCode::singular, "singular", singular_type, [](const Op&, Scalars x) { return x[0]; },
        singular_partial, hint, 0)),
    with<CountsAttributes>(row(
        OpCode::counts, "counts", counts_type,
        [](const Op&, Scalars) { return Scalar::from_bool(true); }, nullptr, hint, 0)),
};

}  // namespace

std::span<const ir::OpInfo> hint_ops() { return hint_rows; }

}  // namespace adjoin::ops

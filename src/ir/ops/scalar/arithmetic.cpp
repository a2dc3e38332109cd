// Sums, products, quotients and orderings, on integers and floats.
#include <cmath>

#include "ir/analysis/queries.h"
#include "ir/ops/scalar/elementwise.h"
#include "runtime/faults.h"

namespace adjoin::ops {
namespace {

using namespace ir;

std::uint64_t bits(Scalar x) { return static_cast<std::uint64_t>(x.as_int()); }

Scalar wrapped(Scalar like, std::uint64_t value) {
  return Scalar::from_int(like.dtype(), static_cast<std::int64_t>(value));
}

Scalar rounded(Scalar like, double value) { return Scalar::from_double(like.dtype(), value); }

// A double has over twice f32's digits, so rounding through it gives f32's own result.
template <class Operation>
Scalar ring_op(const Op& /*op*/, Scalars x) {
  if (is_float(x[0].dtype())) return rounded(x[0], Operation()(x[0].as_double(), x[1].as_double()));
  return wrapped(x[0], Operation()(bits(x[0]), bits(x[1])));
}

Scalar negate(const Op& /*op*/, Scalars x) {
  return is_float(x[0].dtype()) ? rounded(x[0], -x[0].as_double()) : wrapped(x[0], -bits(x[0]));
}

Scalar divide(const Op& op, Scalars x) {
  if (is_float(x[0].dtype())) return rounded(x[0], x[0].as_double() / x[1].as_double());
  if (x[1].as_int() == 0) runtime::raise_division_by_zero(op.where);
  if (is_unsigned_integer(x[0].dtype())) return wrapped(x[0], bits(x[0]) / bits(x[1]));
  const std::int64_t a = x[0].as_int();
  const std::int64_t b = x[1].as_int();
  if (b == -1) return negate(op, x);
  const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
  return Scalar::from_int(x[0].dtype(), (a / b) - (rounded_up ? 1 : 0));
}

Scalar remainder(const Op& op, Scalars x) {
  if (!is_float(x[0].dtype()))
    return wrapped(x[0], bits(x[0]) - (bits(divide(op, x)) * bits(x[1])));
  const double divisor = x[1].as_double();
  const double rest = std::fmod(x[0].as_double(), divisor);
  if (rest == 0) return rounded(x[0], std::copysign(0.0, divisor));
  return rounded(x[0], (rest < 0) != (divisor < 0) ? rest + divisor : rest);
}

Scalar absolute(const Op& op, Scalars x) {
  if (is_float(x[0].dtype())) return rounded(x[0], std::fabs(x[0].as_double()));
  return x[0].as_double() < 0 ? negate(op, x) : x[0];
}

Scalar sign(const Op& /*op*/, Scalars x) {
  const double value = x[0].as_double();
  return value == 0 || std::isnan(value) ? x[0] : rounded(x[0], std::copysign(1.0, value));
}

Scalar minimum(const Op& /*op*/, Scalars x) {
  return less(x[0], x[1]) || std::isnan(x[0].as_double()) ? x[0] : x[1];
}

Scalar maximum(const Op& /*op*/, Scalars x) {
  return less(x[1], x[0]) || std::isnan(x[0].as_double()) ? x[0] : x[1];
}

Scalar fused_multiply_add(const Op& /*op*/, Scalars x) {
  const double a = x[0].as_double();
  const double b = x[1].as_double();
  const double c = x[2].as_double();
  if (x[0].dtype() == DType::f64) return rounded(x[0], std::fma(a, b, c));
  return rounded(x[0],
                 std::fma(static_cast<float>(a), static_cast<float>(b), static_cast<float>(c)));
}

Scalar guarded_multiply(const Op& op, Scalars x) {
  return guarded_product(x[0], x[1], guards_of(op.attributes));
}

Scalar guarded_quotient(const Op& /*op*/, Scalars x) {
  const double a = x[0].as_double();
  return rounded(x[0], a == 0 ? a : a / x[1].as_double());
}

Value* same_tangent(const Partial& p) { return p.tangent; }

Value* product_partial(const Partial& p) {
  return p.operand == 2 ? p.tangent : p.times(p.x(1 - p.operand));
}

Value* quotient_partial(const Partial& p) {
  if (p.operand == 0) return p.over(p.x(1));
  // In this order the reverse sweep shares its one division between both operands.
  Partial divided = p;
  divided.tangent = p.over(p.x(1));
  return -divided.times(p.y());
}

/// Both terms stay guarded. Selecting on zero instead would lose the term in the tangent of a
/// factor that merely happens to be zero, and with it the Hessian.
Value* guarded_product_partial(const Partial& p) {
  const Guards guards = guards_of(p.op.attributes);
  return p.tangent.builder().product(p.tangent, p.x(1 - p.operand),
                                     {p.guarded || guards[p.operand], guards[1 - p.operand]});
}

Value* guarded_quotient_partial(const Partial& p) {
  if (p.operand == 0) return p.tangent.apply(OpCode::guarded_div, p.x(1));
  Value* product = p.tangent.builder().product(p.tangent, p.y(), {true, true});
  return -p.tangent.wrap(product).apply(OpCode::guarded_div, p.x(1));
}

Value* remainder_partial(const Partial& p) {
  if (p.operand == 0) return p.tangent;
  return -p.times(((p.x(0) - p.y()) / p.x(1)).apply(OpCode::round));
}

/// A tie shares the derivative equally.
Value* extremum_partial(const Partial& p) {
  const bool wins_by_less = p.op.code == OpCode::min;
  const Expr mine = p.x(p.operand);
  const Expr other = p.x(1 - p.operand);
  const Expr wins = wins_by_less ? mine < other : other < mine;
  const Expr loses = wins_by_less ? other < mine : mine < other;
  return select(wins, p.tangent, select(loses, p.tangent.like(0), p.tangent * 0.5));
}

constexpr auto unary_number = like_operands<1, Domain::numbers>;
constexpr auto binary_number = like_operands<2, Domain::numbers>;
constexpr auto binary_any = like_operands<2, Domain::any>;

constexpr std::array arithmetic_rows = {
    row(OpCode::add, "add", binary_any, ring_op<std::plus<>>, same_tangent, commutative),
    row(OpCode::sub, "sub", binary_number, ring_op<std::minus<>>,
        [](const Partial& p) -> Value* { return p.operand == 0 ? p.tangent : -p.tangent; }),
    row(OpCode::mul, "mul", binary_any, ring_op<std::multiplies<>>, product_partial, commutative),
    with<DivAttributes>(row(OpCode::div, "div", binary_number, divide, quotient_partial, 0, 6)),
    row(OpCode::rem, "rem", binary_number, remainder, remainder_partial, jumps, 10),
    row(OpCode::neg, "neg", unary_number, negate,
        [](const Partial& p) -> Value* { return -p.tangent; }),
    with<KinkAttributes>(
        row(OpCode::abs, "abs", unary_number, absolute,
            [](const Partial& p) -> Value* { return p.times(p.x().apply(OpCode::sign)); })),
    row(OpCode::sign, "sign", unary_number, sign, nullptr, jumps, 2),
    row(OpCode::min, "min", binary_any, minimum, extremum_partial, selects, 2),
    row(OpCode::max, "max", binary_any, maximum, extremum_partial, selects, 2),
    row(OpCode::fma, "fma", like_operands<3, Domain::floats>, fused_multiply_add, product_partial),
    with<GuardedMulAttributes>(row(OpCode::guarded_mul, "guarded_mul",
                                   like_operands<2, Domain::floats>, guarded_multiply,
                                   guarded_product_partial, selects)),
    row(OpCode::guarded_div, "guarded_div", like_operands<2, Domain::floats>, guarded_quotient,
        guarded_quotient_partial, selects, 6),
};

}  // namespace

std::span<const ir::OpInfo> arithmetic_ops() { return arithmetic_rows; }

}  // namespace adjoin::ops

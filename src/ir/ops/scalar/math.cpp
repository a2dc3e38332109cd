// The float functions.
#include <cmath>
#include <numbers>

#include "ir/ops/scalar/elementwise.h"
#include "support/machine.h"
#include "support/non_finite.h"

namespace adjoin::ops {
namespace {

using namespace ir;

constexpr int polynomial_cost = any_machine.costs.polynomial;

template <double (*function)(double)>
constexpr OpInfo unary(OpCode code, std::string_view name, int cost,
                       decltype(OpInfo::partial) partial) {
  const auto evaluate = [](const Op&, Scalars x) {
    return Scalar::from_double(x[0].dtype(), function(x[0].as_double()));
  };
  return row(code, name, like_operands<1, Domain::floats>, evaluate, partial, curved, cost);
}

template <double (*function)(double, double)>
constexpr OpInfo binary(OpCode code, std::string_view name, int cost,
                        decltype(OpInfo::partial) partial) {
  const auto evaluate = [](const Op&, Scalars x) {
    return Scalar::from_double(x[0].dtype(), function(x[0].as_double(), x[1].as_double()));
  };
  return row(code, name, like_operands<2, Domain::floats>, evaluate, partial, curved, cost);
}

/// For a function that is piecewise constant or linear.
constexpr OpInfo with_jumps(OpInfo row) {
  row.traits = (row.traits & ~curved) | jumps;
  return row;
}

Expr zero_if_first_is(Expr a, Expr b) { return a.wrap(a.builder().product(a, b, {true, false})); }

/// The slope of x^0 in x is zero, and so is that of 0^b in b, although the usual formulas give
/// infinities there.
Value* power_partial(const Partial& p) {
  const Expr base = p.x(0);
  const Expr exponent = p.x(1);
  if (p.operand == 1) return p.times(zero_if_first_is(p.y(), base.apply(OpCode::log)));
  return p.times(zero_if_first_is(exponent, base.apply(OpCode::pow, exponent - 1.0)));
}

/// The sides are divided by the longer of them first, since its square may be out of range.
Value* atan2_partial(const Partial& p) {
  const Expr unit = p.x(0)
                        .apply(OpCode::abs)
                        .apply(OpCode::max, p.x(1).apply(OpCode::abs))
                        .apply(OpCode::stop_gradient);
  const Expr rise = p.x(0) / unit;
  const Expr run = p.x(1) / unit;
  const Expr slope = (p.operand == 0 ? run : -rise) / fma(rise, rise, run * run) / unit;
  return p.times(select(equal(unit, infinity), unit.like(0), slope));
}

Value* copysign_partial(const Partial& p) {
  if (p.operand == 1) return nullptr;
  return p.times(p.x(0).apply(OpCode::sign) * p.x(1).like(1).apply(OpCode::copysign, p.x(1)));
}

Expr one_minus_square(Expr x) { return fma(-x, x, 1.0); }

Value* erf_partial(const Partial& p) {
  return p.times((-(p.x() * p.x())).apply(OpCode::exp) * (2 * std::numbers::inv_sqrtpi));
}

Value* acosh_partial(const Partial& p) {
  return p.over((p.x() - 1.0).apply(OpCode::sqrt) * (p.x() + 1.0).apply(OpCode::sqrt));
}

/// The slope at the origin is 0, as that of `abs`.
Value* hypot_partial(const Partial& p) {
  return p.times(p.x(p.operand) / select(equal(p.y(), 0.0), p.y().like(infinity), p.y()));
}

using P = const Partial&;

constexpr std::array math_rows = {
    with<KinkAttributes>(binary<::pow>(OpCode::pow, "pow", 3 * polynomial_cost, power_partial)),
    with<KinkAttributes>(
        unary<::sqrt>(OpCode::sqrt, "sqrt", 9, [](P p) -> Value* { return p.over(p.y() * 2.0); })),
    unary<::cbrt>(OpCode::cbrt, "cbrt", 2 * polynomial_cost,
                  [](P p) -> Value* { return p.over(p.y() * p.y() * 3.0); }),
    unary<::exp>(OpCode::exp, "exp", polynomial_cost, [](P p) -> Value* { return p.times(p.y()); }),
    unary<::expm1>(OpCode::expm1, "expm1", polynomial_cost,
                   [](P p) -> Value* { return p.times(p.x().apply(OpCode::exp)); }),
    unary<::log>(OpCode::log, "log", polynomial_cost, [](P p) -> Value* { return p.over(p.x()); }),
    unary<::log1p>(OpCode::log1p, "log1p", polynomial_cost,
                   [](P p) -> Value* { return p.over(p.x() + 1.0); }),
    unary<::log2>(OpCode::log2, "log2", polynomial_cost,
                  [](P p) -> Value* { return p.over(p.x() * std::numbers::ln2); }),
    unary<::log10>(OpCode::log10, "log10", polynomial_cost,
                   [](P p) -> Value* { return p.over(p.x() * std::numbers::ln10); }),
    unary<::tanh>(OpCode::tanh, "tanh", polynomial_cost,
                  [](P p) -> Value* { return p.times(one_minus_square(p.y())); }),
    unary<::sin>(OpCode::sin, "sin", polynomial_cost,
                 [](P p) -> Value* { return p.times(p.x().apply(OpCode::cos)); }),
    unary<::cos>(OpCode::cos, "cos", polynomial_cost,
                 [](P p) -> Value* { return -p.times(p.x().apply(OpCode::sin)); }),
    unary<::tan>(OpCode::tan, "tan", polynomial_cost,
                 [](P p) -> Value* { return p.times(fma(p.y(), p.y(), 1.0)); }),
    with<KinkAttributes>(unary<::asin>(
        OpCode::asin, "asin", polynomial_cost,
        [](P p) -> Value* { return p.over(one_minus_square(p.x()).apply(OpCode::sqrt)); })),
    with<KinkAttributes>(unary<::acos>(
        OpCode::acos, "acos", polynomial_cost,
        [](P p) -> Value* { return -p.over(one_minus_square(p.x()).apply(OpCode::sqrt)); })),
    unary<::atan>(OpCode::atan, "atan", polynomial_cost,
                  [](P p) -> Value* { return p.over(fma(p.x(), p.x(), 1.0)); }),
    binary<::atan2>(OpCode::atan2, "atan2", 2 * polynomial_cost, atan2_partial),
    unary<::sinh>(OpCode::sinh, "sinh", polynomial_cost,
                  [](P p) -> Value* { return p.times(p.x().apply(OpCode::cosh)); }),
    unary<::cosh>(OpCode::cosh, "cosh", polynomial_cost,
                  [](P p) -> Value* { return p.times(p.x().apply(OpCode::sinh)); }),
    unary<::asinh>(OpCode::asinh, "asinh", 2 * polynomial_cost,
                   [](P p) -> Value* { return p.over(p.x().apply(OpCode::hypot, 1.0)); }),
    with<KinkAttributes>(
        unary<::acosh>(OpCode::acosh, "acosh", 2 * polynomial_cost, acosh_partial)),
    unary<::atanh>(OpCode::atanh, "atanh", 2 * polynomial_cost,
                   [](P p) -> Value* { return p.over(one_minus_square(p.x())); }),
    with<KinkAttributes>(binary<::hypot>(OpCode::hypot, "hypot", polynomial_cost, hypot_partial)),
    unary<::erf>(OpCode::erf, "erf", 2 * polynomial_cost, erf_partial),
    with_jumps(binary<::copysign>(OpCode::copysign, "copysign", 1, copysign_partial)),
    with_jumps(unary<::floor>(OpCode::floor, "floor", 1, nullptr)),
    with_jumps(unary<::ceil>(OpCode::ceil, "ceil", 1, nullptr)),
    with_jumps(unary<::nearbyint>(OpCode::round, "round", 1, nullptr)),
    with_jumps(unary<::trunc>(OpCode::trunc, "trunc", 1, nullptr)),
};

}  // namespace

std::span<const ir::OpInfo> math_ops() { return math_rows; }

}  // namespace adjoin::ops

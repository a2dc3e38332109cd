#include "adjoin/elementwise.h"

#include <cmath>

#include "adjoin/arithmetic.h"
#include "adjoin/complex.h"
#include "adjoin/control.h"
#include "adjoin/creation.h"
#include "adjoin/reductions.h"
#include "library/complex/functions.h"
#include "library/compose.h"
#include "support/non_finite.h"

namespace adjoin {
namespace {

using complex_math::Parts;
using detail::Leaves;
using ir::OpCode;
using ir::Value;
using ir::Values;
using library::ElementType;
using library::on_parts;
using library::reject;
using library::Trace;

/// The element types that a function takes. A function on `floats` converts other types to float.
enum class Domain : std::uint8_t { any, numbers, floats, integers, bits };

ElementType operand_type(std::string_view name, Domain domain, const Leaves& operands) {
  const ElementType type = trace::common_type(operands);
  for (const Array& operand : operands) trace::require_real(operand, name);
  if (domain == Domain::floats) return trace::promote_to_float(type);
  const bool takes_bool = domain == Domain::any || domain == Domain::bits;
  const bool takes_floats = domain == Domain::any || domain == Domain::numbers;
  if ((type.dtype == DType::boolean && !takes_bool) || (is_float(type.dtype) && !takes_floats)) {
    reject(ErrorKind::type, "{} is not defined on {}; convert the operands with aj::astype", name,
           type.dtype);
  }
  return type;
}

/// Scalars are left as they are, since element-wise ops take them.
Values broadcast_together(ir::Builder& builder, Values values, std::string_view name) {
  ir::Dims dims;
  for (const Value* value : values) dims = trace::broadcast_dims(dims, value->type.dims, name);
  for (Value*& value : values) {
    if (!value->type.is_scalar()) value = trace::broadcast(builder, value, dims, name);
  }
  return values;
}

/// Whether the op is exact modulo 2^n, so that wrapping its operands first does not change its
/// result.
bool is_modular(OpCode code) {
  constexpr std::array codes = {OpCode::add,     OpCode::sub,    OpCode::mul,
                                OpCode::bit_and, OpCode::bit_or, OpCode::bit_xor};
  return std::ranges::count(codes, code) > 0;
}

Array map(std::string_view name, OpCode code, Domain domain, const Leaves& operands) {
  if (code == OpCode::lt || code == OpCode::le || code == OpCode::min || code == OpCode::max)
    library::require_order(name, operands);
  const ElementType type = operand_type(name, domain, operands);
  const bool compares = code >= OpCode::eq && code <= OpCode::le;
  return trace::apply(type.weak && !compares, [&](Trace& trace) {
    Values values;
    for (const Array& operand : operands) {
      values.push_back(is_modular(code) ? trace.value(operand, type.dtype)
                                        : trace.exact_value(operand, type.dtype));
    }
    ir::Builder& builder = trace.builder();
    values = broadcast_together(builder, values, name);
    if (is_float(type.dtype) && code == OpCode::add) return builder.add_fused(values[0], values[1]);
    if (is_float(type.dtype) && code == OpCode::sub) return builder.sub_fused(values[0], values[1]);
    return builder.emit(code, values);
  });
}

bool is_any_complex(const Array& a, const Array& b) {
  return trace::is_complex(a) || trace::is_complex(b);
}

/// A float function that complex numbers have too.
Array analytic(std::string_view name, OpCode code, Parts (*of_parts)(const Parts&),
               const Array& x) {
  return trace::is_complex(x) ? complex_math::apply(x, of_parts)
                              : map(name, code, Domain::floats, {x});
}

Array unchanged(const Array& x) { return library::convert(x, trace::element_type(x)); }

Array rounded(std::string_view name, OpCode code, const Array& x) {
  return is_inexact(x.dtype()) ? map(name, code, Domain::floats, {x}) : unchanged(x);
}

Array to_float(const Array& x) {
  return library::convert(x, trace::promote_to_float(trace::element_type(x)));
}

Array to_bool(const Array& x) { return x.dtype() == DType::boolean ? x : x != 0; }

Array power_by_squaring(const Array& base, std::uint64_t exponent) {
  if (exponent == 0) return ones_like(base);
  if (exponent == 1) return base;
  const Array even_part = square(power_by_squaring(base, exponent / 2));
  return exponent % 2 == 0 ? even_part : even_part * base;
}

Array complex_power(const Array& a, const Array& b) {
  // A short chain of products is exact where the logarithm would round.
  constexpr double longest_chain = 100;
  const std::optional<runtime::Scalar> constant = trace::constant_scalar(b);
  const double exponent = constant ? constant->as_double() : not_a_number;
  if (std::abs(exponent) > longest_chain || exponent != std::floor(exponent))
    return complex_math::apply(a, b, complex_math::power);
  return library::fused([&] {
    const Array power = power_by_squaring(library::convert(a, trace::common_type({a, b})),
                                          static_cast<std::uint64_t>(std::abs(exponent)));
    return exponent < 0 ? 1 / power : power;
  });
}

/// A 1 of `exponent`'s type that depends on a check that no exponent is negative.
Array checked_one(const Array& exponent) {
  const Array is_valid = all(exponent >= 0);
  return trace::apply(trace::is_weak(exponent), [&](Trace& trace) {
    return trace::require(trace.builder(), trace.value(1, exponent.dtype()), trace.value(is_valid),
                          {ErrorKind::value,
                           "pow of an integer has a negative exponent; convert the base to a float "
                           "with aj::astype"});
  });
}

Array integer_power(const Array& base, const Array& exponent) {
  struct State {
    Array result;
    Array factor;
  };
  const auto step = [&](const Array& bit, const State& state) {
    const Array is_set = ((exponent >> bit) & 1) != 0;
    return State{where(is_set, state.result * state.factor, state.result), square(state.factor)};
  };
  const Array one =
      full_like(map("pow", OpCode::mul, Domain::numbers, {base, exponent}), checked_one(exponent));
  return fori_loop(0, 8 * byte_size(base.dtype()), step, State{one, base}).result;
}

}  // namespace

Array astype(const Operand& x, DType dtype) {
  if (trace::is_complex(x) && dtype == DType::boolean) return x != 0;
  if (trace::is_complex(x) || is_complex(dtype))
    return library::convert(trace::is_complex(x) ? Array(x) : astype(x, part_type(dtype)), {dtype});
  return trace::apply(false,
                      [&](Trace& trace) { return trace.builder().cast(trace.value(x), dtype); });
}

Array operator+(const Operand& a, const Operand& b) {
  if (is_any_complex(a, b)) return on_parts({a, b}, [](const Leaves& x) { return x[0] + x[1]; });
  return map("+", OpCode::add, Domain::any, {a, b});
}
Array operator-(const Operand& a, const Operand& b) {
  if (is_any_complex(a, b)) return on_parts({a, b}, [](const Leaves& x) { return x[0] - x[1]; });
  return map("-", OpCode::sub, Domain::numbers, {a, b});
}
Array operator*(const Operand& a, const Operand& b) {
  if (is_any_complex(a, b)) return complex_math::apply(a, b, complex_math::product);
  return map("*", OpCode::mul, Domain::any, {a, b});
}
Array operator/(const Operand& a, const Operand& b) {
  if (trace::is_complex(b)) return complex_math::apply(a, b, complex_math::quotient);
  if (trace::is_complex(a)) return on_parts(a, b, [&](const Array& part) { return part / b; });
  return map("/", OpCode::div, Domain::floats, {a, b});
}
Array operator%(const Operand& a, const Operand& b) { return remainder(a, b); }
Array operator-(const Operand& x) {
  if (trace::is_complex(x)) return on_parts(x, [](const Array& part) { return -part; });
  return map("-", OpCode::neg, Domain::numbers, {x});
}
Array operator+(const Operand& x) { return unchanged(x); }

Array operator==(const Operand& a, const Operand& b) {
  if (is_any_complex(a, b))
    return library::fused([&] { return (real(a) == real(b)) & (imag(a) == imag(b)); });
  return map("==", OpCode::eq, Domain::any, {a, b});
}
Array operator!=(const Operand& a, const Operand& b) {
  if (is_any_complex(a, b)) return library::fused([&] { return ~(a == b); });
  return map("!=", OpCode::ne, Domain::any, {a, b});
}
Array operator<(const Operand& a, const Operand& b) {
  return map("<", OpCode::lt, Domain::any, {a, b});
}
Array operator<=(const Operand& a, const Operand& b) {
  return map("<=", OpCode::le, Domain::any, {a, b});
}
Array operator>(const Operand& a, const Operand& b) {
  return map(">", OpCode::lt, Domain::any, {b, a});
}
Array operator>=(const Operand& a, const Operand& b) {
  return map(">=", OpCode::le, Domain::any, {b, a});
}

Array operator&(const Operand& a, const Operand& b) {
  return map("&", OpCode::bit_and, Domain::bits, {a, b});
}
Array operator|(const Operand& a, const Operand& b) {
  return map("|", OpCode::bit_or, Domain::bits, {a, b});
}
Array operator^(const Operand& a, const Operand& b) {
  return map("^", OpCode::bit_xor, Domain::bits, {a, b});
}
Array operator<<(const Operand& a, const Operand& b) {
  return map("<<", OpCode::shl, Domain::integers, {a, b});
}
Array operator>>(const Operand& a, const Operand& b) {
  return map(">>", OpCode::shr, Domain::integers, {a, b});
}
Array operator~(const Operand& x) { return map("~", OpCode::bit_not, Domain::bits, {x}); }
Array operator!(const Array& x) { return logical_not(x); }

Array& operator+=(Array& a, const Operand& b) { return a = a + b; }
Array& operator-=(Array& a, const Operand& b) { return a = a - b; }
Array& operator*=(Array& a, const Operand& b) { return a = a * b; }
Array& operator/=(Array& a, const Operand& b) { return a = a / b; }
Array& operator%=(Array& a, const Operand& b) { return a = a % b; }
Array& operator&=(Array& a, const Operand& b) { return a = a & b; }
Array& operator|=(Array& a, const Operand& b) { return a = a | b; }
Array& operator^=(Array& a, const Operand& b) { return a = a ^ b; }
Array& operator<<=(Array& a, const Operand& b) { return a = a << b; }
Array& operator>>=(Array& a, const Operand& b) { return a = a >> b; }

Array remainder(const Operand& a, const Operand& b) {
  const ElementType type = trace::common_type({a, b});
  if (!is_half(type.dtype)) return map("remainder", OpCode::rem, Domain::numbers, {a, b});
  // Compute in f32: the slope in `b` is the quotient, which a 16-bit float could round to the wrong
  // integer.
  return library::fused([&] {
    const auto wide = [&](const Array& x) { return astype(library::convert(x, type), DType::f32); };
    return library::convert(remainder(wide(a), wide(b)), type);
  });
}
Array minimum(const Operand& a, const Operand& b) {
  return map("minimum", OpCode::min, Domain::any, {a, b});
}
Array maximum(const Operand& a, const Operand& b) {
  return map("maximum", OpCode::max, Domain::any, {a, b});
}
Array atan2(const Operand& a, const Operand& b) {
  return map("atan2", OpCode::atan2, Domain::floats, {a, b});
}
Array copysign(const Operand& a, const Operand& b) {
  return map("copysign", OpCode::copysign, Domain::floats, {a, b});
}

Array hypot(const Operand& a, const Operand& b) {
  return map("hypot", OpCode::hypot, Domain::floats, {a, b});
}

Array abs(const Operand& x) {
  if (trace::is_complex(x)) return library::fused([&] { return hypot(real(x), imag(x)); });
  return map("abs", OpCode::abs, Domain::numbers, {x});
}
Array sign(const Operand& x) {
  if (trace::is_complex(x)) return complex_math::apply(x, complex_math::sign);
  return map("sign", OpCode::sign, Domain::numbers, {x});
}
Array sqrt(const Operand& x) { return analytic("sqrt", OpCode::sqrt, complex_math::sqrt, x); }
Array cbrt(const Operand& x) { return map("cbrt", OpCode::cbrt, Domain::floats, {x}); }
Array exp(const Operand& x) { return analytic("exp", OpCode::exp, complex_math::exp, x); }
Array expm1(const Operand& x) { return analytic("expm1", OpCode::expm1, complex_math::expm1, x); }
Array log(const Operand& x) { return analytic("log", OpCode::log, complex_math::log, x); }
Array log1p(const Operand& x) { return analytic("log1p", OpCode::log1p, complex_math::log1p, x); }
Array log2(const Operand& x) { return analytic("log2", OpCode::log2, complex_math::log2, x); }
Array log10(const Operand& x) { return analytic("log10", OpCode::log10, complex_math::log10, x); }
Array sin(const Operand& x) { return analytic("sin", OpCode::sin, complex_math::sin, x); }
Array cos(const Operand& x) { return analytic("cos", OpCode::cos, complex_math::cos, x); }
Array tan(const Operand& x) { return analytic("tan", OpCode::tan, complex_math::tan, x); }
Array asin(const Operand& x) { return analytic("asin", OpCode::asin, complex_math::asin, x); }
Array acos(const Operand& x) { return analytic("acos", OpCode::acos, complex_math::acos, x); }
Array atan(const Operand& x) { return analytic("atan", OpCode::atan, complex_math::atan, x); }
Array sinh(const Operand& x) { return analytic("sinh", OpCode::sinh, complex_math::sinh, x); }
Array cosh(const Operand& x) { return analytic("cosh", OpCode::cosh, complex_math::cosh, x); }
Array tanh(const Operand& x) { return analytic("tanh", OpCode::tanh, complex_math::tanh, x); }
Array asinh(const Operand& x) { return analytic("asinh", OpCode::asinh, complex_math::asinh, x); }
Array acosh(const Operand& x) { return analytic("acosh", OpCode::acosh, complex_math::acosh, x); }
Array atanh(const Operand& x) { return analytic("atanh", OpCode::atanh, complex_math::atanh, x); }
Array erf(const Operand& x) { return map("erf", OpCode::erf, Domain::floats, {x}); }
Array floor(const Operand& x) { return rounded("floor", OpCode::floor, x); }
Array ceil(const Operand& x) { return rounded("ceil", OpCode::ceil, x); }
Array trunc(const Operand& x) { return rounded("trunc", OpCode::trunc, x); }
Array round(const Operand& x) {
  if (trace::is_complex(x)) return on_parts(x, [](const Array& part) { return round(part); });
  return rounded("round", OpCode::round, x);
}

Array fma(const Operand& a, const Operand& b, const Operand& c) {
  return map("fma", OpCode::fma, Domain::floats, {a, b, c});
}

Array floor_divide(const Operand& a, const Operand& b) {
  if (!is_float(trace::common_type({a, b}).dtype)) {
    return map("floor_divide", OpCode::div, Domain::numbers, {a, b});
  }
  return library::fused([&] {
    const ElementType type = trace::common_type({a, b});
    const Array x = library::widened(library::convert(a, type), type);
    const Array y = library::widened(library::convert(b, type), type);
    // `rough` is one too large where the quotient rounds up to an integer, as in 1 / 0.1. The sign
    // of the remainder detects that, and an fma computes the remainder exactly.
    const Array rough = floor(x / y);
    const Array rest =
        where(rough == 0, x, map("floor_divide", OpCode::fma, Domain::floats, {-rough, y, x}));
    const Array is_over = isfinite(rough) & isfinite(y) & where(y > 0, rest < 0, rest > 0);
    return library::convert(where(is_over, rough - 1, rough), type);
  });
}

Array pow(const Operand& a, const Operand& b) {
  if (is_any_complex(a, b)) return complex_power(a, b);
  const ElementType type = operand_type("pow", Domain::numbers, {a, b});
  const Array base = library::convert(a, type);
  if (const std::optional<runtime::Scalar> constant = trace::constant_scalar(b)) {
    // Each product rounds, so only short chains are as accurate as pow.
    const double longest_chain = is_half(type.dtype) ? 2 : 4;
    const double exponent = constant->as_double();
    if (!is_float(type.dtype) && exponent >= 0) return power_by_squaring(base, constant->as_int());
    if (exponent >= 0 && exponent <= longest_chain && exponent == std::floor(exponent)) {
      return power_by_squaring(base, static_cast<std::uint64_t>(exponent));
    }
    if (is_float(type.dtype) && exponent == -1) return 1 / base;
  }
  if (is_float(type.dtype)) return map("pow", OpCode::pow, Domain::floats, {base, b});
  return integer_power(base, library::convert(b, type));
}

Array square(const Operand& x) {
  // The square of a complex magnitude needs neither a root nor its scaling.
  if (trace::is_traced(x) && !trace::is_complex(x) && !is_half(x.dtype())) {
    Trace& trace = *Trace::current();
    const Value* value = trace.value(x);
    if (const ir::Op* magnitude = value->defined_by(OpCode::hypot)) {
      const auto side = [&](int k) {
        return trace.wrap(magnitude->operands[k], trace::is_weak(x));
      };
      return (side(0) * side(0)) + (side(1) * side(1));
    }
  }
  return x * x;
}

Array reciprocal(const Operand& x) { return 1 / x; }

Array relu(const Operand& x) { return where(x <= 0, 0, x); }

Array sigmoid(const Operand& x) {
  trace::require_real(x, "sigmoid");
  const Array value = to_float(x);
  const Array is_negative = value < 0;
  // Not -abs(x), whose slope at 0 is 0.
  const Array small = exp(where(is_negative, value, -value));
  return where(is_negative, small, 1) / (1 + small);
}

Array isnan(const Operand& x) { return x != x; }  // NOLINT(misc-redundant-expression)
Array isinf(const Operand& x) {
  if (trace::is_complex(x)) return library::fused([&] { return isinf(real(x)) | isinf(imag(x)); });
  return abs(to_float(x)) == infinity;
}
Array isfinite(const Operand& x) {
  if (trace::is_complex(x))
    return library::fused([&] { return isfinite(real(x)) & isfinite(imag(x)); });
  return abs(to_float(x)) < infinity;
}

Array signbit(const Operand& x) { return copysign(1, x) < 0; }

Array logical_not(const Operand& x) { return ~to_bool(x); }
Array logical_and(const Operand& a, const Operand& b) { return to_bool(a) & to_bool(b); }
Array logical_or(const Operand& a, const Operand& b) { return to_bool(a) | to_bool(b); }
Array logical_xor(const Operand& a, const Operand& b) { return to_bool(a) ^ to_bool(b); }

Array where(const Operand& condition, const Operand& if_true, const Operand& if_false) {
  if (is_any_complex(if_true, if_false))
    return on_parts({if_true, if_false},
                    [&](const Leaves& x) { return where(condition, x[0], x[1]); });
  const ElementType type = trace::common_type({if_true, if_false});
  return trace::apply(type.weak, [&](Trace& trace) {
    const Values operands = {trace.value(to_bool(condition)), trace.value(if_true, type.dtype),
                             trace.value(if_false, type.dtype)};
    return trace.builder().emit(OpCode::select,
                                broadcast_together(trace.builder(), operands, "where"));
  });
}

Array clip(const Operand& x, const Operand& lowest, const Operand& highest) {
  return minimum(maximum(x, lowest), highest);
}

Array stop_gradient(const Operand& x) {
  if (trace::is_complex(x) && trace::is_traced(x))
    return on_parts(x, [](const Array& part) { return stop_gradient(part); });
  if (!is_float(x.dtype()) || !trace::is_traced(x)) return unchanged(x);
  return map("stop_gradient", OpCode::stop_gradient, Domain::floats, {x});
}

}  // namespace adjoin

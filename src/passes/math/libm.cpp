// All are computed in f64.
#include "passes/math/libm.h"

#include <array>
#include <cmath>
#include <map>
#include <numbers>

#include "passes/math/floats.h"
#include "passes/math/functions.h"

namespace adjoin::passes::math {
namespace {

using ir::Value;
using ir::Values;

/// Past this, 1 is lost beside a square.
constexpr double large = 0x1p28;

Expr sqrt(Expr x) { return x.apply(OpCode::sqrt); }
Expr is_nan(Expr x) { return x.apply(OpCode::ne, x.value()); }
double low_part(long double exact) {
  return static_cast<double>(exact - static_cast<double>(exact));
}

/// A constant of twice the precision, less x.
Expr minus(long double constant, Expr x) {
  return (low_part(constant) - x) + static_cast<double>(constant);
}

/// For 0 <= a <= 1: atan c + atan t, where c is the nearest quarter and so |t| <= 1/8.
Expr small_atan(Expr a) {
  constexpr std::array series = {-1.0 / 3, 1.0 / 5,   -1.0 / 7, 1.0 / 9,  -1.0 / 11,
                                 1.0 / 13, -1.0 / 15, 1.0 / 17, -1.0 / 19};
  const Expr c = (a * 4.0).apply(OpCode::round) * 0.25;
  Expr high = a.like(0);
  Expr low = a.like(0);
  for (const double quarter : {0.25, 0.5, 0.75, 1.0}) {
    const long double angle = std::atan(static_cast<long double>(quarter));
    high = select(equal(c, quarter), a.like(static_cast<double>(angle)), high);
    low = select(equal(c, quarter), a.like(low_part(angle)), low);
  }
  const Expr t = (a - c) / fma(a, c, 1.0);
  const Expr z = t * t;
  return high + (t + fma(horner(z, series), t * z, low));
}

Expr atan2(Expr y, Expr x) {
  constexpr long double pi = std::numbers::pi_v<long double>;
  const Expr rise = abs(y);
  const Expr run = abs(x);
  const Expr is_steep = run < rise;
  const Expr ratio = select(is_steep, run, rise) / select(is_steep, rise, run);
  // Two zeros, or two infinities.
  const Expr diagonal = select(equal(rise, 0.0), rise, rise.like(1));
  const Expr flat = small_atan(select(equal(rise, run), diagonal, ratio));
  const Expr is_left = copysign(x.like(1), x) < 0.0;
  const Expr steep = minus(pi / 2, select(is_left, -flat, flat));
  return copysign(select(is_steep, steep, select(is_left, minus(pi, flat), flat)), y);
}

Expr cosine_of_sine(Expr x) { return sqrt(fma(-x, x, 1.0)); }

/// e^a / 2 for a >= 20, which is finite a little longer than e^a is.
Expr half_exp(Expr a) {
  // With its 42 bits, the difference is exact.
  constexpr double ln2_high = 0x1.62e42fefa38p-1;
  constexpr double ln2_low = 0x1.ef35793c7673p-45;
  return exp_of_sum(a - ln2_high, a.like(-ln2_low));
}

Expr sinh(Expr x) {
  const Expr a = abs(x);
  const Expr e = expm1(a);
  return copysign(select(a < 20.0, (e + e / (e + 1.0)) * 0.5, half_exp(a)), x);
}

Expr cosh(Expr x) {
  const Expr a = abs(x);
  const Expr e = exp(a);
  return select(a < 20.0, fma(e, 0.5, 0.5 / e), half_exp(a));
}

Expr log_of_twice(Expr a) { return log(a) + std::numbers::ln2; }

Expr asinh(Expr x) {
  const Expr a = abs(x);
  const Expr moderate = log1p(fma(a, a / (sqrt(fma(a, a, 1.0)) + 1.0), a));
  return copysign(select(a < large, moderate, log_of_twice(a)), x);
}

Expr acosh(Expr x) {
  const Expr t = x - 1.0;
  const Expr result = select(x < large, log1p(t + sqrt(fma(t, t, t + t))), log_of_twice(x));
  return select(x < 1.0, x.like(not_a_number), result);
}

Expr atanh(Expr x) {
  const Expr a = abs(x);
  const Expr twice = a + a;
  const Expr excess = select(a < 0.5, fma(twice, a / (1.0 - a), twice), twice / (1.0 - a));
  return copysign(log1p(excess) * 0.5, x);
}

Expr hypot(Expr x, Expr y) {
  const Expr a = abs(x);
  const Expr b = abs(y);
  const Expr longer = select(a < b, b, a);
  const Expr scale = select(x.like(0x1p500) < longer, x.like(0x1p-600),
                            select(longer < 0x1p-400, x.like(0x1p700), x.like(1)));
  const Expr p = longer * scale;
  const Expr q = select(a < b, a, b) * scale;
  const Expr is_infinite = equal(a, infinity) | equal(b, infinity);
  return select(is_infinite, x.like(infinity), sqrt(fma(p, p, q * q)) / scale);
}

/// `step` gives whether to go on, and then the next state.
Values repeat(Expr condition, const Values& initial,
              const std::function<Values(const Values&)>& step) {
  ir::Builder& builder = condition.builder();
  const Values operands = ir::concat({condition}, initial);
  ir::Types types = ir::types_of(operands);
  types.insert(types.begin(), ir::Type{DType::i64});
  ir::Block* body = builder.region(types, [&](const Values& arguments) {
    return step({arguments.begin() + 2, arguments.end()});
  });
  const Values last = builder.create(OpCode::while_loop, operands, {}, {}, {body});
  return {last.begin() + 1, last.end()};
}

/// Long division, in which every step is exact.
Expr fmod(Expr x, Expr y) {
  const Expr a = abs(x);
  const Expr b = abs(y);
  const Expr is_undefined = ~(a < infinity) | equal(b, 0.0) | is_nan(b);
  const Expr has_work = ~is_undefined & (b <= a);
  Value* multiple = repeat(has_work & (b + b <= a), {b}, [&](const Values& state) {
    const Expr twice = x.wrap(state[0]) * 2.0;
    return Values{twice + twice <= a, twice};
  })[0];
  Value* rest = repeat(has_work, {a, multiple}, [&](const Values& state) {
    const Expr left = x.wrap(state[0]);
    const Expr part = x.wrap(state[1]);
    return Values{b < part, select(part <= left, left - part, left), part * 0.5};
  })[0];
  return select(is_undefined, x.like(not_a_number), copysign(x.wrap(rest), x));
}

Expr log_to_base(Expr x, long double log_of_e) {
  return scaled_log(x, static_cast<double>(log_of_e), low_part(log_of_e));
}

using Definition = Expr (*)(Expr x, Expr y);

template <Expr (*function)(Expr)>
Expr of_first(Expr x, Expr /*y*/) {
  return function(x);
}

const std::map<std::string_view, Definition> binary = {
    {"atan2", atan2}, {"hypot", hypot}, {"fmod", fmod}};

const std::map<std::string_view, Definition> unary = {
    {"log2", [](Expr x, Expr) { return log_to_base(x, std::numbers::log2e_v<long double>); }},
    {"log10", [](Expr x, Expr) { return log_to_base(x, std::numbers::log10e_v<long double>); }},
    {"sin", [](Expr x, Expr) { return copysign(x.like(1), x) * huge_sin(abs(x), 0); }},
    {"cos", [](Expr x, Expr) { return huge_sin(abs(x), 1); }},
    {"tan", [](Expr x, Expr) { return sin(x) / cos(x); }},
    {"asin", [](Expr x, Expr) { return atan2(x, cosine_of_sine(x)); }},
    {"acos", [](Expr x, Expr) { return atan2(cosine_of_sine(x), x); }},
    {"atan", [](Expr x, Expr) { return atan2(x, x.like(1)); }},
    {"sinh", of_first<sinh>},
    {"cosh", of_first<cosh>},
    {"asinh", of_first<asinh>},
    {"acosh", of_first<acosh>},
    {"atanh", of_first<atanh>}};

}  // namespace

ir::Function libm_function(std::string_view name) {
  ir::Function function{std::string(name)};
  const DType dtype = name.ends_with('f') ? DType::f32 : DType::f64;
  if (dtype == DType::f32) name.remove_suffix(1);
  invariant(unary.contains(name) || binary.contains(name), "a function of libm is not written out");
  ir::Builder builder(function, {});
  const auto parameter = [&] {
    return Expr(builder, function.add_argument(function.body(), {dtype})).cast(DType::f64);
  };
  const Expr x = parameter();
  const Expr y = binary.contains(name) ? parameter() : x;
  const Definition definition = (binary.contains(name) ? binary : unary).at(name);
  function.body()->yields.push_back(definition(x, y).cast(dtype));
  return function;
}

}  // namespace adjoin::passes::math

#include "passes/expand_math.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <random>

#include "interpreter/interpreter.h"
#include "ir/analysis.h"
#include "ir/builder.h"
#include "ir/op_info.h"
#include "ir/verifier.h"

namespace adjoin::passes {
namespace {

using ir::OpCode;
using ir::Scalar;
using ir::Tensor;
using Numbers = std::vector<double>;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double allowed_ulps = 4;
constexpr int sweep_size = 4000;

struct Precision {
  DType dtype;
  int digits;
  int min_exponent;  // Of the smallest normal number.
  int max_exponent;  // Of the largest.

  double round(long double x) const {
    return Scalar::from_double(dtype, static_cast<double>(x)).as_double();
  }
  double smallest() const { return std::ldexp(1.0, min_exponent - digits + 1); }
  double largest() const { return std::ldexp(2 - std::ldexp(1.0, 1 - digits), max_exponent); }

  /// Infinite unless NaN is given for NaN, and zeros and infinities have the right sign.
  double ulps(double got, long double want) const {
    if (std::isnan(got) || std::isnan(want)) {
      return std::isnan(got) && std::isnan(want) ? 0 : infinity;
    }
    if (std::signbit(got) != std::signbit(want)) return infinity;
    if (got == round(want)) return 0;
    if (want == 0 || std::isinf(want)) return infinity;
    const long double beyond = std::ldexp(1.0L, max_exponent + 1);
    const long double finite = std::isinf(got) ? std::copysign(beyond, got) : got;
    const int exponent = std::max(std::ilogb(want), min_exponent);
    return static_cast<double>(std::ldexp(std::abs(finite - want), digits - 1 - exponent));
  }
};

constexpr std::array<Precision, 4> precisions = {{{DType::f64, 53, -1022, 1023},
                                                  {DType::f32, 24, -126, 127},
                                                  {DType::f16, 11, -14, 15},
                                                  {DType::bf16, 8, -126, 127}}};

/// A loop that applies `code` to the elements of its parameters, and then to `constant` if given.
ir::Function scalar_loop(OpCode code, const ir::Type& type, std::size_t parameter_count,
                         std::optional<double> constant = std::nullopt) {
  ir::Function function;
  for (std::size_t i = 0; i < parameter_count; ++i) function.add_argument(function.body(), type);
  ir::Builder builder(function, {});
  function.body()->yields = {builder.tabulate(type.dims, [&](const ir::Values& indices) {
    ir::Values operands;
    for (ir::Value* array : function.parameters()) {
      operands.push_back(builder.index(array, indices));
    }
    if (constant) operands.push_back(builder.constant(type.dtype, *constant));
    return builder.emit(code, operands);
  })};
  return function;
}

Numbers evaluate(OpCode code, DType dtype, const std::vector<Numbers>& operands,
                 std::optional<double> constant = std::nullopt) {
  const std::int64_t size = std::ssize(operands[0]);
  const ir::Function expanded =
      expand_math(scalar_loop(code, {dtype, {size}}, operands.size(), constant));
  ir::verify(expanded);
  ir::Tensors arguments;
  for (const Numbers& numbers : operands) {
    const Tensor& tensor = arguments.emplace_back(dtype, runtime::Extents{size});
    for (std::int64_t i = 0; i < size; ++i) tensor.set(i, Scalar::from_double(dtype, numbers[i]));
  }
  const Tensor result = interpreter::interpret(expanded, arguments).front();
  Numbers numbers;
  for (std::int64_t i = 0; i < size; ++i) numbers.push_back(result.get(i).as_double());
  return numbers;
}

Numbers special_values(const Precision& precision) {
  const double largest = precision.largest();
  const double smallest = precision.smallest();
  const double normal = std::ldexp(1.0, precision.min_exponent);
  const double last_odd = std::ldexp(1.0, precision.digits) - 1;
  const double epsilon = std::ldexp(1.0, 1 - precision.digits);
  Numbers values = {std::numeric_limits<double>::quiet_NaN()};
  for (const double x : {0.0, smallest, 3 * smallest, normal - smallest, normal, epsilon, 0.5,
                         1 - (epsilon / 2), 1.0, 1 + epsilon, 2.0, 2.5, 3.0, std::log(largest),
                         std::log(smallest), last_odd, last_odd + 1, largest, infinity}) {
    values.push_back(precision.round(x));
    values.push_back(precision.round(-x));
  }
  return values;
}

double uniform(std::mt19937_64& random, double low, double high) {
  return std::uniform_real_distribution(low, high)(random);
}

double any_magnitude(std::mt19937_64& random, const Precision& precision) {
  return std::exp2(
      uniform(random, precision.min_exponent - precision.digits, precision.max_exponent + 1));
}

Numbers unary_arguments(const Precision& precision) {
  std::mt19937_64 random(precision.digits);
  Numbers values = special_values(precision);
  for (int i = 0; i < sweep_size; ++i) {
    const double sign = i % 2 == 0 ? 1 : -1;
    const double right_angles = std::floor(std::exp2(uniform(random, 0, 34)));
    for (const double x : {uniform(random, -1, 1), uniform(random, -7, 7), uniform(random, -45, 45),
                           uniform(random, -1, 1) * (1 - std::log(precision.smallest())),
                           sign * any_magnitude(random, precision),
                           1 + (sign * std::exp2(uniform(random, -precision.digits, 0))),
                           sign * right_angles * std::numbers::pi / 2}) {
      values.push_back(precision.round(x));
    }
  }
  return values;
}

struct Unary {
  OpCode code;
  long double (*reference)(long double);
};

constexpr std::array<Unary, 8> unaries = {{{OpCode::exp, expl},
                                           {OpCode::expm1, expm1l},
                                           {OpCode::log, logl},
                                           {OpCode::log1p, log1pl},
                                           {OpCode::tanh, tanhl},
                                           {OpCode::erf, erfl},
                                           {OpCode::sin, sinl},
                                           {OpCode::cos, cosl}}};

class ExpandUnary : public testing::TestWithParam<Unary> {};

TEST_P(ExpandUnary, IsWithinFourUlp) {
  for (const Precision& precision : precisions) {
    const Numbers x = unary_arguments(precision);
    const Numbers got = evaluate(GetParam().code, precision.dtype, {x});
    for (std::size_t i = 0; i < x.size(); ++i) {
      ASSERT_LE(precision.ulps(got[i], GetParam().reference(x[i])), allowed_ulps)
          << fmt::format("{} at {} gave {}", precision.dtype, x[i], got[i]);
    }
  }
}

TEST_P(ExpandUnary, LeavesTheOpOnlyInABranch) {
  const OpCode code = GetParam().code;
  const ir::Function expanded = expand_math(scalar_loop(code, {DType::f64, {8}}, 1));
  int remaining = 0;
  ir::walk(*expanded.body(), [&](const ir::Op& op) {
    if (op.code != code) return;
    ++remaining;
    EXPECT_EQ(op.block->owner->code, OpCode::branch);
  });
  EXPECT_EQ(remaining, code == OpCode::sin || code == OpCode::cos ? 1 : 0);
}

INSTANTIATE_TEST_SUITE_P(Math, ExpandUnary, testing::ValuesIn(unaries), [](const auto& test) {
  return std::string(ir::info(test.param.code).name);
});

void expect_powers(const Precision& precision, const Numbers& x, const Numbers& y,
                   const Numbers& got) {
  for (std::size_t i = 0; i < x.size(); ++i) {
    ASSERT_LE(precision.ulps(got[i], powl(x[i], y[i])), allowed_ulps)
        << fmt::format("{}: pow({}, {}) gave {}", precision.dtype, x[i], y[i], got[i]);
  }
}

TEST(ExpandPow, FollowsCOnSpecialValues) {
  for (const Precision& precision : precisions) {
    Numbers x;
    Numbers y;
    for (const double base : special_values(precision)) {
      for (const double exponent : special_values(precision)) {
        x.push_back(base);
        y.push_back(exponent);
      }
    }
    expect_powers(precision, x, y, evaluate(OpCode::pow, precision.dtype, {x, y}));
  }
}

TEST(ExpandPow, IsWithinFourUlpOverTheWholeRangeOfResults) {
  for (const Precision& precision : precisions) {
    std::mt19937_64 random(precision.digits);
    const Numbers x = unary_arguments(precision);
    Numbers y;
    for (const double base : x) {
      const double log_result = uniform(random, -1, 1) * std::log(precision.smallest());
      const double exponent = log_result / std::log(std::abs(base));
      y.push_back(precision.round(base < 0 ? std::round(exponent) : exponent));
    }
    expect_powers(precision, x, y, evaluate(OpCode::pow, precision.dtype, {x, y}));
  }
}

TEST(ExpandPow, TakesConstantExponents) {
  const Precision& precision = precisions[0];
  const Numbers x = unary_arguments(precision);
  for (const double y : {-1.0, 0.0, 0.5, 1.0, 2.0, 3.0, 4.0, 5.0}) {
    expect_powers(precision, x, Numbers(x.size(), y), evaluate(OpCode::pow, DType::f64, {x}, y));
  }
}

TEST(ExpandMath, IsExactWhereTheAnswerIsPlain) {
  for (const DType dtype : {DType::f32, DType::f64}) {
    EXPECT_EQ(evaluate(OpCode::exp, dtype, {{0, -infinity, -1e4}}), (Numbers{1, 0, 0}));
    EXPECT_EQ(evaluate(OpCode::expm1, dtype, {{-infinity, -50}}), (Numbers{-1, -1}));
    EXPECT_EQ(evaluate(OpCode::log, dtype, {{1}}), Numbers{0});
    EXPECT_EQ(evaluate(OpCode::cos, dtype, {{0}}), Numbers{1});
    EXPECT_EQ(evaluate(OpCode::tanh, dtype, {{infinity, -30}}), (Numbers{1, -1}));
    EXPECT_EQ(evaluate(OpCode::erf, dtype, {{infinity, -30}}), (Numbers{1, -1}));
    EXPECT_EQ(evaluate(OpCode::pow, dtype, {{2, -2, 4}, {10, -3, 0.5}}),
              (Numbers{1024, -0.125, 2}));
  }
}

TEST(ExpandMath, LeavesArraysAlone) {
  ir::Function function;
  ir::Value* x = function.add_argument(function.body(), {DType::f64, {4}});
  function.body()->yields = {ir::Builder(function, {}).emit(OpCode::exp, {x})};
  EXPECT_NE(expand_math(function).results()[0]->defined_by(OpCode::exp), nullptr);
}

}  // namespace
}  // namespace adjoin::passes

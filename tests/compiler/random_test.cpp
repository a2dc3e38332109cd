// Each stage against the interpreter, and each derivative against another way of getting it.
// ADJOIN_TEST_SEEDS=first,count runs other programs.
#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <numeric>
#include <sstream>

#include "compiler/random_programs.h"
#include "interpreter/interpreter.h"
#include "ir/analysis.h"
#include "ir/cloner.h"
#include "ir/parser.h"
#include "ir/printer.h"
#include "trace/pipeline.h"

namespace adjoin::testing {
namespace {

using namespace ir;
using interpreter::interpret;
using Numbers = std::vector<double>;

constexpr double max_work = 1e5;

Numbers numbers(const Tensors& tensors) {
  Numbers all;
  for (const Tensor& tensor : tensors) {
    for (std::int64_t k = 0; k < tensor.size(); ++k) all.push_back(tensor.get(k).as_double());
  }
  return all;
}

::testing::AssertionResult close(const Numbers& got, const Numbers& want, double tolerance = 1e-8) {
  if (got.size() != want.size())
    return ::testing::AssertionFailure() << got.size() << " numbers, not " << want.size();
  double scale = 1;
  for (const double value : want) scale = std::max(scale, std::abs(value));
  for (std::size_t k = 0; k < got.size(); ++k) {
    if (std::abs(got[k] - want[k]) <= tolerance * scale) continue;
    return ::testing::AssertionFailure()
           << "number " << k << " is " << got[k] << ", not " << want[k];
  }
  return ::testing::AssertionSuccess();
}

Tensors joined(Tensors a, const Tensors& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

/// The product of the transposed Jacobian with `seeds`, in all three parameters.
Function pullback_of(const Function& function, const Tensors& seeds) {
  transforms::DerivativeRequest request{.parameters = {0, 1, 2}};
  for (std::size_t k = 0; k < seeds.size(); ++k) request.results.push_back(k);
  const auto derivative = trace::differentiate_reverse(function, request);
  Function whole;
  Builder builder(whole, {});
  for (const Value* parameter : function.parameters())
    whole.add_argument(whole.body(), parameter->type);
  Values residuals = inline_function(builder, derivative.forward, whole.parameters());
  residuals.erase(residuals.begin(), residuals.begin() + std::ssize(seeds));
  for (const Tensor& seed : seeds) residuals.push_back(whole.constant(seed));
  whole.body()->yields = inline_function(builder, derivative.backward, residuals);
  return whole;
}

class RandomPrograms : public ::testing::Test {
 protected:
  void for_each_program(std::uint64_t count, const std::function<void()>& check) {
    setenv("ADJOIN_VERIFY", "1", 0);
    std::uint64_t first = 0;
    char comma = 0;
    if (const char* seeds = std::getenv("ADJOIN_TEST_SEEDS"))
      std::istringstream(seeds) >> first >> comma >> count;
    for (seed = first; seed < first + count; ++seed) {
      SCOPED_TRACE("seed " + std::to_string(seed));
      program = random_program(seed);
      if (estimate_work(*program.function.body()) > max_work) continue;
      value = numbers(interpret(program.function, program.arguments));
      effects = std::exchange(*program.effects, {});
      try {
        check();
      } catch (const Error& error) {
        ADD_FAILURE() << error.what();
      }
    }
  }

  /// Whatever is made from a program has its effects, once each and in order.
  Numbers with_same_effects(const Tensors& results) {
    EXPECT_TRUE(close(std::exchange(*program.effects, {}), effects)) << "effects";
    return numbers(results);
  }

  Numbers interpreted(const Function& function, const Tensors& more = {}) {
    return with_same_effects(interpret(function, joined(program.arguments, more)));
  }

  Numbers compiled(const Function& function, const Tensors& more = {}) {
    return with_same_effects((*trace::compile(function))(joined(program.arguments, more)));
  }

  double central_difference(const Tensors& direction, double step) {
    double difference = 0;
    for (const double side : {1.0, -1.0}) {
      Tensors moved;
      for (std::size_t k = 0; k < direction.size(); ++k) {
        const Tensor& x = moved.emplace_back(program.arguments[k].copy());
        for (std::int64_t i = 0; i < x.size(); ++i) {
          x.set(i, Scalar::from_double(
                       DType::f64,
                       x.get(i).as_double() + (side * step * direction[k].get(i).as_double())));
        }
      }
      difference += side * numbers(interpret(program.function, moved))[0];
      program.effects->clear();
    }
    return difference / (2 * step);
  }

  Function gradient() const {
    return pullback_of(program.function, {Tensor(Scalar::from_double(DType::f64, 1))});
  }

  std::uint64_t seed = 0;
  RandomProgram program;
  Numbers value;
  Numbers effects;
};

TEST_F(RandomPrograms, EveryStageGivesTheSameValue) {
  for_each_program(300, [&] {
    EXPECT_TRUE(close(interpreted(trace::optimise(program.function)), value)) << "optimised";
    EXPECT_TRUE(close(interpreted(trace::plan_for_cpu(program.function)), value)) << "planned";
    EXPECT_TRUE(close(compiled(program.function), value)) << "compiled";
  });
}

TEST_F(RandomPrograms, ReverseEqualsForwardEqualsFiniteDifferences) {
  for_each_program(200, [&] {
    const Tensors direction = random_like(program.arguments, ~seed);
    const Function forward = trace::differentiate_forward(program.function, {{0, 1, 2}, {0}});
    const Numbers slope = interpreted(forward, direction);
    // A step can cross a jump, or be too coarse for a sharp bend; a wrong slope matches none.
    const auto matches = [&](double step) {
      return close({central_difference(direction, step)}, {slope[1]}, 1e-4);
    };
    EXPECT_TRUE(matches(1e-6) || matches(1e-8) || matches(1e-10)) << "slope " << slope[1];

    const Function reverse = gradient();
    const Numbers partials = interpreted(reverse);
    const Numbers along = numbers(direction);
    EXPECT_TRUE(close(
        {value[0], std::inner_product(along.begin(), along.end(), partials.begin(), 0.0)}, slope));
    EXPECT_TRUE(close(compiled(reverse), partials)) << "compiled reverse";
    EXPECT_TRUE(close(compiled(forward, direction), slope)) << "compiled forward";
  });
}

TEST_F(RandomPrograms, ReverseOverReverseEqualsForwardOverReverse) {
  for_each_program(60, [&] {
    const Tensors direction = random_like(program.arguments, ~seed);
    const Function first = gradient();
    Numbers product =
        interpreted(trace::differentiate_forward(first, {{0, 1, 2}, {0, 1, 2}}), direction);
    product.erase(product.begin(), product.begin() + (std::ssize(product) / 2));
    const Function second = pullback_of(first, direction);
    EXPECT_TRUE(close(interpreted(second), product));
    EXPECT_TRUE(close(compiled(second), product)) << "compiled";
  });
}

TEST_F(RandomPrograms, TextRoundTrips) {
  for_each_program(50, [&] {
    const Function reverse = gradient();
    for (const std::string& text :
         {print(program.function), print(reverse), print(trace::plan_for_cpu(reverse))}) {
      EXPECT_EQ(print(*parse(text, "random.ir")), text);
    }
  });
}

}  // namespace
}  // namespace adjoin::testing

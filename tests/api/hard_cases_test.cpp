// Small programs of kinds that differentiators and tensor compilers are known to get wrong.
#include "support/arrays.h"
#include "support/derivatives.h"

namespace adjoin::test {
namespace {

using X = const Array&;

class HardCases : public BothModes {
 protected:
  /// Checks the value and the derivatives of each order, in every mix of forward and reverse.
  static void expect_orders(const Unary& f, X x, const std::vector<Array>& expected,
                            double tolerance = 1e-12) {
    std::vector<std::string> mixes = {""};
    for (const Array& value : expected) {
      std::vector<std::string> longer;
      for (const std::string& modes : mixes) {
        EXPECT_CLOSE(run(derivative(f, modes), x), value, tolerance)
            << "in modes '" << modes << "'";
        longer.insert(longer.end(), {modes + 'f', modes + 'r'});
      }
      mixes = longer;
    }
  }
};

INSTANTIATE_TEST_SUITE_P(, HardCases, ::testing::Values(Mode::eager, Mode::compiled), mode_name);

Array single(double value) { return asarray(value, DType::f32); }
Array lse(X a, X b) { return logsumexp(stack({a, b})); }

TEST_P(HardCases, UntakenBranch) {
  expect_orders([](X x) { return where(x > 0, sqrt(x), 3 * x); }, -2.0, {-6.0, 3.0, 0.0});
  expect_orders([](X x) { return sqrt(maximum(0, (x * x) - 9)); }, 1.0, {0.0, 0.0});
  for (const char* modes : {"ff", "fr", "rf", "rr"}) {
    const auto second = [modes](X x, X taken) {
      return derivative([&](X y) { return square(where(taken, sin(y), 0)); }, modes)(x);
    };
    EXPECT_CLOSE(run(second, 0.0, true), 2.0) << modes;
  }
}

TEST_P(HardCases, NormAtZero) {
  expect_orders([](X v) { return square(norm(v)); }, zeros({2}), {0.0, zeros({2})});
  expect_orders([](X v) { return norm(v) + sum(abs(v) + relu(v)); }, zeros({2}), {0.0, zeros({2})});
}

TEST_P(HardCases, PowersAtZero) {
  const auto polynomial = [](X x) {
    return sum(array({5, 4, 3, 2}) * pow(x, array({0, 1, 2, 3})));
  };
  expect_orders(polynomial, 0.0, {5.0, 4.0, 6.0, 12.0, 0.0});
  expect_orders([](X b) { return pow(0.0, b); }, 2.0, {0.0, 0.0});
}

TEST_P(HardCases, MinusInfinity) {
  const auto f = [](X v) { return lse(lse(v(0) - inf, v(0) - inf), v(1)); };
  expect_orders(f, array({0.5, 1.5}), {1.5, array({0.0, 1.0})});
}

TEST_P(HardCases, Ties) {
  expect_orders([](X v) { return max(v); }, array({4.0, 1.0, 4.0, 4.0}),
                {4.0, array({1.0, 0.0, 1.0, 1.0}) / 3});
  expect_orders([](X m) { return min(m); }, array({{1.0, 4.0}, {1.0, 1.0}}),
                {1.0, array({{1.0, 0.0}, {1.0, 1.0}}) / 3});
  expect_orders([](X x) { return maximum(x, x); }, 2.0, {2.0, 1.0});
  expect_orders([](X v) { return lse(v(0), v(1)); }, array({2.0, 2.0}),
                {2 + std::log(2.0), array({0.5, 0.5}), array({{0.25, -0.25}, {-0.25, 0.25}})});
}

TEST_P(HardCases, RepeatedReadsAndWrites) {
  const auto read = [](X x) { return matmul(x(array({2, 0, 2, 2})), array({1, 10, 100, 1000})); };
  expect_orders(read, ones({3}), {1111.0, array({10.0, 0.0, 1101.0})});
  const auto write = [](X u) { return square(zeros({1}).at(array({0, 0})).set(u)(0)); };
  expect_orders(write, array({3.0, 5.0}), {25.0, array({0.0, 10.0})});
}

TEST_P(HardCases, NestedClosures) {
  for (const char* inner : {"f", "r"}) {
    const auto f = [inner](X x) {
      return x * derivative([&](X y) { return (x * y * y) + x; }, inner)(x);
    };
    expect_orders(f, 2.0, {16.0, 24.0});
  }
}

TEST_P(HardCases, NestedSolver) {
  const auto solve = [](X a) {
    const auto slope = grad([&](X y) { return exp(y) - (a * y); });
    return while_loop([&](X y) { return abs(slope(y)) > 1e-14; },
                      [&](X y) { return y - (slope(y) / grad(slope)(y)); }, 0.0);
  };
  expect_orders(solve, 2.0, {std::log(2.0), 0.5, -0.25}, 1e-8);
}

TEST_P(HardCases, Variance) {
  const auto layer_norm = [](X x) {
    const Array centred = x - mean(x);
    return centred / sqrt(mean(square(centred)) + 1e-5);
  };
  EXPECT_CLOSE(run(layer_norm, array({30000.0F, 30001.0F, 30002.0F, 30005.0F})),
               array({-1.069043F, -0.534522F, 0.0F, 1.603565F}), 1e-5);
}

TEST_P(HardCases, EmptyArrays) {
  EXPECT_CLOSE(run(matmul, ones({2, 0}), ones({0, 3})), zeros({2, 3}));
  expect_orders([](X x) { return sum(x); }, ones({0}), {0.0, ones({0})});
  expect_orders([](X x) { return prod(x); }, ones({0}), {1.0, ones({0})});
  EXPECT_ERROR(ValueError, "max of an empty axis", run([](X x) { return max(x); }, ones({0})));
}

TEST_P(HardCases, ProductWithAZero) {
  expect_orders([](X x) { return prod(x); }, array({2.0, 0.0, 3.0}), {0.0, array({0.0, 6.0, 0.0})});
}

TEST_P(HardCases, ConstantLoopState) {
  const auto f = [](X x) {
    return while_loop([](X r) { return r < 20; }, [&](X r) { return r * x; }, 1);
  };
  expect_orders(f, 3.0, {27.0, 27.0, 18.0, 6.0});
}

TEST(HardCacheCases, StaticValuesAreComparedByTheirBits) {
  const auto divide = jit([](X x, double c) { return x / c; });
  EXPECT_CLOSE(divide(1.0, Static(0.0)), inf);
  EXPECT_CLOSE(divide(1.0, Static(-0.0)), -inf);
  const auto scale = jit([](X x, const auto& t) { return x * std::get<0>(t); });
  const Array three = asarray(3, DType::i32);
  EXPECT_CLOSE(scale(three, Static(std::tuple(2))), asarray(6, DType::i32));
  EXPECT_CLOSE(scale(three, Static(std::tuple(2.0))), 6.0);
}

TEST_P(HardCases, UnsafeRewrites) {
  EXPECT_CLOSE(run([](X a, X b) { return (a + b) - b; }, single(3), single(1e8)), single(0), 0);
  EXPECT_CLOSE(run([](X x) { return log(exp(x)); }, single(95)), single(inf));
  EXPECT_CLOSE(run([](X x) { return exp(x) / exp(x); }, single(95)), single(not_a_number));
}

TEST_P(HardCases, Contraction) {
  const auto f = [](X x, X y) { return (x * x) - (y * y); };
  EXPECT_CLOSE(run(f, single(0.1), single(0.1)), single(0), 0);
  EXPECT_CLOSE(run(f, full({17}, single(0.1)), full({17}, single(0.1))), zeros({17}, DType::f32),
               0);
}

TEST_P(HardCases, IntegerDivision) {
  const Array lowest = asarray(std::numeric_limits<std::int32_t>::min(), DType::i32);
  EXPECT_CLOSE(run(floor_divide, lowest, -1), lowest, 0);
  EXPECT_CLOSE(run([](X a, X b) { return a % b; }, lowest, -1), asarray(0, DType::i32));
  EXPECT_ERROR(ValueError, "zero", run([](X a, X b) { return floor_divide(a, b); }, 7, 0));
}

}  // namespace
}  // namespace adjoin::test

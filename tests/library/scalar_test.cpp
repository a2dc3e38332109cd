#include "adjoin/scalar.h"

#include <sstream>

#include "adjoin/implicit.h"
#include "support/arrays.h"

namespace adjoin::test {
namespace {

ADJOIN_TEST_IN_BOTH_MODES(Scalars);

/// Each function of <cmath> that `Scalar` has, as templated code would call it.
template <class T>
std::vector<T> all_maths(const T& x, const T& y) {
  using std::abs, std::acos, std::acosh, std::asin, std::asinh, std::atan, std::atan2, std::atanh,
      std::cbrt, std::ceil, std::clamp, std::copysign, std::cos, std::cosh, std::erf, std::erfc,
      std::exp, std::exp2, std::expm1, std::fabs, std::floor, std::fma, std::fmax, std::fmin,
      std::fmod, std::hypot, std::lgamma, std::log, std::log10, std::log1p, std::log2, std::max,
      std::min, std::nearbyint, std::pow, std::rint, std::round, std::sin, std::sinh, std::sqrt,
      std::tan, std::tanh, std::trunc, std::ldexp, std::modf, std::tgamma;
  const T finite = fmin(x, 1e300);  // libstdc++ gives NaN for the hypot of three with an infinity.
  T compound = x;
  compound += 1;
  compound *= y;
  compound -= 0.5F;
  compound /= x;
  T whole = 0;
  const T fraction = modf(x, &whole);
  T counted = y;
  const T before = counted++;
  return {sqrt(x),
          exp(x),
          expm1(x),
          log(x),
          log1p(x),
          log2(x),
          log10(x),
          sin(x),
          cos(x),
          tan(x),
          asin(x),
          acos(x),
          atan(x),
          sinh(x),
          cosh(x),
          tanh(x),
          asinh(x),
          acosh(x + 1),
          atanh(x),
          erf(x),
          erfc(x),
          lgamma(y),
          floor(x),
          ceil(x),
          trunc(x),
          abs(x),
          fabs(-x),
          rint(x),
          nearbyint(y),
          round(x),
          cbrt(x),
          exp2(x),
          pow(x, y),
          pow(x, 3),
          pow(2.5, x),
          atan2(x, y),
          hypot(x, y),
          hypot(finite, y, finite),
          fmod(x, y),
          fmod(y, x),
          fmin(x, y),
          fmax(x, 0.5),
          min(y, x),
          max(y, x),
          fma(x, y, x),
          copysign(y, x),
          clamp(y, T(0), T(1)),
          2 / -x,
          +x - 1.5,
          compound,
          ldexp(x, 3),
          ldexp(ldexp(y, -1070), 1071),
          tgamma(y + 1),
          lgamma(y + min(abs(x), T(1))),
          fraction,
          whole,
          T(before * --counted * 0.5L),
          T() + T(2)};
}

TEST_P(Scalars, MathsIsThatOfDouble) {
  for (const double x : {0.3, -0.7, 0.0, 2.5, -27.0, 0.49999999999999994, 1e-200, 1e200, inf}) {
    const std::vector<Scalar> results = run(all_maths<Scalar>, x, 1.25);
    const std::vector<double> expected = all_maths(x, 1.25);
    for (std::size_t k = 0; k < expected.size(); ++k) {
      const double scale = std::isnormal(expected[k]) ? expected[k] : 1;
      EXPECT_CLOSE(results[k].value() / scale, expected[k] / scale, 1e-14) << k << " at " << x;
    }
  }
}

TEST_P(Scalars, MathsHasDerivatives) {
  const double x = 0.3;
  const double step = 1e-6;
  const auto f = [](const Scalar& at) { return all_maths<Scalar>(at, 1.25); };
  const std::vector<Scalar> slopes = run(jacfwd(f), Scalar(x));
  const std::vector<double> above = all_maths(x + step, 1.25);
  const std::vector<double> below = all_maths(x - step, 1.25);
  for (std::size_t k = 0; k < above.size(); ++k) {
    EXPECT_CLOSE(slopes[k].value(), (above[k] - below[k]) / (2 * step), 1e-8) << k;
  }
  EXPECT_CLOSE(run(grad([](const Scalar& at) { return fmod(at, 2); }), 0.0), 1.0);
  EXPECT_CLOSE(run(grad([](const Scalar& at) { return hypot(at, at, at); }), 0.0), 0.0);
  EXPECT_CLOSE(run(grad([](const Scalar& at) { return hypot(at, 0, 0); }), -1e-310), -1.0);
  EXPECT_CLOSE(run(hessian([](const Scalar& at) { return hypot(at, 2, 2); }), 1.0), 8.0 / 27);
}

TEST_P(Scalars, AreClassified) {
  const auto classify = [](const Scalar& x) {
    return std::tuple(fpclassify(x), isnan(x), isinf(x), isfinite(x) & !signbit(x));
  };
  for (const double x : {1.0, -0.0, 1e-310, -inf, not_a_number}) {
    const auto [category, is_nan, is_infinite, is_plain] = run(classify, x);
    EXPECT_EQ(category.value(), std::fpclassify(x));
    EXPECT_EQ(bool(is_nan), std::isnan(x));
    EXPECT_EQ(bool(is_infinite), std::isinf(x));
    EXPECT_EQ(bool(is_plain), std::isfinite(x) && !std::signbit(x));
  }
  EXPECT_EQ(std::numeric_limits<Scalar>::epsilon().value(), 0x1p-52);
}

TEST_P(Scalars, AreTrees) {
  struct State {
    Scalar x;
    Scalar steps;
  };
  const auto grow = [](const Scalar& rate) {
    const auto step = [&](const State& s) { return State{s.x * rate, s.steps + 1}; };
    return while_loop([](const State& s) { return s.x < 20; }, step, State{1, 0}).x;
  };
  const Scalar curvature = run(hessian(grow), Scalar(3));
  EXPECT_EQ(curvature.value(), 18);
  EXPECT_CLOSE(run(vmap(grow), array({3.0, 5.0})), array({27.0, 25.0}));
  const auto add = [](const Scalar& total, const Scalar& x) { return std::pair(total + x, total); };
  const auto sums = [&](const Array& xs) { return scan(add, Scalar(), xs).second; };
  EXPECT_CLOSE(run(sums, array({1.0, 2.0, 3.0})), array({0.0, 1.0, 3.0}));
  EXPECT_CLOSE(run([](const Scalar& x) { return x * array({1.0, 2.0}); }, 3), array({3.0, 6.0}));
  EXPECT_ERROR(ShapeError, "cannot hold an array of type f64.2.", Scalar(array({1.0, 2.0})));
}

template <class T>
T branching(const T& x) {
  using std::sqrt;
  if (x > 0 && x != 4) return sqrt(x);
  return x < -1 ? x * x : 3 * x;
}

TEST(Scalar, BranchesWhereItHasAValueAndNowhereElse) {
  EXPECT_CLOSE(grad(branching<Scalar>)(9.0), 1.0 / 6);
  EXPECT_CLOSE(grad(branching<Scalar>)(-2.0), -4.0);
  const char* remedy = "aj::where, aj::cond";
  EXPECT_CLOSE(jit(grad(branching<Scalar>))(-2.0), -4.0);
  EXPECT_ERROR(TraceError, remedy,
               jit([](const Scalar& x) { return x > 0 ? x : -x; }).compile(1.0));
  EXPECT_ERROR(TraceError, remedy, vmap([](const Scalar& x) { return x == 0 || x < 1; })(ones(2)));
  EXPECT_ERROR(TraceError, "lose its",
               grad([](const Scalar& x) { return x * double(+x * 1); })(1.0));
  EXPECT_CLOSE(grad([](const Scalar& x) { return x * x.value() * int(x); })(2.5), 5.0);
}

TEST(Scalar, EqualityTakesANumberOnEitherSide) {
  const Scalar x = 2;
  EXPECT_TRUE(x == 2 && 2.0 == x && x == Scalar(2));
  EXPECT_TRUE(x == 2 ? (x < 3) & true : false);
  EXPECT_FALSE(x != 2 || 2.0 != x || x != Scalar(2));
}

TEST(Scalar, SelectServesNumbersToo) {
  const auto f = [](const auto& x) {
    using std::sqrt;
    return adjoin::select(x > 0, sqrt(x), 3 * x);
  };
  EXPECT_EQ(f(4.0), 2);
  const auto g = [&](const Scalar& x) { return f(x); };
  EXPECT_CLOSE(jit(vmap(grad(g)))(array({4.0, -2.0})), array({0.25, 3.0}));
}

TEST(Scalar, TraceBranchesTakesEveryPath) {
  const auto f = trace_branches(branching<Scalar>);
  const Array x = array({9.0, 4.0, -2.0, -0.5});
  EXPECT_CLOSE(jit(vmap(f))(x), array({3.0, 12.0, 4.0, -1.5}));
  EXPECT_CLOSE(jit(vmap(grad(f)))(x), array({1.0 / 6, 3.0, -4.0, 3.0}));
  EXPECT_EQ(f(9.0).value(), 3);

  const auto traced = [](const auto& body) { return jit(trace_branches(body))(Scalar(2)); };
  EXPECT_ERROR(TraceError, "256 paths", traced([](Scalar y) {
                 while (y > 1) y /= 2;
                 return y;
               }));
  const auto noisy = [](const Scalar& y) {
    return y + Scalar(io_callback([] { return 1.0; }, 0.0));
  };
  EXPECT_ERROR(TraceError, "repeat it",
               traced([&](const Scalar& y) { return noisy(y) > 0 ? y : -y; }));
}

TEST(Scalar, ConstantsFoldOnlyAsIeeeAllows) {
  const auto f = [](const Scalar& x) { return std::pair((x * 1) / 1 - 0, x * 0); };
  const auto [same, product] = jit(f)(inf);
  EXPECT_EQ(same.value(), inf);
  EXPECT_TRUE(std::isnan(product.value()));
}

TEST_P(Scalars, HaveAnExponentAndAFraction) {
  const auto split = [](const Scalar& x) {
    int exponent = 0;
    const Scalar fraction = frexp(x, &exponent);
    return std::pair(fraction, Scalar(exponent));
  };
  const auto compiled = jit(split);
  for (const double x : {6.0, 7.0, 8.0, -0.3, 0.0, 1e-310, inf}) {
    int exponent = 0;
    const auto [fraction, power] = GetParam() == Mode::eager ? split(x) : compiled(x);
    EXPECT_EQ(fraction.value(), std::frexp(x, &exponent));
    EXPECT_EQ(power.value(), exponent);
  }
  EXPECT_CLOSE(run(grad([&](const Scalar& x) { return split(x).first; }), 6.0), 0.125);
}

TEST_P(Scalars, GammaHasDerivativesOfHigherOrders) {
  const auto log_gamma = [](const Scalar& x) { return lgamma(x); };
  for (const double x : {0.01, 1.0, 30.0, -2.3}) {
    EXPECT_CLOSE(run(grad(log_gamma), x), digamma(x), 1e-13);
    EXPECT_CLOSE(run(grad(grad(log_gamma)), x), grad(digamma)(x), 1e-9);
  }
}

TEST(Scalar, IsAConstantExpressionAndReadsFromAStream) {
  static constexpr std::array<Scalar, 2> table = {0.5L, std::numeric_limits<Scalar>::max()};
  Scalar x;
  std::istringstream("2.5") >> x;
  EXPECT_EQ((x * table[0]).value(), 1.25);
}

TEST(Scalar, AnErrorInAHeaderNamesTheLastLineOutsideOne) {
  const auto f = [](const Scalar& x) {
    const Scalar y = sin(x, {"robot.cpp", 12});
    return isnan(y, {"library/so3.hpp", 300}) ? x : y;
  };
  EXPECT_THAT([&] { vmap(f)(ones(2)); }, testing::ThrowsMessage<TraceError>(testing::MatchesRegex(
                                             "library/so3.hpp:300: .*after robot.cpp:12.")));
}

TEST(Scalar, Prints) {
  std::ostringstream text;
  const auto print = [&](const Scalar& x) { return text << x << ' ', x; };
  print(1.5);
  grad(print)(2.5);
  jit(print)(3.5);
  EXPECT_EQ(text.str(), "1.5 2.5 traced ");
}

TEST_P(Scalars, RootsHaveDerivatives) {
  const auto by_iterating = [](const Scalar& a) {
    return fixed_point([&](const Scalar& x) { return (x + a / x) / 2; }, Scalar(1));
  };
  EXPECT_CLOSE(run(hessian(by_iterating), 4.0), -1.0 / 32);

  using Pair = std::pair<Array, Array>;
  const auto product = [](const Array& a, const auto&... tangent_solve) {
    const auto f = [&](const Pair& x) { return Pair(square(x.first) - a, x.second - 3 * a); };
    const auto solve = [&](const auto& /*f*/, const Pair&) { return Pair(sqrt(a), 3 * a); };
    const auto [x, y] = custom_root(f, std::pair(1.0, 1.0), solve, tangent_solve...);
    return x * y;
  };
  const auto diagonal = [](const auto& g, const Pair& y) {
    return tree::map(std::divides(), y, g(Pair(1.0, 1.0)));
  };
  EXPECT_CLOSE(run(grad(product), 4.0), 9.0);
  EXPECT_CLOSE(run(grad([&](const Array& a) { return product(a, diagonal); }), 4.0), 9.0);
  const auto flip = [](const Array& x) { return 1 - x; };
  EXPECT_ERROR(ValueError, "in 9 steps",
               run([&] { return fixed_point(flip, 0.0, {.max_steps = 9}); }));
}

}  // namespace
}  // namespace adjoin::test

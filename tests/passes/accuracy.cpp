#include "passes/accuracy.h"

#include <fmt/format.h>

#include <numbers>

#include "support/scale.h"

namespace adjoin::passes {
namespace {

using X = const Array&;
using Case = AccuracyCase;

constexpr double allowed_ulps = 4;

double uniform(Random& random, double low, double high) {
  return std::uniform_real_distribution(low, high)(random);
}

/// Every magnitude, and more of the places where a method changes or cancels.
Numbers arguments(Random& random, const Precision& precision, int draws) {
  Numbers values = special_values(precision);
  const int least_exponent = precision.min_exponent - precision.digits;
  for (int i = 0; i < draws; ++i) {
    const double sign = i % 2 == 0 ? 1 : -1;
    const double right_angles = std::floor(std::exp2(uniform(random, 0, 34)));
    for (const double x :
         {uniform(random, -1, 1), uniform(random, -7, 7), uniform(random, -45, 45),
          uniform(random, -1, 1) * (1 - std::log(precision.smallest())),
          sign * std::exp2(uniform(random, least_exponent, precision.max_exponent + 1)),
          1 + (sign * std::exp2(uniform(random, -precision.digits, 0))),
          sign * right_angles * std::numbers::pi / 2}) {
      values.push_back(precision.round(x));
    }
  }
  return values;
}

Numbers shuffled(Random& random, const Precision& /*precision*/, Numbers x) {
  std::ranges::shuffle(x, random);
  return x;
}

/// So that the powers cover the whole range of results.
Numbers exponents(Random& random, const Precision& precision, Numbers x) {
  for (double& base : x) {
    const double log_result = uniform(random, -1, 1) * std::log(precision.smallest());
    const double exponent = log_result / std::log(std::abs(base));
    base = precision.round(base < 0 ? std::round(exponent) : exponent);
  }
  return x;
}

long double floored_remainder(long double x, long double y) {
  const long double rest = fmodl(x, y);
  if (rest == 0) return copysignl(0, y);
  return (rest < 0) == (y < 0) ? rest : rest + y;
}

// NOLINTBEGIN(bugprone-macro-parentheses): it is the name of a function.
#define UNARY(f)                                                                                \
  Case {                                                                                        \
    #f, [](X x, X) { return adjoin::f(x); }, [](long double x, long double) { return f##l(x); } \
  }
#define BINARY(f, second)                                      \
  Case {                                                       \
    #f, [](X x, X y) { return adjoin::f(x, y); }, f##l, second \
  }
#define POWER(name, y)                                                                            \
  Case {                                                                                          \
    name, [](X x, X) { return pow(x, y); }, [](long double x, long double) { return powl(x, y); } \
  }
// NOLINTEND(bugprone-macro-parentheses)

/// Each special value with each.
void append_special_pairs(const Precision& precision, Numbers& x, Numbers& y) {
  for (const double first : special_values(precision)) {
    for (const double second : special_values(precision)) {
      x.push_back(first);
      y.push_back(second);
    }
  }
}

}  // namespace

const std::vector<Case> accuracy_cases = {
    UNARY(exp),
    UNARY(expm1),
    UNARY(log),
    UNARY(log1p),
    UNARY(tanh),
    UNARY(erf),
    UNARY(sin),
    UNARY(cos),
    BINARY(pow, exponents),
    POWER("square", 2.0),
    POWER("cube", 3.0),
    POWER("fourth_power", 4.0),
    POWER("fifth_power", 5.0),
    POWER("half_power", 0.5),
    POWER("largest_modest_power", 2.5),
    POWER("negative_modest_power", -0.375),
    POWER("inverse_power", -1.0),
    POWER("zeroth_power", 0.0),
    POWER("first_power", 1.0),
    UNARY(sqrt),
    UNARY(cbrt),
    Case{"remainder", [](X x, X y) { return x % y; }, floored_remainder, shuffled},
    UNARY(log2),
    UNARY(log10),
    UNARY(tan),
    UNARY(asin),
    UNARY(acos),
    UNARY(atan),
    UNARY(sinh),
    UNARY(cosh),
    UNARY(asinh),
    UNARY(acosh),
    UNARY(atanh),
    BINARY(atan2, shuffled),
    BINARY(hypot, shuffled)};

void expect_accurate(const Case& each, const JitOptions& options, int draws) {
  const auto compiled = jit(each.ours, options);
  for (const Precision& precision : precisions) {
    Random random(precision.digits);
    double worst = 0;
    for (int batch = 0; batch < (precision.digits > 11 ? test::scaled(1) : 1); ++batch) {
      Numbers x = arguments(random, precision, draws);
      Numbers y = each.second ? each.second(random, precision, x) : x;
      if (each.second) append_special_pairs(precision, x, y);
      const Numbers got =
          compiled(astype(array(x), precision.dtype), astype(array(y), precision.dtype))
              .to_vector();
      for (std::size_t i = 0; i < x.size(); ++i) {
        worst = std::max(worst, precision.ulps(got[i], each.reference(x[i], y[i])));
        ASSERT_LE(worst, allowed_ulps)
            << fmt::format("{} at {}, {} gave {}", name(precision.dtype), x[i], y[i], got[i]);
      }
    }
    fmt::print("{} {}: {:.2f} ulp\n", each.name, name(precision.dtype), worst);
  }
}

}  // namespace adjoin::passes

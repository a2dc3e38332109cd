// Comparing arrays and errors in tests of the public API.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <vector>

#include "adjoin/adjoin.h"
#include "support/non_finite.h"

namespace adjoin::test {

inline constexpr double inf = infinity;

/// Has the IR verified after every pass.
inline const int verification_is_on = setenv("ADJOIN_VERIFY", "1", 0);

inline Array counting(const Shape& shape) { return reshape(arange(zeros(shape).size()), shape); }

/// Whether the shapes and types are equal, and the elements within `tolerance`, which is relative
/// for those above 1. NaN matches NaN.
inline ::testing::AssertionResult is_close(const Array& actual, const Array& expected,
                                           double tolerance = 1e-12) {
  const auto is_near = [tolerance](double a, double b) {
    if (!std::isfinite(a) || !std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
    return std::abs(a - b) <= tolerance * std::max(1.0, std::abs(b));
  };
  if (actual.dtype() == expected.dtype() && actual.shape() == expected.shape() &&
      std::ranges::equal(actual.to_vector(), expected.to_vector(), is_near)) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure()
         << "\n     got " << name(actual.dtype()) << actual.shape() << " " << actual
         << "\nexpected " << name(expected.dtype()) << expected.shape() << " " << expected;
}

/// Distinct values between 0.1 and 0.9, in no order.
inline Array sample(const Shape& shape, int variant = 0) {
  std::size_t count = 1;
  for (const std::int64_t size : shape.values()) count *= size;
  std::vector<double> elements(count);
  const double golden_ratio = (1 + std::sqrt(5.0)) / 2;
  double position = 0.37 * variant;
  for (double& element : elements) {
    position = std::fmod(position + golden_ratio, 1.0);
    element = 0.1 + (0.8 * position);
  }
  return array(elements, shape);
}

enum class Mode : bool { eager, compiled };

/// A fixture whose tests run once at once and once under `jit`.
class BothModes : public ::testing::TestWithParam<Mode> {
 protected:
  template <class F, class... Arguments>
  static auto run(F f, const Arguments&... arguments) {
    if (GetParam() == Mode::compiled) return jit(f)(arguments...);
    return detail::apply_lifted(f, std::make_tuple(detail::lift(arguments)...));
  }
};

inline std::string mode_name(const ::testing::TestParamInfo<Mode>& info) {
  return info.param == Mode::eager ? "eager" : "jit";
}

template <class Expected>
void expect_error(detail::FunctionRef<void()> action, std::string_view text, Location where) {
  try {
    action();
    ADD_FAILURE_AT(where.file, where.line) << "nothing was thrown";
  } catch (const Expected& error) {
    const std::string place = std::string(where.file) + ":" + std::to_string(where.line) + ": ";
    EXPECT_THAT(error.what(), ::testing::StartsWith(place));
    EXPECT_THAT(error.what(), ::testing::ContainsRegex(std::string(text)));
  }
  EXPECT_EQ(sum(array({1.0, 2.0})).item(), 3.0) << "the error left the library unusable";
}

}  // namespace adjoin::test

#define EXPECT_CLOSE(...) EXPECT_TRUE(::adjoin::test::is_close(__VA_ARGS__))

/// The statement must throw `Type` with this file and line, and a message that matches `pattern`.
#define EXPECT_ERROR(Type, pattern, ...)                                              \
  ::adjoin::test::expect_error<::adjoin::Type>([&] { (void)(__VA_ARGS__); }, pattern, \
                                               ::adjoin::Location::current())

/// Defines the fixture `Suite`, for TEST_P.
// NOLINTBEGIN(bugprone-macro-parentheses): it is the name of a class.
#define ADJOIN_TEST_IN_BOTH_MODES(Suite)                                                       \
  class Suite : public ::adjoin::test::BothModes {};                                           \
  INSTANTIATE_TEST_SUITE_P(                                                                    \
      , Suite, ::testing::Values(::adjoin::test::Mode::eager, ::adjoin::test::Mode::compiled), \
      ::adjoin::test::mode_name)
// NOLINTEND(bugprone-macro-parentheses)

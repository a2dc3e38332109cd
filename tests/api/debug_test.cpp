#include "support/arrays.h"

namespace adjoin::test {
namespace {

using X = const Array&;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

ADJOIN_TEST_IN_BOTH_MODES(Debug);

TEST_P(Debug, PrintHappensOnceForEachPassAlsoUnderGrad) {
  const auto f = [](X x) {
    const auto step = [](X i, X y) {
      debug::print("{{{}}}: {}", i, y);
      return 2 * y;
    };
    return sum(fori_loop(0, 2, step, x));
  };
  ::testing::internal::CaptureStdout();
  EXPECT_CLOSE(run(grad(f), array({1.0, 1.5})), full(2, 4.0));
  EXPECT_EQ(::testing::internal::GetCapturedStdout(), "{0}: [1, 1.5]\n{1}: [2, 3]\n");
  EXPECT_ERROR(ValueError, "1 arrays and 2 places", debug::print("{} {}", 1.0));
  EXPECT_ERROR(ValueError, "lone", debug::print("{x}", 1.0));
}

TEST_P(Debug, CheckFailsEvenIfNothingUsesIt) {
  // clang-format off
  EXPECT_ERROR(ValueError, "100% \\{\\} positive", run([](X x) { debug::check(x > 0, "100% {} positive"); }, array({1, -1})));
  // clang-format on
  const auto f = [](X x) {
    debug::check(x > 0, "negative");
    return x * x;
  };
  EXPECT_CLOSE(run(grad(f), 3.0), 6.0);
  EXPECT_THROW(run(grad(f), -3.0), ValueError);
}

TEST(CheckGrads, AcceptsRightDerivativesAndNamesAWrongOne) {
  const auto f = [](X x, X n) { return std::pair(sin(x) * sum(x * x), n * 2); };
  debug::check_grads(f, std::tuple(sample({3}), 2), {.order = 2});
  debug::check_grads(f, std::tuple(astype(sample({3}), DType::f32), 2));
  const auto off = custom_jvp([](X x) { return sin(x); },
                              [](X x, X t) { return std::pair(sin(x), 1.001 * cos(x) * t); });
  EXPECT_ERROR(ValueError, "the forward derivative", debug::check_grads(off, 0.3));
  EXPECT_ERROR(ValueError, "the reverse derivative",
               debug::check_grads(off, 0.3, {.forward = false}));
  const auto frozen =
      custom_jvp([](X x) { return x * x; },
                 [](X x, X t) { return std::pair(x * x, 2 * stop_gradient(x) * t); });
  debug::check_grads(frozen, 0.3);
  EXPECT_ERROR(ValueError, "forward over forward", debug::check_grads(frozen, 0.3, {.order = 2}));
}

TEST(DisableJit, ShowsEveryValueAndChangesNoResult) {
  std::vector<double> seen;
  bool looks = false;
  const auto f = jit([&](X x) {
    const auto look = [&](X y) {
      if (looks) seen.push_back(y.item());
      return y;
    };
    Array y = fori_loop(0, 2, [&](X, X z) { return look(z * x); }, x);
    y = while_loop([](X z) { return z < 20; }, [&](X z) { return look(z * x); }, y);
    y = cond(y > 0, [&] { return look(y + 1); }, [&] { return look(-y); });
    y = switch_(7, std::tuple([&] { return look(-y); }, [&] { return y; }));
    const auto step = [&](X total, X term) { return std::pair(look(total + term), total); };
    return scan(step, y, array({1.0, 2.0}), {.reverse = true}).second(0);
  });
  const auto [value, slope] = value_and_grad(f)(2.0);
  const auto scope = debug::disable_jit();
  looks = true;
  EXPECT_CLOSE(f(2.0), value);
  EXPECT_THAT(seen, ElementsAre(4, 8, 16, 32, 33, 35, 36));
  EXPECT_CLOSE(grad(f)(2.0), slope);
}

std::string report_of(const std::function<void()>& action) {
  const auto scope = debug::nans();
  try {
    action();
  } catch (const ValueError& error) {
    return error.what();
  }
  return "";
}

TEST_P(Debug, NansBlamesTheNaNThatReachesAResult) {
  int line = 0;
  for (const int steps : {4, 50}) {
    const auto f = [&](X x) {
      const auto step = [&](X i, X y) {
        const Array harmless = where(x < 0, sqrt(-x), 0.0);
        line = __LINE__ + 1;
        return y + harmless + log(x - i);
      };
      return fori_loop(0, steps, step, x);
    };
    const std::string report = report_of([&] { run(f, 2.5); });
    EXPECT_THAT(report, HasSubstr(":" + std::to_string(line) + ": "));
    EXPECT_THAT(report, HasSubstr("log(-0.5), in iteration 3"));
    EXPECT_THAT(report, HasSubstr("forward, in the function's value"));
    EXPECT_EQ(report_of([&] { run(f, 100.0); }), "");
    EXPECT_TRUE(std::isnan(run(f, 2.5).item()));
  }
}

TEST_P(Debug, NansTellsTheDirection) {
  const auto f = [](X x) {
    return fori_loop(0, 50, [&](X i, X y) { return 0.5 * y + sqrt(square(x - i)); }, x);
  };
  const std::string backward = report_of([&] { run(grad(f), 7.0); });
  EXPECT_THAT(backward, HasSubstr("in iteration 7"));
  EXPECT_THAT(backward, HasSubstr("going backward"));
  EXPECT_THAT(report_of([&] { run(jacfwd(f), 7.0); }), HasSubstr("forward-mode"));
}

TEST_P(Debug, NansFollowsEveryKindOfArithmetic) {
  for (const DType dtype : {DType::f32, DType::bf16, DType::f16}) {
    const auto f = [](X x) { return sum(tabulate(40, [&](X i) { return 2 * sqrt(x(i)); })); };
    EXPECT_THAT(report_of([&] { run(f, ones(40, dtype).at(9).set(-4)); }),
                HasSubstr("sqrt(-4), at index 9"));
  }
  const Array infinite = ones({40, 40}).at(0, 0).set(inf);
  EXPECT_THAT(
      report_of([&] { run([](X x, X y) { return matmul(x, y); }, infinite, zeros({40, 40})); }),
      HasSubstr("arose in dot"));
  EXPECT_THAT(report_of([&] { run([](X x) { return sqrt(x); }, -1.0); }), HasSubstr("sqrt(-1)"));
  const Array given = array({1.0, not_a_number});
  EXPECT_THAT(report_of([&] { run([](X x) { return x + 1; }, given); }),
              HasSubstr("in an argument"));
}

TEST_P(Debug, NansRepeatsNoEffect) {
  int reads = 0;
  const auto f = [&](X x) { return sqrt(x * io_callback([&] { return 1.0 * ++reads; }, 0.0)); };
  EXPECT_THAT(report_of([&] { run(f, -1.0); }), HasSubstr("sqrt(-1)"));
  EXPECT_EQ(reads, 1);
}

TEST(Warnings, AHugeUnrolledLoopIsNamedOnce) {
  std::vector<std::string> warnings;
  const auto earlier = debug::set_warning_handler(
      [&](Location, const std::string& text) { warnings.push_back(text); });
  const auto unrolled = [](int steps) {
    return jit([steps](X x) {
      for (int k = 0; k < steps; ++k) (void)sin(x);
      return x;
    });
  };
  unrolled(1000)(1.0);
  EXPECT_THAT(warnings, ElementsAre());
  unrolled(20'000)(1.0);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("fori_loop")));
  debug::set_warning_handler(earlier);
}

struct Interrupted {};

TEST_P(Debug, TheHostCanStopAnyLongCall) {
  const std::int64_t ages = std::int64_t{1} << 60;
  const auto endless = [](X x) {
    return while_loop([](X y) { return y < 2; }, [](X y) { return sin(y); }, x);
  };
  const auto doubling = [](const auto& self, X n) {
    return cond(
        n == 0, [] { return 1.0; }, [&] { return self(n - 1) + self(floor_divide(9 * n, 10)); });
  };
  const std::vector<std::function<Array(X)>> programs = {
      endless,
      [&](X x) { return fori_loop(0, ages, [](X, X y) { return sin(y); }, x); },
      [&](X x) { return vmap(endless)(broadcast_to(x, {100'000})); },
      [&](X x) { return x * function("doubling", doubling, 0.0)(150); },
  };
  detail::set_interrupt_check([] { throw Interrupted(); });
  for (const auto& program : programs) EXPECT_THROW(run(program, 1.0), Interrupted);
  const auto series = jit([](X n) { return sum(tabulate(n, [](X i) { return sin(1.0 * i); })); });
  EXPECT_THROW(series(ages), Interrupted);
  detail::set_interrupt_check(nullptr);
}

}  // namespace
}  // namespace adjoin::test

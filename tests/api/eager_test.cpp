// Work outside `jit`, and the tools that look at what is compiled.
#include <sstream>

#include "support/arrays.h"

namespace adjoin::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string compile_log(const std::function<void()>& action) {
  ::testing::internal::CaptureStderr();
  {
    const auto logging = debug::log_compiles();
    action();
  }
  return ::testing::internal::GetCapturedStderr();
}

TEST(Eager, ASliceSharesMemoryAndItsCopyDoesNot) {
  const Array x = arange(1000.0);
  const Array tail = x(slice(100, {}));
  const Array copied = copy(tail);
  EXPECT_EQ(tail.data<double>().data(), x.data<double>().data() + 100);
  EXPECT_NE(copied.data<double>().data(), tail.data<double>().data());
  EXPECT_CLOSE(copied, arange(100.0, 1000.0));
}

TEST(Eager, ATransposeStillHasDenseData) {
  const Array turned = transpose(array({{1.0, 2.0}, {3.0, 4.0}}));
  const std::span<const double> elements = turned.data<double>();
  EXPECT_THAT(std::vector(elements.begin(), elements.end()), ElementsAre(1, 3, 2, 4));
  EXPECT_EQ(turned.data<double>().data(), elements.data());
}

TEST(Eager, ANewSizeOrOffsetCompilesNothing) {
  const auto work = [](int size) {
    const Array x = arange(static_cast<double>(size));
    return sum(concat({x(slice(size / 3, {})), x}) * 2.0).item();
  };
  work(3001);
  double total = 0;
  EXPECT_EQ(compile_log([&] { total = work(601); }), "");
  EXPECT_EQ(total, (2 * 600 * 601) - (199 * 200));
}

TEST(CompileLog, NamesTheArgumentThatChanged) {
  const auto f = jit([](const Array& x, const Array& y, Static<int>) { return sum(x) + sum(y); });
  const Array two = ones(2);
  const Array three = ones(3);
  EXPECT_THAT(compile_log([&] { f(two, two, Static(1)); }), HasSubstr("for the first time"));
  EXPECT_EQ(compile_log([&] { f(two, two, Static(1)); }), "");
  EXPECT_THAT(compile_log([&] { f(two, three, Static(1)); }),
              HasSubstr("because argument 1 changed from f64[2] to f64[3]\n"));
  EXPECT_THAT(compile_log([&] { f(two, three, Static(2)); }),
              HasSubstr("because argument 2 changed in its structure or a static value\n"));
}

TEST(Profile, FindsAHotLineAndShowsItsSource) {
  int hot_line = 0;
  const auto f = jit([&](const Array& x) {
    const auto step = [&](const Array& /*i*/, const Array& y) {
      const Array moved = y + x;
      hot_line = __LINE__ + 1;
      return atan(exp(sin(moved)));
    };
    return fori_loop(0, 10000, step, x);
  });
  const Profile found = profile([&] { f(0.5); }, 0.1);
  ASSERT_FALSE(found.lines.empty());
  EXPECT_EQ(found.lines[0].place.line, hot_line);
  std::ostringstream table;
  table << found;
  EXPECT_THAT(table.str(), HasSubstr("return atan(exp(sin(moved)));"));
  EXPECT_THAT(table.str(), HasSubstr("no SIMD lanes, because each step needs the result"));
}

TEST(Profile, OnlyOneRunsAtATime) {
  Profiler first;
  EXPECT_ERROR(ValueError, "already", Profiler());
  // EXPECT_ERROR adds up an array, which the first profile may or may not have sampled.
  (void)first.finish();
  EXPECT_ERROR(ValueError, "finished", first.finish());
  EXPECT_TRUE(Profiler().finish().lines.empty());
}

}  // namespace
}  // namespace adjoin::test

// That the mode sees what it is for. CMakeLists.txt runs the random programs in it.
#include <gtest/gtest.h>

#include <csignal>

#include "driver/compile.h"
#include "ir/text/parser.h"

namespace adjoin::testing {
namespace {

// Reads in the IR are not checked. The scratch is small enough to lie on the stack in other modes.
constexpr const char* reads = R"(adjoin-ir 2
func @f(%x: f64[3], %i: i64, %j: i64) {
  %last: f64, %sums: f64[3] = for 3, 0.0 <outputs=[stack]> (%k: i64, %sum: f64) {
    %element: f64 = index %x, %k
    %next: f64 = add %sum, %element
    yield %next, %next
  }
  %of_argument: f64 = index %x, %i
  %of_scratch: f64 = index %sums, %j
  return %of_argument, %of_scratch
})";

void read_at(const char* side, std::int64_t in_argument, std::int64_t in_scratch) {
  setenv("ADJOIN_GUARD_PAGES", side, 1);
  // A sanitizer would otherwise catch the signal.
  std::signal(SIGSEGV, SIG_DFL);
  const auto module = ir::parse(reads);
  const auto integer = [](std::int64_t i) {
    return ir::Tensor(ir::Scalar::from_int(DType::i64, i));
  };
  const auto code = driver::compile(module->functions()[0]);
  (*code)({ir::Tensor(DType::f64, {3}), integer(in_argument), integer(in_scratch)});
  std::_Exit(0);
}

TEST(GuardPagesDeathTest, AStrayReadIsAFault) {
  // The variable is read once, so each case needs a new process.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const ::testing::KilledBySignal faults(SIGSEGV);
  EXPECT_EXIT(read_at("end", 2, 2), ::testing::ExitedWithCode(0), "");
  EXPECT_EXIT(read_at("start", 0, 0), ::testing::ExitedWithCode(0), "");
  EXPECT_EXIT(read_at("end", 3, 2), faults, "");
  EXPECT_EXIT(read_at("end", 2, 3), faults, "");
  EXPECT_EXIT(read_at("start", -1, 0), faults, "");
  EXPECT_EXIT(read_at("start", 0, -1), faults, "");
}

}  // namespace
}  // namespace adjoin::testing

// Long use takes no more memory than short use. ADJOIN_TEST_SCALE=100 gives a million calls and
// 10,000 compilations.
#include <malloc.h>

#include <fstream>
#include <sstream>

#include "endurance/work.h"
#include "support/scale.h"

namespace adjoin::test {
namespace {

using X = const Array&;

struct Usage {
  std::int64_t heap_bytes = 0;
  std::int64_t code_bytes = 0;
};

Usage usage() {
  Usage now;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    char dash = 0;
    std::string permissions;
    std::istringstream(line) >> std::hex >> start >> dash >> end >> permissions;
    if (permissions[2] == 'x') now.code_bytes += static_cast<std::int64_t>(end - start);
  }
  const auto heap = mallinfo();
  now.heap_bytes = std::int64_t{heap.uordblks} + heap.hblkhd;
  return now;
}

/// After `warm_up` rounds have filled the caches, `rounds` more must leave nothing behind.
void expect_flat(int warm_up, int rounds, const std::function<bool(int)>& round) {
  // What malloc keeps for each thread, and what hash tables keep, comes and goes.
  constexpr std::int64_t slack = 64 << 10;
  for (int k = 0; k < warm_up; ++k) ASSERT_TRUE(round(k));
  const Usage before = usage();
  for (int k = 0; k < rounds; ++k) ASSERT_TRUE(round(warm_up + k));
  const Usage after = usage();
  std::cout << "in " << rounds << " rounds the heap grew by "
            << after.heap_bytes - before.heap_bytes << " bytes\n";
  EXPECT_EQ(after.code_bytes, before.code_bytes);
  EXPECT_LT(after.heap_bytes - before.heap_bytes, slack);
}

TEST(Memory, TheMeasuresSeeAFunctionThatIsKept) {
#ifdef ADJOIN_SANITIZED
  GTEST_SKIP() << "a sanitizer has a heap of its own";
#endif
  ASSERT_TRUE(compile_anew(0));
  const Usage before = usage();
  const auto f = jit([](X x) { return x + 1; });
  const Array kept = f(zeros({1 << 20}));
  EXPECT_GT(usage().code_bytes, before.code_bytes);
  EXPECT_GE(usage().heap_bytes, before.heap_bytes + (8 << 20));
}

TEST(Memory, StaysFlatOverCalls) {
  const auto halvings = [](X x) {
    return sum(while_loop([](X y) { return max(y) > 1; }, [](X y) { return y * 0.5; }, x));
  };
  const auto f = jit(grad(halvings), {.dynamic_axes = {{0, 0}}});
  expect_flat(1000, scaled(10'000),
              [&](int k) { return f(full({5 + (k % 100)}, 8.0)).to_vector().back() == 0.125; });
}

TEST(Memory, StaysFlatOverCallsThatFail) {
  const auto f = jit([](X x, X i) { return cumsum(x)(i); });
  const Array x = ones({5000});
  expect_flat(100, scaled(2000), [&](int k) {
    try {
      f(x, 5000 + k);
      return false;
    } catch (const IndexError&) {
      return true;
    }
  });
}

TEST(Memory, StaysFlatOverCallsOfLibraries) { expect_flat(50, scaled(200), call_libraries); }

TEST(Memory, StaysFlatOverFunctionsThatAreCompiledAndDropped) {
  // Each round also has small eager work, which is compiled and kept within about 40 runs.
  expect_flat(50, scaled(100), compile_anew);
}

}  // namespace
}  // namespace adjoin::test

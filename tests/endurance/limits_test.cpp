// What would exhaust the memory or the stack is an exception, after which the process goes on.
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "support/arrays.h"

namespace adjoin::test {
namespace {

using X = const Array&;

constexpr std::int64_t megabyte = 1 << 20;

enum class Cap : bool { by_adjoin, by_the_system };

/// Leaves the test some hundreds of megabytes.
class Capped : public ::testing::TestWithParam<Cap> {
 protected:
  void SetUp() override {
    getrlimit(RLIMIT_AS, &usual_);
    if (GetParam() == Cap::by_adjoin) return configure({.max_memory_bytes = 100 * megabyte});
#ifdef ADJOIN_SANITIZED
    GTEST_SKIP() << "a sanitizer needs terabytes of addresses";
#endif
    // Threads take addresses too.
    jit([](X x) { return sum(sin(x)); })(ones({1 << 20}));
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const rlimit capped{(pages * getpagesize()) + (300 * megabyte), usual_.rlim_max};
    ASSERT_EQ(setrlimit(RLIMIT_AS, &capped), 0);
  }

  void TearDown() override {
    EXPECT_EQ(jit([](X x) { return sum(cumsum(x)); })(ones({1'000'000})).item(), 500'000'500'000)
        << "the memory was not given back";
    configure({.max_memory_bytes = 0});
    setrlimit(RLIMIT_AS, &usual_);
  }

 private:
  rlimit usual_{};
};

INSTANTIATE_TEST_SUITE_P(, Capped, ::testing::Values(Cap::by_adjoin, Cap::by_the_system),
                         [](const auto& test) {
                           return test.param == Cap::by_adjoin ? "ByAdjoin" : "ByTheSystem";
                         });

TEST_P(Capped, AHugeArray) {
  EXPECT_ERROR(MemoryError, "out of memory", ones({1 << 30}));
  EXPECT_ERROR(MemoryError, "out of memory", jit([](X n) { return arange(n); })(1 << 30));
  EXPECT_ERROR(MemoryError, "out of memory", jit([](X n) { return sort(arange(n))(3); })(1 << 30));
}

TEST_P(Capped, AHugeArrayOnAWorkerThread) {
  const auto f = [](X n) { return tabulate(100, [&](X i) { return cumsum(arange(n) * i)(i); }); };
  EXPECT_THROW(jit(f, {.threads = 2})(1 << 30), MemoryError);
}

TEST_P(Capped, ARunawayTape) {
  const auto endless = [](X x) {
    return sum(while_loop([](X y) { return y(0) < 2; }, [](X y) { return sin(y); }, x));
  };
  EXPECT_THAT([&] { jit(grad(endless))(ones({64})); },
              ::testing::ThrowsMessage<MemoryError>(::testing::HasSubstr("check that it ends")));
}

TEST_P(Capped, RunawayRecursion) {
  // The stack runs out first with the one, and the heap with the other.
  for (const int size : {1, 10'000}) {
    const auto endless = function(
        "endless", [](const auto& self, X x) { return sin(self(x + 1)) * x; }, zeros({size}));
    const auto total = [&](X x) { return sum(endless(x)); };
    EXPECT_THROW(total(ones({size})), MemoryError);
    EXPECT_THROW(jit(total)(ones({size})), MemoryError);
    EXPECT_THROW(jit(grad(total))(ones({size})), MemoryError);
  }
}

Array nested_branches(X x, int depth) {
  if (depth == 0) return x * x;
  return cond(x > -depth, [&] { return nested_branches(x, depth - 1) + 1; }, [&] { return x; });
}

Array nested_loops(X x, X count, int depth) {
  if (depth == 0) return x * 2;
  return fori_loop(0, count, [&](X /*i*/, X y) { return nested_loops(y, count, depth - 1); }, x);
}

TEST(Nesting, DeeperThanRealUseWorks) {
  EXPECT_EQ(jit([](X x) { return nested_branches(x, 900); })(3.0).item(), 909);
  EXPECT_EQ(jit(grad([](X x) { return nested_branches(x, 100); }))(3.0).item(), 6);
  EXPECT_EQ(jit(grad([](X x, X n) { return nested_loops(x, n, 30); }))(3.0, 1).item(), 2);
}

TEST(Nesting, ARecursionThatTracingUnrollsForEverIsRefused) {
  EXPECT_THAT([] { jit([](X x) { return nested_branches(x, -1); })(3.0); },
              ::testing::ThrowsMessage<TraceError>(::testing::HasSubstr("aj::function")));
}

void on_a_stack_of(std::size_t bytes, std::function<void()> action) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, bytes);
  const auto run = [](void* given) -> void* {
    (*static_cast<std::function<void()>*>(given))();
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, run, &action), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST(Nesting, ASmallStackLowersTheLimitAndDoesNotOverflow) {
  on_a_stack_of(megabyte, [] {
    const auto slope = [](int depth) {
      return jit(grad([=](X x) { return nested_branches(x, depth); }))(3.0).item();
    };
    EXPECT_EQ(slope(10), 6);
    EXPECT_THROW(slope(900), TraceError);
  });
}

}  // namespace
}  // namespace adjoin::test

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <latch>
#include <thread>

#include "endurance/work.h"
#include "support/scale.h"

namespace adjoin::test {
namespace {

using X = const Array&;

constexpr int thread_count = 8;

/// Starts them together, and gives the number of rounds that were wrong.
int failures_on_many_threads(int rounds, const std::function<bool(int)>& round) {
  std::atomic<int> failures = 0;
  std::latch start(thread_count);
  std::vector<std::jthread> threads;
  for (int t = 0; t < thread_count; ++t) {
    threads.emplace_back([&, t] {
      start.arrive_and_wait();
      for (int k = 0; k < rounds; ++k) failures += round((k * thread_count) + t) ? 0 : 1;
    });
  }
  threads.clear();
  return failures;
}

bool any_work(int variant) {
  constexpr std::array kinds = {compile_anew, call_libraries, compute_at_once};
  return kinds[variant % kinds.size()](variant);
}

TEST(Threads, TraceCompileAndCallAtOnce) {
  EXPECT_EQ(failures_on_many_threads(scaled(6), any_work), 0);
}

TEST(Threads, CompileOneFunctionAtOnce) {
  const auto cube = function("cube", [](X x) { return x * x * x; });
  const auto f = jit(grad([&](X x) { return sum(cube(x)); }));
  const auto round = [&](int k) -> bool {
    const int size = 1 + (k / thread_count % 5);
    return is_close(f(full({size}, 1.0 * k)), full({size}, 3.0 * k * k));
  };
  EXPECT_EQ(failures_on_many_threads(scaled(50), round), 0);
}

TEST(Threads, ShareAPullbackAndAnArray) {
  const auto power = function(
      "power",
      [](const auto& self, X x, X n) {
        return cond(n == 0, [&] { return ones_like(x); }, [&] { return x * self(x, n - 1); });
      },
      zeros({4}));
  const Array x = full({4}, 2.0);
  const auto [value, pullback] = vjp([&](X y) { return power(y, 3); }, x);
  const auto round = [&](int k) -> bool {
    const auto f = [&](X cotangent) { return std::get<0>(pullback(cotangent)); };
    const Array result = k % 2 == 0 ? jit(f)(x) : grad([&](X c) { return sum(f(c) * x); })(x);
    return is_close(result, full({4}, 24.0));
  };
  EXPECT_EQ(failures_on_many_threads(scaled(2), round), 0);
}

TEST(Threads, EachGetsItsOwnError) {
  const auto read = jit([](X x, X i) { return x(i); });
  const auto round = [&](int k) {
    try {
      return read(arange(100), k).item() == k && k < 100;
    } catch (const IndexError& error) {
      return std::string(error.what()).find("index " + std::to_string(k) + " ") !=
             std::string::npos;
    }
  };
  EXPECT_EQ(failures_on_many_threads(scaled(100), round), 0);
}

/// Whether a child can do each kind of work, and in time.
bool child_works(int variant) {
  constexpr unsigned most_seconds = 60;
  const pid_t child = fork();
  if (child == 0) {
    alarm(most_seconds);
    _exit(any_work(variant) && any_work(variant + 1) && any_work(variant + 2) ? 0 : 1);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

TEST(Fork, AChildWorksWhateverOtherThreadsWereDoing) {
#ifdef ADJOIN_CHECKS_THREADS
  GTEST_SKIP() << "the thread sanitizer cannot start threads after a fork";
#endif
  // The test's own static is not made under a permit.
  ASSERT_TRUE(call_libraries(0));
  std::atomic<int> failures = 0;
  std::vector<std::jthread> busy;
  for (const auto work : {compile_anew, call_libraries, compute_at_once}) {
    busy.emplace_back([&failures, work](const std::stop_token& stop) {
      for (int k = 0; !stop.stop_requested(); ++k) failures += work(k) ? 0 : 1;
    });
  }
  for (int k = 0; k < scaled(10); ++k) ASSERT_TRUE(child_works(k)) << "fork " << k;
  busy.clear();
  EXPECT_EQ(failures, 0);
}

}  // namespace
}  // namespace adjoin::test

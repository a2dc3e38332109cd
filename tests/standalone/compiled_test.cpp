#include <dlfcn.h>
#include <gmock/gmock.h>
#include <pthread.h>

#include <atomic>
#include <cmath>
#include <thread>

#include "adjoin/adjoin.h"

namespace {

thread_local bool is_counting = false;
thread_local int allocations = 0;
thread_local int locks = 0;
thread_local int new_threads = 0;

template <class Function>
Function* next_definition(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// Every library in this program calls these in place of libc's own. A sanitizer has its own.
#ifndef ADJOIN_SANITIZED
// NOLINTBEGIN(*-reserved-identifier, readability-identifier-naming, readability-inconsistent-*)
extern "C" {

void* __libc_malloc(std::size_t bytes);
void* __libc_calloc(std::size_t count, std::size_t bytes);
void* __libc_realloc(void* old, std::size_t bytes);
void* __libc_memalign(std::size_t alignment, std::size_t bytes);

void* malloc(std::size_t bytes) noexcept {
  allocations += is_counting ? 1 : 0;
  return __libc_malloc(bytes);
}

void* calloc(std::size_t count, std::size_t bytes) noexcept {
  allocations += is_counting ? 1 : 0;
  return __libc_calloc(count, bytes);
}

void* realloc(void* old, std::size_t bytes) noexcept {
  allocations += is_counting ? 1 : 0;
  return __libc_realloc(old, bytes);
}

int posix_memalign(void** memory, std::size_t alignment, std::size_t bytes) noexcept {
  allocations += is_counting ? 1 : 0;
  *memory = __libc_memalign(alignment, bytes);
  return *memory ? 0 : ENOMEM;
}

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  locks += is_counting ? 1 : 0;
  static std::atomic<int (*)(pthread_mutex_t*)> real = nullptr;
  if (!real) real = next_definition<int(pthread_mutex_t*)>("pthread_mutex_lock");
  return real.load()(mutex);
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*start)(void*),
                   void* argument) noexcept {
  new_threads += is_counting ? 1 : 0;
  return next_definition<decltype(pthread_create)>("pthread_create")(thread, attributes, start,
                                                                     argument);
}
}
// NOLINTEND(*-reserved-identifier, readability-identifier-naming, readability-inconsistent-*)
#endif

namespace adjoin {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Doubles = std::vector<double>;

/// (allocations, locks, threads) of `action`, on a thread that has done nothing before.
std::array<int, 3> resources_of(const std::function<void()>& action) {
  std::array<int, 3> counts{};
  std::thread([&] {
    is_counting = true;
    action();
    is_counting = false;
    counts = {allocations, locks, new_threads};
  }).join();
  return counts;
}

Array shrink_until_small(const Array& x) {
  return while_loop([](const Array& y) { return sum(y * y) > 1e-6; },
                    [](const Array& y) { return 0.99 * sin(y); }, x);
}

/// It has a large dot, a solve, a loop for threads and a growing tape.
Array demanding(const Array& a) {
  const Array x = linalg::solve(matmul(a, transpose(a)) + eye(a.shape(0)), a(0));
  return sum(shrink_until_small(x)) + sum(tan(a));
}

TEST(RealTime, EvenTheFirstCallTakesNoMemoryLockOrThread) {
#ifdef ADJOIN_SANITIZED
  GTEST_SKIP() << "nothing is counted under a sanitizer";
#endif
  const Array a = reshape(sin(arange(0.0, 200.0 * 200.0)), {200, 200}) / 20;
  const auto slope = jit(grad(demanding));
  const Compiled compiled = slope.compile(a);
  Workspace workspace(8 * compiled.workspace_bytes());
  Doubles got(a.size().value());
  const std::span<const double> input = a.data<double>();
  const std::stop_source source;
  std::array<Status::Code, 3> codes{};
  const auto succeed_and_fail = [&] {
    codes = {compiled.run({input}, {got}, workspace, source.get_token()).code,
             compiled.run({1.0F}, {got}, workspace).code,
             compiled.run({input}, {got}, std::span(workspace).first(10)).code};
  };
  EXPECT_THAT(resources_of(succeed_and_fail), ElementsAre(0, 0, 0));
  EXPECT_THAT(codes, ElementsAre(Status::ok, Status::bad_argument, Status::workspace_exhausted));

  ASSERT_TRUE(compiled.run({input}, {got}, workspace));
  Array expected;
  const auto ordinary = resources_of([&] { expected = slope(a); });
  EXPECT_GT(ordinary[0], 0) << "allocations are not being counted";
  EXPECT_GT(ordinary[1], 0) << "locks are not being counted";
  EXPECT_LT(max(abs(view(got.data(), {200, 200}) - expected)).item(), 1e-9);
}

TEST(RealTime, TakesTreesNumbersAndSizes) {
  struct Line {
    Array slope;
    Array offsets;
  };
  const auto f = [](const Line& line, const Array& x, int repeats) {
    return std::pair(repeats * sum(x), (line.slope * x(slice(1, {}))) + line.offsets(0));
  };
  const Compiled compiled = jit(f, {.dynamic_axes = {{.argument = 1}}})
                                .compile(Line{0.0, zeros({2})}, zeros({5}), Static(10));
  const Doubles x = {1, 2, 3};
  EXPECT_THAT(compiled.output_types({3})[1].shape, ElementsAre(2));
  Workspace workspace(compiled.workspace_bytes({3}));
  double total = 0;
  std::array<double, 2> line{};
  ASSERT_TRUE(compiled.run({x.size(), 2.0, std::array{0.5, 0.0}, x}, {total, line}, workspace));
  EXPECT_EQ(total, 60);
  EXPECT_THAT(line, ElementsAre(4.5, 6.5));
}

TEST(RealTime, NamesWhatIsWrongWithItsBuffers) {
  const Compiled twice = jit([](const Array& x) { return 2 * x; }).compile(zeros({3}));
  Doubles x(4);
  Doubles y(3);
  const auto complaint = [&](InputBuffer input, OutputBuffer output) {
    const Status status = twice.run({input}, {output}, {});
    EXPECT_EQ(status.code, Status::bad_argument);
    return Compiled::explain(status);
  };
  EXPECT_THAT(complaint(x, y), HasSubstr("buffer 0 must have 3 elements, not 4"));
  EXPECT_THAT(complaint(y, x), HasSubstr("buffer 1 must have 3 elements, not 4"));
  EXPECT_THAT(complaint(std::vector<float>(3), y), HasSubstr("buffer 0 must hold f64"));
  EXPECT_THAT(complaint(std::span(x).first(3), std::span(x).last(3)), HasSubstr("overlaps"));
  EXPECT_THAT(complaint({DType::f64, nullptr, 3}, y), HasSubstr("null"));
  EXPECT_THAT(Compiled::explain(twice.run({y, y}, {y}, {})), HasSubstr("but 2 were given"));
  EXPECT_THROW(twice.workspace_bytes({3}), ValueError);
}

TEST(RealTime, ReportsTheLineOfABadIndex) {
  const int line = __LINE__ + 1;
  const auto f = [](const Array& x, const Array& i) { return x(i); };
  const Compiled read = jit(f).compile(zeros({3}), 0);
  double element = 0;
  const Status status = read.run({Doubles(3), std::int64_t{7}}, {element}, {});
  EXPECT_EQ(status.code, Status::bad_index);
  EXPECT_EQ(Compiled::explain(status), "compiled_test.cpp:" + std::to_string(line) +
                                           ": index 7 is out of range for an axis of size 3");
}

TEST(RealTime, ManyThreadsRunOneFunction) {
  const auto f = grad([](const Array& x) { return sum(shrink_until_small(x)); });
  const Compiled compiled = jit(f).compile(zeros({4}));
  std::vector<std::jthread> threads;
  for (const double start : {0.5, 1.0, 1.5, 2.0}) {
    threads.emplace_back([&compiled, start, expected = jit(f)(full({4}, start))(0).item()] {
      Workspace workspace(compiled.workspace_bytes());
      Doubles slopes(4);
      for (int k = 0; k < 200; ++k) {
        ASSERT_TRUE(compiled.run({Doubles(4, start)}, {slopes}, workspace));
        ASSERT_NEAR(slopes[0], expected, 1e-15);
      }
    });
  }
}

Array for_ever(const Array& x) {
  return while_loop([](const Array& y) { return y < 2.0; }, [](const Array& y) { return cos(y); },
                    x);
}

/// Requests a stop a little later.
std::jthread stop_soon(const std::stop_source& source) {
  return std::jthread([source] {
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    source.request_stop();
  });
}

TEST(RealTime, StopsWhenItIsAsked) {
  const Compiled compiled = jit(for_ever).compile(0.0);
  const std::stop_source source;
  const std::jthread stopper = stop_soon(source);
  double y = 0;
  EXPECT_EQ(compiled.run({1.0}, {y}, {}, source.get_token()).code, Status::cancelled);
  EXPECT_EQ(compiled.run({3.0}, {y}, {}, source.get_token()).code, Status::cancelled);
  EXPECT_TRUE(compiled.run({3.0}, {y}, {}));
}

TEST(Host, AStopScopeCancelsOrdinaryCalls) {
  const auto compiled = jit(for_ever);
  const auto batch = jit(vmap(for_ever));
  // The calling thread's own share ends at once.
  const Array starts = concat({full({100000}, 3.0), full({100000}, 1.0)});
  batch(starts + 9);
  compiled(3.0);
  const std::vector<std::function<void()>> calls = {[&] { compiled(1.0); }, [&] { batch(starts); },
                                                    [] { for_ever(1.0); }};
  for (const auto& call : calls) {
    const std::stop_source source;
    const StopScope outer(source.get_token());
    const StopScope inner{std::stop_token()};
    const std::jthread stopper = stop_soon(source);
    EXPECT_THROW(call(), Cancelled);
  }
  EXPECT_EQ(compiled(3.0).item(), 3);
}

}  // namespace
}  // namespace adjoin

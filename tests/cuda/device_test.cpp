// The C++ API on the GPU. python/gpu/test_cuda.py has the rest of what the two languages share.
#include <thread>

#include "cuda/run_on_gpu.h"
#include "support/arrays.h"

namespace adjoin::test {
namespace {

using X = const Array&;

Array energy(X x) { return sum(sin(x) * x); }

TEST(Device, ResultsStayWhereTheArgumentsAre) {
  const Array x = sample({70});
  const Array there = x.to_device("cuda");
  const Array expected = grad(energy)(x);
  for (const Array& result :
       {grad(energy)(there), jit(grad(energy))(there), jit(grad(energy), {.device = "cuda"})(x)}) {
    EXPECT_EQ(result.block_until_ready().device(), "cuda");
    EXPECT_EQ(result.to_device("cpu").device(), "cpu");
    EXPECT_CLOSE(result, expected);
  }
  EXPECT_EQ(x.device(), "cpu");
}

TEST(Device, ErrorsNameTheLine) {
  const Array there = sample({5}).to_device("cuda");
  EXPECT_ERROR(ValueError, "different devices", there + sample({5}));
  EXPECT_ERROR(ValueError, "no device 'gpu'", there.to_device("gpu"));
  EXPECT_ERROR(ValueError, "on the GPU", there.data<double>());
  EXPECT_ERROR(IndexError, "7.*5", jit([](X x, X i) { return x(i); })(there, 7));
  EXPECT_ERROR(MemoryError, "GPU has too little",
               jit([](X x) { return broadcast_to(x, {1L << 40, 5}); })(there));
  EXPECT_CLOSE(there * 2, sample({5}) * 2);
}

TEST(Device, ThreadsShareAFunction) {
  const auto slope = jit(grad(energy), {.device = "cuda"});
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int k = 0; k < 4; ++k) {
    threads.emplace_back([&, k] {
      const Array x = sample({40 + (k % 2)}, k);
      for (int call = 0; call < 5; ++call) EXPECT_CLOSE(slope(x), sin(x) + (x * cos(x)));
    });
  }
}

TEST(Device, MemoryGoesBackToThePool) {
  const auto before = testing::simulated("bytes");
  if (!before) GTEST_SKIP() << "only the simulator counts";
  {
    const auto pick = jit([](X x, X i) { return sort(x)(i) * sample({9}); }, {.device = "cuda"});
    const Array kept = pick(sample({50}), 3);
    EXPECT_GT(testing::simulated("bytes"), before);
    EXPECT_THROW(pick(sample({50}), 50), IndexError);
  }
  EXPECT_EQ(testing::simulated("bytes"), before);
}

}  // namespace
}  // namespace adjoin::test

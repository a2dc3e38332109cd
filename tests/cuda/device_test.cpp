// The C++ API on the GPU. python/gpu/test_cuda.py has the rest of what the two languages share.
#include <thread>

#include "api/interop.h"
#include "cuda/memory.h"
#include "cuda/run_on_gpu.h"
#include "support/arrays.h"
#include "trace/array_queries.h"
#include "trace/tracer.h"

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
  EXPECT_EQ((there + sample({5})).device(), "cuda");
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

TEST(Device, AFunctionRunsOnAnotherFrameworksBuffersAndStream) {
  const interop::BufferFunction compiled = interop::compile_for_buffers(
      [](const std::vector<Array>& x) {
        return std::vector<Array>{x[0] * x[1], energy(x[0]), x[0]};
      },
      {{.dtype = DType::f64, .shape = {70}}, {.dtype = DType::f64}}, {}, true);
  const cuda::Session session({});
  const Array x = sample({70});
  const cuda::DeviceTensor source = cuda::upload(session, trace::tensor_of(x));
  const cuda::DeviceTensor scale = cuda::upload(session, trace::tensor_of(full({}, 3.0)));
  const cuda::DeviceTensor given(session, DType::f64, {70});
  const cuda::DeviceTensors results = {
      {session, DType::f64, {70}}, {session, DType::f64, {}}, {session, DType::f64, {70}}};
  session.wait();
  const auto pointer = [](const cuda::DeviceTensor& tensor) {
    return std::bit_cast<void*>(tensor.address());
  };
  const cuda::Stream theirs = session.gpu().copy_stream;
  const auto copy = [&](const cuda::DeviceTensor& to, const cuda::DeviceTensor& from) {
    session.check(session.driver().copy_within(to.address(), from.address(), from.bytes(), theirs),
                  "copy");
  };
  copy(given, source);
  compiled.run({pointer(given), pointer(scale)},
               std::array{pointer(results[0]), pointer(results[1]), pointer(results[2])},
               std::bit_cast<std::uintptr_t>(theirs));
  copy(source, results[0]);
  session.check(session.driver().synchronise(theirs), "wait");
  EXPECT_CLOSE(trace::concrete(cuda::download(session, source)), x * 3);
  EXPECT_CLOSE(trace::concrete(cuda::download(session, results[1])), energy(x));
  EXPECT_CLOSE(trace::concrete(cuda::download(session, results[2])), x);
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

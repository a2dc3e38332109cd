#include "support/arrays.h"

namespace adjoin::test {
namespace {

using X = const Array&;

/// Yields 1, 2, 3, ...
class Source {
 public:
  Array read() {
    return io_callback([this] { return ++reads_; }, 0.0);
  }
  int reads() const { return reads_; }

 private:
  int reads_ = 0;
};

ADJOIN_TEST_IN_BOTH_MODES(Effects);

TEST(Loader, IsNotFrozenByCompilation) {
  Source source;
  const auto four =
      jit([&] { return fori_loop(0, 4, [&](X, X y) { return y + source.read(); }, 0.0); });
  const auto difference = jit([&] {
    const Array first = source.read();
    return first - source.read();
  });
  EXPECT_CLOSE(four(), 10.0);
  EXPECT_CLOSE(four(), 26.0);
  EXPECT_CLOSE(difference(), -1.0);
}

TEST_P(Effects, HappenInOrderEvenIfUnused) {
  std::vector<double> seen;
  const auto show = [&](X x) { io_callback([&](X v) { seen.push_back(v.item()); }, no_result, x); };
  const auto f = [&](X x) {
    show(-1);
    vmap([&](X v) { cond(v != 2, [&] { show(v); }, [] {}); })(x);
    show(-2);
  };
  run(f, array({1.0, 2.0, 3.0, 4.0, 5.0}));
  EXPECT_THAT(seen, ::testing::ElementsAre(-1, 1, 3, 4, 5, -2));
}

TEST_P(Effects, AreNotRepeatedByDerivatives) {
  Source source;
  const auto f = [&](X w) {
    const Array scaled = w * source.read();
    return fori_loop(0, 2, [&](X, X y) { return y * w * source.read(); }, scaled);
  };
  EXPECT_CLOSE(run(grad(f), 2.0), 1.0 * 2 * 3 * 12);
  EXPECT_CLOSE(run(grad(grad(f)), 2.0), 4.0 * 5 * 6 * 12);
  EXPECT_CLOSE(run(jacfwd(f), array({1.0, 0.0})), array({{7.0 * 8 * 9 * 3, 0.0}, {0.0, 0.0}}));
  EXPECT_EQ(source.reads(), 9);
}

TEST_P(Effects, AreNotRepeatedByAPullback) {
  Source source;
  const auto f = [&](X x) {
    const auto pullback = vjp([&](X w) { return w * (source.read() + 1); }, x).second;
    return std::get<0>(pullback(1.0)) + std::get<0>(pullback(10.0));
  };
  EXPECT_CLOSE(run(f, 1.0), 22.0);
  EXPECT_EQ(source.reads(), 1);
}

TEST(Loader, RunsAtOnceUnderGrad) {
  Source source;
  const auto f = [&](X w) {
    const Array value = source.read();
    EXPECT_EQ(source.reads(), 1);
    return value > 0 ? w * w * value : w;
  };
  EXPECT_CLOSE(grad(grad(f))(3.0), 2.0);
  EXPECT_EQ(source.reads(), 1);
}

TEST_P(Effects, CallbacksMayUseTheLibrary) {
  const auto f = [](X n) {
    const auto host = [](X x, X factor) { return jit([](X v) { return flip(v); })(x) * factor; };
    return io_callback(host, arange(3), arange(n), 10);
  };
  EXPECT_CLOSE(run(f, 3), array({20, 10, 0}));
}

TEST_P(Effects, CallbacksHaveNoDerivative) {
  const auto host = [](X v) { return v * v; };
  EXPECT_ERROR(TraceError, "stop_gradient",
               run(grad([&](X x) { return io_callback(host, x, x); }), 3.0));
  EXPECT_CLOSE(run(grad([&](X x) { return x * io_callback(host, x, stop_gradient(x)); }), 3.0),
               9.0);
}

TEST_P(Effects, CallbacksAreChecked) {
  const auto pair = [] { return ones({2}); };
  const auto half = [] { return 0.5; };
  const auto throwing = []() -> double { throw std::range_error("from the host"); };
  EXPECT_ERROR(ShapeError, R"(returned f64\[2\] where its result_like has f64;)",
               run([&] { return io_callback(pair, 0.0); }));
  EXPECT_ERROR(TypeError, "returned f64 where its result_like has i64",
               run([&] { return io_callback(half, 0); }));
  const auto of_any_size = jit([&](X n) { return io_callback(pair, ones({n})); });
  EXPECT_CLOSE(of_any_size(2), ones(2));
  EXPECT_THAT([&] { of_any_size(3); },
              testing::ThrowsMessage<TypeError>(testing::HasSubstr("shapes that it declared")));
  EXPECT_THROW(run([&] { return io_callback(throwing, 0.0); }), std::range_error);
}

}  // namespace
}  // namespace adjoin::test

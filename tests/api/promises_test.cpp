// Corners in which the optimiser or reverse mode could quietly break a promise.
#include "support/arrays.h"

namespace adjoin::test {
namespace {

using X = const Array&;

ADJOIN_TEST_IN_BOTH_MODES(Promises);

TEST(Checks, SurviveWhenTheValueDoesNotDependOnTheIndex) {
  EXPECT_THROW(jit([](X i) { return zeros(30)(i); })(30), IndexError);
  EXPECT_THROW(jit([](X x, X i) { return broadcast_to(x, {30, 9})(i, 0); })(ones(9), 30),
               IndexError);
  EXPECT_THROW(jit([](X x, X i) { return x.at(i).set(1.0)(i); })(ones(9), 30), IndexError);
  EXPECT_THROW(jit([](X n) { return zeros({n}) + ones({3}); })(2), ShapeError);
}

TEST_P(Promises, CotangentsOfHalvesAreSummedInSinglePrecision) {
  for (const DType half : {DType::f16, DType::bf16}) {
    const auto scaled = [&](X w) { return sum(w * ones(8192, half)); };
    EXPECT_EQ(run(grad(scaled), astype(1.0, half)).item(), 8192);
    const auto gathered = [](X table) { return sum(table(zeros(4096, DType::i64))); };
    EXPECT_EQ(run(grad(gathered), ones(1, half)).item(), 4096);
    const Array shares = run(grad([](X x) { return max(x); }), ones(1 << 17, half));
    EXPECT_EQ(sum(astype(shares, DType::f64)).item(), 1);
  }
}

TEST_P(Promises, AValueThatAnEmptyLoopNeverReadsContributesZero) {
  const auto f = [](X x, X n) {
    const Array root = sqrt(x);
    return sum(tabulate(n, [&](X i) { return root * (i + 1); }));
  };
  EXPECT_CLOSE(run(grad(f), 0.0, 0), 0.0);
}

TEST_P(Promises, AnInnerAxisCanBeEmpty) {
  for (const Shape& shape : {Shape{100, 0}, Shape{100, 0, 3}, Shape{100, 30, 0}}) {
    EXPECT_CLOSE(run([](X x) { return sin(x); }, zeros(shape)), zeros(shape));
  }
}

TEST(Promise, TheGradientTakesThePathThatTheValueTookAtANearTie) {
  const Array rows = sample({64, 13});
  const auto f = [](X w, X thresholds) {
    const auto count_if_above = [&](X i) {
      const Array q = sum(w(i) * w(i));
      return where(q > thresholds(i), w(i, 1) - stop_gradient(w(i, 1)) + 1.0, 0.0) +
             1e-300 * sin(q);
    };
    const Array count = sum(tabulate(64, count_if_above));
    return std::pair(0.5 * count * count, count);
  };
  const auto [gradient, count] = jit(grad(f, has_aux))(rows, sum(rows * rows, 1));
  EXPECT_CLOSE(sum(astype(gradient(slice(), 1) > 0.5, DType::f64)), count);
}

TEST(Promise, TheGradientTakesThePathThatTheValueTookInsideABranch) {
  const Array rows = sample({64, 13});
  const auto f = [](X w, X thresholds) {
    const auto count_if_above = [&](X i) {
      const auto compare = [&] {
        const Array q = sum(w(i) * w(i));
        return where(q > thresholds(i), w(i, 1) - stop_gradient(w(i, 1)) + 1.0, 0.0) +
               1e-300 * sin(q);
      };
      return cond(w(i, 0) > 0.15, compare, [] { return 0.0; });
    };
    const Array count = sum(tabulate(64, count_if_above));
    return std::pair(0.5 * count * count, count);
  };
  const auto [gradient, count] = jit(grad(f, has_aux))(rows, sum(rows * rows, 1));
  EXPECT_CLOSE(sum(astype(gradient(slice(), 1) > 0.5, DType::f64)), count);
}

TEST(Promise, LinearizeRefusesARuleThatIsNotLinear) {
  const auto clipped = custom_vjp([](X x) { return x; }, [](X x) { return std::pair(x, x); },
                                  [](X, X cotangent) { return clip(cotangent, -1, 1); });
  EXPECT_THROW(linearize([&](X x) { return 5 * clipped(x); }, 1.0), TraceError);
}

}  // namespace
}  // namespace adjoin::test

// `custom_jvp`, `custom_vjp`, `linearize` and the two kinds of checkpoint.
#include "support/arrays.h"
#include "support/derivatives.h"

namespace adjoin::test {
namespace {

using X = const Array&;

ADJOIN_TEST_IN_BOTH_MODES(CustomDerivatives);
ADJOIN_TEST_IN_BOTH_MODES(Checkpoints);

/// Has no derivative of its own.
Array newton_root(X a) {
  const Array fixed = stop_gradient(a);
  return fori_loop(0, 30, [&](X, X y) { return (y + fixed / y) / 2; }, ones_like(a));
}

Array root_by_jvp(X a) {
  static const auto root = custom_jvp(newton_root, [](X x, X t) {
    const Array y = root_by_jvp(x);
    return std::pair(y, t / (2 * y));
  });
  return root(a);
}

Array root_by_vjp(X a) {
  static const auto root = custom_vjp(
      newton_root,
      [](X x) {
        const Array y = root_by_vjp(x);
        return std::pair(y, y);
      },
      [](X y, X cotangent) { return cotangent / (2 * y); });
  return root(a);
}

TEST_P(CustomDerivatives, EitherKindOfRuleServesEveryModeAndOrder) {
  const std::array expected = {2.0, 0.25, -1.0 / 32, 3.0 / 256};
  for (const Unary& root : {Unary(root_by_jvp), Unary(root_by_vjp)}) {
    for (const std::string_view modes : {"", "f", "r", "ff", "fr", "rf", "rr", "rfr"}) {
      EXPECT_CLOSE(run(derivative(root, modes), 4.0), expected.at(modes.size())) << modes;
    }
  }
}

TEST_P(CustomDerivatives, RulesHoldOnArraysInLoopsAndUnderVmap) {
  for (const Unary& root : {Unary(root_by_jvp), Unary(root_by_vjp)}) {
    const auto iterated = [](const Unary& f) {
      return Unary([f](X x) {
        return sum(fori_loop(0, 6, [&](X, X y) { return f(y + x) * vmap(f)(x); }, x));
      });
    };
    for (const std::string_view modes : {"f", "r", "rf"}) {
      EXPECT_CLOSE(run(derivative(iterated(root), modes), sample(7)),
                   derivative(iterated([](X x) { return sqrt(x); }), modes)(sample(7)), 1e-9);
    }
  }
}

TEST_P(CustomDerivatives, ARuleForAllArgumentsServesEachSubset) {
  const auto f = [](X a, X n, X b) { return a * n * b; };
  const auto forward = [&](X a, X n, X b) { return std::pair(f(a, n, b), std::tuple()); };
  const auto by_vjp =
      custom_vjp(f, forward, [](std::tuple<>, X ct) { return std::tuple(10 * ct, 0, 100 * ct); });
  const auto by_jvp = custom_jvp(f, [&](const auto& x, const auto& t) {
    return std::pair(std::apply(f, x), 10 * std::get<0>(t) + 100 * std::get<2>(t));
  });
  using Ternary = std::function<Array(X, X, X)>;
  for (const Ternary& g : {Ternary(by_vjp), Ternary(by_jvp)}) {
    EXPECT_CLOSE(run(grad<0>(g), 1.0, 2, 3.0), 10.0);
    EXPECT_CLOSE(run(grad<2>(g), 1.0, 2, 3.0), 100.0);
    EXPECT_CLOSE(run(jacfwd<2>(g), 1.0, 2, 3.0), 100.0);
  }
}

TEST_P(CustomDerivatives, ARuleMayGuardItsZerosAndNeedBeLinearOnlyForTheOtherMode) {
  const auto same = [](X x) { return x; };
  const auto save = [](X x) { return std::pair(x, x); };
  const Unary by_jvp =
      custom_jvp(same, [](X x, X t) { return std::pair(x, where(t == 0, 0.0, 2 * t)); });
  const Unary by_vjp = custom_vjp(same, save, [](X, X ct) { return where(ct == 0, 0.0, 2 * ct); });
  for (const Unary& f : {by_jvp, by_vjp}) {
    for (const std::string_view mode : {"f", "r"}) EXPECT_CLOSE(run(derivative(f, mode), 3.0), 2.0);
  }
  const Unary clipped = custom_vjp(same, save, [](X, X ct) { return clip(ct, -1, 1); });
  EXPECT_CLOSE(run(grad([&](X x) { return 5 * clipped(x); }), 3.0), 1.0);
  EXPECT_THROW(run(jacfwd(clipped), 3.0), TraceError);
  const Unary squared = custom_jvp(same, [](X x, X t) { return std::pair(x, t * t); });
  EXPECT_CLOSE(run([&](X x) { return jvp(squared, x, 3.0).second; }, 1.0), 9.0);
  EXPECT_THROW(run(grad(squared), 3.0), TraceError);
}

TEST(CustomDerivative, MistakesAreLocatedErrors) {
  const auto same = [](X x) { return x; };
  const auto keep = [](X x, X t) { return std::pair(x, t); };
  EXPECT_ERROR(TraceError, "captures a value",
               grad([&](X a) { return custom_jvp([&](X x) { return a * x; }, keep)(a); })(1.0));
  EXPECT_ERROR(ShapeError, "the rule's tangent",
               custom_jvp(same, [](X x, X t) { return std::pair(x, sum(t)); })(ones(2)));
  const auto noisy = [](X x) { return x + io_callback([] { return 1.0; }, 0.0); };
  EXPECT_ERROR(TraceError, "has an effect", grad(custom_jvp(noisy, keep))(1.0));
}

TEST_P(CustomDerivatives, LinearizeRunsTheFunctionOnce) {
  int reads = 0;
  const auto f = [&](X x, X y) {
    return sin(x) * y * io_callback([&] { return ++reads + 1; }, 0.0);
  };
  const auto [value, first, second] = run(
      [&](X x) {
        const auto [y, along] = linearize(f, x, 3.0);
        return std::tuple(y, along(ones_like(x), 0.0), along(zeros_like(x), 1.0));
      },
      sample(5));
  EXPECT_CLOSE(value, 6 * sin(sample(5)));
  EXPECT_CLOSE(first, 6 * cos(sample(5)));
  EXPECT_CLOSE(second, 2 * sin(sample(5)));
  EXPECT_EQ(reads, 1);
}

TEST_P(Checkpoints, AnEffectInsideIsNotRunAgain) {
  const std::array source = {2.0, 5.0, 11.0};
  std::size_t next = 0;
  const auto read = [&] { return io_callback([&] { return source.at(next++); }, 0.0); };
  const auto [value, slope] =
      run(value_and_grad(checkpoint([&](X w) { return square(w * read()); })), 3.0);
  EXPECT_CLOSE(value, 36.0);
  EXPECT_CLOSE(slope, 24.0);
  EXPECT_CLOSE(read(), 5.0);
}

TEST_P(Checkpoints, ADrawnMaskIsTheSameInBothDirections) {
  int draws = 0;
  const auto dropout = checkpoint([&](X x) {
    return where(io_callback([&] { return sample(9, ++draws); }, zeros(9)) < 0.5, 2 * x, 0.0);
  });
  const auto total = [&](X x) {
    const Array y = dropout(x);
    return std::pair(sum(y), y);
  };
  const auto [gradient, output] = run(grad(total, has_aux), ones(9));
  EXPECT_CLOSE(gradient, output);
  EXPECT_EQ(draws, 1);
}

Array decay(X rates, X steps, LoopOptions options) {
  using State = std::pair<Array, Array>;
  const auto step = [&](const State& s) {
    return State(s.first + 1, s.second - 1e-3 * rates * sin(s.second));
  };
  return sum(while_loop([&](const State& s) { return s.first < steps; }, step,
                        std::pair(0, ones_like(rates)), options)
                 .second);
}

TEST_P(Checkpoints, ACheckpointedLoopHasThePlainLoopsDerivatives) {
  for (const std::string_view modes : {"", "f", "r", "rf", "rr"}) {
    const auto both = [&](X x, X n) {
      return std::pair(derivative([&](X y) { return decay(y, n, {.checkpoint = true}); }, modes)(x),
                       derivative([&](X y) { return decay(y, n, {}); }, modes)(x));
    };
    const auto [got, expected] =
        run(vmap(both, {.in_axes = {unmapped, 0}}), sample(2), array({0, 1, 16, 17, 49, 130}));
    EXPECT_CLOSE(got, expected) << modes;
  }
  const auto product = [](X x) {
    return fori_loop(1, 41, [&](X i, X y) { return y * x + i; }, 0.0, {.checkpoint = true});
  };
  EXPECT_CLOSE(run(grad(product), 1.0), 10660.0);
}

TEST(Checkpoint, ALoopOfUnknownLengthIsReversedInLittleMemory) {
  const auto slope = [](bool checkpoint) {
    const auto f = [=](X x, X n) { return decay(x, n, {.checkpoint = checkpoint}); };
    return max(jit(grad(f))(sample(1000), 20'000)).item();
  };
  configure({.max_memory_bytes = 20 << 20});  // All of the states would take 160 MB.
  EXPECT_NO_THROW(EXPECT_LT(slope(true), 0.0));
  EXPECT_THROW(slope(false), MemoryError);
  configure({.max_memory_bytes = 0});
}

}  // namespace
}  // namespace adjoin::test

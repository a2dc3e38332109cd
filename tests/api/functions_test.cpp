#include "driver/pipeline.h"
#include "ir/analysis/queries.h"
#include "support/arrays.h"
#include "support/derivatives.h"
#include "trace/to_ir.h"

namespace adjoin::test {
namespace {

using X = const Array&;

ADJOIN_TEST_IN_BOTH_MODES(Functions);

/// x^n by squaring.
Array power(X x, X n) {
  const auto body = [&](const auto& self, X k) {
    const auto halve = [&] { return square(self(floor_divide(k, 2))) * where(k % 2 == 1, x, 1.0); };
    return cond(k == 0, [] { return 1.0; }, halve);
  };
  return function("power", body, 0.0)(n);
}

TEST_P(Functions, RecursionHasDerivativesInEveryNestingOfModes) {
  const Unary fifth = [](X x) { return power(x, 5); };
  const std::array expected = {32.0, 80.0, 160.0, 240.0};
  for (const std::string_view modes : {"", "f", "r", "ff", "fr", "rf", "rr", "rrr", "frf", "rfr"}) {
    EXPECT_CLOSE(run(derivative(fifth, modes), 2.0), expected.at(modes.size())) << modes;
  }
}

TEST_P(Functions, RecursionCanBeBatchedOnEitherSideOfADerivative) {
  const Array x = array({2.0, 3.0, 0.5});
  const Array n = array({3, 0, 4});
  const Array slopes = array({12.0, 0.0, 0.5});
  EXPECT_CLOSE(run(vmap(grad(power)), x, n), slopes);
  EXPECT_CLOSE(run(grad([&](X y) { return sum(vmap(power)(y, n)); }), x), slopes);
  EXPECT_CLOSE(run(hessian([&](X y) { return sum(vmap(power)(y, n)); }), x),
               eye(3) * array({12.0, 0.0, 3.0}));
}

TEST_P(Functions, RecursionCanReturnArraysOfTheArgumentsShape) {
  const auto body = [](const auto& self, X v, X n) {
    return cond(n == 0, [&] { return v; }, [&] { return sin(self(v * flip(v), n - 1)); });
  };
  const auto iterate =
      function("iterate", body, [](X v, X) { return v; }, {.dynamic_axes = {{0, 0}}});
  const Unary unrolled = [](X v) { return sum(sin(sin(square(v * flip(v))))); };
  for (const int size : {1, 7}) {
    for (const std::string_view modes : {"", "r", "rr", "rf"}) {
      EXPECT_CLOSE(run(derivative([&](X v) { return sum(iterate(v, 2)); }, modes), sample(size)),
                   derivative(unrolled, modes)(sample(size)));
    }
  }
}

TEST_P(Functions, FunctionsCanCallEachOtherAndShareCaptures) {
  const auto f = [](X a, X b) {
    const auto even_body = [&](const auto& even, X n) {
      const auto odd = function("odd", [&](X k) { return b * even(k - 1); });
      return cond(n <= 0, [] { return 1.0; }, [&] { return a * odd(n - 1); });
    };
    return function("even", even_body, 0.0)(6);
  };
  const auto [by_a, by_b] = run(grad<0, 1>(f), 2.0, 3.0);
  EXPECT_CLOSE(by_a, 3.0 * 4 * 27);
  EXPECT_CLOSE(by_b, 8.0 * 3 * 9);
}

TEST_P(Functions, APartiallyAppliedFunctionIsDifferentiatedInASubsetAtAnyTypeAndSize) {
  const auto weighted =
      function("weighted", [](X scale, X w, X x) { return scale * sum(w * x * x); },
               {.dynamic_axes = {{1, 0, "n"}, {2, 0, "n"}}});
  for (const DType dtype : {DType::f32, DType::f64}) {
    for (const int size : {0, 3, 19}) {
      const Array w = astype(sample(size, 1), dtype);
      const Array x = astype(sample(size), dtype);
      EXPECT_CLOSE(run(grad<1>(partial(weighted, 3.0)), w, x), 6 * w * x, 1e-6);
      EXPECT_CLOSE(run(grad([&](X bound) { return partial(partial(weighted, 3.0), bound)(x); }), w),
                   3 * x * x, 1e-6);
    }
  }
}

TEST_P(Functions, ACurriedFunctionWithTemporariesIsDifferentiated) {
  const auto inner = function("inner", [](X a, X b) {
    const Array table = exp(a * arange(20));
    return table(astype(b, DType::i64)) * sum(table) * b;
  });
  const auto curried = [&](X a) { return partial(inner, a); };
  EXPECT_CLOSE(run(grad([&](X a) { return curried(a)(2.0); }), 0.0), 2.0 * (2 * 20 + 190));
}

TEST_P(Functions, OnlyTheBranchTakenHasItsEffectAndOnlyOnce) {
  std::string log;
  const auto note = [&](char letter, X x) {
    io_callback([&log, letter] { log += letter; }, no_result);
    return x;
  };
  const auto body = [&](const auto& self, X x, X n) {
    const auto nested = [&] {
      return cond(n == 1, [&] { return note('a', x * x); }, [&] { return note('b', 3 * x); });
    };
    return cond(n == 0, [&] { return note('z', x); }, [&] { return self(nested(), n - 1); });
  };
  const auto descend = function("descend", body, 0.0);
  const Unary f = [&](X x) { return fori_loop(1, 3, [&](X i, X y) { return descend(y, i); }, x); };
  const std::array expected = {9.0, 36.0, 108.0};
  for (const std::string_view modes : {"", "r", "rr"}) {
    log.clear();
    EXPECT_CLOSE(run(derivative(f, modes), 1.0), expected.at(modes.size()));
    EXPECT_EQ(log, "azbaz") << modes;
  }
}

TEST_P(Functions, AFunctionIsTracedAgainWhenWhatItCapturedHasGone) {
  const auto f = [](X x) {
    Array factor;
    const auto scale = function("scale", [&](X y) { return y * factor; });
    const auto with_factor = [&](X value, X y) {
      factor = value * x;
      return scale(y);
    };
    return fori_loop(1, 3, with_factor, fori_loop(1, 3, with_factor, x));
  };
  EXPECT_CLOSE(run(grad(f), 1.0), 20.0);
}

TEST_P(Functions, EachCallSeesWhatIsCapturedThen) {
  const auto product = [](X ws) {
    Array w;
    double c = 0;
    const auto scale = function("scale", [&](X y) { return y * w * c; });
    Array x = 1.0;
    for (int k = 0; k < 2; ++k) {
      w = ws(k);
      c = k + 1;
      x = scale(x);
    }
    return x;
  };
  const auto [value, gradient] = run(value_and_grad(product), array({2.0, 3.0}));
  EXPECT_CLOSE(value, 12.0);
  EXPECT_CLOSE(gradient, array({6.0, 4.0}));
  EXPECT_CLOSE(run(vmap(jacfwd(product)), array({{2.0, 3.0}})), array({{6.0, 4.0}}));
}

TEST(Function, ARecursionMayNotChangeWhatItCaptures) {
  double scale = 1;
  const auto body = [&](const auto& self, X n) {
    const double own = std::exchange(scale, 2 * scale);
    return own + cond(n == 0, [] { return 0.0; }, [&] { return self(n - 1); });
  };
  EXPECT_ERROR(TraceError, "changes what it captures", function("total", body, 0.0)(2));
}

TEST(Function, ACompiledOneIsTheSameUnderATransform) {
  double c = 1;
  const double* captured = &c;
  const auto f = jit([captured](X x) { return x * *captured; });
  EXPECT_CLOSE(f(1.0), 1.0);
  c = 2;
  EXPECT_CLOSE(f(1.0), 1.0);
  EXPECT_CLOSE(value_and_grad(f)(1.0).first, 1.0);
  EXPECT_CLOSE(vmap(f)(ones(2)), ones(2));
  EXPECT_CLOSE(jit(grad(f))(1.0), 1.0);
  const Compiled real_time = f.compile(1.0);
  Workspace workspace(real_time.workspace_bytes());
  std::array<double, 1> result{};
  EXPECT_TRUE(real_time.run({1.0}, {result}, workspace));
  EXPECT_EQ(result[0], 1);
}

TEST(Function, CalledAThousandTimesIsDifferentiatedAndCompiledOnce) {
  const auto step = function("step", [](Array x) {
    for (int k = 0; k < 10; ++k) x = sin(x) + 0.01;
    return x;
  });
  const auto chain = [&](Array x) {
    for (int k = 0; k < 1000; ++k) x = step(x);
    return x;
  };
  const trace::Traced traced = trace::to_ir(grad(chain), asarray(0.5));
  const ir::Function planned = driver::plan_for_cpu(traced.function);
  EXPECT_EQ(ir::reachable_functions(planned).size(), 3U) << "the caller, the step and its reverse";
}

TEST_P(Functions, AFunctionInsideARecursionCanCaptureAValueOfABranch) {
  const auto body = [](const auto& self, X n, X x) {
    const auto deeper = [&] {
      const Array y = sin(x);
      return checkpoint([&](X z) { return self(n - 1, z) * y; })(x);
    };
    return switch_(n, std::tuple([&] { return x; }, deeper));
  };
  const auto [value, slope] = run(value_and_grad<1>(function("f", body, 0.0)), 2, 0.5);
  EXPECT_CLOSE(value, 0.5 * std::sin(0.5) * std::sin(0.5));
  EXPECT_CLOSE(slope, (std::sin(0.5) * std::sin(0.5)) + (0.5 * std::sin(1.0)));
}

TEST(Function, OneArrayPassedTwiceIsNotSharedBetweenThreads) {
  const int n = 1 << 19;
  const auto shifted = checkpoint([&](X a, X b) {
    return sum(tabulate(n, [&](X i) { return sin(a(i + (n / 2 + 1))) * sin(b(i + 1)); }));
  });
  const auto gradient = grad([&](X x) { return shifted(x, x); });
  const Array x = linspace(0.0, 100.0, 2 * n);
  EXPECT_TRUE(jit(gradient, {.threads = 1})(x).to_vector() ==
              jit(gradient, {.threads = 2})(x).to_vector());
}

TEST(Function, APullbackKeepsItsFunctionsForLaterTraces) {
  const auto pullback = vjp([](X x) { return power(x, 5); }, 2.0).second;
  EXPECT_CLOSE(std::get<0>(pullback(1.0)), 80.0);
  EXPECT_CLOSE(jit([&](X x) { return std::get<0>(pullback(power(x, 2))); })(3.0), 720.0);
}

TEST(Function, MistakesAreLocatedErrors) {
  const auto endless = [](const auto& self, X x) { return sin(self(x + 1)); };
  EXPECT_ERROR(MemoryError, "nested too deeply",
               jit(function("f", [](const auto& self, X x) { return sin(self(x)); }, 0.0))(1.0));
  EXPECT_THROW(function("f", endless, 0.0)(1.0), MemoryError);
  EXPECT_ERROR(ShapeError, "its result has the type f64\\[2\\], and should have f64",
               function("f", [](const auto&, X x) { return x; }, 0.0)(ones(2)));
  Unary undeclared;
  EXPECT_ERROR(TraceError, "must declare its result",
               (undeclared = function("f", [&](X x) { return undeclared(x); }))(1.0));
  const auto growing = [](const auto& self, X x) { return self(concat({x, ones(1)})); };
  EXPECT_THROW(function("f", growing, 0.0)(ones(1)), TraceError);
  const auto own_slope = [](const auto& self, X x) { return grad(self)(x); };
  EXPECT_THROW(function("f", own_slope, 0.0)(1.0), TraceError);
}

TEST(DynamicAxes, OneCompilationServesEverySizeAndItsGradient) {
  int traces = 0;
  const auto loss = [&](X w, X x) {
    ++traces;
    const auto smooth = [](X carry, X y) { return std::pair(0.5 * carry + y, carry * y); };
    return sum(scan(smooth, 0.0, tanh(matmul(x, w))).second) / (x.shape(0) + 1);
  };
  const auto gradient =
      jit(grad<0, 1>(loss), {.dynamic_axes = {{0, 0, "width"}, {1, 0}, {1, 1, "width"}}});
  const std::array sizes = {std::pair(0, 3), std::pair(1, 1), std::pair(5, 0), std::pair(37, 9),
                            std::pair(3000, 50)};
  for (const auto& [rows, width] : sizes) {
    const auto [by_w, by_x] = gradient(sample(width), sample({rows, width}, 1) - 0.5);
    const auto [expected_w, expected_x] =
        grad<0, 1>(loss)(sample(width), sample({rows, width}, 1) - 0.5);
    EXPECT_CLOSE(by_w, expected_w, 1e-10);
    EXPECT_CLOSE(by_x, expected_x, 1e-10);
  }
  EXPECT_EQ(traces, 1 + std::ssize(sizes));
}

TEST(DynamicAxes, MistakesAreLocatedErrors) {
  const auto add = [](X a, X b) { return a + b; };
  EXPECT_ERROR(ShapeError, "sizes 2 and 3",
               jit(add, {.dynamic_axes = {{0, 0, "n"}, {1, 0, "n"}}})(ones(2), ones(3)));
  EXPECT_THROW(jit(add, {.dynamic_axes = {{0, 0}, {1, 0}}})(ones(2), ones(3)), ShapeError);
  EXPECT_ERROR(ValueError, "argument 2, but the call has 2",
               jit(add, {.dynamic_axes = {{2, 0}}})(ones(2), ones(2)));
  EXPECT_ERROR(IndexError, "axis 1 of argument 0",
               jit(add, {.dynamic_axes = {{0, 1}}})(ones(2), ones(2)));
}

}  // namespace
}  // namespace adjoin::test

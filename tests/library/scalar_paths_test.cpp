// Code that branches on `Scalar`s, under `jit` and under `trace_branches`.
#include <atomic>
#include <thread>

#include "support/arrays.h"

namespace adjoin::test {
namespace {

/// For an error that is located at a branch, and not at the call.
#define EXPECT_MESSAGE(Type, pattern, ...) \
  EXPECT_THAT([&] { __VA_ARGS__; }, testing::ThrowsMessage<Type>(testing::ContainsRegex(pattern)))

/// Each element has a branch of its own.
Scalar payoffs(const std::vector<Scalar>& prices) {
  Scalar total = 0;
  for (const Scalar& price : prices) {
    if (price > 1) total += (price - 1) * price;
  }
  return total;
}

/// Element k is above 1 if bit k is set.
std::vector<double> prices_on_path(unsigned bits, std::size_t count = 12) {
  std::vector<double> prices(count);
  for (std::size_t k = 0; k < count; ++k)
    prices[k] = ((bits >> k) & 1U) != 0 ? 2.0 + double(k) : 0.5;
  return prices;
}

Scalar checked_root(const Scalar& variance) {
  if (variance < 0) throw std::domain_error("a variance of {} is negative");
  return variance < 1e-8 ? variance * 1e4 : sqrt(variance);
}

TEST(ScalarPaths, EveryCallIsRightAndPathsThatRecurAreCompiled) {
  int runs = 0;
  const auto compiled = jit(value_and_grad([&](const std::vector<Scalar>& x) {
    ++runs;
    return payoffs(x);
  }));
  const auto call = [&](unsigned bits) {
    const std::vector<double> x = prices_on_path(bits);
    const auto [value, slopes] = compiled(x);
    EXPECT_EQ(value.value(), payoffs({x.begin(), x.end()}).value());
    for (std::size_t k = 0; k < x.size(); ++k)
      EXPECT_EQ(slopes[k].value(), x[k] > 1 ? (2 * x[k]) - 1 : 0);
  };
  call(5);
  call(5);
  EXPECT_EQ(runs, 1);
  const auto round = [&] {
    for (const unsigned bits : {5, 0, 4095, 6, 2053}) call(bits);
  };
  for (int k = 0; k < 20; ++k) round();
  runs = 0;
  round();
  EXPECT_EQ(runs, 0);
  // A path that does not recur costs one run, and no tracing.
  for (unsigned bits = 100; bits < 400; ++bits) call(bits);
  EXPECT_EQ(runs, 300);
}

TEST(ScalarPaths, APreconditionThrowsOnlyWhenItFails) {
  const auto compiled = jit(grad(checked_root));
  EXPECT_THROW(compiled(-1.0), std::domain_error);
  EXPECT_CLOSE(compiled(4.0), 0.25);
  EXPECT_THROW(compiled(-1.0), std::domain_error);
  EXPECT_CLOSE(compiled(0.0), 1e4);
  EXPECT_TRUE(std::isnan(compiled(not_a_number).item()));
}

TEST(ScalarPaths, LoopsRunAsLongAsTheirArgumentsSay) {
  const auto power = [](const Scalar& x) noexcept {
    Scalar r = 1;
    while (r < 20) r *= x;
    return r;
  };
  const auto compiled = jit(hessian(power));
  for (int round = 0; round < 4; ++round) {
    EXPECT_CLOSE(compiled(3.0), 18.0);
    EXPECT_CLOSE(compiled(2.0), 160.0);
    EXPECT_CLOSE(compiled(30.0), 0.0);
  }
}

TEST(ScalarPaths, NumbersReadFromScalarsAreNeverFrozen) {
  const std::vector<double> table = {1, 4, 9, 16};
  const auto look_up = jit([&](const Scalar& x) { return table.at(int(x)) * x; });
  const auto detached = jit([](const Scalar& x) { return x / x.value() * (1 / x.value()); });
  for (const double x : {0.5, -0.5, 1.5, 1.25, 3.0, 1.5, 0.5}) {
    EXPECT_EQ(look_up(x).value(), table.at(int(x)) * x);
    EXPECT_EQ(detached(x).value(), 1 / x);
  }
  const auto inverse = jit([](const Scalar& x) { return Scalar(1 / x.value()); });
  EXPECT_EQ(inverse(0.0).value(), inf);
  EXPECT_EQ(inverse(-0.0).value(), -inf);
}

TEST(ScalarPaths, BranchesMeetArrayFunctions) {
  // The loop would never end on the wrong side of the branch.
  const auto f = [](const Array& x, const Array& position) {
    const Scalar total = sum(x * x);
    if (total < 1) return Array(-1.0);
    const auto grow = [&](const Array& r) { return r * (2 * total); };
    return while_loop([](const Array& r) { return r < 100; }, grow, x(position));
  };
  const auto compiled = jit(f, {.dynamic_axes = {{0, 0}}});
  for (int round = 0; round < 3; ++round) {
    EXPECT_CLOSE(compiled(array({1.0, 2.0}), 1), 200.0);
    EXPECT_CLOSE(compiled(array({0.1, 0.2, 0.1}), 7), -1.0);
    EXPECT_CLOSE(compiled(array({0.1, 0.2, 0.1}), 0), -1.0);
    EXPECT_THROW(compiled(array({1.0, 2.0}), 7), IndexError);
  }
}

TEST(ScalarPaths, EffectsHappenOnceWhateverThePath) {
  int reads = 0;
  const auto read = [&] { return Scalar(io_callback([&] { return double(++reads); }, 0.0)); };
  const auto before = jit([&](const Scalar& x) { return read() > x ? x : -x; });
  const auto after = jit([&](const Scalar& x) {
    const Scalar y = read();
    return x > 0 ? y : -y;
  });
  for (int round = 0; round < 4; ++round) {
    EXPECT_EQ(before(2.5).value(), round == 0 ? -2.5 : 2.5);
    EXPECT_EQ(after(1.0).value(), (3 * round) + 2);
    EXPECT_EQ(after(-1.0).value(), -(3 * round) - 3);
  }
}

TEST(ScalarPaths, ACompiledFunctionBranchesInsideOtherTransforms) {
  const auto inner = jit(checked_root);
  const auto outer = jit([&](const Scalar& x) { return inner(x) + inner(x * 1e-10); });
  for (int round = 0; round < 3; ++round) {
    EXPECT_CLOSE(grad(inner)(4.0), 0.25);
    EXPECT_CLOSE(grad(inner)(0.0), 1e4);
    EXPECT_CLOSE(Operand(outer(4.0)), 2 + 4e-6);
    EXPECT_CLOSE(Operand(outer(1e10)), 1e5 + 1);
  }
  EXPECT_MESSAGE(TraceError, "trace_branches", vmap(inner)(ones(2)));
}

TEST(ScalarPaths, ADonatedArgumentOutlivesAFailedGuard) {
  const auto f =
      jit([](const Array& x) { return Scalar(x(0)) > 0 ? x + 1 : x - 1; }, {.donate_argnums = {0}});
  for (const double first : {1.0, -1.0, 1.0, -1.0, -1.0, 1.0})
    EXPECT_CLOSE(f(full(100, first)), full(100, 2 * first));
}

TEST(ScalarPaths, ThreadsShareThePaths) {
  const auto compiled = jit(payoffs);
  std::atomic<int> wrong = 0;
  const auto work = [&](unsigned first) {
    for (unsigned k = first; k < first + 200; ++k) {
      const std::vector<double> x = prices_on_path(k % 5);
      wrong += compiled(x).value() == payoffs({x.begin(), x.end()}).value() ? 0 : 1;
    }
  };
  std::thread other(work, 2);
  work(0);
  other.join();
  EXPECT_EQ(wrong, 0);
}

TEST(ScalarPaths, ALongRecordChecksEveryBranch) {
  const auto walk = [](const Scalar& rate, const Scalar& floor) {
    Scalar x = 1;
    for (int k = 0; k < 6000; ++k) x = std::max(x * (1 - rate) + 1e-4 * sin(x), floor);
    return x;
  };
  const auto compiled = jit(grad<0, 1>(walk));
  for (const double floor : {-1.0, -2.0, 0.9, 0.9, 0.9, 0.5, -1.0}) {
    const auto [in_rate, in_floor] = grad<0, 1>(walk)(3e-4, floor);
    EXPECT_CLOSE(std::get<0>(compiled(3e-4, floor)), in_rate, 1e-10);
    EXPECT_CLOSE(std::get<1>(compiled(3e-4, floor)), in_floor, 1e-10);
  }
}

TEST(TraceBranches, ASideThatThrowsFailsAtRunTime) {
  const auto f = trace_branches(checked_root);
  EXPECT_CLOSE(jit(vmap(grad(f)))(array({4.0, 0.0})), array({0.25, 1e4}));
  EXPECT_MESSAGE(ValueError, "a variance of .. is negative", vmap(f)(array({4.0, -1.0})));
  const Compiled code = jit(grad(f)).compile(1.0);
  Workspace workspace(code.workspace_bytes());
  double slope = 0;
  EXPECT_TRUE(code.run({4.0}, {slope}, workspace));
  const Status status = code.run({-4.0}, {slope}, workspace);
  EXPECT_EQ(status.code, Status::bad_value);
  EXPECT_THAT(status.message, testing::HasSubstr("is negative"));
  const auto always = [](const Scalar& x) { return checked_root(x > 0 ? -1 : -2); };
  EXPECT_THROW(jit(trace_branches(always))(1.0), std::domain_error);
}

TEST(TraceBranches, ChecksAndRepeatedConditionsAreNotPaths) {
  const auto f = trace_branches([](const Scalar& x) {
    Scalar total = 0;
    for (int k = 1; k <= 300; ++k) {
      if (x * k > 1000) throw std::range_error("too large");
      total += x > 0 ? x : 2 * x;
    }
    return total;
  });
  const auto compiled = jit(vmap(f));
  EXPECT_CLOSE(compiled(array({1.0, -1.0})), array({300.0, -600.0}));
  EXPECT_MESSAGE(ValueError, "too large", compiled(array({1.0, 3.5})));
}

TEST(TraceBranches, ExamplesChooseThePaths) {
  const auto f = [](const Scalar& x, const Scalar& limit) noexcept {
    if (limit < 0) std::abort();
    Scalar r = 1;
    while (r < limit) r *= x;
    return r;
  };
  const auto traced = trace_branches(f, {std::tuple(3.0, 20.0), std::tuple(2.0, 20.0)});
  const auto slopes = jit(vmap(grad(traced)));
  EXPECT_CLOSE(slopes(array({3.5, 2.1}), full(2, 20.0)),
               array({3 * 3.5 * 3.5, 5 * std::pow(2.1, 4)}));
  EXPECT_MESSAGE(ValueError, "none of trace_branches' examples",
                 slopes(array({3.5, 2.5}), full(2, 20.0)));
  // An argument that was traced in the examples may be a constant.
  const Compiled code = jit([&](const Scalar& x) { return traced(x, Scalar(20)); }).compile(1.0);
  Workspace workspace(code.workspace_bytes());
  double result = 0;
  ASSERT_TRUE(code.run({4.0}, {result}, workspace));
  EXPECT_EQ(result, 64);
  EXPECT_EQ(code.run({5.0}, {result}, workspace).code, Status::bad_value);
  EXPECT_ERROR(ValueError, "no examples", trace_branches(checked_root, std::vector<double>()));
}

TEST(TraceBranches, TooManyPathsAreRefusedAfterLittleWork) {
  int runs = 0;
  const auto f = [&](const std::vector<Scalar>& x) {
    ++runs;
    return payoffs(x);
  };
  EXPECT_MESSAGE(TraceError, "256 paths", jit(trace_branches(f))(prices_on_path(0, 30)));
  EXPECT_LE(runs, 257);
  const std::vector examples = {prices_on_path(1, 30), prices_on_path(6, 30)};
  EXPECT_EQ(jit(trace_branches(f, examples))(examples[1]).value(), 18);
}

TEST(ScalarPaths, BoostsErfHasItsSlopeAtZero) {
  const auto near_zero = [](const Scalar& z) -> Scalar {
    const Location in_boost{"/usr/include/boost/math/special_functions/erf.hpp", 1};
    return z == detail::Located<Scalar>(0, in_boost) ? Scalar(0) : z * 1.125;
  };
  EXPECT_EQ(grad(near_zero)(Scalar(0)).value(), 1.125);
  EXPECT_EQ(jit(grad(near_zero))(Scalar(0)).value(), 1.125);
}

}  // namespace
}  // namespace adjoin::test

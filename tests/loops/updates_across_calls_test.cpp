// An update stays O(1), in both directions, when its array passes through calls.
#include "array/array_data.h"
#include "driver/pipeline.h"
#include "interpreter/interpreter.h"
#include "support/arrays.h"
#include "support/derivatives.h"
#include "trace/to_ir.h"

namespace adjoin::test {
namespace {

using X = const Array&;

/// Once buffers are assigned, every copy is a loop, and so is counted.
class IterationCounter : public interpreter::Observer {
 public:
  void begin_iteration(const ir::Op& /*loop*/, std::int64_t /*index*/,
                       std::int64_t /*count*/) override {
    ++count;
  }
  ir::Scalar computed(const ir::Op& /*op*/, std::span<const ir::Scalar> /*operands*/,
                      ir::Scalar result) override {
    ++count;
    return result;
  }
  void computed_whole(const ir::Op& /*op*/, const ir::Tensors& /*operands*/,
                      const ir::Tensor& /*result*/) override {}

  std::int64_t count = 0;
};

std::int64_t steps_taken(const Unary& f, std::int64_t size) {
  const Array x = sample({size});
  const trace::Traced traced = trace::to_ir(f, x);
  IterationCounter counter;
  interpreter::interpret(driver::plan_for_cpu(traced.function), {trace::tensor_of(x)}, &counter);
  return counter.count;
}

Array relax(X i, X y) { return y.at(i).set(sin(y(i - 1)) * y(i)); }

Array relax_all(X x) { return fori_loop(1, x.shape(0) / 8, relax, x); }

/// `f` must equal `plain`, which has no calls, in its first two derivatives too.
void expect_linear_time(const Unary& f, const Unary& plain) {
  const auto second = [](const Unary& g) {
    return Unary(grad([g](X x) { return sum(square(grad(g)(x))); }));
  };
  const std::vector<std::pair<Unary, Unary>> pairs = {
      {f, plain}, {grad(f), grad(plain)}, {second(f), second(plain)}};
  const Array x = sample({320});
  for (const auto& [with_calls, without] : pairs) {
    EXPECT_CLOSE(jit(with_calls)(x), jit(without)(x), 1e-10);
    EXPECT_LT(steps_taken(with_calls, 1280), 4.6 * steps_taken(with_calls, 320));
  }
}

TEST(UpdatesAcrossCalls, ARecursionUpdatesItsArgumentAndReturnsIt) {
  const auto body = [](const auto& self, X i, X y) {
    return cond(i < y.shape(0) / 8, [&] { return self(i + 1, relax(i, y)); }, [&] { return y; });
  };
  const auto sweep = function("sweep", body, [](X, X y) { return y; });
  expect_linear_time([&](X x) { return sum(square(sweep(1, x))); },
                     [](X x) { return sum(square(relax_all(x))); });
}

TEST(UpdatesAcrossCalls, ARecursionUpdatesAnArgumentThatItDoesNotReturn) {
  const auto body = [](const auto& self, X i, X y) {
    return cond(
        i < y.shape(0) / 8, [&] { return self(i + 1, relax(i, y)); },
        [&] { return y(i - 1) + y(3); });
  };
  const auto sweep = function("sweep", body, 0.0);
  expect_linear_time([&](X x) { return sweep(1, x); },
                     [](X x) {
                       const Array y = relax_all(x);
                       return y(x.shape(0) / 8 - 1) + y(3);
                     });
}

TEST(UpdatesAcrossCalls, ALoopPassesItsStateToARecursionThatOnlyReadsIt) {
  const auto body = [](const auto& self, X depth, X i, X y) {
    return cond(
        depth == 0, [&] { return y(i); }, [&] { return sin(self(depth - 1, i, y)) * y(i + 1); });
  };
  const auto nest = function("nest", body, 0.0);
  const auto sweep = [](const std::function<Array(X, X)>& value) -> Unary {
    return [value](X x) {
      return sum(
          fori_loop(1, x.shape(0) - 1, [&](X i, X y) { return y.at(i).set(value(i, y)); }, x));
    };
  };
  expect_linear_time(sweep([&](X i, X y) { return nest(2, i - 1, y); }),
                     sweep([](X i, X y) { return sin(sin(y(i - 1)) * y(i)) * y(i); }));
}

TEST(UpdatesAcrossCalls, ALoopHasARecursionUpdateItsState) {
  const auto body = [](const auto& self, X times, X i, X y) {
    return cond(times == 0, [&] { return y; }, [&] { return relax(i, self(times - 1, i, y)); });
  };
  const auto repeat = function("repeat", body, [](X, X, X y) { return y; });
  expect_linear_time(
      [&](X x) {
        return sum(fori_loop(1, x.shape(0), [&](X i, X y) { return repeat(2, i, y); }, x));
      },
      [](X x) {
        return sum(fori_loop(1, x.shape(0), [](X i, X y) { return relax(i, relax(i, y)); }, x));
      });
}

TEST(UpdatesAcrossCalls, ACheckpointedLoopThatIsNotDifferentiatedMakesNoCopies) {
  const Unary f = [](X x) { return fori_loop(1, x.shape(0), relax, x, {.checkpoint = true}); };
  EXPECT_LT(steps_taken(f, 4000), 4.6 * steps_taken(f, 1000));
}

TEST(UpdatesAcrossCalls, ACallerKeepsAnArrayThatItStillNeeds) {
  const auto body = [](const auto& self, X i, X y) {
    const auto both_ways = [&] { return self(i + 1, y.at(i).set(2 * y(i))) + self(i + 1, y); };
    return cond(i < 3, both_ways, [&] { return y(0) * y(1) * y(2); });
  };
  const auto search = function("search", body, 0.0);
  const Unary f = [&](X x) { return search(0, x + 0) + sum(x); };
  const Unary plain = [](X x) { return 27 * x(0) * x(1) * x(2) + sum(x); };
  const Array x = sample({40});
  EXPECT_CLOSE(jit(f)(x), plain(x));
  EXPECT_CLOSE(jit(grad(f))(x), grad(plain)(x));
  EXPECT_CLOSE(x, sample({40}));
}

}  // namespace
}  // namespace adjoin::test

// The library's speed, held by the structure of the planned code.
#include "driver/pipeline.h"
#include "ir/analysis/queries.h"
#include "ir/loop.h"
#include "support/arrays.h"
#include "support/derivatives.h"
#include "trace/to_ir.h"

namespace adjoin::test {
namespace {

using X = const Array&;

struct Counts {
  int library_calls = 0;
  int calls = 0;
  int long_loops_in_lanes = 0;
  int while_loops = 0;
};

Counts count_in_plan(const Unary& f, const Shape& shape) {
  const trace::Traced traced = trace::to_ir(f, zeros(shape));
  const ir::Function planned = driver::plan_for_cpu(traced.function);
  Counts counts;
  ir::walk(*planned.body(), [&](const ir::Op& op) {
    counts.library_calls +=
        op.code == ir::OpCode::routine_into || op.code == ir::OpCode::dot_into ? 1 : 0;
    counts.calls += op.code == ir::OpCode::call_into ? 1 : 0;
    counts.while_loops += op.code == ir::OpCode::while_loop ? 1 : 0;
    counts.long_loops_in_lanes +=
        ir::lanes_of(op) > 0 && ir::count_ops(*op.regions[0]) > 50 ? 1 : 0;
  });
  return counts;
}

TEST(LibraryStructure, ASmallSolveInALoopAndItsGradientCallNothing) {
  const Unary f = [](X a) {
    return sum(fori_loop(0, 100, [&](X, X x) { return linalg::solve(a + x, x); }, ones(4)));
  };
  for (const Unary& g : {f, Unary(grad(f))}) {
    const Counts counts = count_in_plan(g, {4, 4});
    EXPECT_EQ(counts.library_calls + counts.calls, 0);
  }
}

TEST(LibraryStructure, ABatchOfSmallMatricesRunsInLanes) {
  const std::vector<Unary> functions = {[](X a) { return sum(linalg::solve(a, ones(4))); },
                                        [](X a) { return sum(log(linalg::det(a))); },
                                        [](X a) { return sum(linalg::cholesky(a)); },
                                        [](X a) { return sum(log(linalg::eigvalsh(a))); }};
  for (const Unary& f : functions) {
    const Counts counts = count_in_plan(grad(f), {1000, 4, 4});
    EXPECT_EQ(counts.library_calls + counts.calls, 0);
    EXPECT_GE(counts.long_loops_in_lanes, 1);
  }
}

TEST(LibraryStructure, TheGradientOfALargeSolveReusesTheFactors) {
  const Unary f = [](X a) { return sum(linalg::solve(a, ones(100))); };
  // One factorisation, and one solution each way.
  EXPECT_EQ(count_in_plan(grad(f), {100, 100}).library_calls, 3);
}

TEST(LibraryStructure, AShortRowIsNotComputedOnceForEachElement) {
  const Unary f = [](X a) { return sum(log(linalg::svdvals(a))); };
  EXPECT_EQ(count_in_plan(f, {1000, 3, 3}).while_loops, 1);
}

TEST(LibraryStructure, MonteCarloPathsAndTheirGradientRunInLanes) {
  const Unary price = [](X volatility) {
    const auto path = [&](X key) {
      const auto step = [&](X i, X value) {
        return value * exp(volatility * random::normal(random::fold_in(key, i)));
      };
      return ndtr(fori_loop(0, 50, step, 1.0));
    };
    return mean(vmap(path)(random::split(random::key(0), 1000)));
  };
  const Counts counts = count_in_plan(grad(price), {});
  EXPECT_EQ(counts.calls, 0);
  EXPECT_GE(counts.long_loops_in_lanes, 1);
}

}  // namespace
}  // namespace adjoin::test

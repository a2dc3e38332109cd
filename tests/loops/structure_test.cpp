// Speed, held by the structure of the planned code: counts of loops, buffers and work.
#include "driver/pipeline.h"
#include "ir/analysis/queries.h"
#include "ir/loop.h"
#include "support/arrays.h"
#include "support/derivatives.h"
#include "trace/to_ir.h"

namespace adjoin::test {
namespace {

using X = const Array&;
using ir::OpCode;

class Plan {
 public:
  Plan(const Unary& f, const Shape& shape)
      : traced_(trace::to_ir(f, zeros(shape))), planned_(driver::plan_for_cpu(traced_.function)) {}

  int count_if(const std::function<bool(const ir::Op&)>& matches) const {
    int count = 0;
    ir::walk(*planned_.body(), [&](const ir::Op& op) { count += matches(op) ? 1 : 0; });
    return count;
  }
  int count(OpCode code) const {
    return count_if([code](const ir::Op& op) { return op.code == code; });
  }
  int threaded_loops() const {
    return count_if([](const ir::Op& op) { return ir::is_threaded(op); });
  }
  double work() const { return ir::estimate_work(*planned_.body()); }
  double scratch() const {
    double elements = 0;
    ir::walk(*planned_.body(), [&](const ir::Op& op) {
      if (op.code == OpCode::alloc) elements += ir::estimate_size(op.result()->type);
    });
    return elements;
  }

 private:
  trace::Traced traced_;
  ir::Function planned_;
};

TEST(Structure, ElementwiseOpsAndTheirGradientAreOneLoopWithNoScratch) {
  const Unary f = [](X x) { return sum(tanh(x * x + 1) * x); };
  for (const Unary& g : {f, Unary(grad(f))}) {
    const Plan plan(g, 1000);
    EXPECT_EQ(plan.count(OpCode::for_loop), 1);
    EXPECT_EQ(plan.count(OpCode::alloc), 0);
    EXPECT_EQ(plan.count_if([](const ir::Op& op) { return ir::lanes_of(op) >= 2; }), 1);
  }
}

TEST(Structure, ReadsAndUpdatesInLoopsAreConstantTimeInEveryMode) {
  const auto relax = [](X i, X y) { return y.at(i).set(sin(y(i - 1)) * y(i)); };
  const auto swap = [](X i, X y) {
    const Array half_done = y.at(i).set(y(i - 1));
    return half_done.at(i - 1).set(y(i) * y(i));
  };
  const auto sometimes = [&](X i, X y) {
    return cond(y(i) > 0, [&] { return relax(i, y); }, [&] { return y; });
  };
  const auto scatter = [](X i, X y) { return y.at(astype(y(i), DType::i64)).add(square(y(i))); };
  using Body = std::function<Array(X, X)>;
  for (const Body& body : {Body(relax), Body(swap), Body(sometimes), Body(scatter)}) {
    const Unary f = [&](X x) { return sum(fori_loop(1, x.shape(0), body, x)); };
    const Unary second = grad([&](X x) { return sum(square(grad(f)(x))); });
    for (const Unary& g : {f, Unary(grad(f)), second}) {
      EXPECT_LT(Plan(g, 100'000).work(), 11 * Plan(g, 10'000).work());
    }
  }
}

TEST(Structure, ASumOfIndependentLoopsSavesOneTermAtATime) {
  const auto f = [](X x) {
    const auto term = [&](X i) {
      return fori_loop(0, 50, [&](X j, X y) { return sin(y * x(j)); }, 1.0 * i);
    };
    return sum(tabulate(10'000, term));
  };
  EXPECT_LT(Plan(grad(f), 50).scratch(), 2000);
}

TEST(Structure, TheOuterLoopTakesTheLanesWhenTheInnerOneIsSequential) {
  const Plan plan(vmap([](X y) { return fori_loop(0, 50, [](X, X z) { return z * z + 0.1; }, y); }),
                  256);
  EXPECT_EQ(plan.count_if([](const ir::Op& op) {
    return ir::lanes_of(op) >= 8 && ir::Loop(op).constant_count() == 256;
  }),
            1);
}

TEST(Structure, ThreadsStartOnlyWhereTheyPay) {
  const Unary f = [](X x) { return sum(exp(x)); };
  EXPECT_EQ(Plan(f, 1000).threaded_loops(), 0);
  EXPECT_EQ(Plan(f, 1'000'000).threaded_loops(), 1);
}

TEST(Structure, ChecksAreProvedByLoopBoundsAndBranchConditions) {
  const auto shifted = [](X x) {
    return tabulate(
        100, [&](X i) { return cond(i > 0, [&] { return x(i - 1); }, [&] { return x(99 - i); }); });
  };
  EXPECT_EQ(Plan(shifted, 100).count(OpCode::check_index), 0);
  EXPECT_EQ(Plan([](X x) { return tabulate(100, [&](X i) { return x(i + 1); }); }, 100)
                .count(OpCode::check_index),
            1);
}

TEST(Structure, InvariantWorkIsHoistedAndRepeatedWorkIsShared) {
  const Plan plan(
      [](X x) {
        return fori_loop(0, 100, [&](X i, X y) { return y * exp(x(0)) + x(i) * exp(x(0)); }, 0.0);
      },
      100);
  EXPECT_EQ(plan.count(OpCode::exp), 1);
  EXPECT_EQ(
      plan.count_if([](const ir::Op& op) { return op.code == OpCode::exp && !op.block->owner; }),
      1);
}

TEST(Structure, ConstantsFoldUpToACap) {
  const auto series = [](int terms) {
    return [terms](X x) { return x * sum(tabulate(terms, [](X i) { return 1.0 / (i + 1); })); };
  };
  EXPECT_EQ(Plan(series(100), {}).count(OpCode::for_loop), 0);
  EXPECT_GT(Plan(series(1'000'000), {}).count(OpCode::for_loop), 0);
}

TEST(Structure, AValueAndItsGradientShareOneRunOfEachSimulation) {
  const auto simulate = [](X start) {
    return while_loop([](X y) { return y < 100; }, [](X y) { return y + exp(-y); }, start);
  };
  const Unary both = [&](X x) {
    const auto [value, gradient] = value_and_grad([&](X at) { return sum(vmap(simulate)(at)); })(x);
    return value * gradient;
  };
  EXPECT_EQ(Plan(both, 1000).count(OpCode::while_loop), 1);
}

TEST(Structure, TheColumnsOfAJacobianShareTheWorkForTheValue) {
  const Unary f = [](X x) {
    const Array weights = tabulate(50, [&](X i) { return x(i % 20) * i; });
    const Array total = sum(weights * weights);
    return x * tanh(total);
  };
  const Plan plan(jacfwd(f), 20);
  EXPECT_EQ(
      plan.count_if([](const ir::Op& op) { return op.code == OpCode::tanh && !op.block->owner; }),
      1);
  EXPECT_EQ(plan.count(OpCode::tanh), 1);
}

TEST(Structure, AStencilAndItsReverseHaveNoBranchesOrScattersInTheirLanes) {
  const Unary f = [](X x) {
    const Array middle = x(slice(1, -1)) * x(slice(2, {})) - x(slice(0, -2));
    return sum(x * pad(middle, {{1, 1}}));
  };
  for (const Unary& g : {f, Unary(grad(f))}) {
    const Plan plan(g, 5000);
    EXPECT_GT(plan.count_if([](const ir::Op& op) { return ir::lanes_of(op) > 0; }), 0);
    EXPECT_EQ(plan.count_if([](const ir::Op& op) {
      const bool is_in_lanes = op.block->owner && ir::lanes_of(*op.block->owner) > 0;
      return op.code == OpCode::acc_add || (op.code == OpCode::branch && is_in_lanes);
    }),
              0);
  }
}

TEST(Structure, ASmallCotangentIsNeverInMemory) {
  const Plan plan(grad([](X x) {
                    return x(0) * cond(x(1) > 0, [&] { return sin(x(2)); }, [&] { return x(0); });
                  }),
                  9);
  EXPECT_EQ(plan.count(OpCode::acc_add), 0);
}

TEST(Structure, ThePiecesOfAResultAreBuiltInPlace) {
  const auto rows = [](X x) { return stack({sin(x), cos(x), x}); };
  const Plan plan([&](X x) { return concat({x(slice(0, 3)), reshape(vmap(rows)(x), -1)}); }, 1000);
  EXPECT_LT(plan.scratch(), 10);
}

TEST(Structure, TheGradientOfANormalisedSumTakesOneExpAndNoScratch) {
  const Plan plan(grad([](X x) { return log(sum(exp(x))); }), 1000);
  EXPECT_EQ(plan.count(OpCode::exp), 1);
  EXPECT_EQ(plan.scratch(), 0);
}

TEST(Structure, ShortSumsAdvanceTogether) {
  const auto row_times_matrix = [](X row) {
    return tabulate(12, [&](X j) {
      return sum(tabulate(20, [&](X k) { return row(k) * sqrt(1.0 * j + k); }));
    });
  };
  const Plan plan(vmap(row_times_matrix), {100, 20});
  EXPECT_EQ(plan.count_if([](const ir::Op& op) {
    return ir::is_loop(op) && ir::Loop(op).output_count() > 1;
  }),
            1);
}

TEST(Structure, ScratchIsUsedAgain) {
  const auto normalise_often = [](Array x) {
    for (int k = 0; k < 10; ++k) x = exp(x) / sum(exp(x));
    return x;
  };
  EXPECT_LE(Plan(normalise_often, 1000).scratch(), 2000);
}

TEST(Structure, UpdatesOfDistinctElementsHaveLanesAndThreads) {
  const auto own = [](X i, X y) { return y.at(i).set(sin(y(i))); };
  const Plan plan([&](X x) { return fori_loop(0, x.shape(0), own, x); }, 1'000'000);
  const auto is_sine_in_lanes = [](const ir::Op& op) {
    return op.code == OpCode::sin && ir::lanes_of(*op.block->owner) > 1 &&
           ir::is_threaded(*op.block->outer->owner);
  };
  EXPECT_EQ(plan.count_if(is_sine_in_lanes), 1);
}

TEST(Structure, OnlyLargeF32ProductsGoToTheLibrary) {
  const Unary f = [](X x) { return matmul(x, x); };
  const Unary in_f32 = [&](X x) { return f(astype(x, DType::f32)); };
  EXPECT_EQ(Plan(f, {300, 300}).count(OpCode::dot_into), 0);
  EXPECT_EQ(Plan(in_f32, {100, 100}).count(OpCode::dot_into), 0);
  EXPECT_EQ(Plan(in_f32, {300, 300}).count(OpCode::dot_into), 1);
}

TEST(Structure, ASubsetThunkLeavesOutTheUnwantedWork) {
  const auto product = custom_vjp([](X a, X b) { return a * b; },
                                  [](X a, X b) { return std::pair(a * b, std::pair(a, b)); },
                                  [](const std::pair<Array, Array>& saved, X ct) {
                                    return std::tuple(ct * saved.second, ct * erf(saved.first));
                                  });
  const auto sum_rule = [](const auto& x, const auto& t) {
    return std::pair(std::get<0>(x) + std::get<1>(x),
                     std::get<0>(t) + std::get<1>(t) * erf(std::get<0>(x)));
  };
  const auto total = custom_jvp([](X a, X b) { return a + b; }, sum_rule);
  const auto both = [&](X a, X b) { return product(a, b) + total(a, b); };
  EXPECT_EQ(Plan([&](X x) { return grad<0>(both)(x, x); }, {}).count(OpCode::erf), 0);
  EXPECT_EQ(Plan([&](X x) { return grad<1>(both)(x, x); }, {}).count(OpCode::erf), 1);
}

}  // namespace
}  // namespace adjoin::test

#include <thread>

#include "ir/analysis/queries.h"
#include "support/arrays.h"
#include "trace/to_ir.h"

namespace adjoin::test {
namespace {

using X = const Array&;

class Scaled {
 public:
  Scaled(Array value, std::string unit) : value_(std::move(value)), unit_(std::move(unit)) {}
  Array in_metres() const { return unit_ == "km" ? value_ * 1000 : value_; }
  auto tree_fields() { return std::tie(value_, unit_); }

 private:
  Array value_;
  std::string unit_;
};

struct Model {
  std::vector<Array> layers;
  std::optional<Array> bias;
  std::array<Scaled, 1> lengths;
  std::vector<int> order;
};

TEST(Jit, CompilesOnceForEachSignature) {
  int traces = 0;
  const auto f = jit([&](X x) {
    ++traces;
    return x + x;
  });
  EXPECT_CLOSE(f(array({1.0})), array({2.0}));
  EXPECT_CLOSE(f(array({2.0})), array({4.0}));
  EXPECT_EQ(traces, 1);
  EXPECT_CLOSE(f(array({1.0, 2.0})), array({2.0, 4.0}));
  EXPECT_CLOSE(f(array({1})), array({2}));
  EXPECT_EQ((f(1.0) * ones({}, DType::f32)).dtype(), DType::f32);
  EXPECT_EQ((f(asarray(1.0)) * ones({}, DType::f32)).dtype(), DType::f64);
  EXPECT_EQ(traces, 5);
}

TEST(Jit, StaticPartsOfTreesAreInTheKey) {
  const auto f = jit([](const Model& model) {
    Array y = model.lengths[0].in_metres();
    for (const int k : model.order) y = (y * 10) + model.layers[k];
    return model.bias ? y + *model.bias : y;
  });
  EXPECT_CLOSE(f(Model{{1, 2}, {}, {Scaled(3, "m")}, {0, 1}}), 312);
  EXPECT_CLOSE(f(Model{{1, 2}, {}, {Scaled(3, "m")}, {1, 0}}), 321);
  EXPECT_CLOSE(f(Model{{1, 2}, {}, {Scaled(3, "km")}, {1, 0}}), 300021);
  EXPECT_CLOSE(f(Model{{1, 2}, 5, {Scaled(3, "m")}, {1, 0}}), 326);
}

TEST(Jit, ReturnsTrees) {
  using Named = std::map<std::string, Array>;
  const auto f = jit([](const Named& named) { return tree::map(square, named); });
  EXPECT_CLOSE(f(Named{{"a", 2}, {"b", 3.0}}).at("b"), 9.0);
  EXPECT_CLOSE(f(Named{{"a", 2}, {"c", 4.0}}).at("c"), 16.0);
  EXPECT_ERROR(TypeError, "differ in structure",
               tree::map(maximum, Named{{"a", 1}}, Named{{"b", 1}}));
}

TEST(Jit, CapturesSnapshotsAndBorrowsArguments) {
  std::vector<double> memory = {1, 2};
  const Array borrowed = view(memory);
  const auto f = jit([&](X x) { return std::pair(x, x.at(0).add(100) + borrowed); });
  const Array same = f(borrowed).first;
  memory[1] = 20;
  EXPECT_CLOSE(same, array({1.0, 2.0}));
  EXPECT_CLOSE(f(borrowed).second, array({102.0, 22.0}));
  EXPECT_EQ(memory[0], 1);
}

TEST(Jit, AnyThreadMayCall) {
  const auto f = jit(grad([](X x) { return sum(x * x); }));
  std::vector<std::jthread> threads;
  for (int t = 0; t < 4; ++t) {
    threads.emplace_back([&f, t] {
      for (int call = 0; call < 50; ++call) {
        const Array x = sample({1 + (call % 3)}, t);
        EXPECT_CLOSE(f(x), 2 * x);
      }
    });
  }
}

TEST(Jit, GivesTheSameBitsOnAnyNumberOfThreads) {
  const auto loss = [](X x, X weights) {
    const Array ids = arange(x.size()) * 7919 % 1000;
    const Array rows = reshape(x, {-1, 8});
    return logsumexp(x) + sum(sin(x(ids)) * x) + sum(square(zeros({1000}).at(ids).add(x))) +
           sum(vmap([&](X row) { return tanh(sum(row * weights)); })(rows));
  };
  const Array x = sample({1 << 19});
  const auto on = [&](int threads) {
    return tree::leaves(jit(value_and_grad<0, 1>(loss), {.threads = threads})(x, sample({8})));
  };
  const std::vector<Array> expected = on(1);
  for (const int threads : {2, 3}) {
    const std::vector<Array> results = on(threads);
    for (std::size_t k = 0; k < results.size(); ++k) EXPECT_CLOSE(results[k], expected[k], 0);
  }
}

TEST(Tracing, ScalarAccessEmitsNoLoop) {
  const auto f = [](X x, X i) { return x.at(i, 1).add(x(0, i)).at(i).set(x(1)); };
  const ir::Function function = trace::to_ir(f, ones({100, 100}), 3).function;
  int updates = 0;
  ir::walk(*function.body(), [&](const ir::Op& op) {
    EXPECT_TRUE(op.regions.empty());
    updates += op.code == ir::OpCode::update ? 1 : 0;
  });
  EXPECT_EQ(updates, 2);
}

TEST(TraceErrors, AbstractValuesHaveNoValue) {
  const auto branchy = [](X x) { return x ? x : -x; };
  const char* const remedy = "used as a C.. bool.*aj::cond, aj::while_loop";
  EXPECT_ERROR(TraceError, remedy, jit([](X x) { return x > 0 ? x : -x; })(1.0));
  EXPECT_ERROR(TraceError, remedy, vmap(branchy)(ones({2})));
  EXPECT_ERROR(TraceError, remedy, grad(jit(branchy))(1.0));
  EXPECT_ERROR(TraceError, remedy, jit(grad(branchy))(1.0));
  EXPECT_ERROR(TraceError, "C.. number", tabulate(2, [](X i) { return i.item(); }));
  EXPECT_ERROR(TraceError, "C.. integer.*aj::Static", jit([](X n) { return Size(n).value(); })(1));
  EXPECT_ERROR(TraceError, "no memory", jit([](X x) { return x.data<double>()[0]; })(1.0));
  EXPECT_ERROR(ValueError, "-1 threads", jit(branchy, {.threads = -1}));
}

TEST(TraceErrors, TracedValuesDoNotEscape) {
  Array kept;
  const auto keep = [&](X x) { return kept = x * 2; };
  const char* const remedy = "made at .*jit_test.cpp.*after its trace ended.*return it";
  jit(keep)(1.0);
  EXPECT_ERROR(TraceError, remedy, kept + 1);
  EXPECT_ERROR(TraceError, remedy, jit([&](X x) { return x + kept; })(1.0));
  EXPECT_ERROR(TraceError, remedy, jit([&] { return sum(tabulate(2, keep)), kept + 1; })());
  grad(keep)(1.0);
  EXPECT_ERROR(TraceError, remedy, kept.item());
  jit([](X x) { std::jthread([&x] { EXPECT_ERROR(TraceError, "another thread", x + 1); }); })(1.0);
}

TEST(TraceErrors, PointAtTheLineThatFailed) {
  const int first_line = __LINE__;
  const auto f = jit([](X x, X i) {
    const Array y = x * 2;
    const Array element = y(i);
    return element + 1;
  });
  try {
    f(ones({3}), 3);
    ADD_FAILURE() << "nothing was thrown";
  } catch (const IndexError& error) {
    EXPECT_EQ(error.where().line, first_line + 3);
  }
  EXPECT_CLOSE(f(ones({3}), 2), 3.0);
}

TEST(TraceErrors, ATraceSurvivesACaughtException) {
  const auto f = [](X x) {
    EXPECT_THROW(tabulate(2, [&](X i) { return x(i) + ones({2}) + ones({3}); }), ShapeError);
    return sum(x * x);
  };
  EXPECT_CLOSE(jit(grad(f))(array({1.0, 2.0})), array({2.0, 4.0}));
}

}  // namespace
}  // namespace adjoin::test

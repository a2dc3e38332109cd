#include "support/arrays.h"

namespace adjoin::test {
namespace {

using X = const Array&;

ADJOIN_TEST_IN_BOTH_MODES(Control);

TEST_P(Control, CondTakesOneBranch) {
  const auto f = [](X x) {
    return cond(
        x > 0, [](X v) { return std::pair(v * 2, 1); }, [](X v) { return std::pair(0, -v); }, x);
  };
  EXPECT_CLOSE(stack(tree::leaves(run(f, asarray(3.0)))), array({6.0, 1.0}));
  EXPECT_CLOSE(stack(tree::leaves(run(f, asarray(-3.0)))), array({0.0, 3.0}));
}

TEST_P(Control, SwitchClampsItsIndex) {
  const std::vector<Array (*)()> branches = {[] { return Array(10); }, [] { return Array(20); },
                                             [] { return Array(30); }};
  const auto f = vmap([&](X i) { return switch_(i, branches); });
  EXPECT_CLOSE(run(f, array({-5, 0, 1, 2, 9})), array({10, 10, 20, 30, 30}));
}

TEST_P(Control, ForiLoopCountsBetweenItsBounds) {
  const auto f = [](X lower, X upper) {
    return fori_loop(lower, upper, [](X i, X digits) { return (digits * 10) + i; }, 0);
  };
  EXPECT_CLOSE(run(f, 2, 5), 234);
  EXPECT_CLOSE(run(f, 5, 2), 0);
  EXPECT_CLOSE(run(f, std::numeric_limits<std::int64_t>::max(), -5), 0);
}

TEST_P(Control, WeakStateTakesTheBodysType) {
  const auto f = [](X x) {
    const auto step = [&](X i, const std::pair<Array, Array>& state) {
      return std::pair(state.first + x(i), state.second + state.first);
    };
    return fori_loop(0, 3, step, std::pair(0, 0));
  };
  const auto [total, lagging] = run(f, array({0.5F, 1.0F, 2.0F}));
  EXPECT_CLOSE(total, asarray(3.5, DType::f32));
  EXPECT_CLOSE(lagging, asarray(2, DType::f32));
}

TEST_P(Control, WhileLoopCarriesAStruct) {
  struct Collatz {
    Array n;
    Array steps;
  };
  const auto step = [](const Collatz& c) {
    return Collatz{where(c.n % 2 == 0, floor_divide(c.n, 2), (3 * c.n) + 1), c.steps + 1};
  };
  const auto f = [&](X n) {
    return while_loop([](const Collatz& c) { return c.n != 1; }, step, Collatz{n, 0}).steps;
  };
  EXPECT_CLOSE(run(vmap(f), array({1, 6, 27})), array({0, 8, 111}));
}

TEST_P(Control, ScanStacksItsOutputs) {
  const auto add = [](X total, X x) { return std::pair(total + x, total + x); };
  const Array x = array({1.0, 2.0, 3.0});
  const auto [total, prefixes] = run([&](X xs) { return scan(add, 0.0, xs); }, x);
  EXPECT_CLOSE(total, 6.0);
  EXPECT_CLOSE(prefixes, array({1.0, 3.0, 6.0}));
  EXPECT_CLOSE(run([&](X xs) { return scan(add, 0.0, xs, {.reverse = true}).second; }, x),
               array({6.0, 5.0, 3.0}));
  const auto doubling = [](X n) {
    const auto step = [](X power, std::tuple<>) { return std::pair(power * 2, power); };
    return scan(step, 1, std::tuple(), {.length = n}).second;
  };
  EXPECT_CLOSE(run(doubling, 4), array({1, 2, 4, 8}));
}

TEST_P(Control, VmapTakesAxes) {
  const auto scale = [](X column, X factor) { return column * factor; };
  const Array x = array({{1.0, 2.0}, {3.0, 4.0}});
  EXPECT_CLOSE(run(vmap(scale, {.in_axes = {1, unmapped}}), x, 10.0), 10 * transpose(x));
  EXPECT_CLOSE(run(vmap(scale, {.in_axes = {-1, 0}, .out_axes = 1}), x, array({1.0, -1.0})),
               array({{1.0, -2.0}, {3.0, -4.0}}));
}

TEST_P(Control, SizesCanBeComputed) {
  const auto f = [](X n) {
    const Array ramp = arange(n);
    const Array table = reshape(concat({ramp, ones({n}) + ramp}), {-1, n});
    return std::tuple(table, matmul(table, ramp), mean(table), max(table(slice(), slice(1, {}))));
  };
  const auto [table, product, average, largest] = run(f, 3);
  EXPECT_CLOSE(table, array({{0.0, 1.0, 2.0}, {1.0, 2.0, 3.0}}));
  EXPECT_CLOSE(product, array({5.0, 8.0}));
  EXPECT_CLOSE(average, 1.5);
  EXPECT_CLOSE(largest, 3.0);
}

TEST_P(Control, BodiesMayDeriveSizesFromOutside) {
  const auto f = [](X x, X n) {
    const auto ramp = [&] { return arange(floor_divide(n, 2) + 1); };
    const auto head = [&](X row) { return square(row(slice(0, n))); };
    return std::vector{tabulate(n - 1, n, [](X i, X j) { return i + j; }), vmap(head)(x),
                       cond(n > 0, ramp, [&] { return -ramp(); }),
                       grad([&](X y) { return sum(vmap(head)(y)); })(x),
                       tabulate(0, [&](X) { return arange(n, DType::f64); })};
  };
  const std::vector<Array> results = run(f, array({{1.0, 2.0, 3.0}}), 2);
  EXPECT_CLOSE(results[0], array({0, 1})(newaxis));
  EXPECT_CLOSE(results[1], array({{1.0, 4.0}}));
  EXPECT_CLOSE(results[2], array({0, 1}));
  EXPECT_CLOSE(results[3], array({{2.0, 4.0, 0.0}}));
  EXPECT_EQ(results[4].shape(), Shape({0, 2}));
}

TEST_P(Control, ComputedSizesAreChecked) {
  EXPECT_ERROR(ShapeError, "cannot be negative.*-2", run([](X n) { return zeros({n}); }, -2));
  EXPECT_ERROR(ShapeError, "2.* and .*3", run([](X n) { return arange(n) + ones({3}); }, 2));
  EXPECT_ERROR(ShapeError, "2 and 3", run([](X n) { return reshape(arange(n), {3}); }, 2));
  EXPECT_ERROR(ValueError, "max of an empty axis", run([](X n) { return max(ones({n})); }, 0));
}

TEST(ControlErrors, StateMustKeepItsType) {
  const Array x = array({1, 2});
  EXPECT_ERROR(TypeError, R"(state of fori_loop changes.*i64\[2\].*f64\[2\].*aj::astype)",
               fori_loop(0, 2, [](X, X y) { return y * 0.5; }, x));
  EXPECT_ERROR(ShapeError, R"(state of while_loop changes.*i64\[4\])",
               while_loop([](X) { return true; }, [](X y) { return concat({y, y}); }, x));
  const auto grow = [](X i, std::vector<Array> list) {
    list.push_back(i);
    return list;
  };
  EXPECT_ERROR(TypeError, "differ in structure .1 and 2 arrays",
               fori_loop(0, 2, grow, std::vector{x}));
}

TEST(ControlErrors, BranchesMustAgree) {
  const auto integers = [] { return array({1, 2}); };
  const auto floats = [] { return array({1.0, 2.0}); };
  EXPECT_ERROR(TypeError, "branches of cond.*aj::astype", cond(true, integers, floats));
  EXPECT_ERROR(ShapeError, "branches of switch_.*aj::broadcast_to",
               switch_(0, std::tuple(floats, [] { return 1.0; })));
  EXPECT_ERROR(ShapeError, "bool scalar.*aj::where", cond(floats() > 0, floats, floats));
  EXPECT_ERROR(TypeError, "integer scalar", switch_(0.5, std::tuple(floats)));
  EXPECT_ERROR(ValueError, "no branches", switch_(0, std::vector<Array (*)()>()));
}

TEST(ControlErrors, LoopsNeedFittingInputs) {
  const auto add = [](X a, X b) { return a + b; };
  const auto step = [](X total, X x) { return std::pair(total, x); };
  const auto same = [](X y) { return y; };
  EXPECT_ERROR(TypeError, "condition of while_loop must be a bool", while_loop(same, same, 1.0));
  EXPECT_ERROR(ShapeError, "size that it computes itself",
               tabulate(3, [](X i) { return arange(i); }));
  EXPECT_ERROR(ShapeError, "different lengths, 2 and 3", vmap(add)(ones({2}), ones({3})));
  EXPECT_ERROR(ShapeError, "argument 1, a scalar.*aj::unmapped", vmap(add)(ones({2}), 1.0));
  EXPECT_ERROR(ValueError, "3 in_axes for 2", vmap(add, {.in_axes = {0, 0, 0}})(1.0, 1.0));
  EXPECT_ERROR(ValueError, "no array to take its length", vmap(same, {.in_axes = {unmapped}})(1.0));
  EXPECT_ERROR(ShapeError, "along a scalar", scan(step, 0.0, 1.0));
}

}  // namespace
}  // namespace adjoin::test

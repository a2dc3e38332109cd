#include "support/arrays.h"

namespace adjoin::test {
namespace {

using X = const Array&;

ADJOIN_TEST_IN_BOTH_MODES(Sorting);

TEST_P(Sorting, IsStableWithNanLast) {
  const Array x = array({1.0, not_a_number, 0.0, -inf, -0.0, 1.0, -not_a_number, -2.0});
  EXPECT_CLOSE(run([](X v) { return argsort(v); }, x), array({3, 7, 2, 4, 0, 5, 1, 6}));
  EXPECT_CLOSE(run([](X v) { return argsort(v, 0, Order::descending); }, x),
               array({1, 6, 0, 5, 2, 4, 7, 3}));
  EXPECT_CLOSE(run([](X m) { return sort(m, 0); }, array({{3, 0}, {-1, 2}})),
               array({{-1, 0}, {3, 2}}));
  EXPECT_CLOSE(run([](X v) { return argsort(v); }, array({~0UL, 1UL, 1UL << 63})),
               array({1, 2, 0}));
}

TEST_P(Sorting, Searches) {
  const Array sorted = array({1.0, 2.0, 2.0, 3.0, not_a_number});
  const auto both = [](X a, X v) {
    return stack({searchsorted(a, v), searchsorted(a, v, Side::right)});
  };
  EXPECT_CLOSE(run(both, sorted, array({0.0, 2.0, inf, not_a_number})),
               array({{0, 1, 4, 4}, {0, 3, 4, 5}}));
  const Array m = array({{0, 5, 0}, {7, 0, 8}});
  EXPECT_CLOSE(run([](X x) { return stack(nonzero(x)); }, m), array({{0, 1, 1}, {1, 0, 2}}));
  EXPECT_CLOSE(run([](X x) { return count_nonzero(x, 1); }, m), array({1, 2}));
}

TEST_P(Sorting, FindsUniqueValues) {
  const Array x = array({{2.0, not_a_number, 0.0}, {2.0, -0.0, not_a_number}});
  const Unique all = run([](X m) { return unique_all(m); }, x);
  EXPECT_CLOSE(all.values, array({0.0, 2.0, not_a_number, not_a_number}));
  EXPECT_CLOSE(all.indices, array({2, 0, 1, 5}));
  EXPECT_CLOSE(all.inverse_indices, array({{1, 2, 0}, {1, 0, 3}}));
  EXPECT_CLOSE(all.counts, array({2, 2, 1, 1}));
  EXPECT_CLOSE(unique_counts(x).second, all.counts);
  EXPECT_CLOSE(unique_inverse(x).second, all.inverse_indices);
}

TEST_P(Sorting, MasksSelectAndReplace) {
  const Array m = array({{1, -2, 3}, {-4, 5, -6}});
  EXPECT_CLOSE(run([](X x) { return x(x > 0); }, m), array({1, 3, 5}));
  EXPECT_CLOSE(run([](X x) { return x(ellipsis, x(0) > 0); }, m), array({{1, 3}, {-4, -6}}));
  EXPECT_CLOSE(run([](X x) { return x.at(x < 0).set(array({7, 8, 9})); }, m),
               array({{1, 7, 3}, {8, 5, 9}}));
  EXPECT_CLOSE(run([](X x) { return x.at(x(0, 0) > 0).multiply(2); }, m), 2 * m);
  EXPECT_EQ(run([](X x) { return x(x(0, 0) < 0); }, m).shape(), Shape({0, 2, 3}));
  EXPECT_EQ(run([](X x) { return x(zeros(0, DType::boolean)); }, m).shape(), Shape({0, 3}));
  EXPECT_CLOSE(run(vmap([](X row) { return sum(row(row > 0)); }), m), array({4, 5}));
}

TEST(Masks, ThatAreConcreteGiveConstantSizesUnderJit) {
  const Array mask = array({true, false, true});
  EXPECT_CLOSE(jit([&](X x) { return unstack(x(mask))[1]; })(array({1, 2, 3})), 3);
}

TEST(SortingFunctions, HandleAMillionElementsEagerly) {
  const Array x = random::permutation(random::key(0), 1'000'000);
  EXPECT_TRUE(all(sort(x) == arange(1'000'000)));
  EXPECT_EQ(cumsum(x)(-1).item(), 499'999'500'000);
}

TEST(SortingFunctions, AreAsQuickWithJitDisabled) {
  const auto disabled = debug::disable_jit();
  const Array x = arange(1'000'000);
  EXPECT_EQ(x(x % 2 == 0).size().value(), 500'000);
}

TEST(SortingFunctions, Errors) {
  const Array m = eye(2);
  EXPECT_ERROR(ShapeError, "size that it computes itself", vmap([](X x) { return x(x > 0); })(m));
  EXPECT_ERROR(ShapeError, "nonzero takes no scalar", nonzero(1));
  EXPECT_ERROR(ShapeError, "searchsorted takes an array of rank 1", searchsorted(m, 1));
  EXPECT_ERROR(IndexError, "axis 2 is out of range", sort(m, 2));
  EXPECT_ERROR(IndexError, "too many indices", m(m > 0, 0));
  EXPECT_ERROR(TypeError, "integer type", take(m, m(0) > 0));
  EXPECT_ERROR(IndexError, "out of range", take_along_axis(m, array({{2}})));
}

}  // namespace
}  // namespace adjoin::test

#include "support/arrays.h"

namespace adjoin::test {
namespace {

ADJOIN_TEST_IN_BOTH_MODES(Indexing);

static_assert(!std::is_assignable_v<decltype(Array()(0)), double>, "x(0) = 1 must not compile");

/// Element (i, j, k) is the number ijk.
Array cube() {
  const auto plane = [](const Array& i) {
    return tabulate(3, 4, [&](const Array& j, const Array& k) { return (100 * i) + (10 * j) + k; });
  };
  return tabulate(2, plane);
}

TEST(Slicing, FollowsPython) {
  const Array x = arange(5);
  EXPECT_CLOSE(x(slice(1, -1)), array({1, 2, 3}));
  EXPECT_CLOSE(x(slice(-100, 100, 2)), array({0, 2, 4}));
  EXPECT_CLOSE(x(slice({}, {}, -1)), array({4, 3, 2, 1, 0}));
  EXPECT_CLOSE(x(slice(100, 0, -3)), array({4, 1}));
  EXPECT_CLOSE(x(slice(3, {})), array({3, 4}));
  EXPECT_CLOSE(x(slice(3, 1)), arange(0));
  EXPECT_CLOSE(cube()(-1, slice(), 2), array({102, 112, 122}));
  EXPECT_CLOSE(cube()(ellipsis, 1, newaxis, 0), array({{10}, {110}}));
}

TEST(Gathering, PlacesAxesLikeNumPy) {
  const Array ids = array({2, -3});
  EXPECT_CLOSE(cube()(1, ids), array({{120, 121, 122, 123}, {100, 101, 102, 103}}));
  EXPECT_CLOSE(cube()(slice(), ids, array({0, 1})), array({{20, 1}, {120, 101}}));
  EXPECT_CLOSE(cube()(0, slice(), ids), array({{2, 12, 22}, {1, 11, 21}}));
  EXPECT_CLOSE(cube()(array({{0}, {1}}), ids, 3), array({{23, 3}, {123, 103}}));
  EXPECT_CLOSE(take(array({{1, 2}, {3, 4}}), array({1, 2})), array({2, 3}));
  EXPECT_CLOSE(take(cube()(0), ids, -1), array({{2, 1}, {12, 11}, {22, 21}}));
}

TEST_P(Indexing, TakesTracedPositions) {
  const auto f = [](const Array& x, const Array& i) {
    return std::tuple(x(i), x(-i), x(window(i, 2)), x(slice(i, {})), x(slice({}, i, -2)));
  };
  const auto [at, from_end, pair, tail, reversed] = run(f, arange(6) * 10, 2);
  EXPECT_CLOSE(at, 20);
  EXPECT_CLOSE(from_end, 40);
  EXPECT_CLOSE(pair, array({20, 30}));
  EXPECT_CLOSE(tail, array({20, 30, 40, 50}));
  EXPECT_CLOSE(reversed, array({50, 30}));
}

TEST_P(Indexing, FillsWhatIsOutOfRange) {
  const auto f = [](const Array& x, const Array& ids) {
    return std::tuple(x.at(ids, 0).get(-1), x.at(ids(0)).get(0), x.at(0, window(-1, 4)).get(9));
  };
  const auto [column, row, padded] = run(f, array({{1, 2}, {3, 4}}), array({2, -1, 0, -3}));
  EXPECT_CLOSE(column, array({-1, 3, 1, -1}));
  EXPECT_CLOSE(row, array({0, 0}));
  EXPECT_CLOSE(padded, array({9, 1, 2, 9}));
}

TEST_P(Indexing, SetsAndAdds) {
  const auto f = [](const Array& x, const Array& ids) {
    return std::vector{x.at(0, -1).set(9),
                       x.at(1).add(array({10, 20})),
                       x.at(slice(), 0).set(0),
                       x.at(ids).set(array({{5}, {6}, {7}})),
                       x.at(ids, 1).add(array({10, 20, 30})),
                       x.at(slice()).add(1),
                       x};
  };
  const std::vector<Array> results = run(f, array({{1, 2}, {3, 4}}), array({1, 0, 1}));
  EXPECT_CLOSE(results[0], array({{1, 9}, {3, 4}}));
  EXPECT_CLOSE(results[1], array({{1, 2}, {13, 24}}));
  EXPECT_CLOSE(results[2], array({{0, 2}, {0, 4}}));
  EXPECT_CLOSE(results[3], array({{6, 6}, {7, 7}}));
  EXPECT_CLOSE(results[4], array({{1, 22}, {3, 44}}));
  EXPECT_CLOSE(results[5], array({{2, 3}, {4, 5}}));
  EXPECT_CLOSE(results[6], array({{1, 2}, {3, 4}}));
}

TEST_P(Indexing, ChecksEveryIndex) {
  const Array x = ones({3});
  const Array huge = asarray(std::numeric_limits<std::uint64_t>::max());
  EXPECT_ERROR(IndexError, "3 is out of range.*get", run([](const Array& v) { return v(3); }, x));
  EXPECT_ERROR(IndexError, "-4 is out of range.*get",
               run([&](const Array& i) { return x(i); }, -4));
  EXPECT_ERROR(IndexError, "out of range", run([&](const Array& i) { return x(i); }, huge));
  EXPECT_ERROR(IndexError, "7 is out", run([&](const Array& i) { return x(i); }, array({0, 7})));
  EXPECT_ERROR(IndexError, "7 is out", run([&](const Array& i) { return x.at(i).set(0); }, 7));
  EXPECT_ERROR(IndexError, "7 is out",
               run([&](const Array& i) { return x.at(i).add(1); }, array({7})));
  EXPECT_ERROR(IndexError, "window of 2 elements from 2.*size 3",
               run([&](const Array& i) { return x(window(i, 2)); }, 2));
}

TEST_P(Indexing, CondGuardsARead) {
  const auto f = [](const Array& x, const Array& take_it) {
    return cond(take_it, [&] { return x(5); }, [] { return -1.0; });
  };
  EXPECT_CLOSE(run(f, ones({3}), false), -1.0);
  EXPECT_THROW(run(f, ones({3}), true), IndexError);
}

TEST(Slicing, RejectsBadIndices) {
  const Array x = arange(3);
  EXPECT_ERROR(IndexError, "too many indices.*at most 1", x(0, 0));
  EXPECT_ERROR(IndexError, "two ellipses", x(ellipsis, ellipsis));
  EXPECT_ERROR(TypeError, "must be an integer.*aj::floor_divide", x(x / 2));
  EXPECT_ERROR(IndexError, "mask of type bool.7. does not match", x(zeros(7, DType::boolean)));
  EXPECT_ERROR(TypeError, "bound must be an integer scalar", x(slice(x, 1)));
  EXPECT_ERROR(ValueError, "step of a slice is zero", x(slice(0, 1, 0)));
  EXPECT_ERROR(TypeError, "f64 values into an array of i64.*aj::astype", x.at(0).set(0.5));
  EXPECT_ERROR(ShapeError, "set: .*does not broadcast", x.at(slice(0, 2)).set(x));
}

}  // namespace
}  // namespace adjoin::test

// The statistics, rearrangements, products and numerical functions that follow NumPy's.
#include "support/arrays.h"

namespace adjoin::test {
namespace {

TEST(Statistics, Spread) {
  const Array x = array({{1.0, 2.0, 6.0}, {4.0, 4.0, 4.0}});
  EXPECT_CLOSE(var(x, 1, KeepDims::no, 1), array({7.0, 0.0}));
  EXPECT_CLOSE(std(x, 0, keepdims), array({{1.5, 1.0, 1.0}}));
  EXPECT_CLOSE(var(array({1.0, 2.0}), {}, KeepDims::no, 2), not_a_number);
  EXPECT_CLOSE(var(array({30000, 30001, 30002, 30005}, DType::f32)), asarray(3.5, DType::f32));
  EXPECT_CLOSE(grad([](const Array& v) { return std(v); })(ones(3)), zeros(3));
  EXPECT_CLOSE(median(x), 4.0);
  EXPECT_CLOSE(median(x, 0, keepdims), array({{2.5, 3.0, 5.0}}));
  EXPECT_CLOSE(median(array({1.0, not_a_number, 0.0})), not_a_number);
  EXPECT_CLOSE(median(zeros(0)), not_a_number);
}

TEST(Statistics, RunningTotals) {
  const Array x = counting({2, 2}) + 1;
  EXPECT_CLOSE(cumsum(x), array({1, 3, 6, 10}));
  EXPECT_CLOSE(cumprod(x, 0), array({{1, 2}, {3, 8}}));
  EXPECT_CLOSE(cumulative_prod(x, -1, include_initial), array({{1, 1, 2}, {1, 3, 12}}));
  EXPECT_CLOSE(cumulative_sum(array({100, 100}, DType::i8)), array({100, 200}));
  EXPECT_CLOSE(grad([](const Array& v) { return sum(cumprod(v)); })(array({2.0, 0.0, 3.0})),
               array({1.0, 8.0, 0.0}));
  EXPECT_ERROR(ValueError, "needs an axis", cumulative_sum(x));
}

TEST(Rearranging, RollsAndRepeats) {
  const Array x = counting({2, 3});
  EXPECT_CLOSE(roll(x, -7), array({{1, 2, 3}, {4, 5, 0}}));
  EXPECT_CLOSE(roll(x, array({1, 1}), {0, 1}), array({{5, 3, 4}, {2, 0, 1}}));
  EXPECT_CLOSE(tile(array({1, 2}), {2, 2}), array({{1, 2, 1, 2}, {1, 2, 1, 2}}));
  EXPECT_CLOSE(repeat(x(0), 2), array({0, 0, 1, 1, 2, 2}));
  EXPECT_CLOSE(repeat(x, array({2, 0, 1}), 1), array({{0, 0, 2}, {3, 3, 5}}));
  EXPECT_CLOSE(swapaxes(counting({1, 2, 3}), -1, 1)(0), transpose(x));
  EXPECT_CLOSE(take_along_axis(x, array({{2}, {-3}})), array({{2}, {3}}));
  EXPECT_CLOSE(x(0).at(array({2, 2, 1})).multiply(3), array({0, 3, 18}));
  EXPECT_CLOSE(x(1).at(array({0, 0})).max(array({9, 7})).at(2).min(1), array({9, 4, 1}));
  EXPECT_ERROR(ValueError, "negative count", repeat(x, -1));
  EXPECT_ERROR(ValueError, "negative count", repeat(x, array({2, -1}), 0));
  EXPECT_ERROR(ValueError, "too long", repeat(ones(4), full(4, 1L << 62)));
  EXPECT_ERROR(ShapeError, "counts of repeat", repeat(x, array({1, 2}), 1));
  EXPECT_ERROR(ShapeError, "negative", tile(x, -1));
  EXPECT_ERROR(TypeError, "shift of roll", roll(x, 0.5));
}

TEST(Rearranging, JoinsAndSplits) {
  const Array x = counting({2, 3});
  EXPECT_CLOSE(vstack(unstack(x)), x);
  EXPECT_CLOSE(hstack(split(x, 3, 1)), x);
  EXPECT_CLOSE(hstack({7, x(0)}), array({7, 0, 1, 2}));
  EXPECT_CLOSE(split(x(1), {1})[1], array({4, 5}));
  EXPECT_CLOSE(broadcast_arrays({x, true})[1], ones({2, 3}, DType::boolean));
  EXPECT_CLOSE(meshgrid({x(0), array({7, 8})})[1], array({{7, 7, 7}, {8, 8, 8}}));
  EXPECT_CLOSE(meshgrid({array({7, 8}), x(0)}, GridIndexing::ij)[0], array({{7, 7, 7}, {8, 8, 8}}));
  EXPECT_ERROR(ValueError, "equal parts", split(x, 2, 1));
  EXPECT_ERROR(ValueError, "cannot make 0 parts", split(x, 0));
}

TEST(Rearranging, Pads) {
  const Array x = array({1, 2, 3});
  const auto padded = [&](PadMode mode) { return pad(x, {{4, 1}}, {mode}); };
  EXPECT_CLOSE(padded(PadMode::edge), array({1, 1, 1, 1, 1, 2, 3, 3}));
  EXPECT_CLOSE(padded(PadMode::reflect), array({1, 2, 3, 2, 1, 2, 3, 2}));
  EXPECT_CLOSE(padded(PadMode::symmetric), array({3, 3, 2, 1, 1, 2, 3, 3}));
  EXPECT_CLOSE(padded(PadMode::wrap), array({3, 1, 2, 3, 1, 2, 3, 1}));
  EXPECT_CLOSE(pad(array({{1}}), {{1, 0}, {0, 1}}, {.value = 9}), array({{9, 9}, {1, 9}}));
  const auto pool = [](const Array& v) { return max(reshape(pad(v, {{1, 1}}), {3, 2}), 1); };
  EXPECT_CLOSE(jit(pool)(array({-3.0, -1.0, -2.0, -4.0})), array({0.0, -1.0, 0.0}));
  EXPECT_ERROR(ValueError, "too long", pad(x, {{1L << 62, 1L << 62}}));
  EXPECT_ERROR(ValueError, "negative width", pad(x, {{0, -1}}));
  EXPECT_ERROR(ValueError, "empty axis", pad(zeros(0), {{1, 1}}, {PadMode::wrap}));
  EXPECT_ERROR(ShapeError, "2 pairs of widths", pad(x, {{1, 1}, {1, 1}}));
}

TEST(Rearranging, Diagonals) {
  const Array x = counting({2, 3}) + 1;
  EXPECT_CLOSE(tril(x), array({{1, 0, 0}, {4, 5, 0}}));
  EXPECT_CLOSE(triu(x, 2), array({{0, 0, 3}, {0, 0, 0}}));
  EXPECT_CLOSE(diag(x, 1), array({2, 6}));
  EXPECT_CLOSE(diag(array({7}), -1), array({{0, 0}, {7, 0}}));
  EXPECT_EQ(diagonal(x, std::numeric_limits<std::int64_t>::min()).shape(), Shape({0}));
  EXPECT_CLOSE(diagonal(counting({2, 2, 2}), 0, 0, 2), array({{0, 5}, {2, 7}}));
  EXPECT_CLOSE(eye(2, 3, 1, DType::i64), array({{0, 1, 0}, {0, 0, 1}}));
  EXPECT_ERROR(ShapeError, "tril takes matrices", tril(x(0)));
}

TEST(NamedProducts, AreTheirEinsums) {
  const Array a = sample({2, 3, 4});
  const Array b = sample({3, 4, 4}, 1);
  EXPECT_CLOSE(dot(a, b), einsum("ijk,lkm->ijlm", a, b));
  EXPECT_CLOSE(inner(a, b), einsum("ijk,lmk->ijlm", a, b));
  EXPECT_CLOSE(tensordot(a, b), einsum("ijk,jkl->il", a, b));
  EXPECT_CLOSE(tensordot(a, b, {2, 1}, {-1, 0}), einsum("ijk,jlk->il", a, b));
  EXPECT_CLOSE(vecdot(a, b(slice(), 0), -2), einsum("ijk,jk->ik", a, b(slice(), 0)));
  EXPECT_CLOSE(kron(array({{1}, {2}}), array({3, 4})), array({{3, 4}, {6, 8}}));
  EXPECT_CLOSE(outer(array({1, 2}), array({3, 4})), array({{3, 4}, {6, 8}}));
  EXPECT_CLOSE(cross(array({{1}, {2}, {3}}), array({{4}, {5}, {6}}), 0), array({{-3}, {6}, {-3}}));
  EXPECT_ERROR(ShapeError, "vecdot: axis 0", vecdot(a, ones(1)));
  EXPECT_ERROR(ShapeError, "must have size 3", cross(a, a));
  EXPECT_ERROR(ShapeError, "tensordot: axis", tensordot(a, b, 1));
  EXPECT_ERROR(ValueError, "cannot sum over 4 axes", tensordot(a, b, 4));
}

TEST(Numerical, DifferencesAndInterpolation) {
  const Array y = array({1.0, 4.0, 9.0});
  const Array x = array({1.0, 2.0, 4.0});
  EXPECT_CLOSE(diff(y, 2), array({2.0}));
  EXPECT_CLOSE(diff(array({true, true, false})), array({false, true}));
  EXPECT_CLOSE(trapezoid(y), 9.0);
  EXPECT_CLOSE(trapezoid(stack({y, y}, 1), x, 0), full(2, 15.5));
  EXPECT_CLOSE(interp(array({-inf, 1.0, 3.0, 4.0, 5.0, not_a_number}), x, y, {.right = -1}),
               array({1.0, 1.0, 6.5, 9.0, -1.0, not_a_number}));
  EXPECT_CLOSE(interp(x, x, array({5.0, 1e20, 1.0})), array({5.0, 1e20, 1.0}), 0);
  EXPECT_CLOSE(polyval(array({2, 0, -1}), array({0, 3})), array({-1, 17}));
  EXPECT_ERROR(ValueError, "no points", interp(1.0, zeros(0), zeros(0)));
  EXPECT_ERROR(ValueError, "order -1", diff(y, -1));
}

TEST(Numerical, Closeness) {
  const Array a = array({1.0, 1.0, inf, 1.0, not_a_number});
  const Array b = array({1.000001, 1.001, inf, inf, not_a_number});
  EXPECT_CLOSE(isclose(a, b), array({true, false, true, false, false}));
  EXPECT_TRUE(allclose(a, a, {.equal_nan = true}));
  EXPECT_FALSE(allclose(a, a));
  EXPECT_CLOSE(nan_to_num(array({not_a_number, inf, -inf}, DType::f16), {.neginf = -1}),
               array({0, 65504, -1}, DType::f16));
}

TEST(DataTypes, AnswerQuestions) {
  EXPECT_EQ(result_type(DType::u8, DType::i8), DType::i16);
  EXPECT_EQ(result_type({1.5, 2}, {DType::f32}), DType::f32);
  EXPECT_TRUE(can_cast(DType::u8, DType::i16));
  EXPECT_FALSE(can_cast(DType::i8, DType::u64));
  EXPECT_TRUE(isdtype(DType::u8, DTypeKind::integral));
  EXPECT_FALSE(isdtype(DType::boolean, DTypeKind::numeric));
  EXPECT_EQ(finfo(DType::f32).max, std::numeric_limits<float>::max());
  EXPECT_EQ(finfo(DType::f64).smallest_normal, std::numeric_limits<double>::min());
  EXPECT_EQ(iinfo(DType::i8).min, -128);
  EXPECT_EQ(iinfo(DType::u64).max, ~0UL);
  EXPECT_ERROR(TypeError, "use aj::iinfo", finfo(DType::i8));
}

}  // namespace
}  // namespace adjoin::test

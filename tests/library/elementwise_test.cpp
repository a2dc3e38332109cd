#include "support/arrays.h"

namespace adjoin::test {
namespace {

TEST(Elementwise, BroadcastsLikeNumPy) {
  EXPECT_CLOSE(array({{1.0}, {2.0}}) * array({1.0, 10.0}) + 1, array({{2.0, 11.0}, {3.0, 21.0}}));
  EXPECT_EQ((zeros({0, 1}) + ones({3})).shape(), Shape({0, 3}));
}

TEST(Elementwise, PromotesLikeJax) {
  const auto promoted = [](DType a, DType b) { return (ones({}, a) + ones({}, b)).dtype(); };
  EXPECT_EQ(promoted(DType::boolean, DType::i8), DType::i8);
  EXPECT_EQ(promoted(DType::u8, DType::i8), DType::i16);
  EXPECT_EQ(promoted(DType::u16, DType::i64), DType::i64);
  EXPECT_EQ(promoted(DType::u32, DType::i32), DType::i64);
  EXPECT_EQ(promoted(DType::u64, DType::i8), DType::f64);
  EXPECT_EQ(promoted(DType::i64, DType::f16), DType::f16);
  EXPECT_EQ(promoted(DType::f16, DType::bf16), DType::f32);
  EXPECT_EQ(promoted(DType::f32, DType::f64), DType::f64);
}

TEST(Elementwise, LiteralsAreWeak) {
  const Array single = ones({2}, DType::f32);
  EXPECT_EQ((single * 2.0).dtype(), DType::f32);
  EXPECT_EQ((single * sin(Array(1) + 2.0)).dtype(), DType::f32);
  EXPECT_EQ((single * asarray(2.0)).dtype(), DType::f64);
  EXPECT_EQ((ones({2}, DType::i8) + 1).dtype(), DType::i8);
  EXPECT_EQ((ones({2}, DType::i8) + 1.0).dtype(), DType::f64);
  EXPECT_EQ((single / single.shape(0)).dtype(), DType::f32);
}

TEST(Elementwise, ArraysAreValues) {
  Array x = array({1.0, 2.0});
  const Array y = x;
  x += 1;
  x *= y;
  EXPECT_CLOSE(x, array({2.0, 6.0}));
  EXPECT_CLOSE(y, array({1.0, 2.0}));
}

TEST(Elementwise, MatchesTheStandardLibrary) {
  using Row = std::pair<Array (*)(const Operand&), double (*)(double)>;
  const std::vector<Row> rows = {
      {sqrt, std::sqrt},   {exp, std::exp},     {expm1, std::expm1}, {log, std::log},
      {log1p, std::log1p}, {sin, std::sin},     {cos, std::cos},     {tan, std::tan},
      {asin, std::asin},   {acos, std::acos},   {atan, std::atan},   {sinh, std::sinh},
      {cosh, std::cosh},   {tanh, std::tanh},   {erf, std::erf},     {floor, std::floor},
      {ceil, std::ceil},   {trunc, std::trunc}, {abs, std::fabs}};
  for (const auto& [ours, theirs] : rows) {
    EXPECT_CLOSE(ours(array({0.3, -0.6})), array({theirs(0.3), theirs(-0.6)}));
  }
  EXPECT_CLOSE(atan2(1.0, -2.0), std::atan2(1.0, -2.0));
  EXPECT_CLOSE(copysign(3.0, -0.0), -3.0);
  EXPECT_CLOSE(round(array({0.5, 1.5, -2.5})), array({0.0, 2.0, -2.0}));
}

TEST(Elementwise, Divides) {
  const Array a = array({7, -7, 7});
  const Array b = array({2, 2, -2});
  EXPECT_CLOSE(a / b, array({3.5, -3.5, -3.5}));
  EXPECT_CLOSE(floor_divide(a, b), array({3, -4, -4}));
  EXPECT_CLOSE(a % b, array({1, 1, -1}));
  EXPECT_CLOSE(floor_divide(array({1.0, -7.0, 1.0}), array({0.1, 2.0, 0.0})),
               array({9.0, -4.0, inf}));
}

TEST(Elementwise, RaisesToPowers) {
  const Array x = array({-2.0, 0.0, 3.0});
  EXPECT_CLOSE(pow(x, 0), array({1.0, 1.0, 1.0}));
  EXPECT_CLOSE(pow(x, 3), array({-8.0, 0.0, 27.0}));
  EXPECT_CLOSE(pow(x, 7), array({-128.0, 0.0, 2187.0}));
  EXPECT_CLOSE(pow(x, -1), array({-0.5, inf, 1.0 / 3}));
  EXPECT_CLOSE(pow(4.0, array({0.5, -2.0})), array({2.0, 0.0625}));
  EXPECT_EQ(pow(3, 39).item<std::int64_t>(), 4052555153018976267);
  EXPECT_CLOSE(pow(array({{2}, {-3}}), array({0, 1, 5})), array({{1, 2, 32}, {1, -3, -243}}));
}

TEST(Elementwise, ComparesAndSelects) {
  const Array x = array({-1.0, 0.0, 2.0, not_a_number, inf});
  EXPECT_CLOSE(x > 0, array({false, false, true, false, true}));
  EXPECT_CLOSE(x >= 0, array({false, true, true, false, true}));
  EXPECT_CLOSE(!x, array({false, true, false, false, false}));
  EXPECT_CLOSE(isnan(x), array({false, false, false, true, false}));
  EXPECT_CLOSE(isinf(-x), array({false, false, false, false, true}));
  EXPECT_CLOSE(isfinite(x), array({true, true, true, false, false}));
  EXPECT_CLOSE(relu(x), array({0.0, 0.0, 2.0, not_a_number, inf}));
  EXPECT_CLOSE(clip(x, -0.5, 1), array({-0.5, 0.0, 1.0, not_a_number, 1.0}));
  EXPECT_CLOSE(where(x < 1, 1, 2), array({1, 1, 2, 2, 2}));
  EXPECT_CLOSE(logical_xor(x < 1, x), array({false, true, true, true, true}));
  EXPECT_CLOSE(logical_and(x < 1, x), array({true, false, false, false, false}));
  EXPECT_CLOSE(logical_or(x > 1, x < 0), array({true, false, true, false, true}));
}

TEST(Elementwise, WorksOnBits) {
  const Array x = array({12, -1});
  EXPECT_CLOSE(x & 10, array({8, 10}));
  EXPECT_CLOSE(x | 10, array({14, -1}));
  EXPECT_CLOSE(x ^ 10, array({6, -11}));
  EXPECT_CLOSE(~x, array({-13, 0}));
  EXPECT_CLOSE(x << 2, array({48, -4}));
  EXPECT_CLOSE(x >> 2, array({3, -1}));
}

TEST(Elementwise, SigmoidIsStable) {
  const Array x = array({-1000.0, 0.0, 1000.0});
  EXPECT_CLOSE(sigmoid(x), array({0.0, 0.5, 1.0}));
  EXPECT_CLOSE(grad([](const Array& v) { return sum(sigmoid(v)); })(x), array({0.0, 0.25, 0.0}));
}

TEST(Elementwise, RejectsBadOperands) {
  const Array x = ones({2, 3});
  EXPECT_ERROR(ShapeError, R"(\+: .*\[2, 3\] and \[2\] do not broadcast.*aj::newaxis)",
               x + ones({2}));
  EXPECT_ERROR(TypeError, "& is not defined on f64.*aj::astype", x & 1);
  EXPECT_ERROR(TypeError, "- is not defined on bool", -(x > 0));
  EXPECT_ERROR(ValueError, "300 does not fit.*u8.*aj::astype", ones({2}, DType::u8) < 300);
  EXPECT_ERROR(ValueError, "negative exponent.*aj::astype", pow(array({2}), array({-1})));
  EXPECT_ERROR(ValueError, "holds nothing.*assign", Array() + 1);
}

}  // namespace
}  // namespace adjoin::test

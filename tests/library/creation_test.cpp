#include <sstream>

#include "support/arrays.h"

namespace adjoin::test {
namespace {

std::string printed(const Array& x) {
  std::ostringstream stream;
  stream << x;
  return stream.str();
}

TEST(Creation, CopiesItsSource) {
  std::vector<float> source = {1, 2, 3, 4};
  const Array x = array(source, {2, 2});
  source[0] = 9;
  EXPECT_CLOSE(x, array({{1.0F, 2.0F}, {3.0F, 4.0F}}));
  EXPECT_EQ(array({1, 2}).dtype(), DType::i64);
  EXPECT_EQ(array(std::vector<int>{1, 2}).dtype(), DType::i32);
  EXPECT_EQ(array({1, 2}, DType::bf16).dtype(), DType::bf16);
}

TEST(Creation, FillsAndCounts) {
  EXPECT_CLOSE(zeros({2}), array({0.0, 0.0}));
  EXPECT_CLOSE(ones({1, 2}, DType::boolean), array({{true, true}}));
  EXPECT_CLOSE(full({2}, 7), array({7, 7}));
  EXPECT_CLOSE(full_like(array({1.0F}), 2), array({2.0F}));
  EXPECT_CLOSE(arange(3), array({0, 1, 2}));
  EXPECT_CLOSE(arange(5, 0, -2), array({5, 3, 1}));
  EXPECT_CLOSE(arange(0, 1, 0.4), array({0.0, 0.4, 0.8}));
  EXPECT_EQ(arange(3, 1).shape(), Shape({0}));
  EXPECT_CLOSE(linspace(-1, 1, 5), array({-1.0, -0.5, 0.0, 0.5, 1.0}));
  EXPECT_CLOSE(linspace(2, 3, 1), array({2.0}));
  EXPECT_CLOSE(eye(2, 3), array({{1.0, 0.0, 0.0}, {0.0, 1.0, 0.0}}));
}

TEST(Creation, ViewsBorrow) {
  std::vector<double> memory = {1, 2, 3, 4, 5, 6};
  const Array matrix = view(memory, {2, 3});
  const Array transposed = view(memory.data(), {3, 2}, {1, 3});
  const Array backwards = view(&memory.back(), {3}, {-2});
  const Array reshaped = reshape(matrix, {6});
  EXPECT_EQ(matrix.data<double>().data(), memory.data());
  memory[1] = 20;
  EXPECT_CLOSE(transposed, array({{1.0, 4.0}, {20.0, 5.0}, {3.0, 6.0}}));
  EXPECT_CLOSE(backwards + 0, array({6.0, 4.0, 20.0}));
  EXPECT_CLOSE(reshaped(1), 2.0);
  EXPECT_CLOSE(matrix.at(0, 0).set(-1)(0, 0), -1.0);
  EXPECT_EQ(memory[0], 1);
}

TEST(Creation, ReadsOut) {
  const Array x = array({1.5, -2.5});
  EXPECT_EQ(x(0).item<int>(), 1);
  EXPECT_THAT(x.to_vector<float>(), ::testing::ElementsAre(1.5F, -2.5F));
  EXPECT_THAT((x > 0).to_vector<bool>(), ::testing::ElementsAre(true, false));
  EXPECT_EQ(x.size().value(), 2);
  EXPECT_EQ(((x.shape(-1) * 7 - 1) / 2 + 1).value(), 7);
}

TEST(Creation, Prints) {
  EXPECT_EQ(printed(array({{0.1F, 2.0F}, {3.0F, 4.5F}})), "[[0.1, 2], [3, 4.5]]");
  EXPECT_EQ(printed(true), "true");
  EXPECT_EQ(printed(arange(2000)), "[0, 1, 2, ..., 1997, 1998, 1999]");
  tabulate(1, [](const Array& i) { EXPECT_EQ(printed(i), "traced i64"); });
}

TEST(Creation, RejectsBadInput) {
  const std::vector<double> three = {1, 2, 3};
  const Array x = array(three);
  const Array strided = view(three.data(), {2}, {2});
  EXPECT_ERROR(ShapeError, "has 4 elements, but 3 were given", array(three, {2, 2}));
  EXPECT_ERROR(ShapeError, "has 4 elements, but 3 were given", view(three, {4}));
  EXPECT_ERROR(ShapeError, "rows of lengths 2 and 1", array({{1, 2}, {3}}));
  EXPECT_ERROR(ShapeError, "2 strides for 1 axes", view(three.data(), {3}, {1, 1}));
  EXPECT_ERROR(ValueError, "null pointer", view(static_cast<const double*>(nullptr), {3}));
  EXPECT_ERROR(ShapeError, "cannot be negative.*-1", zeros({2, -1}));
  EXPECT_ERROR(TypeError, "integer scalar, not f64", zeros({x(0)}));
  EXPECT_ERROR(MemoryError, "too large", zeros({1LL << 40, 1LL << 40}));
  EXPECT_ERROR(ValueError, "step of arange is zero", arange(0, 1, 0));
  EXPECT_ERROR(ShapeError, "arange takes a scalar", arange(x));
  EXPECT_ERROR(ShapeError, "exactly one element.*aj::sum", x.item());
  EXPECT_ERROR(TypeError, "f64 was read as f32.*to_vector", x.data<float>());
  EXPECT_ERROR(ValueError, "not contiguous.*to_vector", strided.data<double>());
  EXPECT_ERROR(IndexError, "axis 1 is out of range.*from -1 to 0", x.shape(1));
}

}  // namespace
}  // namespace adjoin::test

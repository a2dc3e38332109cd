#include "adjoin/eigen.h"

#include "support/arrays.h"

namespace adjoin::test {
namespace {

template <class T>
concept Copyable = requires(const T& source) { array(source); };

// Their memory is not their elements in row-major order.
static_assert(!Copyable<Eigen::MatrixXd> && !Copyable<Eigen::MatrixXd::RowXpr>);

TEST(Eigen, EveryLayoutIsViewedInPlace) {
  Eigen::MatrixXd m{{1, 2, 3}, {4, 5, 6}};
  const Array whole = view(m);
  const Array block = view(m.block(0, 1, 2, 2));
  const Array row = view(m.row(1));
  const Array flipped = view(m.transpose());
  m(1, 1) = 50;
  EXPECT_CLOSE(whole, array({{1.0, 2.0, 3.0}, {4.0, 50.0, 6.0}}));
  EXPECT_CLOSE(block, array({{2.0, 3.0}, {50.0, 6.0}}));
  EXPECT_CLOSE(row, array({4.0, 50.0, 6.0}));
  EXPECT_EQ(flipped.data<double>().data(), m.data());
  EXPECT_CLOSE(jit([](const Array& a, const Array& x) { return matmul(a, x); })(whole, row),
               array({122.0, 2552.0}));

  const std::array<float, 4> raw = {1, 2, 3, 4};
  const Eigen::Map<const Eigen::VectorXf, 0, Eigen::InnerStride<2>> alternate(raw.data(), 2);
  EXPECT_CLOSE(view(alternate), array({1.0F, 3.0F}));
  const Array spanned = view(std::span(raw));
  EXPECT_EQ(spanned.data<float>().data(), raw.data());
}

TEST(Eigen, CompiledCodeReadsColumnMajorMemoryWhereItLies) {
  Eigen::MatrixXd m = Eigen::MatrixXd::Ones(20, 30);
  // A copy made for the call would not see this write.
  const auto overwrite = [&] { return m(0, 1) = 0; };
  const auto corner =
      jit([&](const Array& a) { return a(astype(io_callback(overwrite, 0.0), DType::i64), 1); });
  EXPECT_CLOSE(corner(view(m)), 0.0);
}

TEST(Eigen, EachLayoutGetsItsOwnCompilation) {
  const std::vector<double> memory = sample({24}).to_vector();
  const auto f = [](const Array& a, const Array& rows) { return cumsum(a, 1) * rows; };
  const auto compiled = jit(f, {.dynamic_axes = {{0, 0, "n"}, {1, 0, "n"}}});
  const std::vector<std::vector<std::int64_t>> layouts = {{12, 4, 1}, {1, 2, 6}, {4, 8, 1},
                                                          {1, 8, 2},  {3, 1, 6}, {1, 1, 1}};
  for (const std::vector<std::int64_t>& strides : layouts) {
    const Array a = view(memory.data(), {2, 3, 4}, strides);
    EXPECT_CLOSE(compiled(a, sample({2, 1, 1})), f(a, sample({2, 1, 1})));
  }
}

TEST(Eigen, ArraysAreMappedInPlace) {
  const Array a = array({{1.0, 2.0, 3.0}, {4.0, 5.0, 6.0}});
  const Array x = array({1.0, 0.0, -1.0});
  EXPECT_EQ(as_eigen_matrix(a).data(), a.data<double>().data());
  const Eigen::VectorXd product = as_eigen_matrix(a) * as_eigen_vector(x);
  EXPECT_CLOSE(view(product), matmul(a, x));
  EXPECT_ERROR(ShapeError, "rank 2", as_eigen_matrix(x));
  EXPECT_ERROR(ShapeError, "rank 1", as_eigen_vector(a));
  EXPECT_ERROR(TypeError, "read as f32", as_eigen_vector<float>(x));
}

}  // namespace
}  // namespace adjoin::test

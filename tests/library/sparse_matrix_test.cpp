// The C++ side of `sparse::Matrix`. tests/python/transforms has the transforms.
#include "adjoin/sparse_eigen.h"
#include "library/sparse_matrix/layout.h"
#include "support/arrays.h"

namespace adjoin::test {
namespace {

sparse::Matrix three_by_three(const Array& values) {
  return {3, 3, std::array{2, 0, 1, 0, 2}, std::array{2, 0, 1, 1, 0}, values};
}

TEST(SparseMatrix, GoesToEigenAndBack) {
  const sparse::Matrix a = three_by_three(sample({5}));
  const Eigen::SparseMatrix<double> by_columns =
      sparse::as_eigen<sparse::Format::csr>(a.pattern(), a.values());
  const sparse::Matrix again = sparse::from_eigen(by_columns);
  EXPECT_CLOSE(again.to_dense(), a.to_dense());
  EXPECT_CLOSE(matmul(sample({3}), again), matmul(sample({3}), a.to_dense()));
}

TEST(SparseMatrix, IsATreeForEitherKindOfSolver) {
  const sparse::Matrix a = three_by_three(sample({5}) + 1);
  const Array b = sample({3}, 1);
  const auto slopes = [&](auto solve) {
    return jit(grad([&](const sparse::Matrix& m) { return sum(square(solve(m))); }))(a).values();
  };
  const Array expected =
      slopes([&](const sparse::Matrix& m) { return linalg::solve(m.to_dense(), b); });
  EXPECT_CLOSE(slopes([&](const sparse::Matrix& m) { return sparse::solve(m, b); }), expected);
  EXPECT_CLOSE(slopes([&](const sparse::Matrix& m) { return linalg::gmres(m, b).x; }), expected,
               1e-9);
  const sparse::Matrix zero = a.with_values(zeros(5));
  EXPECT_ERROR(ValueError, "singular", sparse::solve(zero, b));
}

TEST(SparseMatrix, AGradientFactorsOnce) {
  const sparse::Matrix a = three_by_three(sample({5}));
  const auto slope = jit(grad([](const Array& values) {
    return sum(square(sparse::solve(three_by_three(values), ones(3))));
  }));
  const std::int64_t before = a.layout()->solver().factorisations();
  slope(sample({5}, 2));
  slope(sample({5}, 3));
  EXPECT_EQ(a.layout()->solver().factorisations(), before + 2);
}

}  // namespace
}  // namespace adjoin::test

// Eigen's norms and decompositions at exact zeros, where its own code would lose derivatives.
#include "adjoin/eigen.h"
#include "support/arrays.h"

namespace adjoin::test {
namespace {

using Eigen::MatrixXd;
using Traced = Eigen::MatrixX<Scalar>;

ADJOIN_TEST_IN_BOTH_MODES(EigenAtZeros);

template <class Derived>
Scalar norm_through_base(const Eigen::MatrixBase<Derived>& x) {
  return x.norm();
}

TEST_P(EigenAtZeros, EveryFormOfNormHasSlopeZero) {
  const auto norms = [](const Traced& m) {
    return norm_through_base(m.col(0)) + m.colwise().norm().sum() + m.rowwise().norm()(2) +
           m.col(0).lpNorm<2>();
  };
  const MatrixXd m{{0, 3}, {0, 4}, {0, 0}};
  const Array slopes = array({{0.0, 0.6}, {0.0, 0.8}, {0.0, 0.0}});
  EXPECT_CLOSE(Operand(run(norms, m)), 5.0);
  EXPECT_CLOSE(from_eigen(run(jacrev(norms), m)), slopes);
  EXPECT_CLOSE(from_eigen(run(jacfwd(norms), m)), slopes);
  const auto roots = [](const Traced& x) { return x.array().sqrt().sum(); };
  EXPECT_TRUE(std::isinf(run(grad(roots), m)(0, 0).value()));
}

TEST_P(EigenAtZeros, EigenvectorsAndSingularVectorsTurn) {
  const auto matrix = [](const Scalar& t) {
    return Eigen::Matrix3<Scalar>{{1, 0, t}, {0, 2, 0}, {t, 0, 3}};
  };
  const auto turns = [&](const Scalar& t) {
    const Eigen::SelfAdjointEigenSolver<Eigen::Matrix3<Scalar>> eigen(matrix(t));
    const Eigen::JacobiSVD<Eigen::Matrix3<Scalar>, Eigen::ComputeFullV> small(matrix(t));
    const Eigen::BDCSVD<Traced> large(matrix(t), Eigen::ComputeThinU);
    const auto turn = [](const auto& v) { return v[0] * v[2]; };
    return Eigen::Vector3<Scalar>(turn(eigen.eigenvectors().col(2)), turn(small.matrixV().col(0)),
                                  turn(large.matrixU().col(0)));
  };
  EXPECT_CLOSE(from_eigen(run(jacrev(turns), Scalar(0))), full(3, 0.5));
  EXPECT_CLOSE(from_eigen(run(jacfwd(turns), Scalar(0))), full(3, 0.5));
}

TEST_P(EigenAtZeros, TheSpectralClassesHaveTheirParts) {
  // Each part is zero.
  const auto residuals = [](const Traced& a) {
    const Traced square = a.transpose() * a;
    const Traced one = Traced::Identity(2, 2);
    const Eigen::SelfAdjointEigenSolver<Traced> eigen(
        Traced(square.triangularView<Eigen::Lower>()));
    const auto thin = a.jacobiSvd<Eigen::ComputeThinU | Eigen::ComputeThinV>();
    const Eigen::JacobiSVD<Traced> complete(a, Eigen::ComputeFullU);
    const std::vector<Traced> parts = {
        (eigen.operatorSqrt() * eigen.operatorSqrt()) - square,
        (eigen.operatorSqrt() * eigen.operatorInverseSqrt()) - one,
        eigen.eigenvalues().reverse() - a.jacobiSvd().singularValues().cwiseAbs2(),
        (thin.matrixU() * thin.singularValues().asDiagonal() * thin.matrixV().transpose()) - a,
        thin.solve(a) - one,
        a.transpose() * complete.matrixU().col(2)};
    Scalar total;
    for (const Traced& part : parts) total += part.cwiseAbs().sum();
    return total;
  };
  EXPECT_NEAR(run(residuals, MatrixXd{{2, 1}, {0, 3}, {1, -1}}).value(), 0, 1e-12);
  const Eigen::JacobiSVD<Traced> flat(Traced::Ones(3, 2));
  EXPECT_EQ(flat.rank(), 1);
  EXPECT_EQ(flat.info(), Eigen::Success);
  EXPECT_THROW(flat.matrixU(), ValueError);
}

TEST_P(EigenAtZeros, ARotationByNothingHasItsSlope) {
  const auto rotated = [](const Scalar& q) {
    Eigen::JacobiRotation<Scalar> rotation;
    rotation.makeGivens(2, q);
    Eigen::Vector2<Scalar> v(1, 0);
    v.applyOnTheLeft(0, 1, rotation);
    return v[1];
  };
  EXPECT_CLOSE(Operand(run(grad(trace_branches(rotated)), Scalar(0))), 0.5);
}

TEST_P(EigenAtZeros, AReflectionThatWouldBeSkippedIsRefused) {
  const auto square = [](const Scalar& t) {
    Eigen::Vector2<Scalar> column(2, t);
    Scalar weight;
    Scalar length;
    column.makeHouseholderInPlace(weight, length);
    return length * length;
  };
  const auto slope = grad(trace_branches(square));
  EXPECT_CLOSE(Operand(run(slope, Scalar(0.5))), 1.0);
  EXPECT_THAT([&] { run(slope, Scalar(0)); },
              testing::ThrowsMessage<ValueError>(testing::HasSubstr("use aj::linalg")));
  EXPECT_EQ(square(0).value(), 4);
}

TEST(EigenBuffers, ARealTimeCallTakesMatricesThatItReadsRightly) {
  using Rows = Eigen::Matrix<double, 2, 3, Eigen::RowMajor>;
  using Columns = Eigen::Matrix<double, 2, 3>;
  static_assert(!std::is_constructible_v<InputBuffer, const Columns&>);
  static_assert(!std::is_constructible_v<OutputBuffer, Columns&>);
  static_assert(!std::is_constructible_v<OutputBuffer, const Rows&>);
  const auto scale = [](const Traced& m, const Eigen::Vector2<Scalar>& v) -> Traced {
    return v.asDiagonal() * m;
  };
  const Rows m{{1, 2, 3}, {4, 5, 6}};
  const Eigen::Vector2d v(1, 10);
  const Compiled code = jit(scale).compile(MatrixXd(m), v);
  Workspace workspace(code.workspace_bytes());
  Rows scaled;
  ASSERT_TRUE(code.run({m, v}, {scaled}, workspace));
  EXPECT_EQ(scaled, v.asDiagonal() * m);
}

}  // namespace
}  // namespace adjoin::test

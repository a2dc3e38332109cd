// Eigen's algorithms on `Scalar`, and its types as trees.
#include <sstream>

#include "adjoin/eigen.h"
#include "support/arrays.h"

namespace adjoin::test {
namespace {

using Eigen::Matrix3d;
using Eigen::MatrixXd;
using Eigen::Vector3d;
using Eigen::VectorXd;
using Vector3 = Eigen::Vector3<Scalar>;
using Vector = Eigen::VectorX<Scalar>;
using Matrix = Eigen::MatrixX<Scalar>;

ADJOIN_TEST_IN_BOTH_MODES(EigenScalars);

MatrixXd sample_matrix(int rows, int columns) {
  const Array elements = sample({rows, columns});
  return as_eigen_matrix(elements);
}

/// Compiled, `traced` must give what `plain` does, and the Jacobian of its finite differences.
void expect_as_double(const std::function<Vector(const Vector&)>& traced,
                      VectorXd (*plain)(const VectorXd&), const VectorXd& x) {
  EXPECT_CLOSE(from_eigen(jit(traced)(x)), from_eigen(plain(x)));
  const MatrixXd jacobian = jit(jacrev(traced))(x).cast<double>();
  for (Eigen::Index k = 0; k < x.size(); ++k) {
    const VectorXd step = 1e-6 * VectorXd::Unit(x.size(), k);
    const VectorXd slope = (plain(x + step) - plain(x - step)) / 2e-6;
    EXPECT_CLOSE(from_eigen(jacobian.col(k)), from_eigen(slope), 1e-7);
  }
}

template <class T>
Eigen::VectorX<T> geometry(const Eigen::VectorX<T>& x) {
  const Eigen::Vector3<T> a = x.template head<3>();
  const Eigen::Vector3<T> b = x.template tail<3>();
  const Eigen::AngleAxis<T> turn(a.norm(), (a - b).normalized());
  const Eigen::Quaternion<T> rotation =
      Eigen::Quaternion<T>(x[0], x[1], x[4], 1).normalized() * turn;
  Eigen::Transform<T, 3, Eigen::Isometry> pose(rotation);
  pose.translation() = a.cross(Vector3d(1, 2, 3)) * 2 + b / 4.0;
  const Eigen::Matrix3<T> matrix = (a * b.transpose()) + Matrix3d::Identity();
  Eigen::VectorX<T> y(12);
  y << pose.inverse() * b, rotation.inverse() * a, matrix.inverse() * b, matrix.determinant(),
      a.dot(b) * a.maxCoeff(), (a.array().sin() * b.array().pow(2)).abs().sum();
  return y;
}

TEST(EigenScalar, GeometryIsThatOfDouble) {
  expect_as_double(geometry<Scalar>, geometry<double>, sample_matrix(6, 1));
}

template <class T>
Eigen::VectorX<T> algebra(const Eigen::VectorX<T>& x) {
  const Eigen::Index n = x.size();
  const Eigen::MatrixX<T> scaled = sample_matrix(n, n) * x.asDiagonal();
  Eigen::MatrixX<T> definite = scaled * scaled.transpose();
  definite += MatrixXd::Identity(n, n);
  const Eigen::LLT<Eigen::MatrixX<T>> factor(definite);
  Eigen::VectorX<T> y(1 + (3 * n));
  y << factor.solve(sample_matrix(n, n) * x), factor.matrixL() * x, definite.inverse() * x,
      definite.determinant();
  return y;
}

TEST(EigenScalar, DynamicSizesAndFactorisationsAreThoseOfDouble) {
  expect_as_double(algebra<Scalar>, algebra<double>, sample_matrix(5, 1));
  EXPECT_EQ(Matrix(-Matrix::Identity(2, 2)).llt().info(), Eigen::NumericalIssue);
  const auto unit = [](const Vector3& x) { return x.normalized(); };
  EXPECT_CLOSE(from_eigen(jit(unit)(Vector3d::Zero())), zeros(3));
}

TEST(EigenScalar, OtherBranchesAreRefusedOrTraced) {
  const auto convert = [](const Eigen::Matrix3<Scalar>& m) { return Eigen::Quaternion<Scalar>(m); };
  EXPECT_THAT([&] { jit(convert)(Matrix3d::Identity()); },
              testing::ThrowsMessage<TraceError>(testing::HasSubstr("Quaternion.h:")));
  const auto compiled = jit(trace_branches(convert));
  for (int axis = 0; axis < 4; ++axis) {
    const Matrix3d m = Eigen::AngleAxisd(axis < 3 ? 3 : 0.1, Vector3d::Unit(axis % 3)).matrix();
    EXPECT_CLOSE(from_eigen(compiled(m).coeffs()), from_eigen(Eigen::Quaterniond(m).coeffs()));
  }
  const auto longer = [](const Vector3& x) { return adjoin::select(x.norm() > 1, x, 2 * x); };
  EXPECT_CLOSE(from_eigen(jit(longer)(Vector3d(0.5, 0, 0))), array({1.0, 0.0, 0.0}));
}

TEST_P(EigenScalars, AMatrixIsOneRowMajorLeaf) {
  const Eigen::Matrix<double, 2, 3> m{{1, 2, 3}, {4, 5, 6}};
  const Array expected = array({{1.0, 2.0, 3.0}, {4.0, 5.0, 6.0}});
  const std::vector<Array> leaves =
      tree::leaves(std::tuple(m, m.row(1), Eigen::Isometry3d::Identity()));
  ASSERT_EQ(leaves.size(), 3U);
  EXPECT_CLOSE(leaves[0], expected);
  EXPECT_CLOSE(leaves[1], expected(1));
  EXPECT_CLOSE(leaves[2], eye(4));
  const auto flipped = run([](const Matrix& x) -> Matrix { return x.transpose(); }, MatrixXd(m));
  EXPECT_CLOSE(from_eigen(flipped), transpose(expected));
  std::ostringstream text;
  text << to_eigen<Matrix>(expected);
  EXPECT_EQ(text.str(), "1 2 3\n4 5 6");
  EXPECT_ERROR(ShapeError, "shape .3. cannot hold .* f64.2, 3.", to_eigen<Vector3>(expected));
}

TEST_P(EigenScalars, DerivativesHaveEigensTypes) {
  const auto cubic = [](const Vector3& x) { return x[0] * x[1] * x[1] + x[2]; };
  const Vector3d x(1, 2, 3);
  const Vector3 gradient = run(grad(cubic), x);
  EXPECT_CLOSE(from_eigen(gradient), array({4.0, 4.0, 1.0}));
  const Eigen::Matrix3<Scalar> curvature = run(hessian(cubic), x);
  EXPECT_CLOSE(from_eigen(curvature), array({{0.0, 4.0, 0.0}, {4.0, 2.0, 0.0}, {0.0, 0.0, 0.0}}));
  const auto scaled = [](const Vector3& v, const Scalar& s) -> Eigen::Vector2<Scalar> {
    return s * v.tail<2>();
  };
  const auto [in_vector, in_scale] = run(jacfwd<0, 1>(scaled), x, Scalar(5));
  EXPECT_CLOSE(from_eigen(in_vector), array({{0.0, 5.0, 0.0}, {0.0, 0.0, 5.0}}));
  EXPECT_CLOSE(from_eigen(in_scale), array({2.0, 3.0}));
}

TEST_P(EigenScalars, BatchesAreRows) {
  const Eigen::MatrixX3d points = sample_matrix(5, 3);
  const Vector3d shift(1, 2, 3);
  const auto moved = [](const Vector3& point, const Vector3& by) -> Vector3 { return point + by; };
  const Matrix all = run(vmap(moved, {.in_axes = {0, unmapped}}), points, shift);
  EXPECT_CLOSE(from_eigen(all), view(points) + view(shift));
  const auto step = [](const Vector3& total, const Vector3& point) {
    return std::pair(Vector3(total + point), total.sum());
  };
  const auto [total, sums] =
      run([&](const Eigen::MatrixX3<Scalar>& xs) { return scan(step, shift, xs); }, points);
  EXPECT_CLOSE(from_eigen(total), sum(view(points), 0) + view(shift));
  EXPECT_CLOSE(sums(0), 6.0);
}

TEST(EigenScalar, MatricesOfNumbersInAStructAreStatic) {
  struct Body {
    Matrix3d inertia;
    Vector3 spin;
  };
  const auto energy = jit([](const Body& body) { return body.spin.dot(body.inertia * body.spin); });
  EXPECT_EQ(energy(Body{Matrix3d::Identity(), {1, 2, 3}}).value(), 14);
  EXPECT_EQ(energy(Body{Matrix3d::Ones(), {1, 2, 3}}).value(), 36);
  EXPECT_EQ(tree::leaves(Body{}).size(), 1U);
}

}  // namespace
}  // namespace adjoin::test

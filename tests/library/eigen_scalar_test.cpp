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

template <class T>
Eigen::VectorX<T> inverses_within_expressions(const Eigen::VectorX<T>& x) {
  const Eigen::MatrixX<T> a = x.reshaped(2, 2) + (2 * MatrixXd::Identity(2, 2));
  Eigen::VectorX<T> y(10);
  y << a.inverse().trace(), a.inverse()(0, 1), (a.inverse() + a).reshaped(),
      (-a.inverse().transpose() * a).reshaped();
  return y;
}

TEST(EigenScalar, AnInverseCanBePartOfAnExpression) {
  expect_as_double(inverses_within_expressions<Scalar>, inverses_within_expressions<double>,
                   sample_matrix(4, 1));
}

TEST_P(EigenScalars, TheNormHasSlopeZeroAtZero) {
  const auto slope = grad([](const Vector& v) { return v.norm() * v.norm(); });
  EXPECT_CLOSE(from_eigen(run(slope, VectorXd(VectorXd::Zero(2)))), zeros(2));
  EXPECT_CLOSE(from_eigen(run(slope, VectorXd{{3, 4}})), array({6.0, 8.0}));
}

TEST_P(EigenScalars, ATriangularSolveHasDerivativesAtZero) {
  const Matrix lower = Eigen::Matrix2d{{2, 0}, {1, 4}}.cast<Scalar>();
  const auto solve = [&](const Vector& b) -> Vector {
    return lower.triangularView<Eigen::Lower>().solve(b);
  };
  EXPECT_CLOSE(from_eigen(run(jacrev(solve), VectorXd(VectorXd::Zero(2)))),
               array({{0.5, 0.0}, {-0.125, 0.25}}));
}

TEST(EigenScalar, CholeskyHasItsParts) {
  const Eigen::Matrix2d m{{4, 2}, {2, 10}};
  const auto parts = jit([](const Matrix& x) {
    const Eigen::LLT<Matrix> factor(x);
    return std::tuple(Matrix(factor.matrixU()), factor.matrixLLT(), factor.reconstructedMatrix());
  });
  const auto [upper, lower, whole] = parts(MatrixXd(m));
  EXPECT_CLOSE(from_eigen(upper), array({{2.0, 1.0}, {0.0, 3.0}}));
  EXPECT_CLOSE(from_eigen(lower), transpose(from_eigen(upper)));
  EXPECT_CLOSE(from_eigen(whole), view(m));
  EXPECT_TRUE(std::isnan(std::get<1>(parts(MatrixXd(-m)))(0, 0).value()));
}

template <class T>
Eigen::Vector2<T> project(const Eigen::Vector3<T>& point) {
  return point.normalized().template head<2>();
}

TEST(EigenScalar, TheManualsFirstExampleRuns) {
  auto jacobian = jit(jacfwd(project<Scalar>));
  const Eigen::Matrix<double, 2, 3> slopes = jacobian(Vector3d(1, 2, 2)).cast<double>();
  EXPECT_CLOSE(view(slopes), array({{8.0, -2.0, -2.0}, {-2.0, 5.0, -4.0}}) / 27);
  EXPECT_CLOSE(from_eigen(jacobian(Eigen::Vector3f(1, 2, 2))), view(slopes));
}

TEST(EigenScalar, QuaternionsAreLeavesAndInterpolate) {
  const Eigen::Quaterniond from(1, 0, 0, 0);
  const Eigen::Quaterniond to(0.8, 0.36, 0.48, 0);
  EXPECT_CLOSE(tree::leaves(to)[0], array({0.36, 0.48, 0.0, 0.8}));
  using Rotation = Eigen::Quaternion<Scalar>;
  const auto between = [](const Rotation& a, const Rotation& b) { return a.slerp(0.3, b); };
  EXPECT_CLOSE(from_eigen(jit(trace_branches(between))(from, to).coeffs()),
               from_eigen(from.slerp(0.3, to).coeffs()));
}

TEST(EigenScalar, OtherBranchesAreRefusedOrTraced) {
  const auto convert = [](const Eigen::Matrix3<Scalar>& m) { return Eigen::Quaternion<Scalar>(m); };
  const auto angle = [](const Eigen::Matrix3<Scalar>& m) {
    return Eigen::AngleAxis<Scalar>(m).angle();
  };
  EXPECT_THAT([&] { jit(angle).compile(Matrix3d::Identity()); },
              testing::ThrowsMessage<TraceError>(testing::HasSubstr("AngleAxis.h:")));
  const auto compiled = jit(convert);
  for (int axis = 0; axis < 4; ++axis) {
    const Matrix3d m =
        Eigen::AngleAxisd(axis < 3 ? 3 : 0.1,
                          (Vector3d::Unit(axis % 3) + Vector3d(0.1, 0.2, 0.3)).normalized())
            .matrix();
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
  const auto total_of = [](const Vector3& column) { return column.sum(); };
  const Eigen::Matrix3Xd columns = points.transpose();
  EXPECT_CLOSE(run(vmap(total_of, {.in_axes = {1}}), columns), sum(view(points), 1));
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

TEST(EigenScalar, AxesThatATypeCannotHaveAreRefused) {
  struct Particle {
    Vector3 place;
  };
  const auto refuses = [](const char* text) {
    return testing::ThrowsMessage<ShapeError>(testing::HasSubstr(text));
  };
  const auto place = [](const Particle& particle) { return particle.place; };
  EXPECT_THAT([&] { jacfwd(place)(Particle{}); }, refuses("cannot gain or lose"));
  const auto total = jit([](const Vector& x) { return x.sum(); }, {.dynamic_axes = {{0, 0}}});
  EXPECT_THAT([&] { total(VectorXd(VectorXd::Ones(3))); }, refuses("not known until it runs"));
}

}  // namespace
}  // namespace adjoin::test

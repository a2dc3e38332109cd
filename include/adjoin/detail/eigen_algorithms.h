// Forms of Eigen's algorithms for `Scalar` that do not branch on values, and so work inside `jit`.
#pragma once

#include <Eigen/Cholesky>
#include <Eigen/Geometry>
#include <Eigen/Jacobi>
#include <Eigen/LU>

#include "adjoin/detail/eigen_trees.h"
#include "adjoin/detail/unrolled.h"
#include "adjoin/linalg.h"

namespace adjoin::detail {

/// Eigen has formulas up to 4 by 4, and pivots beyond that.
template <int Size>
concept NeedsPivots = Size == Eigen::Dynamic || Size > 4;

/// The coefficients x, y, z, w of a rotation's quaternion. Each column of `outer` is 4 q times one
/// of them, and Eigen's rule picks a column that is far from zero.
inline ScalarVector<4> quaternion_of(const Eigen::Matrix3<Scalar>& m) {
  const Scalar trace = m.trace();
  Eigen::Matrix4<Scalar> outer;
  outer(3, 3) = 1 + trace;
  for (int i = 0; i < 3; ++i) {
    const int j = (i + 1) % 3;
    const int k = (i + 2) % 3;
    outer(i, i) = m(i, i) - m(j, j) - m(k, k) + 1;
    outer(i, j) = outer(j, i) = m(i, j) + m(j, i);
    outer(i, 3) = outer(3, i) = m(k, j) - m(j, k);
  }
  const Comparison takes_w = trace > 0;
  const Comparison takes_z = m(2, 2) > max(m(0, 0), m(1, 1));
  const Comparison takes_y = m(1, 1) > m(0, 0);
  const auto picked = [&](const auto& four) {
    return select(takes_w, four[3], select(takes_z, four[2], select(takes_y, four[1], four[0])));
  };
  const Scalar scale = 0.5 / sqrt(picked(outer.diagonal()));
  ScalarVector<4> coefficients;
  for (int i = 0; i < 4; ++i) coefficients[i] = picked(outer.row(i)) * scale;
  return coefficients;
}

}  // namespace adjoin::detail

namespace Eigen {

namespace internal {

template <adjoin::detail::HoldsScalars M, class Result, int Size>
  requires adjoin::detail::NeedsPivots<Size>
struct compute_inverse<M, Result, Size> {
  static void run(const M& matrix, Result& result) {
    using Packing = adjoin::detail::Packing<MatrixX<typename M::Scalar>>;
    // Copied and not moved, since within an expression Eigen already points at `result`'s memory.
    const auto inverse = Packing::unpack(adjoin::linalg::inv({Packing::pack(matrix), {}}));
    result = inverse;
  }
};

template <adjoin::detail::HoldsScalars M, int Size>
  requires adjoin::detail::NeedsPivots<Size>
struct determinant_impl<M, Size> {
  static adjoin::Scalar run(const M& matrix) {
    using Packing = adjoin::detail::Packing<MatrixX<typename M::Scalar>>;
    return adjoin::linalg::det({Packing::pack(matrix), {}});
  }
};

template <adjoin::detail::HoldsScalars M>
struct quaternionbase_assign_impl<M, 3, 3> {
  template <class Derived>
  static void run(QuaternionBase<Derived>& quaternion, const M& matrix) {
    quaternion.coeffs() = adjoin::detail::quaternion_of(matrix);
  }
};

}  // namespace internal

template <>
inline Quaternion<adjoin::Scalar> QuaternionBase<Quaternion<adjoin::Scalar>>::inverse() const {
  const adjoin::Scalar square = squaredNorm();
  const adjoin::Scalar divisor = adjoin::select(square > 0, square, 1);
  return {w() / divisor, -x() / divisor, -y() / divisor, -z() / divisor};
}

/// Eigen has special cases for zeros, which would lose their derivatives.
template <>
inline void JacobiRotation<adjoin::Scalar>::makeGivens(const adjoin::Scalar& p,
                                                       const adjoin::Scalar& q, adjoin::Scalar* r) {
  const adjoin::Scalar length = hypot(p, q);
  c() = adjoin::select(length == 0, 1, p / length);
  s() = adjoin::select(length == 0, 0, -q / length);
  if (r) *r = length;
}

/// Cholesky's factorisation. Where the matrix is not positive definite, the factor holds NaN.
template <int Rows, int Columns, int Options, int MaxRows, int MaxColumns, int UpLo>
class LLT<Matrix<adjoin::Scalar, Rows, Columns, Options, MaxRows, MaxColumns>, UpLo> {
 public:
  using Scalar = adjoin::Scalar;
  using MatrixType = Matrix<Scalar, Rows, Columns, Options, MaxRows, MaxColumns>;

  LLT() = default;
  explicit LLT(Index /*size*/) {}
  template <class Input>
  explicit LLT(const EigenBase<Input>& matrix) {
    compute(matrix);
  }

  template <class Input>
  LLT& compute(const EigenBase<Input>& matrix) {
    require(matrix.rows() == matrix.cols(), "LLT needs a square matrix");
    lower_ = matrix.derived();
    for (Index j = 0; j < cols(); ++j) {
      for (Index i = j + 1; i < rows(); ++i) {
        if (UpLo != Lower) lower_(i, j) = lower_(j, i);
        lower_(j, i) = 0;
      }
    }
    adjoin::detail::cholesky_in_place(rows(), lower_);
    return *this;
  }

  template <class Rhs>
  auto solve(const MatrixBase<Rhs>& b) const {
    auto x = adjoin::detail::lift(b.derived());
    solveInPlace(x);
    return x;
  }

  template <class Rhs>
  void solveInPlace(const MatrixBase<Rhs>& b) const {
    require(b.rows() == rows(), "LLT::solve needs a right side with as many rows as the matrix");
    Rhs& x = b.const_cast_derived();
    for (Index column = 0; column < x.cols(); ++column) {
      const auto divide = [&](Index k) { x(k, column) /= lower_(k, k); };
      adjoin::detail::substitute_in_place(
          rows(), adjoin::linalg::Triangle::lower, divide,
          [&](Index i, Index k) { x(i, column) -= lower_(i, k) * x(k, column); });
      adjoin::detail::substitute_in_place(
          rows(), adjoin::linalg::Triangle::upper, divide,
          [&](Index i, Index k) { x(i, column) -= lower_(k, i) * x(k, column); });
    }
  }

  /// This alone needs values.
  ComputationInfo info(adjoin::Location where = adjoin::Location::current()) const {
    adjoin::Comparison is_definite(true);
    for (Index i = 0; i < rows(); ++i) {
      is_definite = is_definite & (lower_(i, i) > adjoin::detail::Located<Scalar>(0, where));
    }
    return is_definite ? Success : NumericalIssue;
  }

  auto matrixL() const { return lower_.template triangularView<Lower>(); }
  auto matrixU() const { return lower_.transpose().template triangularView<Upper>(); }
  MatrixType matrixLLT() const { return UpLo == Lower ? lower_ : MatrixType(lower_.transpose()); }
  MatrixType reconstructedMatrix() const { return lower_ * lower_.transpose(); }
  Index rows() const { return lower_.rows(); }
  Index cols() const { return lower_.cols(); }

 private:
  static void require(bool holds, const char* message) {
    if (!holds) throw adjoin::ShapeError({}, message);
  }

  MatrixType lower_;
};

}  // namespace Eigen

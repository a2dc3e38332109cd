// Eigen's LDLT, LU and QR classes for `Scalar`. Eigen's own branch on values to find their pivots,
// and skip steps at exact zeros.
#pragma once

#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <Eigen/QR>

#include "adjoin/detail/eigen_factors.h"

namespace adjoin::detail {

/// What the QR classes add to `Base`, which is one of the two kinds of solver.
template <class Base>
class WithReflections : public Base {
 public:
  using Base::Base;

  const typename Base::MatrixType& matrixQR() const { return this->packed(); }
  ScalarFactor<Base::RowsAtCompileTime> householderQ() const {
    return {this->factors(), Factorisation::Factor::left, this->rows()};
  }
  auto hCoeffs() const {
    return vector_of<Base::steps_or_any>(this->factors().steps(Factorisation::Factor::left));
  }

  Scalar absDeterminant() const { return abs(this->determinant()); }
  Scalar logAbsDeterminant() const { return this->factors().log_determinant().second; }
  Scalar signDeterminant() const { return this->factors().log_determinant().first; }
};

template <class Derived, class M, Factorisation::Method Method>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): the solvers inherit its constructors.
class PivotedQr : public WithReflections<RankRevealingSolver<Derived, M, Method>> {
 public:
  using PivotedQr::WithReflections::WithReflections;

  auto matrixQ() const { return this->householderQ(); }
  ScalarPermutation<M::ColsAtCompileTime> colsPermutation() const {
    return {this->factors(), Factorisation::Factor::columns, this->cols()};
  }
};

/// L U, from the two in one matrix.
template <class M>
M product_of_triangles(const M& packed) {
  const Eigen::Index steps = packed.diagonalSize();
  const Eigen::MatrixX<Scalar> lower =
      packed.leftCols(steps).template triangularView<Eigen::UnitLower>();
  const Eigen::MatrixX<Scalar> upper =
      packed.topRows(steps).template triangularView<Eigen::Upper>();
  return lower * upper;
}

}  // namespace adjoin::detail

// From Eigen 5 on, a class that pivots has a parameter for its permutations' integers.
#if EIGEN_VERSION_AT_LEAST(5, 0, 0)
#define ADJOIN_AND(parameter) , parameter  // NOLINT(bugprone-macro-parentheses)
#else
#define ADJOIN_AND(parameter)
#endif

namespace Eigen {

template <adjoin::detail::EigenOfScalars M, int UpLo>
class LDLT<M, UpLo>
    : public adjoin::detail::ScalarSolver<LDLT<M, UpLo>, M,
                                          adjoin::detail::Factorisation::Method::ldlt> {
 public:
  LDLT() = default;
  explicit LDLT(Index /*size*/) {}
  template <class Input>
  explicit LDLT(const EigenBase<Input>& matrix) {
    compute(matrix);
  }

  template <class Input>
  LDLT& compute(const EigenBase<Input>& matrix) {
    if (matrix.rows() != matrix.cols()) throw adjoin::ShapeError({}, "LDLT needs a square matrix");
    both_ = matrix.derived();
    whole_ = both_.template selfadjointView<UpLo>();
    LDLT::ScalarSolver::compute(UpLo == Lower ? both_ : M(both_.transpose()));
    // As in Eigen, the triangle that is not read stays as it was given.
    for (Index j = 0; j < both_.cols(); ++j) {
      for (Index i = j; i < both_.rows(); ++i)
        (UpLo == Lower ? both_(i, j) : both_(j, i)) = this->packed()(i, j);
    }
    return *this;
  }

  /// It factors the sum afresh, so the pivots may change.
  template <class Vector>
  LDLT& rankUpdate(const MatrixBase<Vector>& w, const adjoin::Scalar& sigma = 1) {
    M sum = sigma * w * w.transpose();
    if (this->is_computed()) sum += whole_;
    return compute(sum);
  }

  template <class Rhs>
  bool solveInPlace(MatrixBase<Rhs>& b) const {
    b = this->solve(b);
    return true;
  }

  auto matrixL() const { return this->packed().template triangularView<UnitLower>(); }
  auto matrixU() const { return this->packed().transpose().template triangularView<UnitUpper>(); }
  auto vectorD() const { return this->packed().diagonal(); }
  const M& matrixLDLT() const { return both_; }
  adjoin::detail::ScalarTranspositions<M::RowsAtCompileTime> transpositionsP() const {
    return {this->factors(), LDLT::Factor::rows, this->rows()};
  }
  M reconstructedMatrix() const { return whole_; }

  adjoin::Comparison isPositive(adjoin::Location where = adjoin::Location::current()) const {
    return has_no_sign(-1, where);
  }
  adjoin::Comparison isNegative(adjoin::Location where = adjoin::Location::current()) const {
    return has_no_sign(1, where);
  }
  /// It needs values.
  ComputationInfo info(adjoin::Location where = adjoin::Location::current()) const {
    const adjoin::detail::Located<adjoin::Scalar> zero(0, where);
    return this->factors().unexplained() == zero ? Success : NumericalIssue;
  }

 private:
  adjoin::Comparison has_no_sign(double sign, adjoin::Location where) const {
    adjoin::Scalar most;
    for (Index k = 0; k < this->rows(); ++k) most = max(most, sign * this->packed()(k, k));
    return most <= adjoin::detail::Located<adjoin::Scalar>(0, where);
  }

  M whole_;
  M both_;
};

template <adjoin::detail::EigenOfScalars M ADJOIN_AND(class Integer)>
class PartialPivLU<M ADJOIN_AND(Integer)>
    : public adjoin::detail::ScalarSolver<PartialPivLU<M ADJOIN_AND(Integer)>, M,
                                          adjoin::detail::Factorisation::Method::partial_lu> {
 public:
  using PartialPivLU::ScalarSolver::ScalarSolver;

  const M& matrixLU() const { return this->packed(); }
  adjoin::detail::ScalarPermutation<M::RowsAtCompileTime> permutationP() const {
    return {this->factors(), PartialPivLU::Factor::rows, this->rows()};
  }
  M reconstructedMatrix() const {
    return permutationP().inverse() * adjoin::detail::product_of_triangles(matrixLU());
  }
};

template <adjoin::detail::EigenOfScalars M ADJOIN_AND(class Integer)>
class FullPivLU<M ADJOIN_AND(Integer)>
    : public adjoin::detail::RankRevealingSolver<FullPivLU<M ADJOIN_AND(Integer)>, M,
                                                 adjoin::detail::Factorisation::Method::full_lu> {
 public:
  using FullPivLU::RankRevealingSolver::RankRevealingSolver;

  const M& matrixLU() const { return this->packed(); }
  adjoin::detail::ScalarPermutation<M::RowsAtCompileTime> permutationP() const {
    return {this->factors(), FullPivLU::Factor::rows, this->rows()};
  }
  adjoin::detail::ScalarPermutation<M::ColsAtCompileTime> permutationQ() const {
    return {this->factors(), FullPivLU::Factor::columns, this->cols()};
  }
  M reconstructedMatrix() const {
    return permutationP().inverse() * adjoin::detail::product_of_triangles(matrixLU()) *
           permutationQ().inverse();
  }

  // These need values. As in Eigen, a space of no dimensions is one column of zeros.
  MatrixX<adjoin::Scalar> kernel(adjoin::Location where = adjoin::Location::current()) const {
    const Index rank = this->rank(where);
    if (rank == this->cols()) return MatrixX<adjoin::Scalar>::Zero(this->cols(), 1);
    return adjoin::detail::matrix_of<MatrixX<adjoin::Scalar>>(this->factors().kernel(rank));
  }
  MatrixX<adjoin::Scalar> image(const M& original,
                                adjoin::Location where = adjoin::Location::current()) const {
    const Index rank = this->rank(where);
    if (rank == 0) return MatrixX<adjoin::Scalar>::Zero(this->rows(), 1);
    return (original * permutationQ()).leftCols(rank);
  }
};

template <adjoin::detail::EigenOfScalars M>
class HouseholderQR<M> : public adjoin::detail::WithReflections<adjoin::detail::ScalarSolver<
                             HouseholderQR<M>, M, adjoin::detail::Factorisation::Method::qr>> {
 public:
  using HouseholderQR::WithReflections::WithReflections;
};

template <adjoin::detail::EigenOfScalars M ADJOIN_AND(class Integer)>
class ColPivHouseholderQR<M ADJOIN_AND(Integer)>
    : public adjoin::detail::PivotedQr<ColPivHouseholderQR<M ADJOIN_AND(Integer)>, M,
                                       adjoin::detail::Factorisation::Method::column_qr> {
 public:
  using ColPivHouseholderQR::PivotedQr::PivotedQr;

  const M& matrixR() const { return this->packed(); }
};

template <adjoin::detail::EigenOfScalars M ADJOIN_AND(class Integer)>
class FullPivHouseholderQR<M ADJOIN_AND(Integer)>
    : public adjoin::detail::PivotedQr<FullPivHouseholderQR<M ADJOIN_AND(Integer)>, M,
                                       adjoin::detail::Factorisation::Method::full_qr> {
 public:
  using FullPivHouseholderQR::PivotedQr::PivotedQr;
};

template <adjoin::detail::EigenOfScalars M ADJOIN_AND(class Integer)>
class CompleteOrthogonalDecomposition<M ADJOIN_AND(Integer)>
    : public adjoin::detail::PivotedQr<CompleteOrthogonalDecomposition<M ADJOIN_AND(Integer)>, M,
                                       adjoin::detail::Factorisation::Method::complete_orthogonal> {
 public:
  using CompleteOrthogonalDecomposition::PivotedQr::PivotedQr;

  const M& matrixQTZ() const { return this->packed(); }
  const M& matrixT() const { return this->packed(); }
  Matrix<adjoin::Scalar, M::ColsAtCompileTime, M::ColsAtCompileTime> matrixZ() const {
    return adjoin::detail::ScalarFactor<M::ColsAtCompileTime>(
        this->factors(), adjoin::detail::Factorisation::Factor::right, this->cols());
  }
  auto pseudoInverse() const { return this->inverse(); }
};

}  // namespace Eigen

#undef ADJOIN_AND

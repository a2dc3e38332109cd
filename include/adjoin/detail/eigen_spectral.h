// Eigen's classes for eigenvalues and the SVD, on `aj::linalg`. Eigen's own iterate until
// the values have converged, which says nothing of the derivatives.
#pragma once

#include <Eigen/Eigenvalues>
#include <Eigen/SVD>

#include "adjoin/complex.h"
#include "adjoin/detail/eigen_trees.h"
#include "adjoin/detail/factorisation.h"
#include "adjoin/linalg.h"
#include "adjoin/manipulation.h"

namespace adjoin::detail {

using ScalarMatrix = Eigen::MatrixX<Scalar>;

inline Operand as_matrix_operand(const ScalarMatrix& matrix) {
  return {Packing<ScalarMatrix>::pack(matrix), {}};
}

/// This alone needs values.
template <class Vector>
Eigen::ComputationInfo info_of(const Vector& values, Eigen::ComputationInfo failure,
                               Location where) {
  return isnan(values.sum(), where) ? failure : Eigen::Success;
}

template <class M, int Options>
class ScalarSvd {
  static constexpr int rows_or_any = M::RowsAtCompileTime;
  static constexpr int columns_or_any = M::ColsAtCompileTime;
  /// `Dynamic` is negative.
  static constexpr int values_or_any = std::min(rows_or_any, columns_or_any);

 public:
  using Scalar = adjoin::Scalar;
  using RealScalar = Scalar;
  using MatrixType = M;
  using SingularValuesType = ScalarVector<values_or_any>;
  using MatrixUType = Eigen::Matrix<Scalar, rows_or_any,
                                    (Options & Eigen::ComputeThinU) ? values_or_any : rows_or_any>;
  using MatrixVType =
      Eigen::Matrix<Scalar, columns_or_any,
                    (Options & Eigen::ComputeThinV) ? values_or_any : columns_or_any>;

  ScalarSvd() = default;
  ScalarSvd(Eigen::Index /*rows*/, Eigen::Index /*columns*/, unsigned options = Options)
      : options_(options) {}
  template <class Input>
  explicit ScalarSvd(const Eigen::EigenBase<Input>& matrix, unsigned options = Options) {
    compute(matrix, options);
  }

  template <class Input>
  ScalarSvd& compute(const Eigen::EigenBase<Input>& matrix) {
    return compute(matrix, options_);
  }

  template <class Input>
  ScalarSvd& compute(const Eigen::EigenBase<Input>& matrix, unsigned options) {
    options_ = options;
    matrix_ = matrix.derived();
    if (!computeU() && !computeV()) {
      values_ = Packing<SingularValuesType>::unpack(linalg::svdvals(as_matrix_operand(matrix_)));
      return *this;
    }
    const bool is_full = has(rows() > cols() ? Eigen::ComputeFullU : Eigen::ComputeFullV);
    const auto [u, s, vh] = linalg::svd(as_matrix_operand(matrix_),
                                        is_full ? linalg::Basis::complete : linalg::Basis::reduced);
    values_ = Packing<SingularValuesType>::unpack(s);
    if (computeU()) u_ = fitted<MatrixUType>(u);
    if (computeV()) v_ = fitted<MatrixVType>(transpose({vh, {}}));
    return *this;
  }

  const SingularValuesType& singularValues() const { return values_; }
  const MatrixUType& matrixU() const {
    require_computed(computeU());
    return u_;
  }
  const MatrixVType& matrixV() const {
    require_computed(computeV());
    return v_;
  }
  bool computeU() const { return has(Eigen::ComputeFullU | Eigen::ComputeThinU); }
  bool computeV() const { return has(Eigen::ComputeFullV | Eigen::ComputeThinV); }
  Eigen::Index rows() const { return matrix_.rows(); }
  Eigen::Index cols() const { return matrix_.cols(); }

  template <class Rhs>
  auto solve(const Eigen::MatrixBase<Rhs>& b) const {
    const Array inverse = linalg::pinv(as_matrix_operand(matrix_), Operand(threshold()));
    return Eigen::Matrix<Scalar, columns_or_any, Rhs::ColsAtCompileTime>(
        Packing<ScalarMatrix>::unpack(inverse) * b);
  }

  ScalarSvd& setThreshold(const Scalar& threshold) {
    threshold_ = threshold;
    return *this;
  }
  ScalarSvd& setThreshold(Eigen::Default_t /*unused*/) {
    threshold_.reset();
    return *this;
  }
  Scalar threshold() const {
    return threshold_.value_or(std::numeric_limits<Scalar>::epsilon() * values_.size());
  }

  // These need values.
  Eigen::Index rank() const { return values_.size() == 0 ? 0 : above(threshold() * values_[0]); }
  Eigen::Index nonzeroSingularValues() const { return above(0); }
  Eigen::ComputationInfo info(Location where = Location::current()) const {
    return info_of(values_, Eigen::InvalidInput, where);
  }

 private:
  bool has(unsigned any) const { return (options_ & any) != 0; }

  Eigen::Index above(const Scalar& least) const {
    Eigen::Index count = 0;
    while (count < values_.size() && values_[count] > least) ++count;
    return count;
  }

  /// Unlike a leaf, it has rank 2 even if the type is a vector's.
  template <class Vectors>
  static Vectors fitted(const Array& x) {
    const ScalarMatrix vectors = Packing<ScalarMatrix>::unpack(x);
    if (Vectors::ColsAtCompileTime != Eigen::Dynamic &&
        vectors.cols() != Vectors::ColsAtCompileTime)
      throw ShapeError({},
                       "thin singular vectors need a matrix of dynamic size; ask for full ones");
    return vectors;
  }

  static void require_computed(bool is_computed) {
    if (is_computed) return;
    throw ValueError({}, "these singular vectors were not computed; ask for them in the options");
  }

  unsigned options_ = Options;
  std::optional<Scalar> threshold_;
  ScalarMatrix matrix_;
  SingularValuesType values_;
  MatrixUType u_;
  MatrixVType v_;
};

}  // namespace adjoin::detail

namespace Eigen {

template <adjoin::detail::EigenOfScalars M, int Options>
class JacobiSVD<M, Options> : public adjoin::detail::ScalarSvd<M, Options> {
 public:
  using adjoin::detail::ScalarSvd<M, Options>::ScalarSvd;
};

#if EIGEN_VERSION_AT_LEAST(5, 0, 0)
template <adjoin::detail::EigenOfScalars M, int Options>
class BDCSVD<M, Options> : public adjoin::detail::ScalarSvd<M, Options> {
 public:
  using adjoin::detail::ScalarSvd<M, Options>::ScalarSvd;
};
#else
template <adjoin::detail::EigenOfScalars M>
class BDCSVD<M> : public adjoin::detail::ScalarSvd<M, 0> {
 public:
  using adjoin::detail::ScalarSvd<M, 0>::ScalarSvd;
};
#endif

/// It reads the lower triangle, as Eigen's does.
template <adjoin::detail::EigenOfScalars M>
class SelfAdjointEigenSolver<M> {
 public:
  using Scalar = adjoin::Scalar;
  using RealScalar = Scalar;
  using MatrixType = M;
  using RealVectorType = adjoin::detail::ScalarVector<M::RowsAtCompileTime>;
  using EigenvectorsType = Matrix<Scalar, M::RowsAtCompileTime, M::RowsAtCompileTime>;

  SelfAdjointEigenSolver() = default;
  explicit SelfAdjointEigenSolver(Index /*size*/) {}
  template <class Input>
  explicit SelfAdjointEigenSolver(const EigenBase<Input>& matrix,
                                  int options = ComputeEigenvectors) {
    compute(matrix, options);
  }

  template <class Input>
  SelfAdjointEigenSolver& compute(const EigenBase<Input>& matrix,
                                  int options = ComputeEigenvectors) {
    using adjoin::detail::Packing;
    using adjoin::detail::ScalarMatrix;
    if (matrix.rows() != matrix.cols())
      throw adjoin::ShapeError({}, "SelfAdjointEigenSolver needs a square matrix");
    const ScalarMatrix given = matrix.derived();
    whole_ = given.selfadjointView<Lower>();
    const adjoin::Operand whole = adjoin::detail::as_matrix_operand(whole_);
    has_vectors_ = (options & EigenvaluesOnly) == 0;
    if (!has_vectors_) {
      values_ = Packing<RealVectorType>::unpack(adjoin::linalg::eigvalsh(whole));
      return *this;
    }
    const auto [values, vectors] = adjoin::linalg::eigh(whole);
    values_ = Packing<RealVectorType>::unpack(values);
    m_eivec = Packing<ScalarMatrix>::unpack(vectors);
    return *this;
  }

  SelfAdjointEigenSolver& computeDirect(const M& matrix, int options = ComputeEigenvectors) {
    return compute(matrix, options);
  }

  const RealVectorType& eigenvalues() const { return values_; }
  const EigenvectorsType& eigenvectors() const {
    if (has_vectors_) return m_eivec;
    throw adjoin::ValueError({}, "the eigenvectors were not computed; leave out EigenvaluesOnly");
  }
  M operatorSqrt() const { return Whole::unpack(root()); }
  M operatorInverseSqrt() const { return Whole::unpack(adjoin::linalg::inv({root(), {}})); }
  ComputationInfo info(adjoin::Location where = adjoin::Location::current()) const {
    return adjoin::detail::info_of(values_, NoConvergence, where);
  }

 protected:
  // NOLINTNEXTLINE(*-identifier-naming, *-non-private-*): GeneralizedSelfAdjointEigenSolver uses
  // it.
  EigenvectorsType m_eivec;

 private:
  using Whole = adjoin::detail::Packing<adjoin::detail::ScalarMatrix>;

  /// Not by way of the vectors' derivatives, which they lack where eigenvalues repeat.
  adjoin::Array root() const {
    return adjoin::detail::symmetric_root(Whole::pack(whole_),
                                          adjoin::detail::Packing<RealVectorType>::pack(values_),
                                          Whole::pack(eigenvectors()));
  }

  adjoin::detail::ScalarMatrix whole_;
  RealVectorType values_;
  bool has_vectors_ = false;
};

/// Eigen's own leaves the eigenvalues in no particular order, and these are in `aj::linalg::eig`'s.
template <adjoin::detail::EigenOfScalars M>
class EigenSolver<M> {
 public:
  using Scalar = adjoin::Scalar;
  using RealScalar = Scalar;
  using ComplexScalar = std::complex<Scalar>;
  using MatrixType = M;
  using EigenvalueType = Matrix<ComplexScalar, M::RowsAtCompileTime, 1>;
  using EigenvectorsType = Matrix<ComplexScalar, M::RowsAtCompileTime, M::RowsAtCompileTime>;

  EigenSolver() = default;
  explicit EigenSolver(Index /*size*/) {}
  template <class Input>
  explicit EigenSolver(const EigenBase<Input>& matrix, bool computes_vectors = true) {
    compute(matrix, computes_vectors);
  }

  template <class Input>
  EigenSolver& compute(const EigenBase<Input>& matrix, bool computes_vectors = true) {
    const auto [values, vectors] =
        adjoin::linalg::eig(adjoin::detail::as_matrix_operand(matrix.derived()));
    has_vectors_ = computes_vectors;
    values_ = from_parts(adjoin::expand_dims({values, {}}, 1));
    if (has_vectors_) vectors_ = from_parts(vectors);
    return *this;
  }

  const EigenvalueType& eigenvalues() const { return values_; }
  const EigenvectorsType& eigenvectors() const {
    if (has_vectors_) return vectors_;
    throw adjoin::ValueError({}, "the eigenvectors were not computed; ask for them in compute");
  }
  ComputationInfo info(adjoin::Location where = adjoin::Location::current()) const {
    return adjoin::detail::info_of(values_.real(), NumericalIssue, where);
  }

 private:
  static MatrixX<ComplexScalar> from_parts(const adjoin::Array& z) {
    using Parts = adjoin::detail::Packing<adjoin::detail::ScalarMatrix>;
    const adjoin::detail::ScalarMatrix real = Parts::unpack(adjoin::real({z, {}}));
    const adjoin::detail::ScalarMatrix imaginary = Parts::unpack(adjoin::imag({z, {}}));
    MatrixX<ComplexScalar> both(real.rows(), real.cols());
    for (Index k = 0; k < both.size(); ++k) both(k) = ComplexScalar(real(k), imaginary(k));
    return both;
  }

  EigenvalueType values_;
  EigenvectorsType vectors_;
  bool has_vectors_ = false;
};

}  // namespace Eigen

namespace adjoin {

/// The standard library's branches on the parts' values.
inline Scalar abs(const std::complex<Scalar>& z) { return hypot(z.real(), z.imag(), Location{}); }

}  // namespace adjoin

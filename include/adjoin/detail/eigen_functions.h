// The functions of Eigen's MatrixFunctions module for `Scalar`. Eigen's own choose a formula that
// is good enough for the values at hand, which need not be good enough for their derivatives.
//
// Eigen's core declares these classes, so the module itself may be included before or after.
#pragma once

#include "adjoin/detail/eigen_spectral.h"

namespace adjoin::detail {

template <class Derived>
class FunctionOfMatrix : public Eigen::ReturnByValue<Derived> {
 public:
  Eigen::Index rows() const { return value_.rows(); }
  Eigen::Index cols() const { return value_.cols(); }

  template <class Destination>
  void evalTo(Destination& destination) const {
    destination = value_;
  }

 protected:
  // NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): Eigen's classes derive from it.
  explicit FunctionOfMatrix(const Array& value) : value_(Packing<ScalarMatrix>::unpack(value)) {}

 private:
  ScalarMatrix value_;
};

}  // namespace adjoin::detail

namespace Eigen {

template <adjoin::detail::HoldsScalars M>
struct MatrixExponentialReturnValue<M>
    : adjoin::detail::FunctionOfMatrix<MatrixExponentialReturnValue<M>> {
  explicit MatrixExponentialReturnValue(const M& matrix)
      : MatrixExponentialReturnValue::FunctionOfMatrix(
            adjoin::linalg::expm(adjoin::detail::as_matrix_operand(matrix))) {}
};

template <adjoin::detail::HoldsScalars M>
class MatrixSquareRootReturnValue<M>
    : public adjoin::detail::FunctionOfMatrix<MatrixSquareRootReturnValue<M>> {
 public:
  explicit MatrixSquareRootReturnValue(const M& matrix)
      : MatrixSquareRootReturnValue::FunctionOfMatrix(
            adjoin::detail::real_root(adjoin::detail::as_matrix_operand(matrix))) {}
};

template <adjoin::detail::HoldsScalars M>
class MatrixLogarithmReturnValue<M>
    : public adjoin::detail::FunctionOfMatrix<MatrixLogarithmReturnValue<M>> {
 public:
  explicit MatrixLogarithmReturnValue(const M& matrix)
      : MatrixLogarithmReturnValue::FunctionOfMatrix(
            adjoin::detail::real_logarithm(adjoin::detail::as_matrix_operand(matrix))) {}
};

template <adjoin::detail::HoldsScalars M>
class MatrixPowerReturnValue<M>
    : public adjoin::detail::FunctionOfMatrix<MatrixPowerReturnValue<M>> {
 public:
  MatrixPowerReturnValue(const M& matrix, const adjoin::Scalar& exponent)
      : MatrixPowerReturnValue::FunctionOfMatrix(
            adjoin::detail::real_power(adjoin::detail::as_matrix_operand(matrix), exponent)) {}
};

template <adjoin::detail::HoldsScalars M>
class MatrixFunctionReturnValue<M> {
  static_assert(sizeof(M) == 0,
                "a matrix of aj::Scalars has exp(), log(), sqrt() and pow(), but no other matrix "
                "function; write it in terms of those");
};

}  // namespace Eigen

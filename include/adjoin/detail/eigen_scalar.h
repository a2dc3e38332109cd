// What Eigen needs to know of `Scalar`.
#pragma once

#include <Eigen/Core>

#include "adjoin/detail/eigen_support.h"

namespace adjoin::detail {

template <class Expression>
concept HoldsScalars = std::same_as<
    std::remove_const_t<typename Eigen::internal::traits<std::remove_cvref_t<Expression>>::Scalar>,
    Scalar>;

/// Stands between Eigen's `MatrixBase` and each matrix of `Scalar`s, to replace the members that
/// branch on a value and cannot be specialised.
template <class Derived>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): Eigen derives from it through others.
class ScalarMatrixBase : public Eigen::MatrixBase<Derived> {
 public:
  using Eigen::MatrixBase<Derived>::operator=;

  /// As in Eigen, a vector of zeros stays as it is.
  typename Eigen::MatrixBase<Derived>::PlainObject normalized() const {
    typename Eigen::MatrixBase<Derived>::PlainObject result = this->derived();
    result.normalize();
    return result;
  }

  void normalize() {
    const Scalar square = this->squaredNorm();
    this->derived() /= sqrt(adjoin::select(square > 0, square, 1));
  }
};

}  // namespace adjoin::detail

namespace Eigen {

template <>
struct NumTraits<adjoin::Scalar> : GenericNumTraits<double> {
  using Real = adjoin::Scalar;
  using NonInteger = adjoin::Scalar;
  using Nested = adjoin::Scalar;
  using Literal = double;
  static constexpr int RequireInitialization = 1;

  static Real epsilon() { return NumTraits<double>::epsilon(); }
  static Real dummy_precision() { return NumTraits<double>::dummy_precision(); }
  static Real highest() { return NumTraits<double>::highest(); }
  static Real lowest() { return NumTraits<double>::lowest(); }
  static Real infinity() { return NumTraits<double>::infinity(); }
  static Real quiet_NaN() { return NumTraits<double>::quiet_NaN(); }
};

template <class Op>
struct ScalarBinaryOpTraits<adjoin::Scalar, double, Op> {
  using ReturnType = adjoin::Scalar;
};

template <class Op>
struct ScalarBinaryOpTraits<double, adjoin::Scalar, Op> {
  using ReturnType = adjoin::Scalar;
};

namespace internal {

template <adjoin::detail::HoldsScalars Derived>
struct dense_xpr_base<Derived, MatrixXpr> {
  using type = adjoin::detail::ScalarMatrixBase<Derived>;
};

template <>
struct sqrt_impl<adjoin::Scalar> {
  static adjoin::Scalar run(const adjoin::Scalar& x) { return adjoin::detail::root_or_norm(x); }
};

/// Eigen's blocked kernels cannot mix scalar types, and have nothing to offer a trace.
template <class Lhs, class Rhs>
  requires adjoin::detail::HoldsScalars<Lhs> || adjoin::detail::HoldsScalars<Rhs>
struct product_type<Lhs, Rhs> {
  static constexpr bool is_inner = traits<std::remove_cvref_t<Lhs>>::RowsAtCompileTime == 1 &&
                                   traits<std::remove_cvref_t<Rhs>>::ColsAtCompileTime == 1;
  static constexpr int value = is_inner ? InnerProduct : CoeffBasedProductMode;
  static constexpr int ret = value;
};

}  // namespace internal

// A triangular solve would skip a zero, and with it its derivative.
#if EIGEN_VERSION_AT_LEAST(5, 0, 0)
/// So would a rotation by an angle of zero.
template <>
inline bool numext::is_exactly_one(const adjoin::Scalar& /*x*/) {
  return false;
}

template <>
struct internal::is_identically_zero_impl<adjoin::Scalar> {
  static bool run(const adjoin::Scalar& /*x*/) { return false; }
};
#else
template <>
inline bool numext::not_equal_strict(const adjoin::Scalar& /*x*/, const adjoin::Scalar& /*y*/) {
  return true;
}
#endif

}  // namespace Eigen

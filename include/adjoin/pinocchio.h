// Lets Pinocchio 3 run on `Scalar` with no C++ branch on values. Include it before any model of
// `Scalar`s is used.
#pragma once

// This one stops compiling if the namespace `quaternion::internal` is declared before it.
#if __has_include(<pinocchio/math/quaternion.hpp>)
#include <pinocchio/math/quaternion.hpp>
#endif

#include "adjoin/eigen.h"

// NOLINTBEGIN(readability-identifier-naming): the names are Pinocchio's.
namespace pinocchio {

namespace internal {

template <class Left, class Right, class Then, class Else>
struct if_then_else_impl;

template <class Then, class Else>
struct if_then_else_impl<adjoin::Scalar, adjoin::Scalar, Then, Else> {
  using ReturnType = decltype(adjoin::select(adjoin::Comparison(), std::declval<const Then&>(),
                                             std::declval<const Else&>()));

  template <class Relation>
  static ReturnType run(Relation relation, const adjoin::Scalar& a, const adjoin::Scalar& b,
                        const Then& if_true, const Else& if_false) {
    const adjoin::detail::Located<adjoin::Scalar> right(b, {});
    switch (relation) {
      case Relation::LT: return adjoin::select(a < right, if_true, if_false);
      case Relation::LE: return adjoin::select(a <= right, if_true, if_false);
      case Relation::EQ: return adjoin::select(a == right, if_true, if_false);
      case Relation::GE: return adjoin::select(a >= right, if_true, if_false);
      case Relation::GT: return adjoin::select(a > right, if_true, if_false);
    }
    throw adjoin::ValueError({}, "Pinocchio asked for a comparison that Adjoin does not know");
  }
};

template <class T, bool IsFloat>
struct PerformStYSInversion;

/// A joint's inertia is positive definite, so it needs none of a general inverse's pivots.
template <>
struct PerformStYSInversion<adjoin::Scalar, false> {
  template <class Inertia, class Inverse>
  static void run(const Eigen::MatrixBase<Inertia>& inertia,
                  const Eigen::MatrixBase<Inverse>& inverse) {
    inverse.const_cast_derived() =
        inertia.llt().solve(Inertia::PlainObject::Identity(inertia.rows(), inertia.cols()));
  }
};

}  // namespace internal

namespace quaternion::internal {

template <class T, bool IsFloat>
struct quaternionbase_assign_impl;

template <>
struct quaternionbase_assign_impl<adjoin::Scalar, false> {
  template <class Rotation, class Derived>
  static void run(Eigen::QuaternionBase<Derived>& quaternion, const Rotation& rotation) {
    quaternion.coeffs() = adjoin::detail::quaternion_of(rotation);
  }
};

}  // namespace quaternion::internal

}  // namespace pinocchio
// NOLINTEND(readability-identifier-naming)

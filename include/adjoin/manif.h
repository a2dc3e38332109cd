// Lets manif's groups hold `Scalar`s. Include it before any such group is used. It declares the
// templates that it specialises, and so needs none of manif's headers.
#pragma once

#include <limits>
#include <numbers>

#include "adjoin/eigen.h"

// NOLINTBEGIN(readability-identifier-naming): the names are manif's.
namespace manif {

template <class T>
struct Constants;

/// manif's own are `constexpr` values of the scalar type, which a `Scalar` cannot be.
template <>
struct Constants<adjoin::Scalar> {
  static constexpr double eps = 100 * std::numeric_limits<double>::epsilon();
  static constexpr double eps_sqrt = 10 * 0x1p-26;
  static constexpr double to_rad = std::numbers::pi / 180;
  static constexpr double to_deg = 180 / std::numbers::pi;
};

namespace internal {

template <class T>
struct is_ad;

/// So that manif takes a `Scalar` for a number, and not for a vector.
template <>
struct is_ad<adjoin::Scalar> : std::true_type {};

}  // namespace internal

}  // namespace manif
// NOLINTEND(readability-identifier-naming)

// The attributes of the arithmetic ops.
#pragma once

#include <array>

namespace adjoin::ir {

/// For each factor of a product, whether a zero in it makes the product zero, even of inf or NaN.
using Guards = std::array<bool, 2>;

struct GuardedMulAttributes {
  Guards guards{};

  void fields(auto& field) { field("guards", guards); }
  bool operator==(const GuardedMulAttributes&) const = default;
};

struct DivAttributes {
  /// A GPU kernel then leaves out the checks and the rounding that other divisors need.
  bool divisor_is_positive = false;

  void fields(auto& field) { field("divisor_is_positive", divisor_is_positive); }
  bool operator==(const DivAttributes&) const = default;
};

/// Of the functions that have no slope at some point: abs, hypot, sqrt, pow, asin, acos and acosh.
struct KinkAttributes {
  /// It has been prepared for a second derivative at that point (autodiff/kinks.h).
  bool is_expanded = false;

  void fields(auto& field) { field("is_expanded", is_expanded); }
  bool operator==(const KinkAttributes&) const = default;
};

}  // namespace adjoin::ir

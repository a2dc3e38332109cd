// The insides of `Scalar` and `Comparison`.
#pragma once

#include "adjoin/scalar.h"
#include "library/common.h"

namespace adjoin::detail {

struct ScalarAccess {
  static bool is_constant(const Scalar& x) { return !x.source_; }
  static double constant(const Scalar& x) { return x.constant_; }
  /// Whether it is the element at that row-major position of a traced array.
  static bool is_element(const Scalar& x, const Array& whole, std::int64_t position);
  static const Array& source(const Scalar& x) { return *x.source_; }
  /// `whole` is traced, and an f64 array of constant shape.
  static Scalar element(const Array& whole, std::int64_t position);

  static ir::Value* value(trace::Trace& trace, const Scalar& x);
  static Scalar wrap(const trace::Trace& trace, ir::Value* value);

  static std::optional<bool> constant(const Comparison& comparison);
  static Comparison comparison(const Array& holds, Location where);
};

/// Whether a line is in Eigen's own headers.
bool is_within_eigen(Location where);
/// The outcome of a comparison at that line. Throws ValueError, now or when it runs, if by it one
/// of Eigen's decompositions takes a traced zero for a constant one.
Array unless_a_step_is_skipped(const Array& holds, const Scalar& left, Location where);

}  // namespace adjoin::detail

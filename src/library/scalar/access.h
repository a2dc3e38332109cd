// Access to the private members of `Scalar` and `Comparison`.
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
/// Gives `holds`, the result of a comparison at `where`. Eigen's decompositions skip a step when an
/// element is exactly zero, which would lose a traced element's derivative, so that case throws
/// ValueError, now or at run time.
Array refuse_skipped_step(const Array& holds, const Scalar& left, Location where);

}  // namespace adjoin::detail

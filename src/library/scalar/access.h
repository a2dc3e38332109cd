// Access to the private members of `Scalar` and `Comparison`.
#pragma once

#include "adjoin/scalar.h"
#include "library/common.h"
#include "trace/record/recorder.h"

namespace adjoin::detail {

struct ScalarAccess {
  static Number number(const Scalar& x) { return x.number_; }
  static Number number(const Comparison& comparison) { return comparison.holds_; }
  static Scalar scalar(Number x) { return Scalar(x); }
  static Comparison comparison(Number holds, Location where);
  static bool is_constant(const Scalar& x) { return record::is_constant(x.number_); }
};

/// Notes the line, unless it is in Eigen's headers or ours, so that errors point at the user's
/// last.
void note_unless_in_eigen(Location where);
/// The value, for a function that goes on to branch on it. Throws TraceError where there is none.
double peek(const Scalar& x);

/// Eigen's decompositions skip a step when an element is exactly zero, which would lose a traced
/// element's derivative. So if the comparison at `where` is such a test, that case throws
/// ValueError, now or at run time.
void refuse_skipped_step(Number holds, const Scalar& left, Location where);

/// The root of the sum of the terms' squares, with slope 0 at 0. The squares must be in range.
Number length_of(std::span<const Number> terms);

}  // namespace adjoin::detail

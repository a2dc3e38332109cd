// Arithmetic on tangents and cotangents, shared by both modes. Those of halves are in f32.
//
// In where(x > 0, sqrt(x), 3 * x) at x = -2, the cotangent of sqrt(x) is a zero that means "does
// not count", and the partial derivative is NaN. Their product must be zero, so it is guarded. But
// in sqrt(x) * sqrt(x) at 0 a cotangent merely happens to be zero, and a guard would turn an honest
// NaN into a wrong 0. So a product is guarded unless its tangent is known to count everywhere.
//
// A factor such as 0 * x is another matter. It is zero for every finite x, and not merely at this
// one, so the other factor does not reach the result and gets no derivative code at all.
#pragma once

#include <span>

#include "ir/analysis/flow.h"
#include "ir/builder.h"

namespace adjoin::autodiff {

class Tangents {
 public:
  enum class Mode : bool { forward, reverse };
  Tangents(ir::Builder& builder, Mode mode) : builder_(builder), mode_(mode) {}

  bool counts_everywhere(const ir::Value* tangent) const;
  void mark_counting(const ir::Value* tangent) { counting_.insert(tangent); }
  /// Notes that an output of a new loop counts everywhere, if what each iteration yields for it
  /// does.
  void mark_outputs(const ir::Op& loop);

  /// Either may be null, for zero.
  ir::Value* sum(ir::Value* a, ir::Value* b);
  ir::Value* or_zeros(ir::Value* tangent, const ir::Type& type);

  /// `tangent` times the partial derivative of a scalar op in one operand, with the element type
  /// `target`. Null if that is zero by construction, as it is for most elements of a user's
  /// rotation matrix.
  ir::Value* through(const ir::Op& op, std::size_t operand, ir::Value* tangent, DType target,
                     std::span<ir::Value* const> operands, ir::Value* result);

 private:
  /// Whether it is zero by construction, as 0 * x is, wherever it is not NaN.
  bool is_always_zero(const ir::Value* value, int depth = 0);

  ir::Builder& builder_;
  Mode mode_;
  ir::ValueSet counting_;
  ir::FlatMap<const ir::Value*, bool> always_zero_;
};

}  // namespace adjoin::autodiff

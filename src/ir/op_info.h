// The row that describes an op. The rows stand in src/ir/ops/, one file to a family.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "ir/ir.h"

namespace adjoin::ops {
struct Evaluation;
struct Partial;
class Cotangents;
}  // namespace adjoin::ops

namespace adjoin::ir {

/// What passes ask about an op. `traits_of` in analysis/queries.h adds those of its regions.
enum Trait : unsigned {
  elementwise = 1U << 0U,
  /// Has an effect outside the program: never folded, merged, dropped, reordered among such ops,
  /// or run again.
  stateful = 1U << 1U,
  /// Can fail, or is valid only where it stands: removable when dead, but never moved to where it
  /// would run when it otherwise would not.
  may_fail = 1U << 2U,
  /// Opens, writes or closes a reference, which is its first operand or its result.
  touches_reference = 1U << 3U,
  /// Linear in its float operands, so its derivative is the same op on their tangents.
  linear = 1U << 4U,
  /// Its derivative can be exactly zero because of the side taken (see `guarded_mul`).
  selects = 1U << 5U,
  commutative = 1U << 6U,
  /// Linear in each operand while the other is held fixed.
  bilinear = 1U << 7U,
  /// A call that leads to a custom reverse rule. Such a rule need not be linear: one that clips
  /// gives another result for two calls than for one. So these calls are not merged, repeated or
  /// hoisted.
  reverse_rule = 1U << 8U,
  /// Only says how to differentiate, and is removed once no derivative is to come.
  hint = 1U << 9U,
  /// Piecewise constant, or has jumps, so the last bit of an operand can decide much.
  jumps = 1U << 10U,
  /// A float function such as `sqrt` or `exp`, whose second derivative is not zero.
  curved = 1U << 11U,
};

template <class T>
Attributes attributes_like() {
  return T();
}

struct OpInfo {
  OpCode code{};
  std::string_view name;
  unsigned traits = 0;
  /// Rough cycles for one element, for the choices between saving, fusing and recomputing.
  int cost = 1;

  /// Gives its attributes with their default values.
  Attributes (*attributes)() = attributes_like<NoAttributes>;

  /// Checks the operands, regions and attributes, and gives the result types. Ops that cannot
  /// derive those take them from `declared`. Throws TypeError or ShapeError at `op.where`.
  Types (*infer)(const Op& op, const Types& declared) = nullptr;

  /// The meaning of an op on scalars. Throws if the op fails.
  Scalar (*evaluate_scalar)(const Op& op, std::span<const Scalar> operands) = nullptr;
  /// The meaning of any other op that has no regions.
  void (*evaluate)(ops::Evaluation& evaluation) = nullptr;

  /// Element-wise ops: a tangent of one operand times the partial derivative. Such a map is its
  /// own transpose, so it serves both modes. Null if the derivative is zero.
  Value* (*partial)(const ops::Partial& partial) = nullptr;
  /// Linear and bilinear ops: hands the results' cotangents to the operands.
  void (*transpose)(const Op& op, ops::Cotangents& cotangents) = nullptr;

  bool has(Trait trait) const { return (traits & trait) != 0; }
};

const OpInfo& info(OpCode code);
inline const OpInfo& info(const Op& op) { return info(op.code); }
std::optional<OpCode> op_code_named(std::string_view name);

}  // namespace adjoin::ir

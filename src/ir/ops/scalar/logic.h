// The attributes of the comparisons, and of `and`.
#pragma once

namespace adjoin::ir {

struct ConditionAttributes {
  /// The function has the same value on both sides of it, so either outcome gives a right
  /// derivative.
  bool at_a_kink = false;
  /// A branch on it is planned as if it always held.
  bool nearly_always = false;

  void fields(auto& field) {
    field("at_a_kink", at_a_kink);
    field("nearly_always", nearly_always);
  }
  bool operator==(const ConditionAttributes&) const = default;
};

}  // namespace adjoin::ir

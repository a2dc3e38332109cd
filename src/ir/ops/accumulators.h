// The attributes of `acc_open` and `acc_add`.
#pragma once

namespace adjoin::ir {

struct AccOpenAttributes {
  /// Every copy of the accumulator must add up its terms in the same order
  /// (autodiff/reverse/decisions.h).
  bool reproducible = false;

  void fields(auto& field) { field("reproducible", reproducible); }
  bool operator==(const AccOpenAttributes&) const = default;
};

/// Both are for integers in a GPU kernel.
struct AccAddAttributes {
  /// Other threads may add to the same element at the same time.
  bool atomic = false;
  /// An atomic add that keeps the larger of the two numbers in place of their sum.
  bool keeps_max = false;

  void fields(auto& field) {
    field("atomic", atomic);
    field("keeps_max", keeps_max);
  }
  bool operator==(const AccAddAttributes&) const = default;
};

}  // namespace adjoin::ir

// Tells when an array is needed for the last time, so that its memory can be written over.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "ir/flat_map.h"
#include "ir/ir.h"

namespace adjoin::ir {

/// Whether the op gives a row, a reshape or a contiguous part of its first operand, and so can
/// share that operand's memory.
bool is_view(const Op& op);

/// A use of a view counts as a use of the array that it looks into.
class Liveness {
 public:
  explicit Liveness(const Function& function);

  /// Whether any path on from the end of `op` needs `array`.
  bool used_after(const Value* array, const Op& op) const;
  /// How many times `op` and its regions name `array`.
  std::size_t uses_within(const Value* array, const Op& op) const;
  bool used_from(const Value* array, const Op& op) const {
    return uses_within(array, op) > 0 || used_after(array, op);
  }

  /// Whether a view is still needed after an update of its array. Copying the view is then cheaper
  /// than copying the array, and its uses no longer count as uses of the array.
  bool must_copy(const Op& view) const { return copied_views_.contains(&view); }

 private:
  struct Span {
    std::size_t first;
    std::size_t last;
  };

  void number(const Block& block);
  void share_uses(const Op& view);
  const std::vector<std::size_t>& uses_of(const Value* array) const;

  std::size_t clock_ = 0;
  FlatMap<const Op*, Span> op_spans_;
  std::unordered_map<const Block*, Span> block_spans_;
  FlatMap<const Value*, std::vector<std::size_t>> uses_;
  std::unordered_map<const Value*, std::vector<const Op*>> overwriters_;
  std::vector<const Op*> views_;
  std::unordered_set<const Op*> copied_views_;
};

}  // namespace adjoin::ir

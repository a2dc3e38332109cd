// Chooses the buffers for batch_last.h, and follows their batch axes through views.
#pragma once

#include "ir/flat_map.h"
#include "ir/ir.h"

namespace adjoin::loops {

class BatchAxes {
 public:
  /// A buffer's batch is its first axes, up to the one along which most accesses could have lanes.
  explicit BatchAxes(const ir::Function& function);

  bool empty() const { return counts_.empty(); }
  /// Whether the view lies in a chosen buffer, which the functions below require.
  bool has(const ir::Value* view) const;

  /// The number of instances in the whole buffer.
  std::int64_t batch_size(const ir::Value* view) const;
  /// How many of the view's first axes are over instances. A view that merges those with the others
  /// is *flattened*, and has no such number. Only flat copies use one.
  std::optional<std::size_t> count_in(const ir::Value* view) const;

 private:
  bool suits_any_layout(const ir::Op& op) const;

  ir::FlatMap<const ir::Value*, std::size_t> counts_;
};

/// The number of elements in these axes of a value of constant size.
std::int64_t size_of_axes(const ir::Value* value, std::size_t first, std::size_t end);

/// Whether the op is a loop that copies one whole vector to another.
bool is_flat_copy(const ir::Op& op);

}  // namespace adjoin::loops

// How each value differs between neighbouring iterations of a loop that runs in SIMD lanes.
#pragma once

#include <optional>
#include <unordered_map>

#include "ir/analysis/flow.h"

namespace adjoin::loops {

/// The step from one lane to the next: 0 for a uniform value, nothing for an irregular one.
using Stride = std::optional<std::int64_t>;

class LaneAnalysis {
 public:
  explicit LaneAnalysis(const ir::Op& loop);

  /// False if the body holds something that cannot run in lanes.
  bool is_possible() const { return is_possible_; }

  /// The stride of a scalar, or of the position of a view within its root.
  Stride stride(const ir::Value* value) const;
  bool is_uniform(const ir::Value* value) const { return stride(value) == 0; }
  /// The stride of the position that an `index`, `store` or `acc_add` touches.
  Stride access_stride(const ir::Op& op) const;

  /// Whether a buffer is made inside the loop.
  bool is_local(const ir::Value* buffer) const;
  /// Whether a local buffer has a copy for each lane. The copies are interleaved, so that the same
  /// element of all of them is one vector.
  bool is_private(const ir::Value* buffer) const;

  /// Whether lanes can differ in the side of a branch that they take, or in the length of a loop.
  bool diverges(const ir::Op& op) const;

 private:
  void visit(const ir::Block& block, bool diverged);
  void visit_region_op(const ir::Op& op, bool diverged);
  void visit_memory_op(const ir::Op& op, bool diverged);
  Stride scalar_stride(const ir::Op& op) const;
  void set(const ir::Value* value, Stride stride);
  void make_private(const ir::Value* buffer);

  const ir::Block* body_;
  std::unordered_map<const ir::Value*, Stride> strides_;
  ir::ValueSet private_;
  bool changed_ = false;
  bool is_possible_ = true;
};

}  // namespace adjoin::loops

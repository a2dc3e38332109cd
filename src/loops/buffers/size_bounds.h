// Interval arithmetic that emits code: it bounds a function's integers in terms of values that are
// known before the function runs.
#pragma once

#include <unordered_map>

#include "ir/builder.h"

namespace adjoin::loops {

/// Inclusive. A side that is not known is null.
struct Bounds {
  ir::Value* low = nullptr;
  ir::Value* high = nullptr;

  /// The value itself, or null.
  ir::Value* exact() const { return low == high ? low : nullptr; }
  friend auto operator<=>(const Bounds&, const Bounds&) = default;
};

/// The bounds are emitted into the builder's function, which is not the one whose values they
/// bound. That code cannot fail. Scalars of other types than i64 are known exactly or not at all.
class SizeBounds {
 public:
  explicit SizeBounds(ir::Builder& builder) : b_(builder) {}

  void bind(const ir::Value* value, Bounds bounds) { known_[value] = bounds; }
  Bounds of(const ir::Value* value);
  Bounds of(ir::Dim dim);

 private:
  Bounds derive(const ir::Value* value);
  ir::Value* recompute(const ir::Op& op);
  Bounds through(const ir::Op& op);
  Bounds either(const ir::Value* condition, const ir::Value* a, const ir::Value* b);
  Bounds below(const ir::Value* count);
  Bounds corners(ir::OpCode code, Bounds a, Bounds b);
  Bounds of_elements(const ir::Tensor& table);
  ir::Value* both(ir::OpCode code, ir::Value* a, ir::Value* b);

  ir::Builder& b_;
  std::unordered_map<const ir::Value*, Bounds> known_;
  int depth_ = 0;
};

}  // namespace adjoin::loops

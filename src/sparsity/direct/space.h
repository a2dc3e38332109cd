// The iteration space of a block inside loops of constant length. A *run* is one execution of the
// block, and runs are numbered in order: inside loops of 3 and 4 iterations there are runs 0 to 11.
// `Space` also evaluates the integers that are known in each run at compile time.
#pragma once

#include <exception>
#include <optional>
#include <unordered_map>

#include "ir/builder.h"

namespace adjoin::sparsity {

/// Thrown on meeting an op that direct differentiation cannot handle at a sensible cost.
struct NotApplicable : std::exception {};

/// A non-negative number for each run, or `absent`.
using Numbers = std::vector<std::int32_t>;
inline constexpr std::int32_t absent = -1;

class Space {
 public:
  using Integers = std::vector<std::int64_t>;

  /// A function's body, which runs once.
  Space() = default;
  Space in_loop(ir::Value* index, std::int64_t count) const;
  /// The space of one side of a branch. The runs keep their numbers, but those that take the other
  /// side are not live. If `condition` is null, any run may take either side.
  Space on_side(const Integers* condition, bool side) const;

  std::int32_t size() const { return static_cast<std::int32_t>(live_.size()); }
  bool is_live(std::int32_t run) const { return live_[run]; }
  bool is_complete(const Numbers& numbers) const;

  /// The value of an integer or bool in each live run. Null if it depends on the arguments.
  const Integers* known(const ir::Value* value);

  /// Emits an i64 that equals `numbers` in each run where that is not absent. Null unless they are
  /// an affine function of the loops' indices.
  ir::Value* emit_affine(ir::Builder& builder, const Numbers& numbers) const;
  /// The same by a table lookup, with zero where they are absent.
  ir::Value* emit_lookup(ir::Builder& builder, const Numbers& numbers) const;
  /// Emits a bool that is true in the runs where `numbers` is not absent.
  ir::Value* emit_presence(ir::Builder& builder, const Numbers& numbers) const;

 private:
  struct Axis {
    ir::Value* index;
    std::int32_t count;
    /// How much the run's number grows when this loop's index grows by one.
    std::int32_t stride;

    std::int32_t of(std::int32_t run) const { return (run / stride) % count; }
  };

  std::optional<Integers> evaluate(const ir::Value* value);

  std::vector<Axis> axes_;
  std::vector<bool> live_ = {true};
  std::unordered_map<const ir::Value*, std::optional<Integers>> known_;
};

}  // namespace adjoin::sparsity

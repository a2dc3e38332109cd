// The runs of one block inside loops of constant length, numbered in order, and the integers that
// are known in each of them.
#pragma once

#include <exception>
#include <optional>
#include <unordered_map>

#include "ir/builder.h"

namespace adjoin::sparsity {

/// Thrown on meeting something that direct differentiation cannot do, or not at a sensible cost.
struct Unsuited : std::exception {};

/// One for each run: a number that is not negative, or `absent`.
using Numbers = std::vector<std::int32_t>;
inline constexpr std::int32_t absent = -1;

class Space {
 public:
  using Integers = std::vector<std::int64_t>;

  /// A function's body, which runs once.
  Space() = default;
  Space in_loop(ir::Value* index, std::int64_t count) const;
  /// A side of a branch. The runs keep their numbers, but those that take the other side are not
  /// live. Without a `condition`, any might take it.
  Space on_side(const Integers* condition, bool side) const;

  std::int32_t size() const { return static_cast<std::int32_t>(live_.size()); }
  bool is_live(std::int32_t run) const { return live_[run]; }
  bool is_complete(const Numbers& numbers) const;

  /// The value of an integer or bool in each live run. Null if it depends on the arguments.
  const Integers* known(const ir::Value* value);

  /// Code for an i64 that has these values, and any where they are absent. Null unless they are a
  /// sum of multiples of the indices.
  ir::Value* emit_affine(ir::Builder& builder, const Numbers& numbers) const;
  /// The same from a table, with zero where they are absent.
  ir::Value* emit_lookup(ir::Builder& builder, const Numbers& numbers) const;
  /// Code for the bool that says where they are not absent.
  ir::Value* emit_presence(ir::Builder& builder, const Numbers& numbers) const;

 private:
  struct Axis {
    ir::Value* index;
    std::int32_t count;
    /// From the number of one run to that of the next along it.
    std::int32_t stride;

    std::int32_t of(std::int32_t run) const { return (run / stride) % count; }
  };

  std::optional<Integers> evaluate(const ir::Value* value);

  std::vector<Axis> axes_;
  std::vector<bool> live_ = {true};
  std::unordered_map<const ir::Value*, std::optional<Integers>> known_;
};

}  // namespace adjoin::sparsity

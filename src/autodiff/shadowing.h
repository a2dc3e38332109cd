// Copies code, and beside each chosen value computes another of the same shape: its shadow. In
// forward mode that is its tangent. Shadows go through loops, branches and linear ops as their
// values do, and a subclass says what happens at any other op.
#pragma once

#include <unordered_map>

#include "autodiff/derivative.h"
#include "ir/analysis/flow.h"
#include "ir/cloner.h"

namespace adjoin::autodiff {

class ShadowingCloner : public ir::Cloner {
 public:
  ShadowingCloner(ir::Builder& builder, ir::ValueSet chosen)
      : Cloner(builder), chosen_(std::move(chosen)) {}

  /// The value's shadow, or `default_shadow` if it has none.
  ir::Value* shadow_or_default(const ir::Value* value);

 protected:
  virtual ir::Type shadow_type(const ir::Type& type) const = 0;
  virtual ir::Value* default_shadow(const ir::Value* value) = 0;
  virtual void note_loop(const ir::Op& /*copy*/) {}

  bool is_chosen(const ir::Value* value) const { return chosen_.contains(value); }
  /// The positions of an op's chosen results, from `first` up to `last`.
  Positions chosen_results(const ir::Op& op, std::size_t first, std::size_t last) const;
  /// Null if the value has no shadow.
  ir::Value* shadow_of(const ir::Value* value) const;
  void set_shadow(const ir::Value* value, ir::Value* shadow) { shadows_[value] = shadow; }

  /// The same op on the shadows of its float operands.
  ir::Values apply_to_shadows(const ir::Op& op);
  ir::Values rewrite_loop(const ir::Op& op);
  ir::Values rewrite_branch(const ir::Op& op);
  /// Removes the shadows that start at `first` from `results`, and gives them to the op's results
  /// at `positions`.
  void take_shadows(const ir::Op& op, const Positions& positions, ir::Values& results,
                    std::size_t first);

 private:
  ir::Values yielded_shadows(const ir::Block& block, const Positions& positions);

  ir::ValueSet chosen_;
  std::unordered_map<const ir::Value*, ir::Value*> shadows_;
};

}  // namespace adjoin::autodiff

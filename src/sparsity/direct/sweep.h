// The pass behind direct.h. It copies each op, and then emits the slopes of the op's result.
#pragma once

#include "ir/cloner.h"
#include "sparsity/direct/terms.h"

namespace adjoin::sparsity {

class DirectSweep : public ir::Cloner {
 public:
  /// `budget` limits the elements of all compile-time tables.
  DirectSweep(ir::Builder& builder, const ir::Function& source, std::int64_t budget);

  /// Copies the function's body, and gives the slopes of its result. Null for zeros.
  SharedSlopes run(const ir::Values& arguments);
  const std::vector<Store>& stores() const { return sweep_state_.stores; }

 protected:
  ir::Values rewrite(const ir::Op& op) override;

 private:
  struct Tangent {
    /// The scope that defines the value. It holds the value's terms, unless `slopes` is set.
    Scope* scope = nullptr;
    SharedSlopes slopes;
  };

  struct Accumulator {
    Scope* scope = nullptr;
    /// The `uncertain_depth_` at which the accumulator was opened.
    int uncertain_depth = 0;
    Additions additions;
  };

  // sweep.cpp
  bool is_active(const ir::Op& op) const;
  SharedSlopes slopes_of(const ir::Value* value);
  Terms terms_of(const ir::Value* value);
  /// The value's slopes in each run of this block. They are repeated if it is defined further out,
  /// and empty in runs that are not live.
  SharedSlopes slopes_in_each_run(const ir::Value* value);
  /// The same, but copied into stores of this block, which hold zero when the block does not run.
  SharedSlopes slopes_from_here(const ir::Value* value);
  void define(const ir::Value* value, SharedSlopes slopes);
  void define(const ir::Value* value, Slopes slopes);
  void differentiate_scalar(const ir::Op& op, ir::Value* result);
  void differentiate_by_rule(const ir::Op& call);
  void differentiate_long_sum(const ir::Op& op, ir::Value* result);
  ir::Values rewrite_loop(const ir::Op& op);
  ir::Values rewrite_branch(const ir::Op& op);

  // sweep_arrays.cpp
  void move_elements(const ir::Op& op);
  /// For each run of this block, the position in the value's `Slopes` of its first element, or of
  /// the first element of the part that `indices` select.
  std::vector<std::int64_t> starts_of(const ir::Value* value, const ir::Values& indices = {});
  Slopes part_of(const ir::Value* array, const ir::Values& indices, const ir::Type& part);
  Slopes updated(const ir::Op& op);
  Slopes stacked(const ir::Op& op);
  void accumulate(const ir::Value* accumulator, const ir::Value* part, const ir::Values& indices);

  const ir::Function& source_;
  ir::ValueSet active_;
  SweepState sweep_state_;
  Scope outermost_;
  Scope* scope_ = &outermost_;
  /// How many branches around the current op have a condition that is not known.
  int uncertain_depth_ = 0;
  ir::FlatMap<const ir::Value*, Tangent> tangents_;
  std::unordered_map<const ir::Value*, Accumulator> accumulators_;
};

/// The number of elements, which must be a constant.
std::int64_t size_of(const ir::Type& type);

}  // namespace adjoin::sparsity

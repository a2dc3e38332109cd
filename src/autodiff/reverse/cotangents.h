// Where the reverse sweep collects cotangents.
//
// A scalar's is a running sum in the innermost scope, which hands it out as a result. An array's
// lives in the scope that defines the array: a read anywhere below becomes an add to an accumulator
// there, so no loop or branch ever returns a dense cotangent for an array that it only reads.
#pragma once

#include <deque>
#include <unordered_map>

#include "autodiff/tangents.h"
#include "ir/ops/rules.h"

namespace adjoin::autodiff {

class ScopedCotangents : public ops::Cotangents {
 public:
  ScopedCotangents(ir::Builder& builder, Tangents& arithmetic, const ir::ValueSet& active)
      : builder_(builder), arithmetic_(arithmetic), active_(active) {}

  /// Starts a scope for the builder's block. It also collects for `adopted`, arrays from outside
  /// that pass through it. The first scope collects for everything that is defined before it.
  void enter(const ir::Values& adopted = {});
  /// `leave` ends the scope, and gives the totals that it holds for values from outside, in a fixed
  /// order.
  using Totals = std::vector<std::pair<ir::Value*, ir::Value*>>;
  Totals leave();

  /// Opens the accumulator if need be. `is_long` says that it may take more terms than f32 can add
  /// up, and it may then be in f64.
  ir::Value* accumulator_of(ir::Value* array, bool is_long = false);
  /// Collects a parameter's cotangent in the caller's accumulator, which stays open.
  void use_accumulator(const ir::Value* array, ir::Value* accumulator) {
    given_[array] = accumulator;
  }

  bool is_collected_here(const ir::Value* array) {
    return !given_.contains(array) && &scope_of(array) == &scopes_.back();
  }

  /// Whether this scope collects the array's cotangent and has none yet, so that a dense one could
  /// be taken as it is.
  bool can_take_whole(const ir::Value* array) {
    return is_collected_here(array) && !scopes_.back().entries.contains(array);
  }

  ir::Builder& builder() override { return builder_; }
  bool wants(const ir::Value* value) const override { return active_.contains(value); }
  bool counts_everywhere(const ir::Value* cotangent) const override {
    return arithmetic_.counts_everywhere(cotangent);
  }
  ir::Value* total(ir::Value* value) override;
  void add(ir::Value* value, ir::Value* cotangent) override;
  void add_at(ir::Value* array, ir::Value* cotangent, const ir::Values& indices) override;

 private:
  struct Entry {
    /// At most one of these two is set.
    ir::Value* dense = nullptr;
    ir::Value* accumulator = nullptr;
    /// An accumulator in f64, which there may be as well as one of the other two.
    ir::Value* wide_accumulator = nullptr;
  };

  struct Scope {
    ir::Block* block;
    ir::ValueSet adopted;
    std::unordered_map<const ir::Value*, Entry> entries;
    ir::Values order;
  };

  Scope& scope_of(const ir::Value* value);
  static Entry& entry(Scope& scope, ir::Value* value);
  void accumulate(ir::Value* array, ir::Value* cotangent, const ir::Values& indices);

  ir::Builder& builder_;
  Tangents& arithmetic_;
  const ir::ValueSet& active_;
  std::deque<Scope> scopes_;
  std::unordered_map<const ir::Value*, ir::Value*> given_;
};

}  // namespace adjoin::autodiff

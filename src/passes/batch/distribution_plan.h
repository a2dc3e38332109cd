// Decides how a loop without state, the batch, is distributed around its products (distribute.h).
#pragma once

#include <unordered_map>

#include "ir/analysis/flow.h"
#include "passes/batch/products.h"

namespace adjoin::passes {

/// What becomes of some ops of the batch's body.
struct Stage {
  enum class Kind : std::uint8_t {
    /// An op that is the same for all instances, and runs once.
    shared,
    /// Neighbouring ops that get a loop over the batch.
    instances,
    /// x[i] for a shared x and the batch's index i, which for all instances is x itself.
    row,
    /// A dot or a solve that becomes one for all instances.
    product,
    /// A `for` that changes places with the batch, because it holds such a product.
    loop,
    /// The opening or closing of an accumulator that is in use on both sides of a product. It gets
    /// an axis for the instances.
    accumulator,
  };

  Kind kind;
  std::vector<const ir::Op*> ops;
  /// The results of an `instances` stage that other stages use, and that it must therefore stack.
  ir::Values kept;
};

class DistributionPlan {
 public:
  /// Nothing if the loop has no product to batch, or cannot be distributed, or would do much more
  /// work for it.
  static std::optional<DistributionPlan> of(const ir::Op& batch);

  /// Of the batch's body, or of that of a `loop` stage.
  const std::vector<Stage>& stages(const ir::Block& block) const { return stages_.at(&block); }
  /// Whether a value in one of those blocks differs between instances.
  bool varies(const ir::Value* value) const { return varying_.contains(value); }
  std::optional<BatchOperand> batch_operand(const ir::Op& op) const;
  /// The memory that the stacked values take for each instance.
  double bytes_for_each_instance() const { return bytes_; }

 private:
  /// For one instance, in one run of a block.
  struct Costs {
    double product_work = 0;
    /// Elements that the instances only pass on or update, but that must now be copied.
    double copied_elements = 0;
    double bytes = 0;
  };

  explicit DistributionPlan(const ir::Op& batch);

  std::optional<Costs> plan_block(const ir::Block& block);
  std::optional<Costs> plan_inner_loop(const ir::Op& op);
  Stage::Kind classify(const ir::Op& op, Costs& costs);
  bool is_shared(const ir::Op& op) const;
  bool has_shared_sizes(const ir::Value* value) const;
  bool find_kept_values(const ir::Block& block, std::vector<Stage>& stages, Costs& costs) const;

  const ir::Op* batch_;
  bool surely_runs_;
  ir::ValueSet varying_;
  std::unordered_map<const ir::Block*, std::vector<Stage>> stages_;
  double bytes_ = 0;
};

/// Whether a dot or a routine stands in the block, or in the `for` loops within it.
bool has_products(const ir::Block& block);

}  // namespace adjoin::passes

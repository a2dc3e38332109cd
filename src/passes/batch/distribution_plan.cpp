#include "passes/batch/distribution_plan.h"

#include <algorithm>

#include "ir/analysis/queries.h"
#include "ir/analysis/ranges.h"
#include "ir/loop.h"
#include "ir/op_info.h"

namespace adjoin::passes {
namespace {

using namespace ir;
using StageKind = Stage::Kind;

bool splits_the_batch(StageKind kind) {
  return kind == StageKind::product || kind == StageKind::loop;
}

/// Distribution changes the order in which the instances add to an accumulator.
bool adds_in_a_fixed_order(const Op& batch) {
  bool found = false;
  walk(*batch.regions[0], [&](const Op& op) {
    for (const Value* reference : written_references(op))
      found |= reference->op && is_reproducible(reference->op->attributes);
  });
  return found;
}

bool is_only_added_to(const Value* accumulator) {
  bool is_plain = true;
  walk(*accumulator->block, [&](const Op& op) {
    if (op.code != OpCode::acc_add && op.code != OpCode::acc_close)
      is_plain &= std::ranges::count(op.operands, accumulator) == 0;
  });
  return is_plain;
}

/// Marks the accumulators that are open across a product. False if another kind of reference is.
bool lift_accumulators(const Block& block, std::vector<StageKind>& kinds) {
  for (std::size_t last = 0; last < kinds.size(); ++last) {
    const Op& close = *block.ops[last];
    if (close.code != OpCode::acc_close && close.code != OpCode::tape_close) continue;
    const Value* reference = close.operands[0];
    const std::size_t first = std::ranges::find(block.ops, reference->op) - block.ops.begin();
    if (std::ranges::none_of(std::span(kinds).subspan(first, last - first), splits_the_batch))
      continue;
    if (close.code == OpCode::tape_close || !is_only_added_to(reference)) return false;
    kinds[first] = kinds[last] = StageKind::accumulator;
  }
  return true;
}

/// Shared ops and rows need nothing from an `instances` stage, so they go before it and do not end
/// it.
std::vector<Stage> group_into_stages(const Block& block, const std::vector<StageKind>& kinds) {
  std::vector<Stage> stages;
  for (std::size_t k = 0; k < kinds.size(); ++k) {
    const bool is_open = !stages.empty() && stages.back().kind == StageKind::instances;
    if (is_open && kinds[k] == StageKind::instances) {
      stages.back().ops.push_back(block.ops[k]);
    } else {
      const bool goes_before =
          is_open && (kinds[k] == StageKind::shared || kinds[k] == StageKind::row);
      stages.insert(stages.end() - (goes_before ? 1 : 0), {kinds[k], {block.ops[k]}});
    }
  }
  return stages;
}

}  // namespace

bool has_products(const Block& block) {
  return std::ranges::any_of(block.ops, [](const Op* op) {
    return op->code == OpCode::dot || op->code == OpCode::routine ||
           (op->code == OpCode::for_loop && has_products(*op->regions[0]));
  });
}

DistributionPlan::DistributionPlan(const Op& batch)
    : batch_(&batch),
      surely_runs_(Ranges().of(Loop(batch).count()).low > 0),
      varying_{Loop(batch).index()} {}

std::optional<DistributionPlan> DistributionPlan::of(const Op& batch) {
  if (!has_products(*batch.regions[0]) || has_ordered_effects(batch) ||
      adds_in_a_fixed_order(batch))
    return std::nullopt;
  DistributionPlan plan(batch);
  const std::optional<Costs> costs = plan.plan_block(*batch.regions[0]);
  if (!costs) return std::nullopt;
  plan.bytes_ = costs->bytes;
  return plan;
}

std::optional<BatchOperand> DistributionPlan::batch_operand(const Op& op) const {
  return passes::batch_operand(op, [&](const Value* value) { return varies(value); });
}

std::optional<DistributionPlan::Costs> DistributionPlan::plan_block(const Block& block) {
  Costs costs;
  std::vector<StageKind> kinds;
  kinds.reserve(block.ops.size());
  for (const Op* op : block.ops) {
    const StageKind kind = kinds.emplace_back(classify(*op, costs));
    if (kind != StageKind::shared && kind != StageKind::loop)
      varying_.insert(op->results.begin(), op->results.end());
  }
  if (std::ranges::none_of(kinds, splits_the_batch) || !lift_accumulators(block, kinds))
    return std::nullopt;
  std::vector<Stage> stages = group_into_stages(block, kinds);
  if (!find_kept_values(block, stages, costs) || costs.copied_elements > costs.product_work)
    return std::nullopt;
  stages_[&block] = std::move(stages);
  return costs;
}

/// State varies if its initial or its next value does, so the body is planned until no more is
/// found to.
std::optional<DistributionPlan::Costs> DistributionPlan::plan_inner_loop(const Op& op) {
  const Loop loop(op);
  if (varies(loop.count()) || !has_products(*loop.body()) ||
      !std::ranges::all_of(op.results,
                           [&](const Value* result) { return has_shared_sizes(result); }))
    return std::nullopt;
  const auto find_varying_state = [&] {
    bool found = false;
    for (std::size_t k = 0; k < loop.state_count(); ++k) {
      // The final value varies already if an earlier round of an outer loop could not plan this
      // one.
      if (varies(loop.initial(k)) || varies(loop.next(k)) || varies(loop.final(k)))
        found |= varying_.insert(loop.state(k)).second;
    }
    return found;
  };
  find_varying_state();
  std::optional<Costs> costs = plan_block(*loop.body());
  while (find_varying_state()) costs = plan_block(*loop.body());
  if (!costs) return std::nullopt;
  for (std::size_t k = 0; k < op.results.size(); ++k) {
    const bool is_state = k < loop.state_count();
    if (!varies(is_state ? loop.state(k) : loop.body()->yields[k])) continue;
    varying_.insert(op.results[k]);
    costs->bytes += estimate_bytes(loop.body()->yields[k]->type) *
                    (is_state ? 1 : estimate_size({DType::f64, {loop.count()}}));
  }
  return costs;
}

StageKind DistributionPlan::classify(const Op& op, Costs& costs) {
  if (is_shared(op)) return StageKind::shared;
  const Loop batch(*batch_);
  if (op.code == OpCode::index && op.operands.size() == 2 && op.operands[1] == batch.index() &&
      op.result()->type.is_array() && !varies(op.operands[0]) &&
      op.operands[0]->type.dims[0] == Dim(batch.count()))
    return StageKind::row;
  if (const auto batched = batch_operand(op);
      batched && has_shared_sizes(op.operands[batched->position])) {
    costs.product_work += estimate_size(op.operands[batched->position == 0 ? 1 : 0]->type) *
                          static_cast<double>(batched->lines);
    costs.bytes += estimate_bytes(op.result()->type);
    return StageKind::product;
  }
  if (const auto inner = op.code == OpCode::for_loop ? plan_inner_loop(op) : std::nullopt) {
    costs.product_work += inner->product_work * estimate_size({DType::f64, {Loop(op).count()}});
    costs.bytes += inner->bytes;
    return StageKind::loop;
  }
  return StageKind::instances;
}

/// An op that can fail must not run for a batch that turns out to be empty.
bool DistributionPlan::is_shared(const Op& op) const {
  return is_pure(op) && (surely_runs_ || (traits_of(op) & may_fail) == 0) &&
         std::ranges::none_of(free_values(op), [&](const Value* value) { return varies(value); });
}

bool DistributionPlan::has_shared_sizes(const Value* value) const {
  bool are_shared = true;
  for_each_size(value->type, [&](const Value* size) { are_shared &= !varies(size); });
  return are_shared;
}

/// False if one of them cannot be stacked.
bool DistributionPlan::find_kept_values(const Block& block, std::vector<Stage>& stages,
                                        Costs& costs) const {
  std::unordered_map<const Op*, Stage*> stage_of;
  for (Stage& stage : stages) {
    for (const Op* op : stage.ops) stage_of[op] = &stage;
  }
  ValueSet kept;
  bool can_stack = true;
  const auto keep = [&](Value* value, const Stage* user, bool is_copied_anyway) {
    const auto maker = stage_of.find(value->op);
    if (maker == stage_of.end() || maker->second == user ||
        maker->second->kind != StageKind::instances || !kept.insert(value).second)
      return;
    maker->second->kept.push_back(value);
    can_stack &= !value->type.is_reference() && has_shared_sizes(value);
    if (is_copied_anyway) return;
    costs.bytes += estimate_bytes(value->type);
    const double size = estimate_size(value->type);
    if (estimate_work(*value->op) < size || updated_array(value)) costs.copied_elements += size;
  };
  for (Value* value : block.yields) keep(value, nullptr, &block == batch_->regions[0]);
  for (const Stage& stage : stages) {
    for (const Op* op : stage.ops) {
      for (Value* value : free_values(*op)) keep(value, &stage, false);
    }
  }
  return can_stack;
}

}  // namespace adjoin::passes

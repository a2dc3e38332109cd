#include "loops/schedule/speculate_guards.h"

#include <algorithm>
#include <array>
#include <bit>
#include <ranges>

#include "ir/analysis/flow.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "loops/lanes/lane_analysis.h"
#include "loops/lanes/loop_costs.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// With fewer, the gain is not worth compiling a second copy.
constexpr std::size_t least_guards = 64;
/// Each result takes a register until the test, and may take an addition.
constexpr std::size_t least_guards_for_each_result = 2;
/// The fewest terms of a sum that pay for the test after it.
constexpr double least_terms = 16;

bool is_guarded(const Op& op) {
  return op.code == OpCode::guarded_mul || op.code == OpCode::guarded_div;
}

bool carries_nan(const Op& op) {
  constexpr std::array codes = {OpCode::add,         OpCode::sub,         OpCode::mul,
                                OpCode::div,         OpCode::neg,         OpCode::fma,
                                OpCode::guarded_mul, OpCode::guarded_div, OpCode::select};
  return std::ranges::count(codes, op.code) > 0 && op.result()->type.is_scalar() &&
         is_float(op.result()->dtype());
}

/// Arrays do not change, and a read stays behind its checks since it uses their results.
bool can_move_up(const Op& op) {
  if (op.code == OpCode::index) return op.operands[0]->type.is_array();
  return info(op).has(elementwise) && !(traits_of(op) & may_fail);
}

/// A block's ops in three parts, each of which uses only those before it.
struct Parts {
  std::vector<Op*> before;
  /// Guarded ops, and the arithmetic that follows from them.
  std::vector<Op*> stretch;
  std::vector<Op*> after;
};

/// Ops that are uniform across `lanes` keep their guards, since the branch would make them vary.
Parts divide(const std::vector<Op*>& ops, const LaneAnalysis* lanes) {
  Parts parts;
  ValueSet in_stretch;
  ValueSet in_after;
  for (Op* op : ops) {
    const Values uses = free_values(*op);
    const auto uses_any = [&](const ValueSet& values) {
      return std::ranges::any_of(uses, [&](const Value* x) { return values.contains(x); });
    };
    const bool starts_stretch = is_guarded(*op) && !(lanes && lanes->is_uniform(op->result()));
    const bool follows_stretch = starts_stretch || uses_any(in_stretch);
    const bool must_wait = uses_any(in_after);
    if (!must_wait && follows_stretch && carries_nan(*op)) {
      parts.stretch.push_back(op);
      in_stretch.insert(op->result());
    } else if (!must_wait && !follows_stretch && (parts.after.empty() || can_move_up(*op))) {
      parts.before.push_back(op);
    } else {
      parts.after.push_back(op);
      in_after.insert(op->results.begin(), op->results.end());
    }
  }
  return parts;
}

template <class Visit>
void for_each_later_use(const Parts& parts, Block& block, const Visit& visit) {
  for (Op* op : parts.after) {
    walk(*op, [&](Op& inner) {
      std::ranges::for_each(inner.operands, visit);
      for (Block* region : inner.regions) std::ranges::for_each(region->yields, visit);
    });
  }
  std::ranges::for_each(block.yields, visit);
}

Values results_of_stretch(const Parts& parts, Block& block) {
  ValueSet used;
  for_each_later_use(parts, block, [&](const Value* x) { used.insert(x); });
  Values results;
  for (const Op* op : parts.stretch) {
    if (used.contains(op->result())) results.push_back(op->result());
  }
  return results;
}

bool is_guarded_term(const Value* term) {
  if (const Op* negation = term->defined_by(OpCode::neg)) term = negation->operands[0];
  return term->defined_by(OpCode::guarded_mul) != nullptr;
}

class Unguarder : public Cloner {
 public:
  using Cloner::Cloner;

 protected:
  Values rewrite(const Op& op) override {
    const Values x = (*this)(op.operands);
    if (is_guarded(op)) {
      return {builder().emit(op.code == OpCode::guarded_mul ? OpCode::mul : OpCode::div, x)};
    }
    // The back end fuses a guarded product with its sum, so the unguarded one must round alike.
    if (op.code != OpCode::add || std::ranges::none_of(op.operands, is_guarded_term))
      return copy(op);
    for (const std::size_t side : {1, 0}) {
      if (const Op* negation = x[side]->defined_by(OpCode::neg))
        return {builder().sub_fused(x[1 - side], negation->operands[0])};
    }
    return {builder().add_fused(x[0], x[1])};
  }
};

/// The results that must be tested for NaN. A result that flows into a tested one is covered by it.
Values results_to_test(const std::vector<Op*>& stretch, const Values& results) {
  const ValueSet is_result(results.begin(), results.end());
  ValueSet seen;
  Values tested;
  for (const Op* op : stretch | std::views::reverse) {
    if (is_result.contains(op->result()) && seen.insert(op->result()).second)
      tested.push_back(op->result());
    if (seen.contains(op->result()) && op->code != OpCode::select)
      seen.insert(op->operands.begin(), op->operands.end());
  }
  return tested;
}

/// NaN if any of them is. Infinities of both signs give a false alarm, which only takes time.
Value* sum_in_pairs(Builder& builder, std::span<Value* const> values) {
  if (values.size() == 1) return values.front();
  Value* first = sum_in_pairs(builder, values.first(values.size() / 2));
  Value* second = sum_in_pairs(builder, values.subspan(values.size() / 2));
  return builder.emit(OpCode::add, {first, builder.cast(second, first->dtype())});
}

/// Appends the stretch to the builder's block, and gives what stands for its results.
Values emit_speculated(Builder& builder, const std::vector<Op*>& stretch, const Values& results) {
  Unguarder unguarded(builder);
  for (const Op* op : stretch) unguarded.copy_op(*op);
  Value* total = sum_in_pairs(builder, unguarded(results_to_test(stretch, results)));
  const auto guarded = [&] {
    for (Op* op : stretch) move_to_end(*op, *builder.block());
    return results;
  };
  return builder.branch(builder.emit(OpCode::ne, {total, total}), guarded,
                        [&] { return unguarded(results); });
}

std::size_t count_guards(const std::vector<Op*>& ops) {
  return std::ranges::count_if(ops, [](const Op* op) { return is_guarded(*op); });
}

bool speculate_once(Function& function, Block& block, const LaneAnalysis* lanes) {
  if (count_guards(block.ops) < least_guards) return false;
  const Parts parts = divide(block.ops, lanes);
  const Values results = results_of_stretch(parts, block);
  const std::size_t needed = std::max(least_guards, least_guards_for_each_result * results.size());
  if (results.empty() || count_guards(parts.stretch) < needed) return false;

  Builder builder(function, parts.stretch.front()->where);
  const Builder::Scope scope(builder, &block);
  block.ops = parts.before;
  Cloner outcomes(builder);
  outcomes.bind(results, emit_speculated(builder, parts.stretch, results));
  block.ops.insert(block.ops.end(), parts.after.begin(), parts.after.end());
  for_each_later_use(parts, block, [&](Value*& x) { x = x->is_constant() ? x : outcomes(x); });
  return true;
}

/// A loop that does little but add up guarded products, as that of a dot does.
bool is_guarded_sum(const Op& op, const LaneAnalysis* lanes) {
  if (op.code != OpCode::for_loop || !Loop(op).is_tabulate() || op.results.empty() ||
      expected_trip_count(op) < least_terms)
    return false;
  const Loop loop(op);
  for (std::size_t k = 0; k < loop.output_count(); ++k) {
    if (loop.combine(k) != Combine::sum || !is_guarded_term(loop.output(k)) ||
        (lanes && lanes->is_uniform(loop.combined(k))))
      return false;
  }
  return std::ranges::all_of(loop.body()->ops, [](const Op* inner) {
    return inner->code == OpCode::index || carries_nan(*inner) ||
           (info(*inner).has(elementwise) && !is_float(inner->operands[0]->dtype()));
  });
}

/// Makes the loop the guarded side of a branch, which takes over its results.
void speculate_sum(Function& function, Op& loop) {
  Builder builder(function, loop.where);
  const Builder::Scope scope(builder, loop.block, &loop);
  Unguarder unguarded(builder);
  unguarded.copy_op(loop);
  const Values fast = unguarded(loop.results);
  Value* total = sum_in_pairs(builder, fast);
  Block* again = builder.region({}, [&](const Values&) {
    Cloner guarded(builder);
    guarded.copy_op(loop);
    return guarded(loop.results);
  });
  Block* done = builder.region({}, [&](const Values&) { return Values(fast); });
  loop.operands.assign(1, builder.emit(OpCode::ne, {total, total}));
  loop.code = OpCode::branch;
  loop.attributes = BranchAttributes();
  loop.regions = {again, done};
  for (Block* side : loop.regions) side->owner = &loop;
}

class Speculator {
 public:
  Speculator(Function& function, const Machine& machine) : function_(function), machine_(machine) {}

  /// Inner blocks come first, so that the guarded copies are not visited.
  bool visit(Block& block, const LaneAnalysis* lanes) {
    bool changed = false;
    for (Op* op : std::vector(block.ops)) {
      if (is_guarded_sum(*op, lanes)) {
        speculate_sum(function_, *op);
        changed = true;
      } else if (lanes_of(*op) > 0) {
        changed |= visit_in_lanes(*op);
      } else {
        for (Block* region : op->regions) changed |= visit(*region, lanes);
      }
    }
    return speculate_once(function_, block, lanes) || changed;
  }

 private:
  bool visit_in_lanes(Op& loop) {
    Block& body = *loop.regions[0];
    if (!contains(body, OpCode::guarded_mul)) return false;
    const LaneAnalysis lanes(loop);
    if (!visit(body, &lanes)) return false;
    // A body with a branch cannot have an arbitrary number of lanes (`can_have_any_width`).
    int& width = loop.as<LoopAttributes>().lanes;
    if (!std::has_single_bit(static_cast<unsigned>(width)))
      width = std::min(width, native_lanes(loop, machine_));
    return true;
  }

  Function& function_;
  const Machine& machine_;
};

}  // namespace

void speculate_guards(Function& function, const Machine& machine) {
  Speculator(function, machine).visit(*function.body(), nullptr);
}

}  // namespace adjoin::loops

#include "loops/lanes/rare_branches.h"

#include "ir/analysis/queries.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "loops/lanes/lane_analysis.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// autodiff/extrema.h writes this test as `not (term < maximum)`.
bool acts_only_for_extremum(const Op& branch) {
  const Op* negation = branch.operands[0]->defined_by(OpCode::bit_not);
  const Op* test = negation ? negation->operands[0]->defined_by(OpCode::lt) : nullptr;
  return test && test->as<ConditionAttributes>().at_a_kink && branch.results.empty() &&
         branch.regions[1]->ops.empty();
}

bool only_adds_to_shared_accumulators(const Block& side, const LaneAnalysis& lanes) {
  bool adds = false;
  bool is_plain = true;
  walk(side, [&](const Op& op) {
    const bool is_shared_add = op.code == OpCode::acc_add && !lanes.is_local(op.operands[0]);
    adds |= is_shared_add;
    is_plain &= is_shared_add || op.code == OpCode::index || op.code == OpCode::for_loop ||
                info(op).has(elementwise);
  });
  return adds && is_plain;
}

bool mark_branches_in(const Op& loop) {
  std::vector<Op*> candidates;
  walk(*loop.regions[0], [&](Op& op) {
    if (op.code == OpCode::branch && acts_only_for_extremum(op)) candidates.push_back(&op);
  });
  if (candidates.empty()) return false;
  const LaneAnalysis lanes(loop);
  std::erase_if(candidates, [&](const Op* branch) {
    return !lanes.diverges(*branch) ||
           !only_adds_to_shared_accumulators(*branch->regions[0], lanes);
  });
  for (Op* branch : candidates) branch->as<BranchAttributes>().lane_by_lane = true;
  return !candidates.empty();
}

}  // namespace

bool mark_rare_branches(Function& function) {
  bool has_marked = false;
  walk(*function.body(), [&](const Op& op) {
    if (lanes_of(op) > 0) has_marked |= mark_branches_in(op);
  });
  return has_marked;
}

}  // namespace adjoin::loops

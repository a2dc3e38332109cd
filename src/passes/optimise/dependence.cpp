#include "passes/optimise/dependence.h"

#include <algorithm>

#include "ir/analysis/queries.h"
#include "ir/op_info.h"

namespace adjoin::passes {
namespace {

using namespace ir;

bool any_in(const auto& values, const ValueSet& set) {
  return std::ranges::any_of(values, [&](const Value* value) { return set.contains(value); });
}

/// What a growing set of ops does, so that testing one op against all of them is one step.
class Group {
 public:
  void add(const Op& op, const Dependences::Summary& summary) {
    results_.insert(op.results.begin(), op.results.end());
    uses_.insert(summary.uses.begin(), summary.uses.end());
    is_stateful_ |= summary.is_stateful;
    may_fail_ |= summary.may_fail;
  }

  bool precedes(const Dependences::Summary& later) const {
    return any_in(later.uses, results_) || any_in(later.references, uses_) ||
           any_in(later.overwritten, uses_) || (later.is_stateful && (is_stateful_ || may_fail_)) ||
           (later.may_fail && is_stateful_);
  }

 private:
  ValueSet results_;
  ValueSet uses_;
  bool is_stateful_ = false;
  bool may_fail_ = false;
};

}  // namespace

const Dependences::Summary& Dependences::summary(const Op& op) {
  const auto [found, is_new] = summaries_.try_emplace(&op);
  Summary& summary = found->second;
  if (!is_new) return summary;
  for (Value* value : free_values(op)) {
    summary.uses.insert(value);
    if (value->type.is_reference()) summary.references.push_back(value);
  }
  summary.overwritten = overwritten_arrays(op);
  const unsigned traits = traits_of(op);
  summary.is_stateful = (traits & stateful) != 0;
  summary.may_fail = (traits & may_fail) != 0;
  return summary;
}

bool Dependences::depends(const Op& later, const Op& earlier) {
  Group group;
  group.add(earlier, summary(earlier));
  return group.precedes(summary(later));
}

std::optional<std::size_t> Dependences::bring_together(std::vector<Op*>& ops, std::size_t first,
                                                       std::size_t second) {
  Group from_first;
  from_first.add(*ops[first], summary(*ops[first]));
  Group followers;
  std::vector<Op*> before;
  std::vector<Op*> after;
  for (std::size_t k = first + 1; k < second; ++k) {
    const Summary& between = summary(*ops[k]);
    const bool follows = from_first.precedes(between) || followers.precedes(between);
    if (follows) followers.add(*ops[k], between);
    (follows ? after : before).push_back(ops[k]);
  }
  if (followers.precedes(summary(*ops[second]))) return std::nullopt;
  const std::size_t position = first + before.size();
  before.push_back(ops[first]);
  before.push_back(ops[second]);
  std::ranges::copy(after, std::ranges::copy(before, ops.begin() + std::ptrdiff_t(first)).out);
  return position;
}

}  // namespace adjoin::passes

#include "autodiff/reverse/log_plan.h"

#include <algorithm>

#include "autodiff/activity.h"
#include "autodiff/reverse/in_place.h"
#include "ir/analysis/queries.h"
#include "ir/loop.h"

namespace adjoin::autodiff {
namespace {

using namespace ir;

/// A checkpoint is meant to run again, and a custom rule needs its arguments whole, so neither is
/// logged as other calls are.
bool is_plain_call(const Op& op) {
  if (op.code != OpCode::call || is_derivative_only(op.attributes)) return false;
  const Properties& properties = op.callee()->properties();
  return !properties.is_checkpoint && !properties.rule.exists();
}

/// A callee that calls nothing else is simply run again, since that at most doubles its cost.
bool cannot_run_again(const Op& op) {
  if (is_derivative_only(op.attributes)) return false;
  if (is_effect(op)) return true;
  if (op.code == OpCode::call && !written_references(op).empty()) return true;
  return is_plain_call(op) && !callees(*op.callee()).empty();
}

}  // namespace

LogPlan::LogPlan(const Function& function, const Positions& unread) {
  find_arrays(function, unread);
  walk(*function.body(), [&](const Op& op) {
    if (!op.regions.empty()) return;
    Entry entry = plan(op);
    if (!entry.logs_results && entry.whole_operands.empty()) return;
    entries_[&op] = std::move(entry);
    const Op* around = op.block->owner;
    while (around && entries_.try_emplace(around).second) around = around->block->owner;
  });
}

void LogPlan::find_arrays(const Function& function, const Positions& unread) {
  Values sources = pick(function.parameters(), unread);
  Values from_recursions;
  // The order of the walk matters: it meets a loop before the ops in it, and a call before the
  // closing of the accumulators that the call is given.
  walk(*function.body(), [&](const Op& op) {
    if (is_loop(op))
      for (const Value* array : arrays_updated_in_place(op)) loop_state_.insert(array);
    if (is_call(op)) passed_to_calls_.insert(op.operands.begin(), op.operands.end());
    if (closes_what_a_call_wrote(op) && loop_state_.contains(op.result()))
      sources.push_back(op.result());
    if (!is_plain_call(op)) return;
    const Properties& callee = op.callee()->properties();
    for (const auto& [k, result] : callee.overwrites) {
      if (result && is_worth_leaving_unread(op, op.operands[k]))
        sources.push_back(op.results[*result]);
    }
    for (Value* result : op.results) {
      if (callee.may_recurse && is_too_large_to_save(result->type, 0))
        from_recursions.push_back(result);
    }
  });
  if (sources.empty() && from_recursions.empty()) return;
  const FlowGraph forms = array_forms(*function.body());
  // An array that a recursion hands up would be logged whole at every level.
  const ValueSet returned = forms.feeding(function.results());
  std::ranges::copy_if(from_recursions, std::back_inserter(sources),
                       [&](const Value* array) { return returned.contains(array); });
  missing_ = forms.made_from(sources);
}

bool LogPlan::closes_what_a_call_wrote(const Op& op) const {
  return (op.code == OpCode::acc_close || op.code == OpCode::tape_close) &&
         passed_to_calls_.contains(op.operands[0]);
}

bool LogPlan::is_worth_leaving_unread(const Op& call, const Value* operand) const {
  if (loop_state_.contains(operand)) return true;
  const Properties& callee = call.callee()->properties();
  const auto names_it = [&](const Overwrite& overwrite) {
    return call.operands[overwrite.parameter] == operand;
  };
  // The work of one level of a recursion is not known, so it is taken to be none.
  return callee.may_recurse && is_too_large_to_save(operand->type, 0) &&
         std::ranges::any_of(callee.overwrites, names_it);
}

LogPlan::Entry LogPlan::plan(const Op& op) const {
  // What a call adds to an accumulator or tape is not added again, so its closed value is logged.

  Entry entry{.logs_results = cannot_run_again(op) || closes_what_a_call_wrote(op)};
  if (!reads_values(op) || (is_effect(op) && !is_call(op))) return entry;
  for (std::size_t k = 0; k < op.operands.size(); ++k) {
    const Value* operand = op.operands[k];
    if (!operand->type.is_array()) continue;
    const bool is_missing = missing_.contains(operand);
    if (is_plain_call(op) && (is_missing || is_worth_leaving_unread(op, operand))) {
      entry.logs_results = true;
      entry.unread_operands.push_back(k);
      entry.is_given_loop_state |= loop_state_.contains(operand);
    } else if (is_missing && op.code == OpCode::index) {
      entry.logs_results = true;
    } else if (is_missing) {
      entry.whole_operands.push_back(k);
    }
  }
  return entry;
}

}  // namespace adjoin::autodiff

// Decides what a function writes to the log of call_tape.h, so that its writer and reader agree.
//
// The log has the results of effects and of calls that would be costly to run again. An array that
// is updated in place across a call is not logged whole, nor kept: each read of it is logged, and
// the reader has no need of the array itself. That keeps an update O(1) in reverse.
#pragma once

#include <unordered_map>

#include "autodiff/derivative.h"
#include "ir/analysis/flow.h"

namespace adjoin::autodiff {

class LogPlan {
 public:
  struct Entry {
    bool logs_results = false;
    /// Arrays that the replay will not have, and that are therefore logged whole before the op.
    Positions whole_operands;
    /// A call's operands whose reads the callee logs.
    Positions unread_operands;
    bool is_given_loop_state = false;
  };

  /// The replay, which reads the log, will not have the parameters at `unread`.
  LogPlan(const ir::Function& function, const Positions& unread);

  /// Whether the op, or one in its regions, has an entry in the log.
  bool uses_log(const ir::Op& op) const { return entries_.contains(&op); }
  const Entry& entry(const ir::Op& op) const { return entries_.at(&op); }
  bool is_logged_call(const ir::Op& op) const {
    return op.code == ir::OpCode::call && uses_log(op) && entry(op).logs_results;
  }

  /// Whether the replay does without this array, so that it is never logged as a result.
  bool is_missing(const ir::Value* array) const { return missing_.contains(array); }

 private:
  void find_arrays(const ir::Function& function, const Positions& unread);
  bool is_worth_leaving_unread(const ir::Op& call, const ir::Value* operand) const;
  bool closes_what_a_call_wrote(const ir::Op& op) const;
  Entry plan(const ir::Op& op) const;

  ir::ValueSet loop_state_;
  ir::ValueSet passed_to_calls_;

  ir::ValueSet missing_;
  std::unordered_map<const ir::Op*, Entry> entries_;
};

}  // namespace adjoin::autodiff

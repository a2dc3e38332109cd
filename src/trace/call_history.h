// What a trace remembers of the calls of `function`, `checkpoint` and the custom functions.
//
// What a named function captures may change between its calls, so each call traces it again. If
// that gives the same IR as before, the earlier function is called with this call's captures, so it
// is still differentiated and compiled once.
//
// Retracing at every call could take exponential time: thirty functions that each call the next
// twice would be traced 2^30 times. So calls are grouped into *rounds*, within which captures are
// assumed not to change. A function that leads to many calls, or back into a recursion, is traced
// only once in a round. A new round starts at each call that is made:
//  - from outside any named function, or from the outermost one;
//  - from a function that is being traced for the first time; or
//  - from a function that has been seen to change captures.
#pragma once

#include <memory>
#include <optional>

#include "adjoin/jit.h"
#include "trace/equivalence.h"

namespace adjoin::trace {

/// A definition traced at one set of argument types.
struct FunctionInstance {
  const ir::Function* function = nullptr;
  /// The values that it captured in this call. Set only once the function is defined.
  std::optional<ir::Values> captures;
  /// Known from the start if they are declared, and otherwise once the body is traced. Their sizes
  /// are constants, captured values, or among `sizes`.
  std::optional<ir::Types> result_types;
  ir::Values sizes;
  std::shared_ptr<const void> result_pattern;
  std::string result_structure;
  std::vector<bool> result_is_weak;
};

/// The history of one named function at one set of argument types.
struct NamedRecord {
  /// Keeps the function alive, so that its address, which is part of the key, is not reused.
  std::shared_ptr<const void> identity;
  std::optional<FunctionInstance> latest;
  /// Earlier instances that were not defined yet, to fall back on if `latest` is abandoned.
  std::vector<FunctionInstance> undefined;
  std::uint64_t round = 0;
  /// How many calls would be traced if nothing were reused.
  double expanded_calls = 0;
  /// The last few distinct functions that tracing it has given.
  std::vector<const ir::Function*> versions;
  /// Whether it has called one function twice, with different captures.
  bool changes_captures = false;
};

/// The state, besides its operands, that emitting an op depends on.
struct TracePlace {
  ir::Block* block = nullptr;
  std::unordered_map<const ir::Value*, ir::Value*> checked_sizes;
};

/// A call that is being traced.
struct OpenCall {
  std::string key;
  FunctionInstance instance;
  /// Null for `checkpoint` and the custom functions.
  NamedRecord* record = nullptr;
  bool is_custom = false;
  bool is_repeat = false;
  bool has_recursed = false;
  double expanded_calls = 1;
  std::unordered_map<const NamedRecord*, FunctionInstance> callees;
  /// Where the call began, and its body as traced again from there at each recursive call.
  TracePlace start;
  std::vector<const ir::Block*> inner_bodies;
};

class CallHistory {
 public:
  /// The open call with this key, or null. If there is one, the new call is recursive.
  OpenCall* find_open(const std::string& key) const;
  /// Whether a named function is being traced, and whether it has been traced before.
  bool is_in_named_function() const { return caller() != nullptr; }
  bool is_repeating() const { return is_checking_recursion || (caller() && caller()->is_repeat); }

  /// Begins a call of a named function.
  NamedRecord& look_up(const std::string& key, std::shared_ptr<const void> identity);
  /// Whether this call may reuse `record.latest` without tracing, provided that it is in scope.
  bool is_fresh(const NamedRecord& record) const;
  /// Records what a call has traced. If an earlier function is equivalent, the call uses that one.
  void keep(OpenCall& call) const;
  /// Ends a call of a named function, which called `record.latest`.
  void note_call(const NamedRecord& record) const;
  /// Drops the instances of functions that will never be defined.
  void forget(const std::vector<const ir::Function*>& lost);

  /// Outermost first.
  std::vector<OpenCall*> open;
  OpenBodies bodies;
  std::uint64_t count = 0;
  /// Whether part of a recursion that is still open is being traced again.
  bool is_checking_recursion = false;

 private:
  /// The innermost named function that is open, or null.
  OpenCall* caller() const;

  std::unordered_map<std::string, NamedRecord> records_;
  std::uint64_t round_ = 0;
};

}  // namespace adjoin::trace

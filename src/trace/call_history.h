// What a trace remembers of the calls of `function`, `checkpoint` and the custom functions.
//
// What a named function captures may change between its calls, so each call traces it again. If
// that writes the same IR as before, the earlier function is called, with this call's captures, and
// so it is still differentiated and compiled once.
//
// Thirty functions that each call the next twice would thus be traced 2^30 times. So calls are
// divided into rounds, in each of which a function that leads to many calls, or back into a
// recursion, is traced once. A round ends at any call before which a capture may have changed: one
// from outside any named function or from the outermost, from a function that is new, or from one
// that has been seen to change captures.
#pragma once

#include <memory>
#include <optional>

#include "adjoin/jit.h"
#include "trace/equivalence.h"

namespace adjoin::trace {

/// A definition traced at one set of argument types.
struct FunctionInstance {
  const ir::Function* function = nullptr;
  /// What it captured this time. Only a function that is defined has them yet.
  std::optional<ir::Values> captures;
  /// Known from the start if they are declared, and otherwise once the body is traced. Their sizes
  /// are constants, captured values, or among `sizes`.
  std::optional<ir::Types> result_types;
  ir::Values sizes;
  std::shared_ptr<const void> result_pattern;
  std::string result_structure;
  std::vector<bool> result_is_weak;
};

/// Of one named function at one set of argument types.
struct NamedRecord {
  /// Keeps the address in the key from being used again.
  std::shared_ptr<const void> identity;
  std::optional<FunctionInstance> latest;
  /// Those before it that were not defined yet, to fall back on if it is abandoned.
  std::vector<FunctionInstance> undefined;
  std::uint64_t round = 0;
  /// How many calls tracing it in full would make.
  double expanded_calls = 0;
  /// The last few different functions that it has been.
  std::vector<const ir::Function*> versions;
  /// Whether two of its calls of one function have found different captures.
  bool changes_captures = false;
};

/// What an op that is emitted depends on, besides its operands.
struct TracePlace {
  ir::Block* block = nullptr;
  std::unordered_map<const ir::Value*, ir::Value*> checked_sizes;
};

/// A call that is being traced.
struct OpenCall {
  std::string key;
  FunctionInstance instance;
  /// Null for the unnamed kinds.
  NamedRecord* record = nullptr;
  bool is_custom = false;
  bool is_repeat = false;
  bool has_recursed = false;
  double expanded_calls = 1;
  std::unordered_map<const NamedRecord*, FunctionInstance> callees;
  /// Where it began, and its body as traced from there at each place where it calls itself.
  TracePlace start;
  std::vector<const ir::Block*> inner_bodies;
};

class CallHistory {
 public:
  /// Null unless this call is a recursion.
  OpenCall* find_open(const std::string& key) const;
  /// Whether a named function is being traced, and whether for at least the second time.
  bool is_in_named_function() const { return caller() != nullptr; }
  bool is_repeating() const { return is_checking_recursion || (caller() && caller()->is_repeat); }

  /// Begins a call of a named function.
  NamedRecord& look_up(const std::string& key, std::shared_ptr<const void> identity);
  /// Whether `record.latest` can serve this call untraced, if it is in scope.
  bool is_fresh(const NamedRecord& record) const;
  /// Keeps what a call has traced. A function that an earlier one can stand for is replaced by it.
  void keep(OpenCall& call) const;
  /// Ends a call of a named function, which `record.latest` serves.
  void note_call(const NamedRecord& record) const;
  /// For functions that will never be defined.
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

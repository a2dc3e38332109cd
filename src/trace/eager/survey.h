// What decides how a trace outside `jit` is run.
#pragma once

#include "ir/ir.h"

namespace adjoin::trace {

struct Survey {
  explicit Survey(const ir::Function& function);

  /// Whether code with no lanes is about as quick as any, beside the cost of a call. It depends on
  /// the function alone, and not on what has run before, since other code may round differently.
  bool is_small(bool is_differentiated = false) const;
  /// Whether it is interpreted sooner than it is compiled.
  bool is_short_work() const;
  /// Whether code for sizes that come at run time would serve it about as well as its own.
  bool suits_any_size() const;

  std::size_t ops = 0;
  double work = 0;
  /// The most elements that one op computes or combines.
  double largest = 0;
  /// The most work of one element-wise op, dot or convolution.
  double costliest = 0;
  /// Each constant size or length of a loop, once.
  std::vector<std::int64_t> sizes;
  /// Those that the number of some op's operands fixes.
  std::vector<std::int64_t> fixed_sizes;
  bool has_run_time_sizes = false;
  bool has_calls = false;
  bool has_calls_on_arrays = false;
  bool has_convolutions = false;
  bool has_array_state = false;
  /// Whether its ops, with its own constants as arguments, say all that it does. They do not if it
  /// has an effect or a callback, or if a callee holds an array.
  bool is_repeatable = true;
  bool has_several_lines = false;

 private:
  void visit(const ir::Op& op);
  void note_sizes(const ir::Type& type);
  void note_size(std::int64_t size);
};

}  // namespace adjoin::trace

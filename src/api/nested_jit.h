// A compiled function that is called while another is traced, and becomes part of that one.
//
// What `jit(f)` captures is fixed when it is first used for a signature, be that in a call or in
// a trace, and later uses must see that same function. So `f` is traced again, and where that shows
// that its captures have changed, the first trace is used in place of the new one.
#pragma once

#include "api/axis_order.h"
#include "trace/to_ir.h"

namespace adjoin::trace {

/// What was compiled for one signature.
struct CompiledTrace {
  /// Takes the sizes, and then the leaves with their axes in these orders.
  Traced traced;
  SizeSlots slots;
  std::vector<AxisOrder> orders;
  std::vector<bool> argument_is_weak;
  std::shared_ptr<const void> result_pattern;
  std::vector<bool> result_is_weak;
};

using CompiledTraces = std::vector<std::shared_ptr<const CompiledTrace>>;

/// One for the types and shapes of `arguments`, or null. A Python number and an element that `vmap`
/// hands over are the same to a user, so one that differs in weak types alone will do.
const CompiledTrace* find_compiled_trace(const CompiledTraces& traces, const Leaves& arguments);

/// For a signature that has no trace yet.
struct FirstUse {
  /// Of the function's dynamic axes.
  detail::FunctionRef<SizeSlots()> slots;
  detail::FunctionRef<void(CompiledTrace)> keep;
};

/// `function` is as abstract as ever. If `compiled` is null, `first_use` keeps this trace of it,
/// unless that depends on the trace around it.
detail::ErasedTree call_nested(detail::FunctionRef<detail::ErasedTree(const Leaves&)> function,
                               const Leaves& arguments, const CompiledTrace* compiled,
                               const FirstUse& first_use);

std::vector<bool> weakness_of(const Leaves& leaves);

}  // namespace adjoin::trace

// A `jit` function that is called while another function is traced, and is inlined into it.
//
// What `jit(f)` captures is fixed when it is first used for a signature, whether in a call or in a
// trace, and later uses must see that same function. So `f` is traced again, and if that shows that
// its captures have changed, the first trace is inlined in place of the new one.
#pragma once

#include "api/axis_order.h"
#include "trace/to_ir.h"

namespace adjoin::trace {

/// What was compiled for one signature.
struct CompiledTrace {
  /// Its parameters are the sizes, and then the leaves with their axes in `orders`.
  Traced traced;
  SizeSlots slots;
  std::vector<AxisOrder> orders;
  Forms argument_forms;
  std::shared_ptr<const void> result_pattern;
};

using CompiledTraces = std::vector<std::shared_ptr<const CompiledTrace>>;

/// The trace for the types and shapes of `arguments`, or null. Weak types are ignored, since to a
/// user a Python number and an element under `vmap` are the same argument.
const CompiledTrace* find_compiled_trace(const CompiledTraces& traces, const Leaves& arguments);

/// What `call_nested` needs for a signature that has no trace yet.
struct FirstUse {
  /// The size slots of the function's dynamic axes.
  detail::FunctionRef<SizeSlots()> slots;
  detail::FunctionRef<void(CompiledTrace)> keep;
};

/// Traces `function` with unknown arguments, as `jit` always does. If `compiled` is null, this
/// trace is given to `first_use` to keep, unless it depends on the enclosing trace.
detail::ErasedTree call_nested(detail::FunctionRef<detail::ErasedTree(const Leaves&)> function,
                               const Leaves& arguments, const CompiledTrace* compiled,
                               const FirstUse& first_use);

}  // namespace adjoin::trace

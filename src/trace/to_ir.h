// The IR of a C++ function, for `jit` and for tests and tools.
#pragma once

#include "trace/array_data.h"

namespace adjoin::trace {

/// Traces `function` on parameters with the types of `examples`.
ir::Function trace_function(detail::FunctionRef<Leaves(const Leaves&)> function,
                            const Leaves& examples);

/// What `jit(f)(arguments...)` would compile. Its parameters and results are the trees' leaves.
template <class F, class... Arguments>
ir::Function to_ir(F f, const Arguments&... arguments) {
  const auto inputs = std::make_tuple(detail::lift(arguments)...);
  const auto function = [&](const Leaves& leaves) {
    return tree::leaves(detail::apply_lifted(f, detail::with_leaves(inputs, leaves)));
  };
  return trace_function(function, tree::leaves(inputs));
}

}  // namespace adjoin::trace

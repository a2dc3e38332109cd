// The IR of a C++ function, for `jit` and for tests and tools.
#pragma once

#include "trace/array_queries.h"
#include "trace/complex_parts.h"
#include "trace/definitions.h"
#include "trace/dynamic_axes.h"

namespace adjoin::trace {

struct Traced {
  ir::Function function;
  /// The modules that hold its callees.
  Modules modules;
  Forms result_forms;
};

/// Traces `function` on parameters with the types of `examples`, after one for each size slot.
/// Complex parameters and results are interleaved.
Traced trace_function(detail::FunctionRef<Leaves(const Leaves&)> function, const Leaves& examples,
                      const SizeSlots& slots = {});

/// What `jit(f)(arguments...)` would compile. Its parameters and results are the trees' leaves.
template <class F, class... Arguments>
Traced to_ir(F f, const Arguments&... arguments) {
  const auto inputs = std::make_tuple(detail::lift(arguments)...);
  const auto function = [&](const Leaves& leaves) {
    return tree::leaves(detail::apply_lifted(f, detail::with_leaves(inputs, leaves)));
  };
  return trace_function(function, tree::leaves(inputs));
}

}  // namespace adjoin::trace

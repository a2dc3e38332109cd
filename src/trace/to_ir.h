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
  /// If it holds only for the branches that `Scalar`s took, how many ops they did. Otherwise zero.
  std::size_t guarded_work = 0;
};

/// Traces `function` on parameters with the types of `examples`, after one for each size slot.
/// Complex parameters and results are interleaved. `Scalar`s can branch only if `path` has a value
/// for each parameter, and then it may throw `NeedsAnEagerRun`.
Traced trace_function(detail::FunctionRef<Leaves(const Leaves&)> function, const Leaves& examples,
                      const SizeSlots& slots = {}, const ir::Tensors* path = nullptr);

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

#include "trace/to_ir.h"

#include "trace/tracer.h"

namespace adjoin::trace {

Traced trace_function(detail::FunctionRef<Leaves(const Leaves&)> function, const Leaves& examples,
                      const SizeSlots& slots) {
  Trace trace(Trace::Purpose::compile);
  ir::Function& traced = trace.function();
  const ir::Values parameters = add_parameters(trace.builder(), slots, types_of(examples));
  Leaves results;
  {
    const LocationGuard location;
    results = function(trace.wrap_interleaved(parameters, forms_of(examples)));
  }
  traced.body()->yields = trace.values(interleaved(results));
  return {std::move(traced), trace.modules(), forms_of(results)};
}

}  // namespace adjoin::trace

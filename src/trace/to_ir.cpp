#include "trace/to_ir.h"

#include "trace/tracer.h"

namespace adjoin::trace {

ir::Function trace_function(detail::FunctionRef<Leaves(const Leaves&)> function,
                            const Leaves& examples) {
  Trace trace(Trace::Purpose::compile);
  ir::Function& traced = trace.function();
  for (const Array& example : examples) traced.add_argument(traced.body(), type_of(example));
  Leaves results;
  {
    const LocationGuard location;
    results = function(trace.wrap(traced.parameters(), examples));
  }
  traced.body()->yields = trace.values(results);
  return std::move(traced);
}

}  // namespace adjoin::trace

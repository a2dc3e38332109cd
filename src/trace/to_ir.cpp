#include "trace/to_ir.h"

#include "trace/record/recorder.h"
#include "trace/tracer.h"

namespace adjoin::trace {

Traced trace_function(detail::FunctionRef<Leaves(const Leaves&)> function, const Leaves& examples,
                      const SizeSlots& slots, const ir::Tensors* path) {
  Trace trace(Trace::Purpose::compile);
  ir::Function& traced = trace.function();
  const ir::Values parameters = add_parameters(trace.builder(), slots, types_of(examples));
  if (path) trace.follow_example(*path);
  Leaves results;
  {
    const LocationGuard location;
    results = function(trace.wrap_interleaved(parameters, forms_of(examples)));
  }
  traced.body()->yields = trace.values(interleaved(results));
  trace.settle();
  const record::Recorder* recorder = trace.used_recorder();
  const std::size_t work = recorder && recorder->decisions() > 0 ? recorder->work() + 1 : 0;
  return {std::move(traced), trace.modules(), forms_of(results), work};
}

}  // namespace adjoin::trace

#include "api/interop.h"
#include "driver/compile.h"
#include "trace/to_ir.h"
#include "trace/tracer.h"

namespace adjoin::interop {

BufferFunction compile_for_buffers(
    const std::function<std::vector<Array>(const std::vector<Array>&)>& function,
    std::vector<Elements> parameters) {
  // The caller may be in the middle of a trace of its own.
  const trace::Trace::Suspension apart;
  const std::complex<double> never_read;
  std::vector<Array> examples;
  for (Elements& parameter : parameters) {
    parameter.data = &never_read;
    examples.push_back(borrow(std::move(parameter)));
  }
  const trace::Traced traced = trace::trace_function(function, examples, {});
  return std::bind_front(&cpu::Executable::run_in, driver::compile(traced.function));
}

}  // namespace adjoin::interop

#include "api/interop.h"
#include "driver/compile.h"
#include "trace/to_ir.h"
#include "trace/tracer.h"

namespace adjoin::interop {

BufferFunction compile_for_buffers(
    const std::function<std::vector<Array>(const std::vector<Array>&)>& function,
    std::vector<Elements> parameters, const std::vector<std::size_t>& donated) {
  // The caller may be in the middle of a trace of its own.
  const trace::Trace::Suspension apart;
  const std::complex<double> never_read;
  std::vector<Array> examples;
  for (Elements& parameter : parameters) {
    parameter.data = &never_read;
    examples.push_back(borrow(std::move(parameter)));
  }
  const trace::Traced traced = trace::trace_function(function, examples, {});
  const auto executable = driver::compile(traced.function, donated);
  BufferFunction compiled{.run = std::bind_front(&cpu::Executable::run_in, executable)};
  for (const cpu::ResultType& result : executable->results())
    compiled.overwritten.push_back(result.parameter);
  return compiled;
}

}  // namespace adjoin::interop

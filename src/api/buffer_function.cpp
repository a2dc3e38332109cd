#include <fmt/ranges.h>
#include <bit>
#include "api/interop.h"
#include "backend/cuda/executable.h"
#include "driver/compile.h"
#include "ir/analysis/queries.h"
#include "runtime/compile_stage.h"
#include "trace/to_ir.h"
#include "trace/tracer.h"

namespace adjoin::interop {

namespace {

BufferFunction for_gpu(const ir::Function& function) {
  driver::GpuOptions options;
  std::vector<std::pair<DType, runtime::Extents>> types;
  for (const ir::Value* parameter : function.parameters()) {
    if (parameter->type.is_scalar()) options.resident.push_back(types.size());
    auto& [dtype, shape] = types.emplace_back(parameter->dtype(), runtime::Extents());
    for (const ir::Dim dim : parameter->type.dims) shape.push_back(dim.constant());
  }
  const auto executable = driver::compile_for_gpu(function, options, trace::here());
  const auto run = [executable, types](std::vector<const void*> from, std::span<void* const> to,
                                       std::uintptr_t stream) {
    const cuda::Session session({});
    cuda::order_streams(session, std::bit_cast<cuda::Stream>(stream), session.stream());
    std::vector<cuda::Argument> arguments;
    for (const auto& [dtype, shape] : types) {
      const auto address = std::bit_cast<cuda::DevicePointer>(from[arguments.size()]);
      arguments.emplace_back(cuda::DeviceTensor::borrow(dtype, shape, address, nullptr));
    }
    const cuda::DeviceTensors results = (*executable)(arguments, {});
    for (std::size_t k = 0; k < results.size(); ++k)
      cuda::copy_within(session, std::bit_cast<cuda::DevicePointer>(to[k]), results[k].address(),
                        results[k].bytes());
    cuda::order_streams(session, session.stream(), std::bit_cast<cuda::Stream>(stream));
  };
  return {.run = run};
}

}  // namespace

BufferFunction compile_for_buffers(
    const std::function<std::vector<Array>(const std::vector<Array>&)>& function,
    std::vector<Elements> parameters, const std::vector<std::size_t>& donated, bool is_for_gpu) {
  // The caller may be in the middle of a trace of its own.
  const trace::Trace::Suspension apart;
  const std::complex<double> never_read;
  std::vector<Array> examples;
  for (Elements& parameter : parameters) {
    parameter.data = &never_read;
    examples.push_back(borrow(std::move(parameter)));
  }
  const auto on_device = [&](const std::vector<Array>& arguments) {
    if (is_for_gpu) trace::Trace::current()->device_choice().request(trace::Device::cuda);
    return function(arguments);
  };
  const runtime::CompileProgress progress(trace::here());
  std::optional<runtime::CompileStage> tracing(runtime::tracing_stage);
  const auto traced =
      std::make_shared<const trace::Traced>(trace::trace_function(on_device, examples, {}));
  tracing.reset();
  trace::log_compilation(ir::first_line(traced->function),
                         fmt::format("compiling the program that has this line, for ({})",
                                     fmt::join(trace::types_of(examples), ", ")));
  if (is_for_gpu) return for_gpu(traced->function);
  const auto executable = driver::compile_for_profiles({traced, &traced->function}, donated, 0);
  const auto run = [executable](std::vector<const void*> from, std::span<void* const> to,
                                std::uintptr_t) { executable->run_in(std::move(from), to); };
  BufferFunction compiled{.run = run};
  for (const cpu::ResultType& result : executable->results())
    compiled.overwritten.push_back(result.parameter);
  return compiled;
}

}  // namespace adjoin::interop

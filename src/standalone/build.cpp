#include "standalone/build.h"

#include "driver/pipeline.h"
#include "driver/runner.h"
#include "ir/analysis/collectives.h"
#include "ir/analysis/queries.h"
#include "standalone/expand_routines.h"
#include "trace/to_ir.h"
#include "trace/tracer.h"

namespace adjoin::standalone {
namespace {

void refuse_callbacks(const ir::Function& planned) {
  if (const ir::Op* op = ir::find_collective(planned)) {
    fail(ErrorKind::value, op->where,
         "`{}` communicates with other ranks, which real-time and exported code cannot do; compile "
         "the parts before and after it",
         op->as<ir::CollectiveAttributes>().name());
  }
  for (const ir::Function* function : ir::reachable_functions(planned)) {
    ir::walk(*function->body(), [](const ir::Op& op) {
      if (op.code != ir::OpCode::callback_into) return;
      fail(ErrorKind::value, op.where,
           "`{}` calls back into the host, which real-time and exported code cannot do; remove it, "
           "or pass in what it gives as an argument",
           op.as<ir::CallbackAttributes>().name);
    });
  }
}

}  // namespace

void require_exportable(const detail::Specimen& specimen) {
  if (trace::Trace::current()) {
    trace::reject(
        ErrorKind::trace,
        "a function cannot be compiled or exported while another is traced; do it before");
  }
  if (specimen.options.device.starts_with("cuda")) {
    trace::reject(ErrorKind::value,
                  "real-time calls and object files are for the CPU; leave out jit's device, or "
                  "export to a target such as cuda:sm_90");
  }
}

ir::Function plan(const ir::Function& traced, const cpu::StandaloneOptions& options) {
  ir::Function planned = driver::plan_standalone(traced, options.target, options.uses_blas);
  refuse_callbacks(planned);
  return planned;
}

Built build(const detail::Specimen& specimen, cpu::StandaloneOptions options) {
  require_exportable(specimen);
  const trace::SizeSlots slots = trace::find_size_slots(
      specimen.options.dynamic_axes, specimen.counts, trace::types_of(specimen.arguments));
  const auto flat = [&](const detail::Leaves& leaves) { return specimen.function(leaves).leaves; };
  const trace::Traced traced = trace::trace_function(flat, specimen.arguments, slots);
  const ir::Function planned = plan(traced.function, options);
  options.size_count = slots.count;
  Built built{cpu::generate_standalone(planned, options, driver::text_dumper()), slots.names};
  for (std::size_t k = 0; k < built.code.inputs.size(); ++k)
    built.code.inputs[k].is_complex = trace::is_complex(specimen.arguments[k]);
  for (std::size_t k = 0; k < built.code.outputs.size(); ++k)
    built.code.outputs[k].is_complex = traced.result_forms[k].is_complex;
  return built;
}

}  // namespace adjoin::standalone

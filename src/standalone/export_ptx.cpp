#include "standalone/export_ptx.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "backend/cuda/program.h"
#include "driver/pipeline.h"
#include "driver/runner.h"
#include "ir/analysis/queries.h"
#include "ir/text/printer.h"
#include "trace/to_ir.h"
#include "trace/tracer.h"

namespace adjoin::standalone {
namespace {

int capability_of(const ExportOptions& options) {
  if (!options.cpu.empty() || options.threads != 1 || options.blas || options.shared) {
    trace::reject(ErrorKind::value,
                  "cpu, threads, blas and shared are for a CPU's code; leave them out for '{}'",
                  options.target);
  }
  for (const int capability : cuda::capabilities) {
    if (options.target == fmt::format("cuda:sm_{}", capability)) return capability;
  }
  trace::reject(ErrorKind::value, "cannot generate code for the target '{}'; choose cuda:sm_{}",
                options.target, fmt::join(cuda::capabilities, ", cuda:sm_"));
}

/// The plan holds the user's text, and ptxas takes only ASCII.
std::string as_comment(std::string_view text) {
  std::string comment = "// ";
  for (const char letter : text) {
    if (letter == '\n') {
      comment += "\n// ";
    } else {
      comment += letter >= ' ' && letter <= '~' ? letter : '?';
    }
  }
  return comment + '\n';
}

std::string describe(const cuda::Program& program) {
  std::string text =
      "Kernels by Adjoin, one for each `threaded` loop of the plan below, in order.\n\n";
  for (const ir::Function& function : program.functions) {
    ir::walk(*function.body(), [&](const ir::Op& op) {
      if (!program.kernels.contains(&op)) return;
      const cuda::Kernel& kernel = program.kernels.at(&op);
      text +=
          fmt::format("{}: blocks of {} threads, teams of {}, inputs ({})\n", kernel.name,
                      kernel.block_size, kernel.team, fmt::join(ir::types_of(kernel.inputs), ", "));
    });
  }
  return text + '\n' +
         ir::print(program.functions.front(), {.locations = false, .elide_large_constants = true});
}

}  // namespace

std::string export_ptx(const detail::Specimen& specimen, const ExportOptions& options) {
  const int capability = capability_of(options);
  if (trace::Trace::current())
    trace::reject(ErrorKind::trace,
                  "a function cannot be exported while another is traced; do it before");
  const trace::SizeSlots slots = trace::find_size_slots(
      specimen.options.dynamic_axes, specimen.counts, trace::types_of(specimen.arguments));
  const auto flat = [&](const detail::Leaves& leaves) {
    trace::Trace::current()->device_choice().request(trace::Device::cuda);
    return specimen.function(leaves).leaves;
  };
  const trace::Traced traced = trace::trace_function(flat, specimen.arguments, slots);
  const auto program =
      cuda::generate_program(driver::expand_math(driver::plan_for_gpu(traced.function, {})),
                             {capability}, options.name, driver::text_dumper());
  return as_comment(describe(*program)) + program->ptx;
}

}  // namespace adjoin::standalone

#include "standalone/export_casadi.h"

#include <limits>

#include "array/location.h"
#include "driver/runner.h"
#include "standalone/c_header.h"
#include "standalone/casadi_functions.h"
#include "trace/tracer.h"

namespace adjoin::standalone {
namespace {

constexpr std::string_view casadi_explanation =
    R"(/* Each function F has CasADi's calling convention, and returns 0 on success.
 *   arg, res: a buffer for each input and output, with its entries column by column.
 *     A null input is zeros, and a null output is not written. An output may not overlap another buffer.
 *   iw, w: scratch, of the lengths that F_work gives. Each thread needs its own.
 *   mem: not used
 * A sparsity is the numbers of rows and columns, and then 1 for a dense matrix. For any other, there follow the
 * offset of each column's entries, the number of entries, and the row of each. */
)";

std::string casadi_declarations(const cpu::CasadiSignature& signature, std::string_view integer) {
  std::string text = "/*\n";
  const auto list = [&](std::string_view buffers, const std::vector<cpu::CasadiPort>& ports) {
    for (std::size_t k = 0; k < ports.size(); ++k) {
      text += fmt::format(" * {}[{}]: {}, {} by {}, entries: {}\n", buffers, k,
                          quoted_for_comment(ports[k].name), ports[k].rows, ports[k].columns,
                          ports[k].entries());
    }
  };
  list("arg", signature.inputs);
  list("res", signature.outputs);
  return text + fmt::format(R"( */
int {0}(const double** arg, double** res, {1}* iw, double* w, {2} mem);
int {0}_work({1}* arg_length, {1}* res_length, {1}* iw_length, {1}* w_length);
{1} {0}_n_in(void);
{1} {0}_n_out(void);
const char* {0}_name_in({1} i);
const char* {0}_name_out({1} i);
const {1}* {0}_sparsity_in({1} i);
const {1}* {0}_sparsity_out({1} i);

)",
                            signature.name, integer, integer == "int" ? "void*" : "int");
}

void require_int_sizes(const cpu::CasadiSignature& signature) {
  for (const cpu::CasadiPort& port : signature.outputs) {
    if (std::max({port.rows, port.columns, port.entries()}) <= std::numeric_limits<int>::max())
      continue;
    trace::reject(ErrorKind::shape,
                  "{} gives a matrix of {} by {}, which is too large for acados's integers; export "
                  "fewer derivatives",
                  signature.name, port.rows, port.columns);
  }
}

}  // namespace

ObjectAndHeader export_casadi(const detail::Specimen& specimen, const ExportOptions& options,
                              const cpu::StandaloneOptions& code_options) {
  require_exportable(specimen);
  const Location where = trace::here();
  const bool is_for_acados = options.convention == "acados";
  // These own the functions that the parts call.
  std::vector<trace::Traced> traces;
  std::vector<cpu::CasadiPart> parts;
  std::string declarations(casadi_explanation);
  declarations += '\n';
  for (const CasadiFunction& function : casadi_functions(specimen, options)) {
    detail::note(where);
    if (is_for_acados) require_int_sizes(function.signature);
    traces.push_back(trace::trace_function(function.entries, function.examples()));
    parts.push_back({function.signature, plan(traces.back().function, code_options)});
    declarations += casadi_declarations(function.signature, is_for_acados ? "int" : "long long");
  }
  return {
      cpu::generate_for_casadi(parts, is_for_acados ? 32 : 64, code_options, driver::text_dumper()),
      framed_header(declarations, options, code_options.target)};
}

}  // namespace adjoin::standalone

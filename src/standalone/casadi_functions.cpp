#include "standalone/casadi_functions.h"

#include <set>

#include "adjoin/creation.h"
#include "adjoin/derivatives.h"
#include "adjoin/elementwise.h"
#include "adjoin/manipulation.h"
#include "adjoin/sparse.h"
#include "files/file_io.h"
#include "library/compose.h"
#include "standalone/c_header.h"
#include "trace/to_ir.h"
#include "trace/tracer.h"

namespace adjoin::standalone {
namespace {

using cpu::CasadiPort;
using detail::Leaves;
using Ports = std::vector<CasadiPort>;

CasadiPort without_entries(std::string name, std::int64_t rows, std::int64_t columns) {
  return {std::move(name), rows, columns, std::vector<std::int64_t>(columns + 1), {}};
}

/// A matrix stays one, and any other array is a column of its elements.
CasadiPort port_for(const Array& leaf, std::string name) {
  const ir::Type type = trace::type_of(leaf);
  const std::optional<std::int64_t> size = type.constant_size();
  if (is_complex(type.dtype) || !size) {
    trace::reject(ErrorKind::type,
                  "CasADi has real matrices of fixed size, but {} has type {}; give it a constant "
                  "shape, and a complex array as its two parts",
                  files::excerpt(name), type);
  }
  const std::int64_t columns = type.rank() == 2 ? type.dims[1].constant() : 1;
  const std::int64_t rows = type.rank() == 2 ? type.dims[0].constant() : *size;
  if (*size == 0) return without_entries(std::move(name), rows, columns);
  return {std::move(name), rows, columns};
}

Ports ports_for(const Leaves& leaves, const std::vector<std::string>& names,
                std::string_view what) {
  require_count(names, leaves.size(), what);
  Ports ports;
  for (const Array& leaf : leaves) {
    const std::size_t k = ports.size();
    const bool is_named = !names.empty() && !names[k].empty();
    ports.push_back(port_for(leaf, is_named ? names[k] : fmt::format("{}{}", what[0], k)));
  }
  return ports;
}

void require_distinct_names(const cpu::CasadiSignature& signature) {
  std::set<std::string> names;
  for (const Ports* ports : {&signature.inputs, &signature.outputs}) {
    for (const CasadiPort& port : *ports) {
      if (port.name.find('\0') == std::string::npos && names.insert(port.name).second) continue;
      trace::reject(ErrorKind::value,
                    "CasADi needs a different C string to name each input and output, which {} is "
                    "not; rename it",
                    files::excerpt(port.name));
    }
  }
}

Array leaf_from_entries(const Array& entries, const Array& example) {
  const Shape shape = example.shape();
  const Array shaped = example.ndim() == 2
                           ? transpose(reshape(entries, {example.shape(1), example.shape(0)}))
                           : reshape(entries, shape);
  // A number stays weak, so that the function computes in the types that it does under `jit`.
  return trace::apply(trace::is_weak(example), [&](trace::Trace& trace) {
    return trace.value(astype(shaped, example.dtype()));
  });
}

Array entries_of_leaf(const Array& leaf) {
  return astype(ravel(leaf.ndim() == 2 ? transpose(leaf) : leaf), DType::f64);
}

CasadiFunction nominal_function(const detail::Specimen& specimen, const ExportOptions& options) {
  if (!specimen.options.dynamic_axes.empty()) {
    trace::reject(ErrorKind::shape,
                  "CasADi's matrices have fixed sizes; leave out dynamic_axes, or on the command "
                  "line fix each size with --dim");
  }
  cpu::CasadiSignature signature{options.name,
                                 ports_for(specimen.arguments, options.input_names, "input")};
  for (std::size_t k = 0; k < specimen.arguments.size(); ++k) {
    if (is_float(specimen.arguments[k].dtype())) continue;
    trace::reject(ErrorKind::type,
                  "CasADi passes only floats, but the input {} has type {}; take a float, and "
                  "convert it with astype",
                  files::excerpt(signature.inputs[k].name), trace::type_of(specimen.arguments[k]));
  }
  const Location where = trace::here();
  const auto describe_results = [&](const Leaves& leaves) {
    const Leaves results = specimen.function(leaves).leaves;
    detail::note(where);
    signature.outputs = ports_for(results, options.output_names, "output");
    return results;
  };
  trace::trace_function(describe_results, specimen.arguments);
  require_distinct_names(signature);
  return {signature, [&specimen](Leaves x) {
            for (std::size_t k = 0; k < x.size(); ++k)
              x[k] = leaf_from_entries(x[k], specimen.arguments[k]);
            Leaves results = specimen.function(x).leaves;
            for (Array& result : results) result = entries_of_leaf(result);
            return results;
          }};
}

/// A derivative takes the function's inputs, and then its outputs, of which ours need no entry.
cpu::CasadiSignature derivative_signature(const std::string& prefix,
                                          const cpu::CasadiSignature& of) {
  cpu::CasadiSignature signature{prefix + of.name, of.inputs};
  for (const CasadiPort& output : of.outputs)
    signature.inputs.push_back(without_entries("out_" + output.name, output.rows, output.columns));
  return signature;
}

/// Where each port's entries begin among those of all, followed by their number.
std::vector<std::int64_t> starts_of(const Ports& ports) {
  std::vector<std::int64_t> starts = {0};
  for (const CasadiPort& port : ports) starts.push_back(starts.back() + port.entries());
  return starts;
}

/// It gives a block for each output and input, with a row and a column for each of their elements.
/// Each port of `f` is dense, or has no entries.
CasadiFunction jacobian_function(const CasadiFunction& f) {
  const Ports& inputs = f.signature.inputs;
  const Ports& outputs = f.signature.outputs;
  const std::vector<std::int64_t> first_rows = starts_of(outputs);
  const std::vector<std::int64_t> first_columns = starts_of(inputs);
  const sparse::Derivative whole =
      sparse::jacobian(f.entries, f.examples(), {.format = sparse::Format::csc});
  const sparse::Pattern& pattern = whole.pattern();
  cpu::CasadiSignature signature = derivative_signature("jac_", f.signature);
  Leaves picks;
  for (std::size_t y = 0; y < outputs.size(); ++y) {
    for (std::size_t x = 0; x < inputs.size(); ++x) {
      CasadiPort block =
          without_entries(fmt::format("jac_{}_{}", outputs[y].name, inputs[x].name),
                          outputs[y].rows * outputs[y].columns, inputs[x].rows * inputs[x].columns);
      std::vector<std::int32_t> picked;
      for (std::int64_t j = 0; j < inputs[x].entries(); ++j) {
        const std::int64_t column = first_columns[x] + j;
        for (std::int32_t k = pattern.offsets[column]; k < pattern.offsets[column + 1]; ++k) {
          const std::int64_t row = pattern.row_indices[k];
          if (row < first_rows[y] || row >= first_rows[y + 1]) continue;
          picked.push_back(k);
          block.row_indices.push_back(row - first_rows[y]);
        }
        block.offsets[j + 1] = std::ssize(picked);
      }
      picks.push_back(array(picked, Shape(std::ssize(picked))));
      signature.outputs.push_back(std::move(block));
    }
  }
  return {signature, [whole, picks, count = std::ssize(inputs)](const Leaves& x) {
            const Array all = whole(Leaves(x.begin(), x.begin() + count));
            Leaves blocks;
            for (const Array& picked : picks)
              blocks.push_back(picked.size().value() == 0 ? zeros(0) : all(picked));
            return blocks;
          }};
}

/// It takes a cotangent for each output, and gives one for each input.
CasadiFunction adjoint_function(const CasadiFunction& f) {
  cpu::CasadiSignature signature = derivative_signature("adj1_", f.signature);
  const auto add_cotangents = [](const Ports& of, Ports& ports) {
    for (const CasadiPort& port : of) ports.emplace_back(port).name = "adj_" + port.name;
  };
  add_cotangents(f.signature.outputs, signature.inputs);
  add_cotangents(f.signature.inputs, signature.outputs);
  return {signature, [f](const Leaves& x) {
            const Leaves primals(x.begin(), x.begin() + std::ssize(f.signature.inputs));
            const Leaves cotangents(x.end() - std::ssize(f.signature.outputs), x.end());
            return std::get<0>(vjp(f.entries, primals).second(cotangents));
          }};
}

}  // namespace

Leaves CasadiFunction::examples() const {
  Leaves leaves;
  for (const CasadiPort& port : signature.inputs) leaves.push_back(zeros(port.entries()));
  return leaves;
}

std::vector<CasadiFunction> casadi_functions(const detail::Specimen& specimen,
                                             const ExportOptions& options) {
  if (options.derivatives < 0 || options.derivatives > 2) {
    trace::reject(ErrorKind::value, "derivatives of order {} cannot be exported; give 0, 1 or 2",
                  options.derivatives);
  }
  const CasadiFunction f = nominal_function(specimen, options);
  const bool is_empty = f.signature.inputs.empty() || f.signature.outputs.empty();
  if (options.derivatives == 0 || is_empty) return {f};
  const CasadiFunction jacobian = jacobian_function(f);
  const CasadiFunction adjoint = adjoint_function(f);
  if (options.derivatives == 1) return {f, jacobian, adjoint};
  // The first is a Lagrangian's Hessian. The Jacobian's own Jacobian could be vast, and CasADi can
  // make it from the second.
  return {f, jacobian, adjoint, jacobian_function(adjoint), adjoint_function(jacobian)};
}

}  // namespace adjoin::standalone

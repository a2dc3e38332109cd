// `adjoin compile`.
#include <algorithm>

#include "adjoin/creation.h"
#include "adjoin/derivatives.h"
#include "adjoin/elementwise.h"
#include "adjoin/files.h"
#include "adjoin/reductions.h"
#include "commands.h"
#include "onnx/graph.h"
#include "support/errors.h"

namespace adjoin::cli {
namespace {

/// The exported function's inputs, each an argument of its own.
struct Inputs {
  void add(const std::string& name, const Array& example) {
    names.push_back(name);
    examples.push_back(example);
  }

  Names names;
  std::vector<Array> examples;
  std::vector<DynamicAxis> axes;
};

Inputs declared_inputs(const Description& description, const Request& request) {
  std::map<std::string, std::int64_t> unused(request.dimensions.begin(), request.dimensions.end());
  const auto fixed = unused;
  Inputs inputs;
  for (const TensorInfo& input : description.inputs) {
    if (!input.shape)
      fail(ErrorKind::shape, {}, "the input '{}' has no declared rank; declare it", input.name);
    std::vector<Size> sizes;
    for (auto [size, name] : *input.shape) {
      if (!size && fixed.contains(name)) size = fixed.at(name);
      unused.erase(name);
      if (!size)
        inputs.axes.push_back(
            {static_cast<int>(inputs.names.size()), static_cast<int>(sizes.size()), name});
      sizes.emplace_back(size.value_or(1));
    }
    inputs.add(input.name, zeros(sizes, input.dtype));
  }
  if (!unused.empty()) {
    fail(ErrorKind::value, {}, "no input has a size named '{}'; `adjoin inspect` lists them",
         unused.begin()->first);
  }
  return inputs;
}

/// The names that match, in the order of the patterns. A weight among them becomes an input.
Names chosen_variables(const Program& program, const Names& patterns, Inputs& inputs) {
  Tensors floats = program.parameters();
  floats.merge(program.state());
  for (std::size_t k = 0; k < inputs.names.size(); ++k)
    floats[inputs.names[k]] = inputs.examples[k];
  std::erase_if(floats, [](const auto& entry) { return !is_float(entry.second.dtype()); });
  Names variables;
  for (const std::string& pattern : patterns) {
    for (const auto& [name, example] : onnx::split(floats, {pattern}).first) {
      if (std::ranges::count(variables, name) == 0) variables.push_back(name);
      if (std::ranges::count(inputs.names, name) == 0) inputs.add(name, example);
    }
  }
  return variables;
}

Array sum_of_floats(const Tensors& results) {
  std::optional<Array> total;
  for (const auto& [name, result] : results) {
    if (is_float(result.dtype())) total = total ? *total + sum(result) : sum(result);
  }
  if (!total) fail(ErrorKind::type, {}, "no output is a float; choose a tensor with --of");
  return *total;
}

}  // namespace

Report compile(const Request& request, Progress& progress) {
  progress.stage("loading");
  const std::unique_ptr<Program> program = open_program(request.program);
  if (!request.weights.empty()) program->replace_weights(load(request.weights));
  Inputs inputs = declared_inputs(program->description(), request);
  const Names variables = chosen_variables(*program, request.with_respect_to, inputs);
  const Names outputs =
      request.tensors.empty() ? onnx::names_of(program->description().outputs) : request.tensors;

  const auto function = [&](const std::vector<Array>& arguments) {
    Tensors named;
    Tensors varied;
    for (std::size_t k = 0; k < arguments.size(); ++k) named[inputs.names[k]] = arguments[k];
    for (const std::string& name : variables) varied[name] = named.at(name);
    const auto objective = [&](Tensors all) {
      all.insert(named.begin(), named.end());
      const Tensors results = program->apply(all, outputs);
      return std::pair(sum_of_floats(results), results);
    };
    const auto [slopes, results] = variables.empty()
                                       ? std::pair(Tensors(), program->apply(named, outputs))
                                       : adjoin::grad(objective, has_aux)(varied);
    detail::ErasedTree ordered;
    for (const std::string& name : outputs) ordered.leaves.push_back(results.at(name));
    for (const std::string& name : variables) ordered.leaves.push_back(slopes.at(name));
    return ordered;
  };
  ExportOptions options = request.exported;
  options.input_names = inputs.names;
  options.output_names = outputs;
  for (const std::string& name : variables) options.output_names.push_back("grad_" + name);
  progress.stage("compiling");
  const std::filesystem::path folder = request.output;
  detail::export_standalone({{.dynamic_axes = inputs.axes},
                             inputs.examples,
                             detail::LeafCounts(inputs.names.size(), 1),
                             function},
                            folder, options);

  if (options.target.starts_with("cuda")) {
    const std::string ptx = folder / (options.name + ".ptx");
    return {table({{"code", ptx}}), Json::object({{"code", ptx}})};
  }
  const std::string code =
      folder / (options.shared ? "lib" + options.name + ".so" : options.name + ".o");
  const std::string header = folder / (options.name + ".h");
  return {table({{"code", code}, {"header", header}}),
          Json::object({{"code", code}, {"header", header}})};
}

}  // namespace adjoin::cli

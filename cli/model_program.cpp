// An ONNX model as a `Program`.
#include <algorithm>
#include <fstream>
#include <set>

#include "adjoin/creation.h"
#include "files/file_io.h"
#include "ir/text/printer.h"
#include "onnx/graph.h"
#include "onnx/unchecked.h"
#include "passes/optimise/dead_code.h"
#include "program.h"
#include "trace/to_ir.h"

namespace adjoin::cli {
namespace {

/// Each function's body counts once.
void count_ops(const onnx::Graph& graph, std::map<std::string, std::int64_t>& counts,
               std::set<const onnx::Function*>& seen) {
  for (const onnx::Node& node : graph.nodes) {
    ++counts[node.type];
    if (node.function && seen.insert(node.function.get()).second)
      count_ops(node.function->body, counts, seen);
    for (const auto& [name, attribute] : node.attributes) {
      if (const auto* inner = std::get_if<std::shared_ptr<const onnx::Graph>>(&attribute))
        count_ops(**inner, counts, seen);
    }
  }
}

class ModelProgram : public Program {
 public:
  explicit ModelProgram(onnx::Model model, std::string fault = "") : model_(std::move(model)) {
    const onnx::Contents& contents = model_.contents();
    description_ = {fmt::format("ONNX, opset {}", contents.opset), contents.inputs,
                    contents.outputs};
    description_.fault = std::move(fault);
    std::set<const onnx::Function*> seen;
    count_ops(contents.graph, description_.op_counts, seen);
    for (const onnx::Node& node : contents.graph.nodes)
      description_.vertices.push_back({node.type, uses_of(node), node.outputs});
  }

  Tensors parameters() const override { return model_.parameters(); }
  Tensors state() const override { return model_.state(); }
  void replace_weights(const Tensors& weights) override { model_ = model_.with_weights(weights); }

  Tensors apply(const Tensors& arguments, const Names& outputs) const override {
    return model_.apply({}, arguments, outputs);
  }
  Tensors run(const Tensors& inputs, const Names& outputs) const override {
    return model_.run(inputs, outputs);
  }

 private:
  onnx::Model model_;
};

}  // namespace

bool is_model(const std::string& file) {
  const std::string extension = files::lower_case_extension(file);
  if (extension == ".onnx" || extension == ".onnxtxt") return true;
  // A binary model starts with the protobuf tag of its version, and no text does. Only regular
  // files are tested, since a pipe cannot be read twice.
  std::error_code ignored;
  return std::filesystem::is_regular_file(file, ignored) && std::ifstream(file).get() == 0x08;
}

std::unique_ptr<Program> open_model(const ProgramRequest& request) {
  if (!request.function.empty())
    fail(ErrorKind::value, {}, "--function chooses among the functions of IR; leave it out");
  try {
    return std::make_unique<ModelProgram>(
        onnx::load(request.file, {.double_precision = request.double_precision}));
  } catch (const Error& error) {
    if (!request.is_only_described) throw;
    return std::make_unique<ModelProgram>(onnx::load_unchecked(request.file), error.what());
  }
}

std::string model_as_ir(const std::string& file) {
  const onnx::Model model = onnx::load(file);
  Names names;
  std::vector<Array> examples;
  std::vector<DynamicAxis> axes;
  for (const TensorInfo& input : model.inputs()) {
    if (!input.shape) {
      fail(ErrorKind::shape, {}, "the input '{}' has no declared rank, which IR needs; declare it",
           input.name);
    }
    std::vector<Size> sizes;
    for (const auto& [size, name] : *input.shape) {
      if (!size)
        axes.push_back({static_cast<int>(names.size()), static_cast<int>(sizes.size()), name});
      sizes.emplace_back(size.value_or(1));
    }
    names.push_back(input.name);
    examples.push_back(zeros(sizes, input.dtype));
  }
  for (const auto& [name, parameter] : model.parameters()) {
    names.push_back(name);
    examples.push_back(parameter);
  }
  const auto function = [&](const std::vector<Array>& arguments) {
    Tensors named;
    for (std::size_t k = 0; k < names.size(); ++k) named[names[k]] = arguments[k];
    const Tensors outputs = model.apply({}, named);
    std::vector<Array> results;
    for (const TensorInfo& output : model.outputs()) results.push_back(outputs.at(output.name));
    return results;
  };
  const trace::SizeSlots slots =
      trace::find_size_slots(axes, detail::LeafCounts(names.size(), 1), trace::types_of(examples));
  trace::Traced traced = trace::trace_function(function, examples, slots);
  passes::remove_dead_code(traced.function);
  return ir::print(traced.function);
}

}  // namespace adjoin::cli

// `adjoin inspect`.
#include <algorithm>

#include "commands.h"
#include "onnx/graph.h"

namespace adjoin::cli {
namespace {

std::string dot_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += letter;
  }
  return quoted + '"';
}

/// Weights are left out, since they would crowd the picture.
std::string as_dot(const Description& description) {
  std::string text = "digraph {\n";
  std::map<std::string, std::string> made_by;
  int count = 0;
  const auto add = [&](std::string_view shape, const std::string& label, const Names& inputs) {
    std::string id = fmt::format("n{}", count++);
    text += fmt::format("  {} [shape={}, label={}];\n", id, shape, dot_string(label));
    for (const std::string& input : inputs) {
      if (made_by.contains(input))
        text += fmt::format("  {} -> {} [tooltip={}];\n", made_by[input], id, dot_string(input));
    }
    return id;
  };
  for (const TensorInfo& input : description.inputs)
    made_by[input.name] = add("ellipse", input.name + "\n" + onnx::describe(input), {});
  for (const Vertex& vertex : description.vertices) {
    const std::string id = add("box", vertex.op, vertex.inputs);
    for (const std::string& output : vertex.outputs) made_by[output] = id;
  }
  for (const TensorInfo& output : description.outputs)
    add("ellipse", output.name + "\n" + onnx::describe(output), {output.name});
  return text + "}\n";
}

Json as_json(const TensorInfo& info) {
  std::vector<Json> sizes;
  for (const auto& [size, name] : info.shape.value_or(std::vector<onnx::Dimension>())) {
    const Json named = name.empty() ? Json() : Json(name);
    sizes.push_back(size ? Json(*size) : named);
  }
  return Json::object({{"name", info.name},
                       {"dtype", name(info.dtype)},
                       {"shape", info.shape ? Json::list(sizes) : Json()}});
}

class Listing {
 public:
  void add_tensors(const std::string& title, const std::vector<TensorInfo>& infos) {
    std::vector<Names> rows;
    std::vector<Json> entries;
    for (const TensorInfo& info : infos) {
      rows.push_back({info.name, onnx::describe(info)});
      entries.push_back(as_json(info));
    }
    text += fmt::format("{}:\n{}", title, table(rows, "  "));
    fields.emplace_back(title, Json::list(entries));
  }

  void add_weights(const std::string& title, const Tensors& weights) {
    std::int64_t elements = 0;
    std::vector<Json> entries;
    for (const auto& [name, weight] : weights) {
      const std::vector<std::int64_t> sizes = weight.shape().values();
      entries.push_back(as_json(
          {name, weight.dtype(), std::vector<onnx::Dimension>(sizes.begin(), sizes.end())}));
      elements += weight.size().value();
    }
    if (!weights.empty())
      text += fmt::format("{}: {} elements in {} tensors\n", title, elements, weights.size());
    fields.emplace_back(title, Json::list(entries));
  }

  void add_ops(const std::map<std::string, std::int64_t>& counts) {
    std::vector<std::pair<std::string, std::int64_t>> sorted(counts.begin(), counts.end());
    std::ranges::stable_sort(sorted,
                             [](const auto& a, const auto& b) { return a.second > b.second; });
    std::vector<Names> rows;
    for (const auto& [op, count] : sorted) rows.push_back({op, std::to_string(count)});
    text += "ops:\n" + table(rows, "  ");
    fields.emplace_back("ops", Json::object({sorted.begin(), sorted.end()}));
  }

  std::string text;
  Json::Fields fields;
};

}  // namespace

Report inspect(const Request& request, Progress& progress) {
  progress.stage("loading " + request.program.file);
  ProgramRequest wanted = request.program;
  wanted.is_only_described = true;
  const std::unique_ptr<Program> program = open_program(wanted);
  const Description& description = program->description();
  if (request.as_dot)
    return {as_dot(description), Json::object({{"dot", as_dot(description)}}), description.fault};
  Listing listing{description.format + "\n", {{"format", description.format}}};
  listing.add_tensors("inputs", description.inputs);
  listing.add_tensors("outputs", description.outputs);
  listing.add_weights("parameters", program->parameters());
  listing.add_weights("state", program->state());
  listing.add_ops(description.op_counts);
  if (!description.fault.empty()) listing.fields.emplace_back("error", description.fault);
  return {listing.text, Json::object(listing.fields), description.fault};
}

}  // namespace adjoin::cli

#include "onnx/graph.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "onnx/ops/table.h"

namespace adjoin::onnx {
namespace {

using NameSet = std::set<std::string>;

struct ElementCode {
  int code;
  DType dtype;
};
constexpr std::array<ElementCode, 13> element_codes = {{{1, DType::f32},
                                                        {2, DType::u8},
                                                        {3, DType::i8},
                                                        {4, DType::u16},
                                                        {5, DType::i16},
                                                        {6, DType::i32},
                                                        {7, DType::i64},
                                                        {9, DType::boolean},
                                                        {10, DType::f16},
                                                        {11, DType::f64},
                                                        {12, DType::u32},
                                                        {13, DType::u64},
                                                        {16, DType::bf16}}};

std::string_view unsupported_type_name(std::int64_t code) {
  if (code == 8) return "string";
  if (code == 14 || code == 15) return "complex";
  return code > 16 && code <= 26 ? "a type of 8 bits or fewer" : "undefined";
}

/// For each name that a node defines, that node's position.
std::map<std::string, std::size_t> producers(const Graph& graph, std::string_view file) {
  std::map<std::string, std::size_t> positions;
  const NameSet inputs(graph.inputs.begin(), graph.inputs.end());
  for (std::size_t k = 0; k < graph.nodes.size(); ++k) {
    for (const std::string& name : graph.nodes[k].outputs) {
      if (name.empty()) continue;
      if (inputs.contains(name) || graph.initializers.contains(name) ||
          !positions.emplace(name, k).second) {
        reject(ErrorKind::value,
               "{}: {} defines the tensor '{}', which is already defined; give each a name of its "
               "own",
               file, describe(graph.nodes[k]), name);
      }
    }
  }
  return positions;
}

/// Finds a node on a cycle, by following the inputs that the sort left `waiting`.
const Node& node_on_cycle(const Graph& graph, const std::map<std::string, std::size_t>& made_by,
                          const std::vector<int>& waiting) {
  std::size_t current = std::ranges::max_element(waiting) - waiting.begin();
  for (std::size_t step = 0; step < waiting.size(); ++step) {
    for (const std::string& name : uses_of(graph.nodes[current])) {
      const auto found = made_by.find(name);
      if (found != made_by.end() && waiting[found->second] > 0) current = found->second;
    }
  }
  return graph.nodes[current];
}

/// Works back from the names in `trained` to all that training reaches, outer graphs' names
/// included.
NameSet trained_names(const Graph& graph, NameSet trained) {
  for (const Node& node : std::views::reverse(graph.nodes)) {
    const auto is_trained = [&](const std::string& name) { return trained.contains(name); };
    if (std::ranges::none_of(node.outputs, is_trained)) continue;
    const Graph* callee = node.function ? &node.function->body : nullptr;
    const NameSet in_callee =
        callee ? trained_names(*callee, {callee->outputs.begin(), callee->outputs.end()})
               : NameSet();
    for (std::size_t k = 0; k < node.inputs.size(); ++k) {
      if (callee ? in_callee.contains(callee->inputs[k]) : !node.op || node.op->trains(k))
        trained.insert(node.inputs[k]);
    }
    for (const auto& [name, attribute] : node.attributes) {
      const auto* inner = std::get_if<std::shared_ptr<const Graph>>(&attribute);
      if (inner)
        trained.merge(trained_names(**inner, {(*inner)->outputs.begin(), (*inner)->outputs.end()}));
    }
  }
  return trained;
}

}  // namespace

std::string describe(const Node& node) {
  if (node.name.empty()) return fmt::format("{} node {}", node.type, node.number);
  return fmt::format("{} node '{}'", node.type, node.name);
}

std::string describe(const TensorInfo& info) {
  if (!info.shape) return fmt::format("{}[...]", info.dtype);
  if (info.shape->empty()) return fmt::format("{}", info.dtype);
  Names sizes;
  for (const auto& [size, name] : *info.shape) {
    sizes.push_back(size ? std::to_string(*size) : name);
    if (sizes.back().empty()) sizes.back() = "?";
  }
  return fmt::format("{}[{}]", info.dtype, fmt::join(sizes, ", "));
}

std::string quoted(const Names& names) {
  constexpr std::size_t most = 8;
  if (names.empty()) return "none";
  const std::span shown = std::span(names).first(std::min(most, names.size()));
  const std::string text = fmt::format("'{}'", fmt::join(shown, "', '"));
  return names.size() > most ? fmt::format("{} and {} more", text, names.size() - most) : text;
}

Names names_of(const Tensors& tensors) {
  Names names;
  for (const auto& [name, tensor] : tensors) names.push_back(name);
  return names;
}

Names names_of(const std::vector<TensorInfo>& infos) {
  Names names;
  for (const TensorInfo& info : infos) names.push_back(info.name);
  return names;
}

Names uses_of(const Node& node) {
  Names names = node.inputs;
  std::erase(names, "");
  names.insert(names.end(), node.captures.begin(), node.captures.end());
  return names;
}

Names free_names(const Graph& graph) {
  NameSet used(graph.outputs.begin(), graph.outputs.end());
  for (const Node& node : graph.nodes) {
    for (const std::string& name : uses_of(node)) used.insert(name);
  }
  for (const std::string& name : graph.inputs) used.erase(name);
  for (const auto& [name, tensor] : graph.initializers) used.erase(name);
  for (const Node& node : graph.nodes) {
    for (const std::string& name : node.outputs) used.erase(name);
  }
  return {used.begin(), used.end()};
}

void sort_nodes(Graph& graph, std::string_view file) {
  const auto made_by = producers(graph, file);
  std::vector<int> waiting(graph.nodes.size());
  std::vector<std::vector<std::size_t>> users(graph.nodes.size());
  // Kahn's algorithm. The earliest ready node goes next, so an order that is already valid is kept.
  std::set<std::size_t> ready;
  for (std::size_t k = 0; k < graph.nodes.size(); ++k) {
    for (const std::string& name : uses_of(graph.nodes[k])) {
      const auto found = made_by.find(name);
      if (found == made_by.end()) continue;
      users[found->second].push_back(k);
      ++waiting[k];
    }
    if (waiting[k] == 0) ready.insert(k);
  }
  std::vector<std::size_t> order;
  while (!ready.empty()) {
    order.push_back(ready.extract(ready.begin()).value());
    for (const std::size_t user : users[order.back()]) {
      --waiting[user];
      if (waiting[user] == 0) ready.insert(user);
    }
  }
  if (order.size() < graph.nodes.size()) {
    reject(ErrorKind::value,
           "{}: the graph has a cycle: {} depends on its own output; write repetition with Loop or "
           "Scan",
           file, describe(node_on_cycle(graph, made_by, waiting)));
  }
  std::vector<Node> sorted;
  for (const std::size_t position : order) sorted.push_back(std::move(graph.nodes[position]));
  graph.nodes = std::move(sorted);
}

std::vector<const Node*> needed_nodes(const Graph& graph, const Names& outputs) {
  NameSet needed(outputs.begin(), outputs.end());
  const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
  std::vector<const Node*> nodes;
  for (const Node& node : std::views::reverse(graph.nodes)) {
    if (std::ranges::none_of(node.outputs, is_needed)) continue;
    nodes.push_back(&node);
    for (const std::string& name : uses_of(node)) needed.insert(name);
  }
  std::ranges::reverse(nodes);
  return nodes;
}

Names trainable_names(const Graph& graph, const Tensors& weights) {
  const NameSet trained = trained_names(graph, {graph.outputs.begin(), graph.outputs.end()});
  Names names;
  for (const auto& [name, weight] : weights) {
    // Scalars are not trained, since exporters store constants such as exponents and epsilons that
    // way.
    if (is_float(weight.dtype()) && weight.ndim() > 0 && trained.contains(name))
      names.push_back(name);
  }
  return names;
}

DType to_dtype(std::int64_t code, const LoadOptions& options, std::string_view what) {
  const auto* found = std::ranges::find(element_codes, code, &ElementCode::code);
  if (found == element_codes.end()) {
    reject(ErrorKind::type,
           "{} has ONNX's element type {} ({}), which is not supported; export the model with "
           "bool, integers or floats of 16 bits or more",
           what, code, unsupported_type_name(code));
  }
  return options.double_precision && is_float(found->dtype) ? DType::f64 : found->dtype;
}

int to_code(DType dtype) {
  return std::ranges::find(element_codes, dtype, &ElementCode::dtype)->code;
}

}  // namespace adjoin::onnx

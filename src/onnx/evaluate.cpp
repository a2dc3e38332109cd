#include "onnx/evaluate.h"

#include <unordered_set>

#include "onnx/folding.h"
#include "onnx/ops/table.h"
#include "support/fork_gate.h"

namespace adjoin::onnx {
namespace {

/// Reads "train.py:12: Conv node 'stem' at model.onnx:3". With the node in the location, a failure
/// in compiled code names it too.
Location location_of(const Node& node, const Scope& scope) {
  if (scope.is_standard_body) return scope.caller;
  // Compiled code keeps pointers to these strings, so they are never freed.
  static auto& names = *new std::unordered_set<std::string>;
  static Mutex mutex;
  const std::string place = fmt::format("{} at {}", describe(node), scope.model->file);
  const Location caller = scope.caller;
  const std::string name =
      caller.file ? fmt::format("{}:{}: {}", caller.file, caller.line, place) : place;
  const std::scoped_lock lock(mutex);
  return {names.insert(name).first->c_str(), node.number};
}

Scope without_values(const Scope& scope) {
  return {scope.model,    scope.outer, scope.arguments, scope.caller, scope.is_standard_body,
          scope.generator};
}

void reject_ambiguous(const Call& call) {
  if (call.node().type != "Attention" || !call.wants(3)) return;
  const std::int64_t mode = call.integer("qk_matmul_output_mode");
  if (mode != 1 && mode != 2) return;
  reject(ErrorKind::value,
         "qk_matmul_output_mode {} has meant different things in different releases of ONNX; use 0 "
         "or 3, or leave the fourth output out",
         mode);
}

Values call_function(const Call& call) {
  const Attributes arguments = call.attributes();
  Scope scope = without_values(call.scope());
  scope.outer = nullptr;
  scope.arguments = &arguments;
  scope.generator = &call.generator();
  std::shared_ptr<const Function> function = call.node().function;
  if (!function) {
    reject_ambiguous(call);
    std::vector<const Array*> inputs;
    for (std::size_t k = 0; k < call.values().size(); ++k)
      inputs.push_back(call.has(k) ? &call[k] : nullptr);
    function = standard_body(call.node(), arguments, inputs, scope.model->options);
    scope.caller = trace::here();
    scope.is_standard_body = true;
  }
  const Graph& body = function->body;
  for (std::size_t k = 0; k < body.inputs.size(); ++k)
    scope.values[body.inputs[k]] = call.has(k) ? call.values()[k] : Value();
  return evaluate(body, body.outputs, scope);
}

void evaluate_node(const Node& node, Scope& scope) {
  const trace::LocationGuard guard;
  detail::note(location_of(node, scope));
  Values inputs;
  for (const std::string& name : node.inputs)
    inputs.push_back(name.empty() ? Value() : scope[name]);
  if (node.op && node.op->has(types_second) && inputs[1].tensor)
    inputs[1] = asarray(0, inputs[1].tensor->dtype());
  const Call call(node, scope, std::move(inputs));
  Values results = node.op ? compute_folded(call) : call_function(call);

  std::uint64_t sources = 0;
  for (const Value& input : call.values()) sources |= input.sources;
  for (const std::string& name : node.captures) sources |= scope[name].sources;
  if (node.op && node.op->has(reads_only_shape)) sources = 0;
  for (std::size_t k = 0; k < node.outputs.size(); ++k) {
    if (!call.wants(k)) continue;
    if (k >= results.size()) require_count(node.outputs.size(), results.size(), "the output list");
    results[k].sources = sources;
    scope.values[node.outputs[k]] = std::move(results[k]);
  }
}

}  // namespace

Values evaluate(const Graph& graph, const Names& outputs, Scope& scope) {
  for (const Node* node : needed_nodes(graph, outputs)) evaluate_node(*node, scope);
  Values results;
  for (const std::string& name : outputs) results.push_back(scope[name]);
  return results;
}

Values evaluate_subgraph(const Call& call, const Graph& graph, const Values& inputs) {
  require_count(graph.inputs.size(), inputs.size(), "the subgraph's input list");
  Scope scope = without_values(call.scope());
  scope.outer = &call.scope();
  scope.values.insert(graph.initializers.begin(), graph.initializers.end());
  for (std::size_t k = 0; k < inputs.size(); ++k) scope.values[graph.inputs[k]] = inputs[k];
  return evaluate(graph, graph.outputs, scope);
}

}  // namespace adjoin::onnx

#include "onnx/proto/reader.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "onnx/ops/table.h"

namespace adjoin::onnx {
namespace {

/// A limit on nested function calls, since reading and tracing both recurse into each.
constexpr int deepest_call = 50;

template <class Vector, class Range>
Vector to(const Range& range) {
  return {range.begin(), range.end()};
}

}  // namespace

std::string plain_domain(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

bool has_body(const pb::OpSchema& schema) {
  // SequenceMap's body is a loop over sequences as inputs, which models here cannot have.
  return (schema.HasFunction() || schema.HasContextDependentFunction()) &&
         schema.Name() != "SequenceMap";
}

Reader::Reader(const Origin& origin, List<pb::FunctionProto>* functions)
    : origin_(origin), is_standard_body_(!functions) {
  if (!functions) return;
  for (pb::FunctionProto& proto : *functions)
    local_protos_[{plain_domain(proto.domain()), proto.name(), proto.overload()}] = &proto;
}

Reader::Opsets Reader::opsets(const List<pb::OperatorSetIdProto>& imports) const {
  Opsets versions;
  for (const pb::OperatorSetIdProto& import : imports) {
    const std::string domain = plain_domain(import.domain());
    if (domain.empty() && (import.version() < 1 || import.version() > newest_opset)) {
      reject(ErrorKind::value, "{} uses opset {}; export it with one from 11 to {}", origin_.file,
             import.version(), newest_opset);
    }
    versions[domain] = static_cast<int>(import.version());
  }
  return versions;
}

void Reader::read_nodes(List<pb::NodeProto>& nodes, const Opsets& opsets, Graph& graph) {
  for (int k = 0; k < nodes.size(); ++k) graph.nodes.push_back(read_node(nodes[k], k + 1, opsets));
  sort_nodes(graph, origin_.file);
  // Sort the protos too, since ONNX's type inference and other programs need a topological order.
  List<pb::NodeProto> sorted;
  for (const Node& node : graph.nodes) sorted.Add(std::move(nodes[node.number - 1]));
  nodes.Swap(&sorted);
}

std::shared_ptr<const Function> Reader::read_function(pb::FunctionProto& proto,
                                                      const Opsets& around) {
  Opsets versions = opsets(proto.opset_import());
  versions.insert(around.begin(), around.end());
  auto function = std::make_shared<Function>();
  function->body.inputs = to<Names>(proto.input());
  function->body.outputs = to<Names>(proto.output());
  read_nodes(*proto.mutable_node(), versions, function->body);
  require_closed(function->body);
  Attributes defaults;
  for (pb::AttributeProto& attribute : *proto.mutable_attribute_proto())
    defaults.emplace(attribute.name(), read_attribute(attribute, versions));
  function->defaults = std::make_shared<const Attributes>(std::move(defaults));
  return function;
}

void Reader::require_support() const {
  if (unsupported_.empty()) return;
  Names entries;
  for (const auto& [op, nodes] : unsupported_) {
    entries.push_back(
        fmt::format("{} ({} {})", op, nodes.size() > 1 ? "nodes" : "node", fmt::join(nodes, ", ")));
  }
  std::string remedy = "export it without them";
  if (has_old_ops_) remedy += fmt::format(", or with an opset from 11 to {}", newest_opset);
  if (!other_domains_.empty()) {
    remedy = fmt::format("the domain {} is not supported in any opset, so {}",
                         fmt::join(other_domains_, " and "), remedy);
  }
  reject(ErrorKind::value, "{} has ops that are not supported: {}; {}", origin_.file,
         fmt::join(entries, ", "), remedy);
}

void Reader::require_closed(const Graph& graph) const {
  const Names missing = free_names(graph);
  if (missing.empty()) return;
  const auto user = std::ranges::find_if(graph.nodes, [&](const Node& node) {
    return std::ranges::count(uses_of(node), missing.front()) > 0;
  });
  reject(ErrorKind::value,
         "{}: {} uses the tensor '{}', which nothing defines; the model is damaged, so export it "
         "again",
         origin_.file, user == graph.nodes.end() ? "the list of outputs" : describe(*user),
         missing.front());
}

Array Reader::read_embedded(pb::TensorProto& tensor) const {
  Array array = read_tensor(tensor, origin_);
  if (tensor.data_location() == pb::TensorProto::EXTERNAL) {
    drop_elements(tensor);
    tensor.set_raw_data(bytes_for(tensor, array));
  }
  return array;
}

Graph Reader::read_subgraph(pb::GraphProto& proto, const Opsets& opsets) {
  Graph graph;
  for (const pb::ValueInfoProto& input : proto.input()) graph.inputs.push_back(input.name());
  for (const pb::ValueInfoProto& output : proto.output()) graph.outputs.push_back(output.name());
  for (pb::TensorProto& tensor : *proto.mutable_initializer()) {
    graph.initializers[tensor.name()] = read_embedded(tensor);
    std::erase(graph.inputs, tensor.name());
  }
  read_nodes(*proto.mutable_node(), opsets, graph);
  return graph;
}

Attribute Reader::read_attribute(pb::AttributeProto& proto, const Opsets& opsets) {
  if (!proto.ref_attr_name().empty()) return Reference{proto.ref_attr_name()};
  switch (proto.type()) {
    case pb::AttributeProto::INT: return proto.i();
    case pb::AttributeProto::FLOAT: return static_cast<double>(proto.f());
    case pb::AttributeProto::STRING: return proto.s();
    case pb::AttributeProto::INTS: return to<Integers>(proto.ints());
    case pb::AttributeProto::FLOATS: return to<Floats>(proto.floats());
    case pb::AttributeProto::STRINGS: return to<Names>(proto.strings());
    case pb::AttributeProto::TENSOR: return read_embedded(*proto.mutable_t());
    case pb::AttributeProto::GRAPH:
      return std::make_shared<const Graph>(read_subgraph(*proto.mutable_g(), opsets));
    default:
      reject(ErrorKind::type,
             "{}: the attribute '{}' is of the kind {}, which is not supported; export the model "
             "with dense tensors only",
             origin_.file, proto.name(), pb::AttributeProto::AttributeType_Name(proto.type()));
  }
}

Node Reader::read_node(pb::NodeProto& proto, int number, const Opsets& opsets) {
  Node node{.type = proto.op_type(),
            .name = proto.name(),
            .number = number,
            .inputs = to<Names>(proto.input()),
            .outputs = to<Names>(proto.output())};
  const std::string domain = plain_domain(proto.domain());
  if (const auto found = opsets.find(domain); found != opsets.end()) node.opset = found->second;
  if (!resolve_local(proto, opsets, node) && domain.empty()) resolve_standard(proto, node);
  if (!node.function && !node.op && !node.schema) {
    std::string op = domain.empty() ? node.type : fmt::format("{}.{}", domain, node.type);
    if (!domain.empty()) other_domains_.insert(domain);
    if (domain.empty() && find_op(op)) op += fmt::format(" of opset {}", node.opset);
    has_old_ops_ |= domain.empty() && (find_op(node.type) || node.opset < 11);
    unsupported_[op].push_back(node.name.empty() ? std::to_string(number) : quoted({node.name}));
    return node;
  }
  for (pb::AttributeProto& attribute : *proto.mutable_attribute()) {
    const Attribute& value = node.attributes[attribute.name()] = read_attribute(attribute, opsets);
    if (const auto* graph = std::get_if<std::shared_ptr<const Graph>>(&value))
      std::ranges::copy(free_names(**graph), std::back_inserter(node.captures));
    if (attribute.name() == "seed" && !std::holds_alternative<Reference>(value))
      node.generator.emplace(attribute.i() + std::bit_cast<std::uint32_t>(attribute.f()));
  }
  return node;
}

bool Reader::resolve_local(const pb::NodeProto& proto, const Opsets& opsets, Node& node) {
  const auto found =
      local_protos_.find({plain_domain(proto.domain()), proto.op_type(), proto.overload()});
  if (found == local_protos_.end()) return false;
  const auto [entry, is_new] = local_functions_.try_emplace(found->second);
  if (is_new && open_functions_ < deepest_call) {
    ++open_functions_;
    entry->second = read_function(*found->second, opsets);
    --open_functions_;
  }
  if (!entry->second) {
    reject(ErrorKind::value,
           "{}: the function {} is in a cycle of calls, or more than {} calls deep; write "
           "repetition with Loop or Scan",
           origin_.file, node.type, deepest_call);
  }
  const Graph& body = entry->second->body;
  if (node.inputs.size() > body.inputs.size() || node.outputs.size() > body.outputs.size()) {
    reject(ErrorKind::value,
           "{}: {} has more inputs or outputs than its function; the model is damaged, so export "
           "it again",
           origin_.file, describe(node));
  }
  node.function = entry->second;
  node.defaults = node.function->defaults;
  return true;
}

void Reader::resolve_standard(const pb::NodeProto& proto, Node& node) {
  const pb::OpSchema* schema = pb::OpSchemaRegistry::Instance()->GetSchema(node.type, node.opset);
  if (!schema || schema->Deprecated()) return;
  if (const Op* op = find_op(node.type)) {
    if (node.opset < op->first_opset) return;
    node.op = op;
  } else if (has_body(*schema)) {
    node.schema = std::make_shared<const Schema>(Schema{schema});
  } else {
    return;
  }
  try {
    // ONNX's own bodies leave the kinds of some attributes out.
    if (!is_standard_body_) schema->Verify(proto);
  } catch (const std::exception& error) {
    reject(ErrorKind::value, "{}: {} does not fit opset {}: {}; export the model again",
           origin_.file, describe(node), node.opset, error.what());
  }
  std::shared_ptr<const Attributes>& known = defaults_[schema];
  if (!known) {
    Attributes defaults;
    for (const auto& [name, attribute] : schema->attributes()) {
      pb::AttributeProto value = attribute.default_value;
      if (value.has_type()) defaults.emplace(name, read_attribute(value, {}));
    }
    known = std::make_shared<const Attributes>(std::move(defaults));
  }
  node.defaults = known;
}

}  // namespace adjoin::onnx

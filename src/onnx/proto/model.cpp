// The uses of libonnx: type checks, and the function bodies that define many ops.
#include <onnx/defs/attr_proto_util.h>
#include <onnx/shape_inference/implementation.h>

#include <algorithm>
#include <set>

#include "onnx/coverage.h"
#include "onnx/ops/table.h"
#include "onnx/proto/reader.h"

namespace adjoin::onnx {
namespace {

TensorInfo read_info(const pb::ValueInfoProto& proto, std::string_view role, const Origin& origin) {
  const std::string what = fmt::format("{}: the {} '{}'", origin.file, role, proto.name());
  if (!proto.type().has_tensor_type()) {
    reject(ErrorKind::type,
           "{} is not declared as a tensor; sequences, maps and optionals are not supported there",
           what);
  }
  const pb::TypeProto::Tensor& type = proto.type().tensor_type();
  TensorInfo info{proto.name(), to_dtype(type.elem_type(), origin.options, what)};
  if (!type.has_shape()) return info;
  info.shape.emplace();
  for (const pb::TensorShapeProto::Dimension& declared : type.shape().dim()) {
    Dimension& dimension = info.shape->emplace_back();
    // Exporters also write "any size" as -1, "?" and "None".
    if (declared.has_dim_value() && declared.dim_value() >= 0)
      dimension.size = declared.dim_value();
    if (declared.dim_param() != "?" && declared.dim_param() != "None")
      dimension.name = declared.dim_param();
  }
  return info;
}

void keep_only_element_types(pb::GraphProto& graph);

void keep_only_element_types(List<pb::NodeProto>& nodes) {
  for (pb::NodeProto& node : nodes) {
    // ONNX infers this op's type from its function body, but fails to apply the attribute's default
    // there.
    if (node.op_type() == "MeanVarianceNormalization" && node.attribute().empty())
      *node.add_attribute() = pb::MakeAttribute("axes", Integers{0, 2, 3});
    for (pb::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) keep_only_element_types(*attribute.mutable_g());
    }
  }
}

/// Declared shapes are often out of date, and tracing checks the real ones.
void keep_only_element_types(pb::GraphProto& graph) {
  graph.clear_value_info();
  for (List<pb::ValueInfoProto>* infos : {graph.mutable_input(), graph.mutable_output()}) {
    for (pb::ValueInfoProto& info : *infos) {
      if (info.type().has_tensor_type()) info.mutable_type()->mutable_tensor_type()->clear_shape();
    }
  }
  keep_only_element_types(*graph.mutable_node());
}

void check_types(pb::ModelProto model, const Origin& origin) {
  pb::GraphProto& graph = *model.mutable_graph();
  // The weights' elements have been dropped, so declare the weights as inputs.
  std::set<std::string> inputs;
  for (const pb::ValueInfoProto& input : graph.input()) inputs.insert(input.name());
  for (const pb::TensorProto& tensor : graph.initializer()) {
    if (inputs.contains(tensor.name())) continue;
    pb::ValueInfoProto& input = *graph.add_input();
    input.set_name(tensor.name());
    input.mutable_type()->mutable_tensor_type()->set_elem_type(tensor.data_type());
  }
  graph.clear_initializer();
  keep_only_element_types(graph);
  try {
    pb::shape_inference::InferShapes(model, pb::OpSchemaRegistry::Instance(),
                                     pb::ShapeInferenceOptions(true, 1));
  } catch (const std::exception& error) {
    // Keep the first line. The later ones are only consequences of it.
    std::string_view cause = error.what();
    cause = cause.substr(0, cause.find('\n'));
    if (const std::size_t node = cause.find("(op_type"); node != std::string_view::npos)
      cause.remove_prefix(node);
    reject(ErrorKind::type, "{} is ill-typed: {}; export it again", origin.file, cause);
  }
}

/// Attributes that hold tensors or graphs are left out, since no function body depends on them.
void add_attribute(pb::NodeProto& node, const std::string& name, const Attribute& attribute) {
  const auto add = [&](auto value) {
    *node.add_attribute() = pb::MakeAttribute(name, std::move(value));
  };
  if (const auto* integer = std::get_if<std::int64_t>(&attribute)) add(*integer);
  if (const auto* number = std::get_if<double>(&attribute)) add(static_cast<float>(*number));
  if (const auto* text = std::get_if<std::string>(&attribute)) add(*text);
  if (const auto* integers = std::get_if<Integers>(&attribute)) add(*integers);
}

pb::TypeProto type_of(const Array* array) {
  pb::TypeProto type;
  if (!array) return type;
  type.mutable_tensor_type()->set_elem_type(to_code(array->dtype()));
  pb::TensorShapeProto& shape = *type.mutable_tensor_type()->mutable_shape();
  for (const Size& size : array->shape()) {
    pb::TensorShapeProto::Dimension& dimension = *shape.add_dim();
    if (size.is_constant()) dimension.set_dim_value(size.value());
  }
  return type;
}

bool build_body(const Node& node, const Attributes& attributes,
                const std::vector<const Array*>& inputs, pb::FunctionProto& body) {
  // Each body states its own opset, so the newest body works for a model of any opset.
  const pb::OpSchema& schema = *node.schema->definition;
  if (!schema.HasContextDependentFunction()) {
    const pb::FunctionProto* fixed = schema.GetFunction(schema.function_opset_versions().back());
    if (fixed) body = *fixed;
    return fixed != nullptr;
  }
  pb::NodeProto call;
  std::vector<pb::TypeProto> types;
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    call.add_input(inputs[k] ? node.inputs[k] : "");
    types.push_back(type_of(inputs[k]));
  }
  for (const std::string& name : node.outputs) call.add_output(name);
  for (const auto& [name, attribute] : attributes) add_attribute(call, name, attribute);
  return schema.BuildContextDependentFunction(
      pb::FunctionBodyBuildContextImpl(call, types), body,
      schema.context_dependent_function_opset_versions().back());
}

}  // namespace

Model read_model(std::shared_ptr<Source> source, const Origin& origin) {
  pb::ModelProto& model = source->model;
  pb::GraphProto& graph = *model.mutable_graph();
  if (!graph.sparse_initializer().empty()) {
    reject(ErrorKind::type, "{} has sparse weights, which are not supported; export them dense",
           origin.file);
  }
  Reader reader(origin, model.mutable_functions());
  Reader::Opsets opsets = reader.opsets(model.opset_import());
  auto contents = std::make_shared<Contents>(
      Contents{origin.file, origin.options, opsets[""], model.producer_name()});
  Graph& plain = contents->graph;
  for (const pb::TensorProto& tensor : graph.initializer()) {
    if (!plain.initializers.try_emplace(tensor.name()).second) {
      reject(ErrorKind::value, "{} has two weights named '{}'; give each a name of its own",
             origin.file, tensor.name());
    }
  }
  for (const pb::ValueInfoProto& input : graph.input()) {
    if (!plain.initializers.contains(input.name())) plain.inputs.push_back(input.name());
  }
  for (const pb::ValueInfoProto& output : graph.output()) plain.outputs.push_back(output.name());
  reader.read_nodes(*graph.mutable_node(), opsets, plain);
  if (origin.is_to_run) reader.require_support();
  reader.require_closed(plain);

  for (const pb::ValueInfoProto& input : graph.input()) {
    if (!plain.initializers.contains(input.name()))
      contents->inputs.push_back(read_info(input, "input", origin));
  }
  for (const pb::ValueInfoProto& output : graph.output())
    contents->outputs.push_back(read_info(output, "output", origin));
  Tensors weights = std::exchange(plain.initializers, {});
  for (pb::TensorProto& tensor : *graph.mutable_initializer()) {
    weights[tensor.name()] = read_tensor(tensor, origin);
    drop_elements(tensor);
  }
  if (origin.is_to_run) check_types(model, origin);
  contents->source = std::move(source);
  return {std::move(contents), std::move(weights)};
}

std::shared_ptr<const Function> standard_body(const Node& node, const Attributes& attributes,
                                              const std::vector<const Array*>& inputs,
                                              const LoadOptions& options) {
  pb::FunctionProto body;
  std::string problem = "it has none for these attributes and types";
  bool is_built = false;
  try {
    is_built = build_body(node, attributes, inputs, body);
  } catch (const std::exception& error) {
    problem = error.what();
  }
  if (!is_built) {
    reject(ErrorKind::value, "{} is computed by ONNX's function body, and {}; check the node",
           node.type, problem);
  }
  // A body that does not write an optional output still lists it.
  while (body.output_size() > std::ssize(node.outputs)) body.mutable_output()->RemoveLast();
  for (int k = 0; k < body.output_size(); ++k) {
    if (node.outputs[k].empty()) body.set_output(k, body.output(0));
  }
  const Origin origin{fmt::format("ONNX's function body for {}", node.type), {}, options};
  Reader reader(origin, nullptr);
  std::shared_ptr<const Function> function = reader.read_function(body, {{"", node.opset}});
  reader.require_support();
  return function;
}

std::vector<Coverage> coverage() {
  std::map<std::string, Coverage> lines;
  for (const pb::OpSchema& schema : pb::OpSchemaRegistry::get_all_schemas_with_history()) {
    if (!schema.domain().empty() || schema.Deprecated()) continue;
    Coverage& line = lines.try_emplace(schema.Name(), Coverage{schema.Name()}).first->second;
    if (const Op* op = find_op(line.op)) {
      line = {line.op, Coverage::Support::direct, op->first_opset, op->is_differentiable()};
    } else if (has_body(schema) &&
               (line.first_opset == 0 || schema.since_version() < line.first_opset)) {
      line = {line.op, Coverage::Support::by_function_body, schema.since_version(),
              is_differentiable_body(line.op)};
    }
  }
  std::vector<Coverage> sorted;
  for (const auto& [name, line] : lines) sorted.push_back(line);
  return sorted;
}

}  // namespace adjoin::onnx

// Turns protobuf's graphs into plain ones, and finds what computes each node.
#pragma once

#include <onnx/defs/schema.h>

#include <set>

#include "onnx/proto/proto.h"

namespace adjoin::onnx {

/// ONNX's schema of an op that is defined by a function body.
struct Schema {
  const pb::OpSchema* definition = nullptr;
};

template <class Proto>
using List = google::protobuf::RepeatedPtrField<Proto>;

/// "ai.onnx" is another name for the default domain, "".
std::string plain_domain(const std::string& domain);
bool has_body(const pb::OpSchema& schema);

class Reader {
 public:
  /// The version of each domain.
  using Opsets = std::map<std::string, int>;

  /// `functions` are the model's, or null for one of ONNX's own function bodies.
  Reader(const Origin& origin, List<pb::FunctionProto>* functions);

  Opsets opsets(const List<pb::OperatorSetIdProto>& imports) const;

  // Both also inline external data into the protos, so that the model can be saved elsewhere.
  // `read_nodes` does not read the main graph's weights, for which `graph` has empty entries.
  void read_nodes(List<pb::NodeProto>& nodes, const Opsets& opsets, Graph& graph);
  std::shared_ptr<const Function> read_function(pb::FunctionProto& proto, const Opsets& around);

  /// Throws one ValueError that lists every unsupported op read so far.
  void require_support() const;
  /// Throws ValueError if the graph uses a name that it does not define.
  void require_closed(const Graph& graph) const;

 private:
  Array read_embedded(pb::TensorProto& tensor) const;
  Graph read_subgraph(pb::GraphProto& proto, const Opsets& opsets);
  Attribute read_attribute(pb::AttributeProto& proto, const Opsets& opsets);
  Node read_node(pb::NodeProto& proto, int number, const Opsets& opsets);
  bool resolve_local(const pb::NodeProto& proto, const Opsets& opsets, Node& node);
  void resolve_standard(const pb::NodeProto& proto, Node& node);

  const Origin& origin_;
  bool is_standard_body_;
  std::map<std::tuple<std::string, std::string, std::string>, pb::FunctionProto*> local_protos_;
  /// An entry is null while its function is being read.
  std::map<const pb::FunctionProto*, std::shared_ptr<const Function>> local_functions_;
  int open_functions_ = 0;
  std::map<const pb::OpSchema*, std::shared_ptr<const Attributes>> defaults_;
  /// For each unsupported op, the nodes that use it.
  std::map<std::string, Names> unsupported_;
  /// The domains of those ops, apart from the default domain.
  std::set<std::string> other_domains_;
  /// Whether any of those ops would be supported in a later opset.
  bool has_old_ops_ = false;
};

}  // namespace adjoin::onnx

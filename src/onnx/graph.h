// A model as plain structs, so that only the files in proto/ need protobuf's headers.
#pragma once

#include <variant>

#include "adjoin/onnx.h"
#include "adjoin/random.h"
#include "array/location.h"
#include "support/dtype.h"

namespace adjoin::onnx {

using trace::reject;
using Integers = std::vector<std::int64_t>;
using Floats = std::vector<double>;

inline constexpr int newest_opset = 27;

struct Function;
struct Graph;
struct Op;
struct Schema;
struct Source;

/// In a function's body, an attribute whose value is the calling node's attribute of this name.
struct Reference {
  std::string name;
};

using Attribute = std::variant<std::int64_t, double, std::string, Integers, Floats, Names, Array,
                               std::shared_ptr<const Graph>, Reference>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

struct Node {
  std::string type;
  std::string name;
  /// Its position in its graph as written, counted from 1.
  int number = 0;
  int opset = 0;
  /// An empty name marks an optional input or output that is left out.
  Names inputs;
  Names outputs;
  /// The names that its subgraphs use from enclosing graphs.
  Names captures;
  Attributes attributes;
  /// The default values of the attributes that the node leaves out.
  std::shared_ptr<const Attributes> defaults;

  // The node is computed by the first of these three that is not null.
  std::shared_ptr<const Function> function;
  const Op* op = nullptr;
  std::shared_ptr<const Schema> schema;

  /// Set if it has a seed of its own.
  std::optional<random::Generator> generator;
};

struct Graph {
  Names inputs;
  Names outputs;
  /// Empty for the main graph, whose initializers are the model's weights.
  Tensors initializers;
  /// In topological order.
  std::vector<Node> nodes;
};

struct Function {
  Graph body;
  std::shared_ptr<const Attributes> defaults;
};

/// All of a model but its weights.
struct Contents {
  /// For messages.
  std::string file;
  LoadOptions options;
  int opset = 0;
  /// The program that wrote it.
  std::string producer;
  Graph graph;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  random::Generator generator{options.seed};
  std::shared_ptr<const Source> source;
};

/// For messages: "Conv node 'stem'", or "Conv node 3" if it has no name.
std::string describe(const Node& node);
/// "f32[batch, 3, ?]".
std::string describe(const TensorInfo& info);
/// "'a', 'b'", cut short if there are many.
std::string quoted(const Names& names);
Names names_of(const Tensors& tensors);
Names names_of(const std::vector<TensorInfo>& infos);

/// The node's inputs that are given, and its captures.
Names uses_of(const Node& node);
/// What a graph uses and does not define.
Names free_names(const Graph& graph);
/// Puts the nodes in order. Throws ValueError for a cycle, or a name that is defined twice.
void sort_nodes(Graph& graph, std::string_view file);
/// The nodes that `outputs` depend on, in order.
std::vector<const Node*> needed_nodes(const Graph& graph, const Names& outputs);

/// The weights that are trainable: those used as data, and not only as an op's setting.
Names trainable_names(const Graph& graph, const Tensors& weights);

/// The element type that has this code in ONNX. Throws TypeError, which names `what`, if we lack
/// it.
DType to_dtype(std::int64_t code, const LoadOptions& options, std::string_view what);
/// ONNX's code for an element type.
int to_code(DType dtype);

/// The body that ONNX defines an op by, for these attributes and inputs. An input that is left out
/// is null.
std::shared_ptr<const Function> standard_body(const Node& node, const Attributes& attributes,
                                              const std::vector<const Array*>& inputs,
                                              const LoadOptions& options);

}  // namespace adjoin::onnx

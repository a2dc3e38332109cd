// One node about to be computed: its inputs, its attributes, and the scope around it.
#pragma once

#include <unordered_map>

#include "onnx/value.h"

namespace adjoin::onnx {

/// One run of one graph.
struct Scope {
  const Contents* model = nullptr;
  /// The enclosing graph's scope. A function's body has none.
  const Scope* outer = nullptr;
  /// In a function's body, the calling node's attributes, which each `Reference` is looked up in.
  const Attributes* arguments = nullptr;
  /// The user's line, or the node whose function body this is.
  Location caller;
  bool is_standard_body = false;
  /// Random ops draw from this, unless they have a seed.
  const random::Generator* generator = nullptr;
  std::unordered_map<std::string, Value> values;

  const Value& operator[](const std::string& name) const;
};

class Call {
 public:
  Call(const Node& node, const Scope& scope, Values inputs)
      : node_(&node), scope_(&scope), inputs_(std::move(inputs)) {}

  const Node& node() const { return *node_; }
  const Scope& scope() const { return *scope_; }
  int opset() const { return node_->opset; }
  bool wants(std::size_t output) const;

  // Inputs.
  const Values& values() const { return inputs_; }
  bool has(std::size_t k) const { return k < inputs_.size() && inputs_[k].is_given(); }
  const Array& operator[](std::size_t k) const;
  std::optional<Array> optional(std::size_t k) const;
  /// The inputs from `first` on.
  Arrays tensors(std::size_t first = 0) const;
  /// Input `k`, which must have a single element, as a scalar.
  Array scalar(std::size_t k) const;
  const Arrays& sequence(std::size_t k) const;
  /// The elements of a vector as scalars, which may be traced.
  Arrays elements(std::size_t k) const;
  Sizes sizes(std::size_t k) const;
  /// The elements of an input that decides a rank or an axis. Throws NotKnown if they are traced.
  Integers known(std::size_t k) const;
  /// A list that older opsets give as an attribute, and newer ones as input `k`.
  std::optional<Integers> known(std::string_view name, std::size_t k) const;

  // Attributes. One that has a default in ONNX is always present.
  bool has(std::string_view name) const { return find(name) != nullptr; }
  std::int64_t integer(std::string_view name) const { return get<std::int64_t>(name); }
  std::int64_t integer(std::string_view name, std::int64_t otherwise) const;
  bool flag(std::string_view name) const { return integer(name, 0) != 0; }
  double number(std::string_view name) const { return get<double>(name); }
  const std::string& text(std::string_view name) const { return get<std::string>(name); }
  std::string text(std::string_view name, std::string_view otherwise) const;
  /// An attribute that is one of `choices`, as its position among them.
  std::size_t choice(std::string_view name, std::initializer_list<std::string_view> choices) const;
  /// A list that must have `count` entries, which by default are all `otherwise`.
  Integers integers(std::string_view name, std::size_t count, std::int64_t otherwise) const;
  /// The attribute "axis", from 0 to `rank` - 1.
  int axis(int rank) const;
  DType dtype(std::string_view name) const;
  /// An attribute that names an element type, unless it is left out or 0.
  DType dtype(std::string_view name, DType otherwise) const;
  /// f32, or f64 in a model that was loaded with double precision.
  DType default_float() const;
  const Graph& graph(std::string_view name) const;
  /// All the node's attributes, defaults included, with references resolved.
  Attributes attributes() const;

  template <class T>
  const T& get(std::string_view name) const {
    const T* value = std::get_if<T>(find(name));
    if (!value) reject_attribute(name);
    return *value;
  }

  const random::Generator& generator() const;

 private:
  const Attribute* find(std::string_view name) const;
  [[noreturn]] void reject_attribute(std::string_view name) const;

  const Node* node_;
  const Scope* scope_;
  Values inputs_;
};

/// Counts a negative axis from the end. Throws IndexError unless it is from -`rank` to `rank` - 1.
int resolve_axis(std::int64_t axis, int rank);
/// Also throws if an axis is repeated.
std::vector<int> resolve_axes(const Integers& axes, int rank);
/// Throws ShapeError, which names `what`, unless the two are equal.
void require_count(std::size_t given, std::size_t needed, std::string_view what);
void require_rank(const Array& x, int lowest, int highest, std::string_view what);

}  // namespace adjoin::onnx

#include "onnx/call.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "adjoin/indexing.h"
#include "adjoin/manipulation.h"
#include "api/interop.h"

namespace adjoin::onnx {

const Value& Scope::operator[](const std::string& name) const {
  for (const Scope* scope = this; scope; scope = scope->outer) {
    if (const auto found = scope->values.find(name); found != scope->values.end())
      return found->second;
  }
  reject(ErrorKind::value, "the tensor '{}' is not defined here; check the model", name);
}

bool Call::wants(std::size_t output) const {
  return output < node_->outputs.size() && !node_->outputs[output].empty();
}

const Array& Call::operator[](std::size_t k) const {
  if (!has(k) || !inputs_[k].tensor)
    reject(ErrorKind::type, "input {} must be a tensor; check the model", k);
  return *inputs_[k].tensor;
}

std::optional<Array> Call::optional(std::size_t k) const {
  return has(k) ? std::optional((*this)[k]) : std::nullopt;
}

Arrays Call::tensors(std::size_t first) const {
  Arrays arrays;
  for (std::size_t k = first; k < inputs_.size(); ++k) arrays.push_back((*this)[k]);
  return arrays;
}

Array Call::scalar(std::size_t k) const {
  const Array& tensor = (*this)[k];
  if (tensor.ndim() == 0) return tensor;
  if (!constant_count(tensor)) return reshape(tensor, Shape());
  require_count(*constant_count(tensor), 1, fmt::format("input {}", k));
  return elements(k).front();
}

const Arrays& Call::sequence(std::size_t k) const {
  if (!has(k) || !inputs_[k].sequence)
    reject(ErrorKind::type, "input {} must be a sequence; check the model", k);
  return *inputs_[k].sequence;
}

Arrays Call::elements(std::size_t k) const {
  const Array& tensor = (*this)[k];
  if (inputs_[k].elements) return *inputs_[k].elements;
  if (!constant_count(tensor)) {
    throw NotKnown(0, fmt::format("the length of input {} decides a rank, and is dynamic; leave "
                                  "its axis out of dynamic_axes",
                                  k));
  }
  if (interop::is_traced(tensor)) return unstack(ravel(tensor));
  Arrays scalars;
  at_once([&] {
    scalars = unstack(ravel(tensor));
    return Values();
  });
  return scalars;
}

Sizes Call::sizes(std::size_t k) const {
  const Arrays scalars = elements(k);
  return {scalars.begin(), scalars.end()};
}

Integers Call::known(std::size_t k) const {
  if (interop::has_value((*this)[k])) {
    Integers numbers;
    for (const Array& element : elements(k)) numbers.push_back(element.item<std::int64_t>());
    return numbers;
  }
  const std::uint64_t sources = inputs_[k].sources;
  Names deciding;
  for (std::size_t input = 0; input < scope_->model->inputs.size(); ++input) {
    if ((sources & source_bit(input)) != 0) deciding.push_back(scope_->model->inputs[input].name);
  }
  const std::string remedy =
      deciding.empty()
          ? "compile without dynamic_axes, and leave it out of the weights that you pass"
          : fmt::format("capture {} as a constant instead of passing it through the transform",
                        quoted(deciding));
  throw NotKnown(sources, fmt::format("'{}' decides a rank, an axis or a mode, so it must be known "
                                      "when the model is traced; {}",
                                      node_->inputs[k], remedy));
}

std::optional<Integers> Call::known(std::string_view name, std::size_t k) const {
  if (has(k)) return known(k);
  return has(name) ? std::optional(get<Integers>(name)) : std::nullopt;
}

std::int64_t Call::integer(std::string_view name, std::int64_t otherwise) const {
  return has(name) ? integer(name) : otherwise;
}

std::string Call::text(std::string_view name, std::string_view otherwise) const {
  return has(name) ? text(name) : std::string(otherwise);
}

std::size_t Call::choice(std::string_view name,
                         std::initializer_list<std::string_view> choices) const {
  const std::string given = text(name, *choices.begin());
  const auto* found = std::ranges::find(choices, given);
  if (found == choices.end()) {
    reject(ErrorKind::value, "the attribute {} cannot be '{}'; use one of '{}'", name, given,
           fmt::join(choices.begin(), choices.end(), "', '"));
  }
  return found - choices.begin();
}

Integers Call::integers(std::string_view name, std::size_t count, std::int64_t otherwise) const {
  if (!has(name)) return Integers(count, otherwise);  // NOLINT(modernize-return-braced-init-list)
  require_count(get<Integers>(name).size(), count, fmt::format("the attribute {}", name));
  return get<Integers>(name);
}

int Call::axis(int rank) const { return resolve_axis(integer("axis"), rank); }

DType Call::dtype(std::string_view name) const {
  return to_dtype(integer(name), scope_->model->options, "the result");
}

DType Call::dtype(std::string_view name, DType otherwise) const {
  return flag(name) ? dtype(name) : otherwise;
}

DType Call::default_float() const {
  return scope_->model->options.double_precision ? DType::f64 : DType::f32;
}

const Graph& Call::graph(std::string_view name) const {
  return *get<std::shared_ptr<const Graph>>(name);
}

Attributes Call::attributes() const {
  Attributes all = *node_->defaults;
  for (const auto& [name, attribute] : node_->attributes) {
    if (const Attribute* resolved = find(name)) all[name] = *resolved;
  }
  return all;
}

const random::Generator& Call::generator() const {
  return node_->generator ? *node_->generator : *scope_->generator;
}

const Attribute* Call::find(std::string_view name) const {
  const auto look_in = [](const Attributes* attributes, std::string_view key) -> const Attribute* {
    if (!attributes) return nullptr;
    const auto found = attributes->find(key);
    return found == attributes->end() ? nullptr : &found->second;
  };
  const Attribute* own = look_in(&node_->attributes, name);
  if (const auto* reference = std::get_if<Reference>(own))
    own = look_in(scope_->arguments, reference->name);
  return own ? own : look_in(node_->defaults.get(), name);
}

void Call::reject_attribute(std::string_view name) const {
  reject(ErrorKind::type, "the attribute {} is {}; check the model", name,
         has(name) ? "of the wrong kind" : "missing");
}

int resolve_axis(std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    reject(ErrorKind::index, "axis {} is out of range for rank {}; check the ranks of the inputs",
           axis, rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<int> resolve_axes(const Integers& axes, int rank) {
  std::vector<int> resolved;
  for (const std::int64_t axis : axes) {
    if (std::ranges::count(resolved, resolve_axis(axis, rank)) > 0)
      reject(ErrorKind::value, "axis {} is named twice; check the model", axis);
    resolved.push_back(resolve_axis(axis, rank));
  }
  return resolved;
}

void require_count(std::size_t given, std::size_t needed, std::string_view what) {
  if (given == needed) return;
  reject(ErrorKind::shape, "{} has {} entries, and needs {}; check the model and its inputs", what,
         given, needed);
}

void require_rank(const Array& x, int lowest, int highest, std::string_view what) {
  if (x.ndim() >= lowest && x.ndim() <= highest) return;
  reject(ErrorKind::shape, "{} is {}, and needs {} {} axes; check the model and its inputs", what,
         interop::type_text(x), x.ndim() < lowest ? "at least" : "at most",
         x.ndim() < lowest ? lowest : highest);
}

}  // namespace adjoin::onnx

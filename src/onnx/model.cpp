// `Model` and `split`.
#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "adjoin/creation.h"
#include "api/interop.h"
#include "library/compose.h"
#include "onnx/evaluate.h"
#include "onnx/runner.h"

namespace adjoin::onnx {
namespace {

/// Checks the type. A weakly typed number is converted to it, unless that would drop a fraction.
Array with_type(const Array& given, DType dtype, std::string_view what) {
  const bool adapts = trace::is_weak(given) && (is_float(dtype) || !is_float(given.dtype()));
  if (given.dtype() != dtype && !adapts) {
    reject(ErrorKind::type, "{} must be of type {}, not {}; convert it with aj::astype", what,
           dtype, given.dtype());
  }
  return trace::is_weak(given) ? asarray(given, dtype) : given;
}

/// Checks `given` as a replacement for the weight of that name.
Array checked_weight(const Tensors& weights, const std::string& name, const Array& given) {
  const auto own = weights.find(name);
  if (own == weights.end()) {
    reject(ErrorKind::value, "the model has no weight named '{}'; its weights are {}", name,
           quoted(names_of(weights)));
  }
  const std::string what = fmt::format("the weight '{}'", name);
  if (trace::type_of(given).dims != trace::type_of(own->second).dims) {
    reject(ErrorKind::shape, "{} must be {}, not {}; give it the shape that it has in the model",
           what, interop::type_text(own->second), interop::type_text(given));
  }
  return with_type(given, own->second.dtype(), what);
}

/// Throws ValueError unless the graph has each output, and is given the inputs that those need.
void require_inputs(const Contents& model, const Names& outputs, const Scope& scope) {
  std::set<std::string> needed(outputs.begin(), outputs.end());
  const std::vector<const Node*> nodes = needed_nodes(model.graph, outputs);
  for (const Node* node : nodes) {
    for (const std::string& name : uses_of(*node)) needed.insert(name);
  }
  for (const Node* node : nodes) {
    for (const std::string& name : node->outputs) needed.erase(name);
  }
  for (const std::string& name : needed) {
    if (scope.values.contains(name)) continue;
    const auto input = std::ranges::find(model.inputs, name, &TensorInfo::name);
    if (input != model.inputs.end()) {
      reject(ErrorKind::value, "the input '{}' is missing; give it as {}", name, describe(*input));
    }
    reject(ErrorKind::value,
           "the model has no tensor named '{}'; its outputs are {}, and `intermediates` lists the "
           "others",
           name, quoted(model.graph.outputs));
  }
}

bool matches(const std::string& pattern, const std::string& name) {
  // Names often hold brackets, so only `*` is special.
  std::string escaped;
  for (const char letter : pattern) {
    if (letter != '*') escaped += '\\';
    escaped += letter;
  }
  return fnmatch(escaped.c_str(), name.c_str(), 0) == 0;
}

/// Gives copies, so that donating them does not invalidate the model's own weights.
Tensors weights_where(const Contents& model, const Tensors& weights, bool is_trainable) {
  const Names trainable = trainable_names(model.graph, weights);
  Tensors chosen;
  for (const auto& [name, weight] : weights) {
    if (std::ranges::binary_search(trainable, name) == is_trainable)
      chosen[name] = interop::independent(weight);
  }
  return chosen;
}

}  // namespace

Array checked_input(const TensorInfo& info, const Array& input, NamedSizes& named) {
  const std::string what = fmt::format("the input '{}'", info.name);
  Array result = with_type(input, info.dtype, what);
  if (!info.shape) return result;
  const auto refuse = [&](const std::string& detail) {
    reject(ErrorKind::shape, "{} must be {}{}, not {}; reshape it", what, describe(info), detail,
           interop::type_text(input));
  };
  if (input.ndim() != std::ssize(*info.shape)) refuse("");
  for (int axis = 0; axis < input.ndim(); ++axis) {
    const auto& [declared, name] = (*info.shape)[axis];
    const Size given = input.shape(axis);
    if (!declared && name.empty()) continue;
    const auto& [needed, source] = declared
                                       ? std::pair<Size, std::string>(*declared, "")
                                       : named.try_emplace(name, given, info.name).first->second;
    if (given.is_constant() && needed.is_constant() && given.value() != needed.value()) {
      refuse(declared ? ""
                      : fmt::format(", with {} = {} as in '{}'", name, needed.value(), source));
    }
    result = library::with_size(result, axis, needed, what);
  }
  return result;
}

Model::Model(std::shared_ptr<const Contents> contents, Tensors weights)
    : contents_(std::move(contents)),
      weights_(std::make_shared<const Tensors>(std::move(weights))),
      runner_(std::make_shared<Runner>()) {}

const std::vector<TensorInfo>& Model::inputs() const { return contents_->inputs; }
const std::vector<TensorInfo>& Model::outputs() const { return contents_->outputs; }

Names Model::intermediates() const {
  Names names;
  for (const Node& node : contents_->graph.nodes)
    names.insert(names.end(), node.outputs.begin(), node.outputs.end());
  std::erase(names, "");
  return names;
}

Tensors Model::parameters() const { return weights_where(*contents_, *weights_, true); }
Tensors Model::state() const { return weights_where(*contents_, *weights_, false); }

Model Model::with_weights(const Tensors& weights, Location where) const {
  detail::note(where);
  Tensors all = *weights_;
  for (const auto& [name, weight] : weights) {
    if (trace::is_traced(weight)) {
      reject(ErrorKind::trace,
             "a model cannot keep the traced array '{}'; inside a transform, pass it to apply",
             name);
    }
    const trace::Trace::Suspension at_once;
    all[name] = interop::independent(checked_weight(*weights_, name, weight));
  }
  return {contents_, std::move(all)};
}

Tensors Model::apply(const Tensors& weights, const Tensors& inputs, const Names& outputs,
                     Location where) const {
  detail::note(where);
  Scope scope{
      .model = contents_.get(), .caller = trace::here(), .generator = &contents_->generator};
  scope.values.insert(weights_->begin(), weights_->end());
  for (const auto& [name, weight] : weights)
    scope.values[name] = checked_weight(*weights_, name, weight);
  for (const auto& [name, input] : inputs) {
    if (std::ranges::count(contents_->graph.inputs, name) > 0) continue;
    if (!weights_->contains(name)) {
      reject(ErrorKind::value, "the model has no input named '{}'; its inputs are {}", name,
             quoted(contents_->graph.inputs));
    }
    // ONNX lets a weight serve as the default of an input.
    scope.values[name] = checked_weight(*weights_, name, input);
  }
  NamedSizes named;
  for (std::size_t k = 0; k < contents_->inputs.size(); ++k) {
    const TensorInfo& info = contents_->inputs[k];
    if (!inputs.contains(info.name)) continue;
    Value& value = scope.values[info.name] = checked_input(info, inputs.at(info.name), named);
    if (trace::is_traced(*value.tensor)) value.sources = source_bit(k);
  }
  const Names& wanted = outputs.empty() ? contents_->graph.outputs : outputs;
  require_inputs(*contents_, wanted, scope);

  const Values values = evaluate(contents_->graph, wanted, scope);
  Tensors results;
  for (std::size_t k = 0; k < wanted.size(); ++k) {
    if (!values[k].tensor)
      reject(ErrorKind::type, "'{}' is a sequence; only a tensor can be an output", wanted[k]);
    results[wanted[k]] = interop::independent(*values[k].tensor);
  }
  return results;
}

Tensors Model::run(const Tensors& inputs, const Names& outputs, Location where) const {
  detail::note(where);
  if (interop::is_tracing()) return apply({}, inputs, outputs, where);
  return runner_->run(*this, inputs, outputs);
}

std::vector<DynamicAxis> Model::dynamic_axes(int argument) const {
  // `jit` makes an axis dynamic in all the inputs or in none. `apply` then restores the sizes that
  // the model declares as fixed.
  std::map<int, std::set<std::string>> names;
  std::set<int> varying;
  for (const TensorInfo& info : contents_->inputs) {
    for (int axis = 0; info.shape && axis < std::ssize(*info.shape); ++axis) {
      names[axis].insert((*info.shape)[axis].name);
      if (!(*info.shape)[axis].size) varying.insert(axis);
    }
  }
  std::vector<DynamicAxis> axes;
  for (const int axis : varying)
    axes.push_back({argument, axis, names[axis].size() == 1 ? *names[axis].begin() : ""});
  return axes;
}

std::pair<Tensors, Tensors> split(const Tensors& tensors, const Names& patterns, Location where) {
  detail::note(where);
  Tensors matching;
  Tensors rest = tensors;
  for (const std::string& pattern : patterns) {
    bool is_used = false;
    for (const auto& [name, tensor] : tensors) {
      if (!matches(pattern, name)) continue;
      is_used = true;
      matching.insert(rest.extract(name));
    }
    if (!is_used) {
      reject(ErrorKind::value, "the pattern '{}' matches none of {}; write * for any text", pattern,
             quoted(names_of(tensors)));
    }
  }
  return {matching, rest};
}

}  // namespace adjoin::onnx

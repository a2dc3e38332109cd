#include "onnx/runner.h"

#include <fmt/ranges.h>

#include "api/interop.h"

namespace adjoin::onnx {
namespace {

/// The arguments that are passed to a compiled function, and those that are compiled in as
/// constants.
struct Arguments {
  Names names;
  Arrays passed;
  std::vector<DynamicAxis> axes;
  Tensors fixed;
  /// The cache key, which covers everything above except the values of the passed arrays.
  std::string key;

  void pass(const std::string& name, const Array& array) {
    names.push_back(name);
    passed.push_back(array);
    key += fmt::format("{:?};", name);
  }

  void fix(const std::string& name, const Array& array) {
    fixed[name] = interop::independent(array);
    const interop::Elements elements = interop::elements_of(fixed[name], "an input");
    key += fmt::format("{:?}={};", name, interop::type_text(array));
    key.append(static_cast<const char*>(elements.data),
               array.size().value() * byte_size(elements.dtype));
  }

  void make_dynamic(const TensorInfo& info) {
    for (int axis = 0; info.shape && axis < std::ssize(*info.shape); ++axis) {
      const auto& [size, name] = (*info.shape)[axis];
      if (!size) axes.push_back({static_cast<int>(passed.size()) - 1, axis, name});
    }
  }
};

/// An error here may come from a branch that a less general plan would fold away.
Tensors trace_model(const Model& model, const Tensors& inputs, const Names& outputs,
                    Location where) {
  try {
    return model.apply({}, inputs, outputs, where);
  } catch (const NotKnown&) {
    throw;
  } catch (const InternalError&) {
    throw;
  } catch (const Error& error) {
    throw NotKnown(0, error.what());
  }
}

}  // namespace

Tensors Runner::run(const Model& model, const Tensors& inputs, const Names& outputs) {
  NamedSizes named;
  // Find the inputs that hold data. Compiling those in would mean a new compilation for each call.
  std::uint64_t data = 0;
  for (std::size_t k = 0; k < model.inputs().size(); ++k) {
    const TensorInfo& info = model.inputs()[k];
    if (!inputs.contains(info.name)) continue;
    // Check the inputs first, so that the caller's mistake does not make us try a less general
    // plan.
    const Array input = checked_input(info, inputs.at(info.name), named);
    if (is_float(info.dtype) || !is_small(input)) data |= source_bit(k);
  }
  std::unique_lock lock(mutex_);
  Plan plan = plans_[outputs];
  plan.specialised &= ~data;
  lock.unlock();
  const auto be_less_general = [&] {
    plan.mode = plan.mode == Mode::dynamic_sizes ? Mode::fixed_sizes : Mode::node_by_node;
  };
  const Location where = trace::here();
  while (true) {
    const bool is_last_resort = plan.mode == Mode::node_by_node;
    try {
      Tensors results = is_last_resort ? model.apply({}, inputs, outputs, where)
                                       : run_compiled(model, inputs, outputs, plan);
      lock.lock();
      plans_[outputs] = plan;
      return results;
    } catch (const NotKnown& error) {
      if (is_last_resort) throw;
      const std::uint64_t more = error.sources & ~plan.specialised & ~data;
      if (more == 0) be_less_general();
      plan.specialised |= more;
    } catch (const ShapeError&) {
      // A dynamic size of 1 does not broadcast, and loop state cannot change its size.
      if (is_last_resort) throw;
      be_less_general();
    }
  }
}

Tensors Runner::run_compiled(const Model& model, const Tensors& inputs, const Names& outputs,
                             Plan plan) {
  Arguments arguments{.key = fmt::format("{}{}", static_cast<int>(plan.mode), outputs)};
  Tensors others = inputs;
  for (std::size_t k = 0; k < model.inputs().size(); ++k) {
    const TensorInfo& info = model.inputs()[k];
    const auto given = others.extract(info.name);
    if (!given) continue;
    if ((plan.specialised & source_bit(k)) != 0) {
      arguments.fix(info.name, given.mapped());
      continue;
    }
    arguments.pass(info.name, given.mapped());
    if (plan.mode == Mode::dynamic_sizes) arguments.make_dynamic(info);
  }
  for (const auto& [name, array] : others) arguments.pass(name, array);

  const Location where = trace::here();
  std::unique_lock lock(mutex_);
  const JitOptions options{.dynamic_axes = arguments.axes};
  const detail::JitCache& cache =
      compiled_.try_emplace(arguments.key, options, Location()).first->second;
  lock.unlock();
  const auto function = [&](const Arrays& leaves) {
    Tensors all = arguments.fixed;
    for (std::size_t k = 0; k < leaves.size(); ++k) all[arguments.names[k]] = leaves[k];
    auto results = std::make_shared<Tensors>(trace_model(model, all, outputs, where));
    return detail::ErasedTree{detail::take_leaves(*results).leaves, results};
  };
  const auto one_leaf_each = [&] { return detail::LeafCounts(arguments.passed.size(), 1); };
  const auto notes = [&] {
    std::vector<detail::ArgumentNote> all;
    for (const std::string& name : arguments.names) all.push_back({name, 1});
    return all;
  };
  const detail::ErasedTree results =
      cache.call(this, {arguments.passed}, one_leaf_each, notes, function);
  return detail::with_leaves(*static_cast<const Tensors*>(results.pattern.get()), results.leaves);
}

}  // namespace adjoin::onnx

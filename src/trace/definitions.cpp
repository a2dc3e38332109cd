// `function`, `checkpoint`, `custom_jvp` and `custom_vjp`: each traces its body as a region, which
// the lifter turns into a function of the trace's module.
#include <algorithm>

#include "adjoin/detail/definition.h"
#include "ir/analysis.h"
#include "trace/dynamic_axes.h"
#include "trace/shapes.h"
#include "trace/tracer.h"

namespace adjoin::detail {

struct Definition::State {
  std::string name;
  Kind kind;
  std::vector<DynamicAxis> dynamic_axes;
  Location where;
};

namespace {

using ir::Type;
using ir::Types;
using ir::Value;
using ir::Values;
using trace::reject;
using trace::Trace;
using Instance = trace::Library::Instance;

/// Each takes some tens of kilobytes of the C++ stack.
constexpr int max_open_definitions = 200;

/// The arguments of a call, with the run-time sizes among them taken out as arguments of their own.
struct Arguments {
  Values sizes;
  Values leaves;
  trace::SizeSlots slots;
  std::string key;
};

Arguments take_arguments(Trace& trace, const Leaves& leaves, const LeafCounts& counts,
                         const std::vector<DynamicAxis>& axes) {
  Arguments arguments{.leaves = trace.values(leaves)};
  trace::SizeSlots& slots = arguments.slots =
      trace::find_size_slots(axes, counts, ir::types_of(arguments.leaves));
  Values& sizes = arguments.sizes;
  sizes.resize(slots.count);
  for (std::size_t k = 0; k < leaves.size(); ++k) {
    ir::Dims dims = arguments.leaves[k]->type.dims;
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      std::optional<std::size_t>& slot = slots.of_axis[k][axis];
      if (!slot && !dims[axis].is_constant())
        slot = std::ranges::find(sizes, dims[axis].value()) - sizes.begin();
      arguments.key +=
          slot ? fmt::format("n{},", *slot) : fmt::format("{},", dims[axis].constant());
      if (!slot) continue;
      sizes.resize(std::max(sizes.size(), *slot + 1));
      if (!sizes[*slot]) sizes[*slot] = trace.builder().size(dims[axis]);
      const ir::Dim shared = sizes[*slot];
      if (!trace::may_be_equal({shared}, {dims[axis]}))
        trace::reject_unequal_sizes(shared.constant(), dims[axis].constant());
      dims[axis] = shared;
    }
    arguments.leaves[k] = trace::conform(trace.builder(), arguments.leaves[k], dims,
                                         "axes with one name in dynamic_axes");
    arguments.key +=
        fmt::format("{}{};", arguments.leaves[k]->dtype(), trace::is_weak(leaves[k]) ? "~" : "");
  }
  slots.count = sizes.size();
  return arguments;
}

Types with_sizes(Types types, const Values& from, const Values& to) {
  for (Type& type : types) {
    type = ir::substitute(type, {}, [&](Value* size) {
      const auto found = std::ranges::find(from, size);
      return ir::Dim(found == from.end() ? size : to[found - from.begin()]);
    });
  }
  return types;
}

Types floats_among(Types types) {
  std::erase_if(types, [](const Type& type) { return !is_float(type.dtype); });
  return types;
}

/// Traces a definition's body and rules.
class Instantiation {
 public:
  Instantiation(Trace& trace, const Definition::State& state, const Arguments& arguments,
                const Leaves& examples, const Bodies& bodies, Instance& instance)
      : trace_(trace),
        lifter_(trace.library().lifter),
        state_(state),
        arguments_(arguments),
        examples_(examples),
        bodies_(bodies),
        instance_(instance) {}

  void run() {
    ir::Block* body = trace_on_arguments([&](const Values& sizes, const Values& parameters) {
      const Leaves leaves = trace_.wrap(parameters, examples_);
      instance_.sizes = sizes;
      if (bodies_.result_like) declare_results(bodies_.result_like(leaves));
      const ErasedTree result = bodies_.body(leaves);
      if (!bodies_.result_like) declare_results(result);
      return as_results({result.leaves, result.structure}, sizes, "its result");
    });
    ir::CustomRule& rule = instance_.function->properties().rule;
    if (state_.kind == Definition::Kind::custom) rule.first_covered = arguments_.sizes.size();
    if (bodies_.jvp) define_rule(rule.jvp, "jvp", [&] { return trace_jvp(); });
    if (bodies_.forward) {
      define_rule(rule.forward, "forward", [&] { return trace_forward(); });
      define_rule(rule.backward, "backward", [&] { return trace_backward(); });
    }
    instance_.body = body;
    lifter_.end(*instance_.function, body);
  }

 private:
  using Body = FunctionRef<Values(const Values& sizes, const Values& parameters)>;

  ir::Block* trace_on(const trace::SizeSlots& slots, const Types& types, Body body) {
    return trace_.conditional_region({}, [&](const Values&) {
      const Values parameters = trace::add_parameters(trace_.builder(), slots, types);
      const Values& all = trace_.builder().block()->arguments;
      return body({all.begin(), all.begin() + std::ptrdiff_t(slots.count)}, parameters);
    });
  }

  ir::Block* trace_on_arguments(Body body) {
    return trace_on(arguments_.slots, ir::types_of(arguments_.leaves), body);
  }

  void declare_results(const ErasedTree& like) {
    Types types;
    for (const Array& leaf : like.leaves) {
      types.push_back(trace::type_of(leaf));
      instance_.result_is_weak.push_back(!bodies_.result_like && trace::is_weak(leaf));
    }
    result_types_ = types;
    instance_.result_types = std::move(types);
    instance_.result_pattern = like.pattern;
    instance_.result_structure = like.structure;
  }

  Types result_types(const Values& sizes) const {
    return with_sizes(result_types_, instance_.sizes, sizes);
  }

  Values as_results(const FlatTree& tree, const Values& sizes, std::string_view what) const {
    require_same_structure({Leaves(result_types_.size()), instance_.result_structure}, tree,
                           fmt::format("the results of '{}'", state_.name), trace::here());
    return convert(tree.leaves, result_types(sizes), what);
  }

  Values convert(const Leaves& leaves, const Types& types, std::string_view what) const {
    if (leaves.size() != types.size()) {
      reject(ErrorKind::type, "in '{}', {} has {} arrays, and should have {}", state_.name, what,
             leaves.size(), types.size());
    }
    Values values;
    for (std::size_t k = 0; k < types.size(); ++k) {
      const bool has_shape = trace::may_be_equal(trace::type_of(leaves[k]).dims, types[k].dims);
      if (!has_shape || !trace::adapts_to(trace::element_type(leaves[k]), types[k].dtype)) {
        reject(has_shape ? ErrorKind::type : ErrorKind::shape,
               "in '{}', {} has the type {}, and should have {}; convert it with {}", state_.name,
               what, trace::type_of(leaves[k]), types[k], has_shape ? "aj::astype" : "aj::reshape");
      }
      values.push_back(trace::conform(trace_.builder(), trace_.value(leaves[k], types[k].dtype),
                                      types[k].dims, what));
    }
    return values;
  }

  /// Derivatives of integers are ignored, whatever the rule gives for them.
  Values convert_derivatives(const Leaves& leaves, const Types& types,
                             std::string_view what) const {
    if (leaves.size() != types.size()) return convert(leaves, types, what);
    Leaves floats;
    for (std::size_t k = 0; k < types.size(); ++k) {
      if (is_float(types[k].dtype)) floats.push_back(leaves[k]);
    }
    return convert(floats, floats_among(types), what);
  }

  Array add_parameter(const Type& type, bool weak) const {
    return trace_.wrap(trace_.function().add_argument(trace_.builder().block(), type), weak);
  }

  /// A new parameter for each float, and zeros for the rest.
  Leaves add_derivatives(const Types& types, const std::vector<bool>& weak) const {
    Leaves leaves;
    for (const Type& type : types) {
      const bool is_weak = weak[leaves.size()];
      leaves.push_back(is_float(type.dtype) ? add_parameter(type, is_weak)
                                            : trace_.wrap(trace_.builder().zeros(type), is_weak));
    }
    return leaves;
  }

  static std::vector<bool> weak_flags(const Leaves& leaves) {
    std::vector<bool> flags;
    for (const Array& leaf : leaves) flags.push_back(trace::is_weak(leaf));
    return flags;
  }

  void define_rule(const ir::Function*& rule, std::string_view suffix,
                   FunctionRef<ir::Block*()> trace_body) {
    ir::Function& function =
        lifter_.begin(fmt::format("{}_{}", instance_.function->name(), suffix));
    rule = &function;
    lifter_.end(function, trace_body());
  }

  ir::Block* trace_jvp() {
    return trace_on_arguments([&](const Values& sizes, const Values& parameters) {
      const Leaves tangents = add_derivatives(ir::types_of(parameters), weak_flags(examples_));
      const auto [result, tangent] = bodies_.jvp(trace_.wrap(parameters, examples_), tangents);
      Values yields = as_results(result, sizes, "the rule's result");
      return ir::concat(std::move(yields), convert_derivatives(tangent.leaves, result_types(sizes),
                                                               "the rule's tangent"));
    });
  }

  ir::Block* trace_forward() {
    return trace_on_arguments([&](const Values& sizes, const Values& parameters) {
      const auto [result, residuals] = bodies_.forward(trace_.wrap(parameters, examples_));
      const Values saved = trace_.values(residuals.leaves);
      residual_is_weak_ = weak_flags(residuals.leaves);
      residual_types_ = with_sizes(ir::types_of(saved), sizes, instance_.sizes);
      parameter_types_ = with_sizes(ir::types_of(parameters), sizes, instance_.sizes);
      for (const Type& type : residual_types_) {
        ir::for_each_size(type, [&](const Value* size) {
          if (size->block != trace_.builder().block()) return;
          reject(ErrorKind::shape,
                 "a size of a residual of custom_vjp is computed inside its forward rule; save the "
                 "array that it comes from instead");
        });
      }
      return ir::concat(as_results(result, sizes, "the forward rule's result"), saved);
    });
  }

  ir::Block* trace_backward() {
    return trace_on(
        {.count = arguments_.sizes.size()}, {}, [&](const Values& sizes, const Values&) {
          Leaves residuals;
          for (const Type& type : with_sizes(residual_types_, instance_.sizes, sizes)) {
            residuals.push_back(add_parameter(type, residual_is_weak_[residuals.size()]));
          }
          const Leaves cotangent = add_derivatives(result_types(sizes), instance_.result_is_weak);
          return convert_derivatives(bodies_.backward(residuals, cotangent).leaves,
                                     with_sizes(parameter_types_, instance_.sizes, sizes),
                                     "the backward rule's result");
        });
  }

  Trace& trace_;
  ir::Lifter& lifter_;
  const Definition::State& state_;
  const Arguments& arguments_;
  const Leaves& examples_;
  const Bodies& bodies_;
  Instance& instance_;
  // All in terms of `instance_.sizes`.
  Types result_types_;
  Types parameter_types_;
  Types residual_types_;
  std::vector<bool> residual_is_weak_;
};

/// A function that was traced in a loop body, say, cannot serve after that body has ended.
bool is_in_scope(Trace& trace, const Instance& instance) {
  if (!instance.body) return true;
  const ir::Function& function = *instance.function;
  const Values captures = function.is_defined() ? trace.library().lifter.captures(function)
                                                : ir::free_values(*instance.body);
  return std::ranges::all_of(captures, [&](const Value* value) {
    return value->block->contains(trace.builder().block());
  });
}

void define(Trace& trace, const Definition::State& state, Instance& instance,
            FunctionRef<void()> trace_bodies) {
  trace::Library& library = trace.library();
  ir::Function& function = library.lifter.begin(
      state.name, {.is_checkpoint = state.kind == Definition::Kind::checkpoint});
  instance.function = &function;
  try {
    if (++library.open_definitions > max_open_definitions) {
      reject(ErrorKind::trace,
             "functions are being traced more than {} deep, at '{}'; if it calls itself with ever "
             "new shapes or static "
             "arguments, use dynamic_axes or pass arrays",
             max_open_definitions, state.name);
    }
    trace_bodies();
    --library.open_definitions;
  } catch (...) {
    --library.open_definitions;
    const std::vector<const ir::Function*> lost = library.lifter.abandon(function);
    std::erase_if(library.instances, [&](const auto& entry) {
      return std::ranges::count(lost, entry.second.function) > 0;
    });
    throw;
  }
}

}  // namespace

Definition::Definition(std::string name, Kind kind, std::vector<DynamicAxis> dynamic_axes,
                       Location where)
    : state_(std::make_shared<const State>(
          State{std::move(name), kind, std::move(dynamic_axes), where})) {
  if (state_->name.empty()) fail(ErrorKind::value, where, "a function needs a name");
}

ErasedTree Definition::call(const void* signature, const FlatTree& arguments,
                            const LeafCounts& counts, const Bodies& bodies) const {
  note(state_->where);
  ErasedTree result;
  result.leaves = Trace::apply([&](Trace& trace) {
    const Arguments given = take_arguments(trace, arguments.leaves, counts, state_->dynamic_axes);
    const std::string key = fmt::format("{} {} {} {}", fmt::ptr(state_.get()), signature, given.key,
                                        arguments.structure);
    auto& instances = trace.library().instances;
    Instance& instance = instances[key];
    // The unnamed kinds are traced anew like any transform, except when their own rule calls them.
    const bool is_reusable = state_->kind == Kind::named || !instance.body;
    if (!instance.function || !is_reusable || !is_in_scope(trace, instance)) {
      instance = {.identity = state_};
      define(trace, *state_, instance, [&] {
        Instantiation(trace, *state_, given, arguments.leaves, bodies, instance).run();
      });
    }
    if (!instance.result_types) {
      reject(ErrorKind::trace,
             "'{}' calls itself, so it must declare its result: aj::function(name, f, result_like)",
             state_->name);
    }
    const Values values = trace.library().lifter.call(
        trace.builder(), *instance.function, ir::concat(given.sizes, given.leaves),
        with_sizes(*instance.result_types, instance.sizes, given.sizes));
    result.pattern = instance.result_pattern;
    Leaves leaves;
    for (Value* value : values)
      leaves.push_back(trace.wrap(value, instance.result_is_weak[leaves.size()]));
    return leaves;
  });
  return result;
}

}  // namespace adjoin::detail

// `function`, `checkpoint`, `custom_jvp` and `custom_vjp`: each traces its body as a region, which
// the lifter turns into a function of the trace's module. call_history.h says when that is done.
#include <algorithm>

#include "adjoin/detail/definition.h"
#include "api/in_parts.h"
#include "ir/analysis/queries.h"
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
using trace::FunctionInstance;
using trace::OpenCall;
using trace::reject;
using trace::Trace;

/// A limit on nested definitions, since each takes tens of kilobytes of the C++ stack.
constexpr std::size_t max_open_definitions = 200;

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
                const Leaves& examples, const Bodies& bodies, FunctionInstance& instance)
      : trace_(trace),
        lifter_(trace.definitions().lifter),
        state_(state),
        arguments_(arguments),
        examples_(examples),
        bodies_(bodies),
        instance_(instance) {}

  /// Traces the body of `function`, which the lifter has begun, and defines its rules.
  ir::Block* run(ir::Function& function) {
    instance_.function = &function;
    ir::Block* body = trace_on_arguments([&](const Values& sizes, const Values& parameters) {
      const Leaves leaves = trace_.wrap(parameters, examples_);
      instance_.sizes = sizes;
      if (bodies_.result_like) declare_results(bodies_.result_like(leaves));
      const ErasedTree result = bodies_.body(leaves);
      if (!bodies_.result_like) declare_results(result);
      return as_results({result.leaves, result.structure}, sizes, "its result");
    });
    ir::CustomRule& rule = function.properties().rule;
    if (state_.kind == Definition::Kind::custom) rule.first_covered = arguments_.sizes.size();
    if (bodies_.jvp) define_rule(rule.jvp, "jvp", [&] { return trace_jvp(); });
    if (bodies_.forward) {
      define_rule(rule.forward, "forward", [&] { return trace_forward(); });
      define_rule(rule.backward, "backward", [&] { return trace_backward(); });
    }
    trace_.definitions().calls.bodies[&function] = body;
    return body;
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
    ir::Block* body = trace_body();
    trace_.definitions().calls.bodies[&function] = body;
    lifter_.end(function, body);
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
  FunctionInstance& instance_;
  // The run-time sizes in these types are those of `instance_.sizes`.
  Types result_types_;
  Types parameter_types_;
  Types residual_types_;
  std::vector<bool> residual_is_weak_;
};

/// Sets a variable, and restores its old value on destruction.
template <class T>
class Override {
 public:
  Override(T& variable, T value)
      : variable_(variable), saved_(std::exchange(variable, std::move(value))) {}
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;
  Override(Override&&) = delete;
  Override& operator=(Override&&) = delete;
  ~Override() { variable_ = std::move(saved_); }

 private:
  T& variable_;
  T saved_;
};

/// Finds or makes the function for one call.
class CallSite {
 public:
  CallSite(Trace& trace, std::shared_ptr<const Definition::State> state, const Arguments& arguments,
           const Leaves& examples, const Bodies& bodies)
      : trace_(trace),
        lifter_(trace.definitions().lifter),
        history_(trace.definitions().calls),
        state_(std::move(state)),
        arguments_(arguments),
        examples_(examples),
        bodies_(bodies) {}

  FunctionInstance find(const std::string& key) {
    ++history_.count;
    if (OpenCall* open = history_.find_open(key)) return recurse(*open);
    OpenCall call{.key = key, .is_custom = state_->kind == Definition::Kind::custom};
    if (state_->kind != Definition::Kind::named) {
      define(call);
      return std::move(call.instance);
    }
    trace::NamedRecord& record = history_.look_up(key, state_);
    if (!history_.is_fresh(record) || !is_in_scope(record.latest.value())) {
      call.record = &record;
      call.is_repeat = record.latest || history_.is_repeating();
      if (bodies_.result_like) call.start = trace_.place();
      const bool is_in_recursion = record.latest && !record.latest->function->is_defined();
      const Override checking(history_.is_checking_recursion,
                              history_.is_checking_recursion || is_in_recursion);
      ir::Function& traced = define(call);
      history_.keep(call);
      // If an earlier, equivalent function replaced this trace, nothing calls it, so free its body.
      if (call.instance.function != &traced && traced.is_defined() && !call.has_recursed)
        traced = ir::Function(traced.name());
    }
    history_.note_call(record);
    return record.latest.value();
  }

 private:
  /// Whether the values that a function captures are visible here. One that was traced in a loop's
  /// body cannot be reused after that body has ended.
  bool is_in_scope(const FunctionInstance& instance) const {
    const ir::Function& function = *instance.function;
    const auto is_visible = [&](const Value* value) {
      return value->block->contains(trace_.builder().block());
    };
    if (instance.captures) return std::ranges::all_of(*instance.captures, is_visible);
    return std::ranges::all_of(function.is_defined()
                                   ? lifter_.captures(function)
                                   : ir::free_values(*history_.bodies.at(&function)),
                               is_visible);
  }

  /// Traces the body with `open` as the list of open calls. On an exception, `function` is
  /// abandoned.
  ir::Block* trace_body(ir::Function& function, FunctionInstance& instance,
                        std::vector<OpenCall*> open) {
    const Override calls(history_.open, std::move(open));
    try {
      if (history_.open.size() > max_open_definitions) {
        reject(ErrorKind::trace,
               "functions are being traced more than {} deep, at '{}'; if it calls itself with "
               "ever new shapes or static arguments, use dynamic_axes or pass arrays",
               max_open_definitions, state_->name);
      }
      return Instantiation(trace_, *state_, arguments_, examples_, bodies_, instance).run(function);
    } catch (...) {
      abandon(function);
      throw;
    }
  }

  void abandon(ir::Function& function) { history_.forget(lifter_.abandon(function)); }

  ir::Function& define(OpenCall& call) {
    ir::Function& function = lifter_.begin(
        state_->name, {.is_checkpoint = state_->kind == Definition::Kind::checkpoint});
    std::vector<OpenCall*> open = history_.open;
    open.push_back(&call);
    ir::Block* body = trace_body(function, call.instance, std::move(open));
    const auto differs = [&](const ir::Block* inner) {
      return !trace::are_equivalent(*body, *inner,
                                    {.ignores_opaque = true, .open_bodies = &history_.bodies});
    };
    if (std::ranges::any_of(call.inner_bodies, differs)) {
      abandon(function);
      reject(ErrorKind::trace,
             "'{}' changes what it captures and calls itself, but all levels of a recursion share "
             "one trace; pass what changes as an argument",
             state_->name);
    }
    if (const ir::Function* earlier = find_undefined_twin(call, function)) {
      abandon(function);
      call.instance.function = earlier;
      return function;
    }
    lifter_.end(function, body);
    if (function.is_defined()) call.instance.captures = lifter_.captures(function);
    return function;
  }

  /// Finds an earlier, equivalent function that is not defined yet. Mutually recursive functions
  /// stay undefined until the outermost ends, so their traced regions are compared instead.
  const ir::Function* find_undefined_twin(const OpenCall& call,
                                          const ir::Function& function) const {
    if (!call.record || !call.record->latest) return nullptr;
    const ir::Function* earlier = call.record->latest->function;
    const bool is_twin =
        !earlier->is_defined() &&
        trace::are_equivalent(*earlier, function, {.open_bodies = &history_.bodies});
    return is_twin ? earlier : nullptr;
  }

  FunctionInstance recurse(OpenCall& open) {
    if (!open.instance.result_types) {
      reject(ErrorKind::trace,
             "'{}' calls itself, so it must declare its result: aj::function(name, f, result_like)",
             state_->name);
    }
    open.has_recursed = true;
    if (open.record && !history_.is_checking_recursion) trace_inner_level(open);
    return open.instance;
  }

  /// At a recursive call, traces the body once more with the captures as they are here, so that
  /// `define` can check that they have not changed.
  void trace_inner_level(OpenCall& open) {
    const auto inside = std::ranges::find(history_.open, &open) + 1;
    // Skip this inside a custom rule, since how deep a rule is traced depends on the rules that are
    // open.
    if (std::any_of(inside, history_.open.end(), [](OpenCall* call) { return call->is_custom; }))
      return;
    // Use a copy of the open call, so that this trace's findings are not recorded in the original.
    OpenCall twin{.key = open.key, .instance = open.instance, .record = open.record};
    std::vector<OpenCall*> calls(history_.open.begin(), inside);
    calls.back() = &twin;
    ir::Function& function = lifter_.begin(state_->name);
    FunctionInstance unused;
    const Override checking(history_.is_checking_recursion, true);
    trace_.revisit(open.start, [&] {
      open.inner_bodies.push_back(trace_body(function, unused, std::move(calls)));
    });
    abandon(function);
  }

  Trace& trace_;
  ir::Lifter& lifter_;
  trace::CallHistory& history_;
  std::shared_ptr<const Definition::State> state_;
  const Arguments& arguments_;
  const Leaves& examples_;
  const Bodies& bodies_;
};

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
    trace::CallInParts parts(arguments, counts, bodies);
    const Leaves& examples = parts.arguments.leaves;
    const Arguments given = take_arguments(trace, examples, parts.counts, state_->dynamic_axes);
    const std::string key = fmt::format("{} {} {} {}", fmt::ptr(state_.get()), signature, given.key,
                                        parts.arguments.structure);
    const FunctionInstance instance =
        CallSite(trace, state_, given, examples, parts.bodies).find(key);
    const Values operands = ir::concat(given.sizes, given.leaves);
    const Values values =
        instance.captures
            ? trace.builder().call(*instance.function, ir::concat(*instance.captures, operands))
            : trace.definitions().lifter.call(
                  trace.builder(), *instance.function, operands,
                  with_sizes(instance.result_types.value(), instance.sizes, given.sizes));
    Leaves leaves;
    for (Value* value : values)
      leaves.push_back(trace.wrap(value, instance.result_is_weak[leaves.size()]));
    result = trace::CallInParts::joined({leaves, instance.result_pattern});
    return result.leaves;
  });
  return result;
}

}  // namespace adjoin::detail

#include "api/nested_jit.h"

#include <algorithm>

#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "trace/record/recorder.h"
#include "trace/shapes.h"
#include "trace/tracer.h"

namespace adjoin::trace {
namespace {

using detail::ErasedTree;

ir::Types leaf_types(const CompiledTrace& compiled) {
  const ir::Values& parameters = compiled.traced.function.parameters();
  return ir::types_of(
      {parameters.begin() + std::ptrdiff_t(compiled.slots.count), parameters.end()});
}

bool accepts(const CompiledTrace& compiled, const ir::Types& arguments) {
  const ir::Types types = leaf_types(compiled);
  std::unordered_map<const ir::Value*, ir::Dim> sizes;
  for (std::size_t k = 0; k < types.size(); ++k) {
    if (is_complex(arguments.at(k).dtype) != compiled.argument_forms[k].is_complex) return false;
    const ir::Type given = interleaved(arguments[k]);
    if (given.dtype != types[k].dtype || given.rank() != types[k].rank()) return false;
    const AxisOrder& order = compiled.orders[k];
    const ir::Dims dims = order.empty() ? given.dims : permuted(given.dims, order);
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      const ir::Dim wanted = types[k].dims[axis];
      const bool fits =
          wanted.is_constant()
              ? wanted == dims[axis]
              : may_be_equal({sizes.try_emplace(wanted.value(), dims[axis]).first->second},
                             {dims[axis]});
      if (!fits) return false;
    }
  }
  return true;
}

std::vector<const ir::Function*> callees_in(const ir::Block& body) {
  std::vector<const ir::Function*> callees;
  ir::walk(body, [&](const ir::Op& op) {
    if (op.callee()) callees.push_back(op.callee());
  });
  return callees;
}

class NestedCall {
 public:
  NestedCall(Trace& trace, detail::FunctionRef<ErasedTree(const Leaves&)> function,
             const Leaves& arguments)
      : trace_(trace),
        function_(function),
        forms_(forms_of(arguments)),
        operands_(trace.values(interleaved(arguments))) {}

  ErasedTree run(const CompiledTrace* compiled, const FirstUse& first_use) {
    ErasedTree result;
    const std::size_t decisions = count_decisions();
    const ir::Block* body = trace_.hidden_region(operands_, [&](const ir::Values& parameters) {
      result = function_(trace_.wrap_interleaved(parameters, forms_));
      return trace_.values(interleaved(result.leaves));
    });
    // A trace that has branched on `Scalar`s is of one path, and stands for no other call.
    if (count_decisions() == decisions) {
      if (compiled && needs_first_trace(*body, *compiled))
        return inline_compiled(*compiled, result);
      if (!compiled) keep_first(*body, result, first_use);
    }
    result.leaves = trace_.wrap_interleaved(ir::Cloner(trace_.builder()).splice(*body, operands_),
                                            forms_of(result.leaves));
    return result;
  }

 private:
  std::size_t count_decisions() const {
    return trace_.used_recorder() ? trace_.used_recorder()->decisions() : 0;
  }

  void keep_first(const ir::Block& body, const ErasedTree& result, const FirstUse& first_use) {
    std::optional<CompiledTrace> first = detached(body, result);
    if (!first) return;
    if (first->slots.count == 0) {
      // One signature covers every size of the dynamic axes, so the trace must too.
      first->slots = first_use.slots();
      if (first->slots.count > 0) {
        const ir::Block& general = trace_as_compiled(*first, ir::types_of(operands_));
        if (!ir::free_values(general).empty()) return;
        first->traced = {ir::extract_function(general).function, trace_.modules(),
                         forms_of(result.leaves)};
      }
    }
    first_use.keep(std::move(*first));
  }

  /// A copy of `body` that outlives this trace. Nothing if it uses a value of this trace, or calls
  /// a function that is not defined yet.
  std::optional<CompiledTrace> detached(const ir::Block& body, const ErasedTree& result) const {
    SizeSlots slots;
    ir::Values sizes;
    for (const ir::Value* operand : operands_) {
      auto& of_axis = slots.of_axis.emplace_back();
      for (const ir::Dim dim : operand->type.dims) {
        auto& slot = of_axis.emplace_back();
        if (dim.is_constant()) continue;
        slot = std::ranges::find(sizes, dim.value()) - sizes.begin();
        if (slot == sizes.size()) sizes.push_back(dim.value());
      }
    }
    slots.count = sizes.size();
    const auto is_size = [&](const ir::Value* value) {
      return std::ranges::count(sizes, value) > 0;
    };
    if (!std::ranges::all_of(ir::free_values(body), is_size)) return std::nullopt;
    const std::vector<const ir::Function*> callees = callees_in(body);
    if (!std::ranges::all_of(callees, &ir::Function::is_defined)) return std::nullopt;
    return CompiledTrace{
        .traced = {ir::extract_function(body, sizes).function,
                   callees.empty() ? Modules() : trace_.modules(), forms_of(result.leaves)},
        .slots = std::move(slots),
        .orders = std::vector<AxisOrder>(operands_.size()),
        .argument_forms = forms_,
        .result_pattern = result.pattern};
  }

  /// If it does, the new trace must be used, since derivatives must reach that value and no earlier
  /// trace has it.
  bool captures_a_traced_value(const ir::Block& body) const {
    std::vector<const ir::Value*> sizes;
    for (const ir::Value* operand : operands_)
      ir::for_each_size(operand->type, [&](const ir::Value* size) { sizes.push_back(size); });
    return std::ranges::any_of(ir::free_values(body), [&](const ir::Value* value) {
      return !trace_.stands_for_concrete(value) && std::ranges::count(sizes, value) == 0;
    });
  }

  bool needs_first_trace(const ir::Block& body, const CompiledTrace& compiled) {
    const ir::Block& first = *compiled.traced.function.body();
    if (captures_a_traced_value(body) || are_equivalent(body, first)) return false;
    if (compiled.slots.count > 0 &&
        are_equivalent(*ir::extract_function(body).function.body(), first))
      return false;
    const bool has_same_weakness = compiled.argument_forms == forms_;
    const bool is_plain =
        compiled.slots.count == 0 && std::ranges::all_of(compiled.orders, &AxisOrder::empty);
    if (has_same_weakness && is_plain) return true;
    // The traces may differ only because the signatures do, so compare at the first trace's
    // signature.
    return !are_equivalent(trace_as_compiled(compiled, leaf_types(compiled)), first,
                           {.ignores_opaque = true}) &&
           (has_same_weakness || !is_changed_by_weakness(body, compiled.argument_forms));
  }

  const ir::Block& trace_as_compiled(const CompiledTrace& compiled, const ir::Types& types) {
    return *trace_.abstract_region({}, [&](const ir::Values& /*none*/) {
      const ir::Values stored = add_parameters(trace_.builder(), compiled.slots, types);
      Leaves leaves = trace_.wrap_interleaved(stored, compiled.argument_forms);
      for (std::size_t k = 0; k < stored.size(); ++k)
        leaves[k] = with_original_axes(leaves[k], compiled.orders[k]);
      return trace_.values(interleaved(function_(leaves).leaves));
    });
  }

  bool is_changed_by_weakness(const ir::Block& body, const Forms& forms) {
    const ir::Block* other =
        trace_.abstract_region(ir::types_of(operands_), [&](const ir::Values& parameters) {
          return trace_.values(
              interleaved(function_(trace_.wrap_interleaved(parameters, forms)).leaves));
        });
    return !are_equivalent(body, *other, {.ignores_opaque = true});
  }

  /// The sizes, and then the leaves as the compiled trace takes them.
  ir::Values operands_for(const CompiledTrace& compiled) {
    ir::Values sizes(compiled.slots.count);
    ir::Values leaves = operands_;
    for (std::size_t k = 0; k < leaves.size(); ++k) {
      if (!compiled.orders[k].empty())
        leaves[k] = permute(trace_.builder(), leaves[k], compiled.orders[k]);
      ir::Dims dims = leaves[k]->type.dims;
      for (std::size_t axis = 0; axis < dims.size() && !sizes.empty(); ++axis) {
        const std::optional<std::size_t> slot = compiled.slots.of_axis[k][axis];
        if (!slot) continue;
        if (!sizes[*slot]) sizes[*slot] = trace_.builder().size(dims[axis]);
        dims[axis] = sizes[*slot];
      }
      leaves[k] = conform(trace_.builder(), leaves[k], dims, "axes with one name in dynamic_axes");
    }
    return ir::concat(std::move(sizes), leaves);
  }

  ErasedTree inline_compiled(const CompiledTrace& compiled, const ErasedTree& fresh) {
    const ir::Function& function = compiled.traced.function;
    trace_.keep(compiled.traced.modules);
    if (ir::has_effects(*function.body())) trace_.expect_effects();
    const ir::Values results =
        ir::inline_function(trace_.builder(), function, operands_for(compiled));
    Forms forms = compiled.traced.result_forms;
    if (compiled.argument_forms != forms_ && fresh.leaves.size() == results.size()) {
      for (std::size_t k = 0; k < forms.size(); ++k) forms[k].weak = is_weak(fresh.leaves[k]);
    }
    return {trace_.wrap_interleaved(results, forms), compiled.result_pattern};
  }

  Trace& trace_;
  detail::FunctionRef<ErasedTree(const Leaves&)> function_;
  Forms forms_;
  ir::Values operands_;
};

}  // namespace

const CompiledTrace* find_compiled_trace(const CompiledTraces& traces, const Leaves& arguments) {
  const ir::Types types = types_of(arguments);
  const Forms forms = forms_of(arguments);
  const CompiledTrace* found = nullptr;
  for (const auto& compiled : traces) {
    if (!accepts(*compiled, types)) continue;
    if (compiled->argument_forms == forms) return compiled.get();
    if (!found) found = compiled.get();
  }
  return found;
}

ErasedTree call_nested(detail::FunctionRef<ErasedTree(const Leaves&)> function,
                       const Leaves& arguments, const CompiledTrace* compiled,
                       const FirstUse& first_use) {
  ErasedTree result;
  result.leaves = Trace::apply([&](Trace& trace) {
    result = NestedCall(trace, function, arguments).run(compiled, first_use);
    return result.leaves;
  });
  return result;
}

}  // namespace adjoin::trace

// `tabulate`, `vmap`, `fori_loop`, `scan` and `while_loop`.
#include "adjoin/control.h"
#include "adjoin/vmap.h"
#include "api/bisection.h"
#include "api/native_control.h"
#include "api/settled_types.h"
#include "ir/cloner.h"
#include "ir/expr.h"
#include "trace/shapes.h"
#include "trace/tracer.h"

namespace adjoin {
namespace {

using detail::FlatTree;
using detail::Leaves;
using detail::Step;
using ir::Value;
using ir::Values;
using trace::ElementType;
using trace::reject;
using trace::Trace;

/// Traces a loop's body. Weakly typed state takes the type that the body gives it, which can change
/// what the body does, so the body is traced again until the types settle.
class LoopTracer {
 public:
  using Body = detail::FunctionRef<Step(Value* index, const Leaves& state)>;

  LoopTracer(Trace& trace, const FlatTree& initial, std::string_view name)
      : trace_(&trace), initial_(&initial), name_(name) {
    for (const Array& leaf : initial.leaves) types_.push_back(trace::element_type(leaf));
  }

  /// The block takes (index, state...) and yields (next state..., outputs...).
  ir::Block* trace_body(Body body) {
    SettledTypes earlier(types_, trace::here());
    const std::vector<ElementType> initial = types_;
    ir::Block* block = nullptr;
    if (earlier.guess()) {
      types_ = *earlier.guess();
      block = trace_once(body, initial);
      if (!is_settled_) types_ = initial;
    }
    while (!is_settled_) {
      earlier.begin_pass(types_);
      block = trace_once(body, types_);
    }
    earlier.settle(types_);
    for (std::size_t k = block->arguments.size() - 1; k < block->yields.size(); ++k) {
      trace::hoist_sizes(trace_->builder(), *block, k, fmt::format("the body of {}", name_));
    }
    return block;
  }

  Values initial_values() const {
    Values values;
    for (std::size_t k = 0; k < types_.size(); ++k) {
      values = ir::concat(std::move(values), trace_->parts(initial_->leaves[k], types_[k].dtype));
    }
    return values;
  }

  Leaves wrap_state(std::span<Value* const> values) const {
    return trace_->wrap(values, trace::forms_of(types_));
  }

  /// Emits a `for`, and gives its final state and then its stacked outputs.
  Leaves emit_counted(Value* count, Body body) {
    ir::Block* block = trace_body(body);
    const Values initial = initial_values();
    const ir::LoopAttributes attributes{
        .outputs = std::vector(block->yields.size() - initial.size(), ir::Combine::stack)};
    const Values results = trace_->builder().create(
        ir::OpCode::for_loop, ir::concat({count}, initial), attributes, {}, {block});
    trace::Forms forms = trace::forms_of(types_);
    std::ranges::copy(trace::forms_of(outputs_), std::back_inserter(forms));
    return trace_->wrap(results, forms);
  }

 private:
  ir::Type state_type(std::size_t k) const {
    return trace::type_of(initial_->leaves[k]).with(types_[k].dtype);
  }

  /// It is settled if `from`, promoted by what the body gives, is what the body was given.
  ir::Block* trace_once(Body body, std::vector<ElementType> from) {
    ir::Types arguments = {{DType::i64}};
    for (std::size_t k = 0; k < types_.size(); ++k) {
      const DType dtype = types_[k].dtype;
      arguments.insert(arguments.end(), is_complex(dtype) ? 2 : 1,
                       state_type(k).with(part_type(dtype)));
    }
    const Location where = trace::here();
    return trace_->conditional_region(arguments, [&](const Values& values) {
      const Step step = body(values[0], wrap_state(std::span(values).subspan(1)));
      detail::require_same_structure(
          *initial_, step.state, fmt::format("the initial and next states of {}", name_), where);
      for (std::size_t k = 0; k < from.size(); ++k) {
        if (from[k].weak)
          from[k] = trace::promote(from[k], trace::element_type(step.state.leaves[k]));
      }
      is_settled_ = std::exchange(types_, from) == from;
      if (!is_settled_) return Values();
      outputs_ = step.outputs;
      Values yields;
      for (std::size_t k = 0; k < types_.size(); ++k)
        yields = ir::concat(std::move(yields), next_values(k, step.state.leaves[k]));
      return ir::concat(yields, trace_->parts(step.outputs));
    });
  }

  Values next_values(std::size_t k, const Array& next) const {
    const ir::Type type = state_type(k);
    const bool keeps_shape = trace::may_be_equal(trace::type_of(next).dims, type.dims);
    if (!keeps_shape || !trace::adapts_to(trace::element_type(next), type.dtype)) {
      reject(keeps_shape ? ErrorKind::type : ErrorKind::shape,
             "the state of {} changes type: its array number {} starts as {}, and the body gives "
             "{}; start from a value of that type, or convert the body's result with {}",
             name_, k, type, trace::type_of(next), keeps_shape ? "aj::astype" : "aj::reshape");
    }
    Values parts = trace_->parts(next, type.dtype);
    for (Value*& part : parts)
      part =
          trace::conform(trace_->builder(), part, type.dims, fmt::format("the state of {}", name_));
    return parts;
  }

  Trace* trace_;
  const FlatTree* initial_;
  std::string_view name_;
  std::vector<ElementType> types_;
  bool is_settled_ = false;
  Leaves outputs_;
};

/// Brings arrays that a loop walks along to one length: `length`, or else that of the first.
ir::Dim conform_lengths(ir::Builder& builder, Values& arrays, std::optional<ir::Dim> length,
                        std::string_view name) {
  if (!length && arrays.empty()) {
    reject(ErrorKind::value, "{} has no array to take its length from; pass one, or use aj::{}",
           name, name == "scan" ? "ScanOptions::length" : "tabulate");
  }
  const ir::Dim common = length ? *length : arrays.front()->type.dims.front();
  for (Value*& array : arrays) {
    const ir::Dims dims = array->type.inner().outer(common).dims;
    if (!trace::may_be_equal(array->type.dims, dims)) {
      reject(ErrorKind::shape,
             "{} walks along axes of different lengths, {} and {}; make them equal", name,
             common.constant(), array->type.dims.front().constant());
    }
    array = trace::conform(builder, array, dims, name);
  }
  return common;
}

Values rows_at(ir::Builder& builder, const Values& arrays, Value* index) {
  Values rows;
  for (Value* array : arrays) rows.push_back(builder.index(array, {index}));
  return rows;
}

Value* reverse_rows(ir::Builder& builder, Value* x) {
  const ir::Dims& dims = x->type.dims;
  trace::View view(builder, x);
  view.start_at(0, ir::Expr(builder, builder.size(dims[0])) - 1);
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    view.add_axis(axis, dims[axis], axis == 0 ? -1 : 1);
  }
  return view.emit();
}

/// The arguments of `vmap` as one list of leaves, and those among them that are mapped.
struct MappedArguments {
  Leaves leaves;
  std::vector<std::size_t> positions;
  trace::Forms forms;
  /// The parts of those leaves, with the mapped axis first.
  Values arrays;
};

MappedArguments find_mapped(Trace& trace, const std::vector<Leaves>& arguments,
                            const std::vector<std::optional<int>>& in_axes) {
  if (in_axes.size() != 1 && in_axes.size() != arguments.size()) {
    reject(ErrorKind::value,
           "vmap has {} in_axes for {} arguments; give one for each argument, or one for all",
           in_axes.size(), arguments.size());
  }
  MappedArguments mapped;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const std::optional<int> axis = in_axes[in_axes.size() == 1 ? 0 : k];
    for (const Array& leaf : arguments[k]) {
      mapped.leaves.push_back(leaf);
      if (!axis) continue;
      if (leaf.ndim({}) == 0) {
        reject(ErrorKind::shape,
               "vmap cannot map over argument {}, a scalar; give it aj::unmapped in in_axes", k);
      }
      const std::size_t from = trace::resolve_axis(*axis, leaf.ndim({}));
      mapped.positions.push_back(mapped.leaves.size() - 1);
      mapped.forms.push_back({trace::is_weak(leaf), trace::is_complex(leaf)});
      for (Value* part : trace.parts({leaf}))
        mapped.arrays.push_back(trace::move_axis(trace.builder(), part, from, 0));
    }
  }
  return mapped;
}

/// `fori_loop` as a `while_loop`, with the index as the last element of the state.
Leaves count_with_while(const Size& lower, const Size& upper,
                        detail::FunctionRef<FlatTree(const Array&, const Leaves&)> body,
                        FlatTree initial, LoopOptions options, Location where) {
  const auto step = [&](Leaves state) {
    const Array index = state.back();
    state.pop_back();
    FlatTree next = body(index, state);
    next.leaves.emplace_back(Size(index) + 1);
    return next;
  };
  const auto goes_on = [&](const Leaves& state) {
    return trace::apply(false, [&](Trace& trace) {
      return trace.builder().emit(
          ir::OpCode::lt, {trace.value(state.back(), DType::i64), trace.value(upper, DType::i64)});
    });
  };
  initial.leaves.emplace_back(lower);
  Leaves state = detail::while_loop(goes_on, step, initial, options, where);
  state.pop_back();
  return state;
}

}  // namespace

Leaves detail::tabulate(const Size& count, FunctionRef<FlatTree(const Array&)> element,
                        Location where) {
  note(where);
  return Trace::apply([&](Trace& trace) {
    const FlatTree no_state;
    const auto body = [&](Value* index, const Leaves& /*state*/) {
      return Step{.outputs = element(trace.wrap(index, true)).leaves};
    };
    Value* size = trace.builder().size(trace.dim(count));
    return LoopTracer(trace, no_state, "tabulate").emit_counted(size, body);
  });
}

Leaves detail::vmap(FlatFunction function, const std::vector<Leaves>& arguments,
                    const VmapOptions& options, Location where) {
  note(where);
  return Trace::apply([&](Trace& trace) {
    MappedArguments mapped = find_mapped(trace, arguments, options.in_axes);
    const ir::Dim length = conform_lengths(trace.builder(), mapped.arrays, std::nullopt, "vmap");
    const auto body = [&](Value* index, const Leaves& /*state*/) {
      Leaves instance = mapped.leaves;
      const Leaves rows = trace.wrap(rows_at(trace.builder(), mapped.arrays, index), mapped.forms);
      for (std::size_t k = 0; k < rows.size(); ++k) instance[mapped.positions[k]] = rows[k];
      return Step{.outputs = function(instance).leaves};
    };
    const FlatTree no_state;
    const Leaves stacked =
        LoopTracer(trace, no_state, "vmap").emit_counted(trace.builder().size(length), body);
    Values results = trace.parts(stacked);
    for (Value*& result : results) {
      const std::size_t to = trace::resolve_axis(options.out_axes, result->type.rank());
      result = trace::move_axis(trace.builder(), result, 0, to);
    }
    return trace.wrap(results, stacked);
  });
}

Leaves detail::fori_loop(const Size& lower, const Size& upper,
                         FunctionRef<FlatTree(const Array&, const Leaves&)> body,
                         const FlatTree& initial, LoopOptions options, Location where) {
  note(where);
  if (trace::native::is_possible()) return trace::native::fori_loop(lower, upper, body, initial);
  if (options.checkpoint) return count_with_while(lower, upper, body, initial, options, where);
  return Trace::apply([&](Trace& trace) {
    const ir::Expr first(trace.builder(), trace.value(lower));
    const ir::Expr end(trace.builder(), trace.value(upper));
    const auto step = [&](Value* index, const Leaves& state) {
      return Step{.state = body(trace.wrap(first.wrap(index) + first, true), state)};
    };
    // A `for` with a negative count does not run, but a very negative one would wrap around.
    const bool can_wrap = !lower.is_constant() || lower.value() != 0;
    Value* count = (can_wrap ? end.apply(ir::OpCode::max, first.value()) : end) - first;
    return LoopTracer(trace, initial, "fori_loop").emit_counted(count, step);
  });
}

Leaves detail::scan(FunctionRef<Step(const Leaves&, const Leaves&)> step, const FlatTree& initial,
                    const Leaves& inputs, const ScanOptions& options, Location where) {
  note(where);
  if (const auto length = trace::native::scan_length(inputs, options))
    return trace::native::scan(step, initial, inputs, *length, options.reverse);
  return Trace::apply([&](Trace& trace) {
    Values arrays = trace.parts(inputs);
    for (const Value* array : arrays) {
      if (!array->type.is_scalar()) continue;
      reject(ErrorKind::shape, "scan cannot walk along a scalar; capture it in the body instead");
    }
    std::optional<ir::Dim> length;
    if (options.length) length = trace.dim(*options.length);
    ir::Builder& builder = trace.builder();
    const ir::Expr count(builder, builder.size(conform_lengths(builder, arrays, length, "scan")));
    const auto body = [&](Value* index, const Leaves& state) {
      Value* position = options.reverse ? (count - 1 - index).value() : index;
      return step(state, trace.wrap(rows_at(builder, arrays, position), inputs));
    };
    Leaves results = LoopTracer(trace, initial, "scan").emit_counted(count, body);
    if (!options.reverse) return results;
    for (Array& output : std::span(results).subspan(initial.leaves.size())) {
      Values parts = trace.parts({output});
      for (Value*& part : parts) part = reverse_rows(builder, part);
      output = trace.wrap(parts, Leaves{output})[0];
    }
    return results;
  });
}

Leaves detail::while_loop(FunctionRef<Array(const Leaves&)> condition, FlatFunction body,
                          const FlatTree& initial, LoopOptions options, Location where) {
  note(where);
  if (trace::native::is_possible()) return trace::native::while_loop(condition, body, initial);
  return Trace::apply([&](Trace& trace) {
    LoopTracer loop(trace, initial, "while_loop");
    const ir::Block* step =
        loop.trace_body([&](Value* /*index*/, const Leaves& state) { return Step{body(state)}; });
    const Values first = loop.initial_values();
    const ir::Block* test = trace.conditional_region(ir::types_of(first), [&](const Values& state) {
      return Values{trace.value(condition(loop.wrap_state(state)))};
    });
    const ir::Type& type = test->yields.front()->type;
    if (!type.is_scalar() || type.dtype != DType::boolean) {
      reject(type.is_scalar() ? ErrorKind::type : ErrorKind::shape,
             "the condition of while_loop must be a bool scalar, not {}; compare it, or reduce it "
             "with aj::any or aj::all",
             type);
    }

    // The IR's `while` keeps its condition as state 0, so the test is emitted before the loop and
    // at the end of its body.
    ir::Builder& builder = trace.builder();
    const auto with_test = [&](const Values& state) {
      return ir::concat(ir::Cloner(builder).splice(*test, state), state);
    };
    const Values operands = with_test(first);
    if (options.checkpoint) {
      // The user's body never sees the index, so any value will do.
      const Values results = trace::emit_bisected_loop(trace, operands, [&](Values state) {
        state[0] = builder.integer(0);
        return with_test(ir::Cloner(builder).splice(*step, state));
      });
      return loop.wrap_state(std::span(results).subspan(1));
    }
    ir::Types arguments = ir::types_of(operands);
    arguments.insert(arguments.begin(), {DType::i64});
    ir::Block* region = builder.region(arguments, [&](Values values) {
      values.erase(values.begin() + 1);
      return with_test(ir::Cloner(builder).splice(*step, values));
    });
    const Values results =
        trace.builder().create(ir::OpCode::while_loop, operands, {}, {}, {region});
    return loop.wrap_state(std::span(results).subspan(1));
  });
}

}  // namespace adjoin

// `jacfwd` and `jacrev`: a derivative inside a `tabulate` over one-hot seeds.
#include <algorithm>

#include "api/closure.h"
#include "api/in_parts.h"
#include "autodiff/probes.h"
#include "driver/differentiate.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/expr.h"
#include "ir/op_info.h"
#include "trace/shapes.h"

namespace adjoin::detail {
namespace {

using ir::Value;
using ir::Values;
using trace::Closure;
using trace::Trace;

struct Jacobian {
  Values results;
  /// Ordered by result, and within that by argument.
  Values blocks;
};

/// Built from loops and a `select`, so that it fuses into whatever reads it.
Value* one_hot(ir::Builder& builder, const ir::Type& type, const Values& position) {
  return builder.tabulate(type.dims, [&](const Values& indices) {
    Value* element = builder.constant(type.dtype, 1);
    for (std::size_t axis = 0; axis < indices.size(); ++axis) {
      const ir::Expr is_here = equal(ir::Expr(builder, indices[axis]), position[axis]);
      element = select(is_here, element, builder.constant(type.dtype, 0));
    }
    return element;
  });
}

/// Stacks the `count` values that `derive` makes of each one-hot seed of type `type`.
Values for_each_seed(ir::Builder& builder, const ir::Type& type, std::size_t count,
                     FunctionRef<Values(Value*)> derive, const Values& position = {}) {
  if (position.size() == type.rank()) return derive(one_hot(builder, type, position));
  return builder.for_loop(
      builder.size(type.dims[position.size()]), {}, std::vector(count, ir::Combine::stack),
      [&](Value* index, const Values& /*state*/) {
        return for_each_seed(builder, type, count, derive, ir::concat(position, {index}));
      });
}

Value* move_leading_axes_last(ir::Builder& builder, Value* x, std::size_t count) {
  std::vector<std::size_t> axes(x->type.rank());
  for (std::size_t k = 0; k < axes.size(); ++k) axes[k] = (k + count) % axes.size();
  return trace::permute(builder, x, axes);
}

/// Whether to take the function's value from the first column. A `while` is not merged with its
/// copy in the loop over columns, and for a few columns in lanes it costs as much as they all do.
bool shares_value_with_columns(const Closure& closure) {
  constexpr std::int64_t most_columns = 16;
  const std::int64_t columns = closure.argument(0)->type.constant_size().value_or(0);
  return columns >= 1 && columns <= most_columns &&
         ir::contains(*closure.function.body(), ir::OpCode::while_loop) &&
         std::ranges::all_of(closure.function.results(),
                             [](const Value* x) { return x->type.constant_size().has_value(); });
}

/// The derivative in argument `k`, as a function of its tangent that gives the results and theirs.
/// Probes make the values depend on what is differentiated, so then every argument is.
std::function<Values(Value*)> derivative_in(Trace& trace, const Closure& closure, std::size_t k,
                                            bool has_probes) {
  autodiff::DerivativeRequest request = closure.request();
  if (!has_probes) request.parameters.assign(1, closure.capture_count + k);
  request.seeds_are_nonzero =
      request.parameters.size() == 1 && closure.argument(k)->type.is_scalar();
  const auto derivative =
      std::make_shared<ir::Function>(trace::forward_derivative_of(trace, closure, request));
  return [&trace, &closure, k, request, derivative](Value* seed) {
    Values operands = closure.operands;
    for (const std::size_t position : request.parameters) {
      operands.push_back(position == closure.capture_count + k
                             ? seed
                             : trace.builder().zeros(closure.operands[position]->type));
    }
    return ir::inline_function(trace.builder(), *derivative, operands);
  };
}

Jacobian by_columns(Trace& trace, const Closure& closure) {
  ir::Builder& builder = trace.builder();
  const std::size_t result_count = closure.outputs.differentiated;
  const bool has_probes = closure.argument_count() > 0 && autodiff::has_probes(closure.function);
  Jacobian jacobian{.blocks = Values(result_count * closure.argument_count())};
  if (!has_probes)
    jacobian.results = ir::inline_function(builder, closure.function, closure.operands);
  for (std::size_t k = 0; k < closure.argument_count(); ++k) {
    const ir::Type& type = closure.argument(k)->type;
    const auto derivative = derivative_in(trace, closure, k, has_probes);
    if (has_probes && k == 0) {
      jacobian.results = derivative(builder.zeros(type));
      jacobian.results.resize(closure.function.results().size());
    }
    const bool gives_value = k == 0 && shares_value_with_columns(closure);
    const std::size_t value_count = gives_value ? jacobian.results.size() : 0;
    const auto column = [&](Value* seed) {
      const Values all = derivative(seed);
      Values outputs(all.begin() + std::ssize(jacobian.results), all.end());
      // If the function computes a size, use the value of it that is defined outside the loop.
      for (std::size_t r = 0; r < result_count; ++r) {
        outputs[r] =
            trace::reshape_unchecked(trace.builder(), outputs[r], jacobian.results[r]->type.dims);
      }
      std::copy_n(all.begin(), value_count, std::back_inserter(outputs));
      return outputs;
    };
    const Values columns = for_each_seed(builder, type, result_count + value_count, column);
    for (std::size_t r = 0; r < value_count; ++r) {
      Value* stacked = columns[result_count + r];
      jacobian.results[r] = type.is_scalar()
                                ? stacked
                                : builder.index(stacked, Values(type.rank(), builder.integer(0)));
    }
    for (std::size_t r = 0; r < result_count; ++r) {
      jacobian.blocks[(r * closure.argument_count()) + k] =
          move_leading_axes_last(trace.builder(), columns[r], type.rank());
    }
  }
  return jacobian;
}

/// Whether a few columns are best carried side by side through one copy of the function. A loop
/// over them would repeat a `while`, and with long arrays in it, lanes for the columns gain
/// nothing.
bool has_few_long_columns(const Closure& closure) {
  constexpr std::int64_t most_columns = 6;
  constexpr double least_length = 32;
  std::int64_t columns = 0;
  for (std::size_t k = 0; k < closure.argument_count(); ++k)
    columns += closure.argument(k)->type.constant_size().value_or(most_columns + 1);
  const auto has_elements = [](const Value* x) { return x->type.constant_size() != 0; };
  const auto arguments = std::span(closure.operands).subspan(closure.capture_count);
  const auto works_on_long_arrays = [](const ir::Op* op) {
    return info(*op).has(ir::elementwise) && ir::estimate_size(op->result()->type) >= least_length;
  };
  bool is_long = false;
  ir::walk(*closure.function.body(), [&](const ir::Op& op) {
    is_long |= op.code == ir::OpCode::while_loop &&
               std::ranges::any_of(op.regions[0]->ops, works_on_long_arrays);
  });
  return is_long && columns >= 2 && columns <= most_columns &&
         std::ranges::all_of(arguments, has_elements);
}

/// Nothing if the function has calls that stay.
std::optional<Jacobian> side_by_side(Trace& trace, const Closure& closure) {
  const ir::Function function = driver::prepare_for_derivative(closure.function);
  if (!ir::callees(function).empty()) return std::nullopt;
  ir::Builder& builder = trace.builder();
  const std::size_t count = closure.argument_count();
  Values operands = closure.operands;
  std::int64_t columns = 0;
  for (std::size_t k = 0; k < count; ++k) {
    const ir::Type& type = closure.argument(k)->type;
    const ir::Type flat{type.dtype, {ir::Dim(type.constant_size().value_or(0))}};
    for (std::int64_t i = 0; i < flat.dims[0].constant(); ++i, ++columns) {
      Value* seed = one_hot(builder, flat, {builder.integer(i)});
      for (std::size_t other = 0; other < count; ++other) {
        operands.push_back(other == k ? trace::reshape_unchecked(builder, seed, type.dims)
                                      : builder.zeros(closure.argument(other)->type));
      }
    }
  }
  const Values all = ir::inline_function(
      builder, driver::differentiate_forward(function, closure.request(), columns), operands);
  const std::size_t result_count = closure.outputs.differentiated;
  Jacobian jacobian{.results = {all.begin(), all.begin() + std::ssize(function.results())}};
  for (std::size_t r = 0; r < result_count; ++r) {
    const ir::Dims& dims = jacobian.results[r]->type.dims;
    std::size_t next = jacobian.results.size() + r;
    for (std::size_t k = 0; k < count; ++k) {
      const ir::Type& type = closure.argument(k)->type;
      Values slopes;
      for (; std::ssize(slopes) < type.constant_size(); next += result_count)
        slopes.push_back(trace::reshape_unchecked(builder, all[next], dims));
      Value* block = move_leading_axes_last(builder, builder.emit(ir::OpCode::stack, slopes), 1);
      ir::Dims shape = dims;
      for (const ir::Dim& dim : type.dims) shape.push_back(dim);
      jacobian.blocks.push_back(trace::reshape_unchecked(builder, block, shape));
    }
  }
  return jacobian;
}

Jacobian in_forward_mode(Trace& trace, const Closure& closure) {
  const std::optional<Jacobian> shared =
      has_few_long_columns(closure) ? side_by_side(trace, closure) : std::nullopt;
  return shared ? *shared : by_columns(trace, closure);
}

Jacobian by_rows(Trace& trace, const Closure& closure) {
  const std::size_t result_count = closure.outputs.differentiated;
  autodiff::DerivativeRequest request = closure.request();
  request.seeds_are_nonzero = result_count == 1 && closure.function.results()[0]->type.is_scalar();
  const trace::ReversePass pass = trace::emit_forward_half(trace, closure, request);
  ir::Builder& builder = trace.builder();
  Jacobian jacobian{.results = pass.results};
  for (std::size_t r = 0; r < result_count; ++r) {
    const auto row = [&](Value* seed) {
      Values operands = pass.residuals;
      for (std::size_t other = 0; other < result_count; ++other) {
        operands.push_back(other == r ? seed : builder.zeros(pass.results[other]->type));
      }
      return ir::inline_function(builder, pass.backward, operands);
    };
    jacobian.blocks = ir::concat(jacobian.blocks, for_each_seed(builder, pass.results[r]->type,
                                                                closure.argument_count(), row));
  }
  return jacobian;
}

/// The blocks of whole arguments and results, from those of their parts. A complex result has its
/// slopes along an argument's real part. A real one has the gradient of a complex argument.
Leaves whole_blocks(Trace& trace, const Values& blocks, const trace::DifferentiableInParts& parts) {
  const std::size_t width = parts.arguments().size();
  Leaves whole;
  std::size_t at = 0;
  for (const trace::Form& result : std::span(parts.result_forms()).first(parts.differentiated())) {
    for (const trace::Form& argument : parts.argument_forms()) {
      Array block = trace.wrap(blocks[at]);
      if (result.is_complex || argument.is_complex) {
        Value* imaginary = result.is_complex
                               ? blocks[at + width]
                               : trace.builder().emit(ir::OpCode::neg, {blocks[at + 1]});
        const DType part = part_type(complex_type(imaginary->dtype()));
        block = trace::from_parts(trace::converted(block, {part}),
                                  trace::converted(trace.wrap(imaginary), {part}));
      }
      whole.push_back(block);
      at += argument.is_complex ? 2 : 1;
    }
    if (result.is_complex) at += width;
  }
  return whole;
}

}  // namespace

Derived jacobian(Mode mode, Differentiable function, const Leaves& arguments, Location where) {
  note(where);
  std::ptrdiff_t result_count = 0;
  const Leaves all = Trace::apply([&](Trace& trace) {
    const std::string_view name = mode == Mode::forward ? "jacfwd" : "jacrev";
    const trace::DifferentiableInParts parts(function, arguments);
    trace::OpenClosure open = trace::open_closure(trace, parts, parts.arguments());
    const auto recorded = parts.on_record(trace, open);
    if (auto derived = recorded ? recorded->jacobian() : std::nullopt) {
      result_count = std::ssize(derived->values);
      std::ranges::move(derived->derivatives, std::back_inserter(derived->values));
      return derived->values;
    }
    const Closure closure = trace::close_closure(trace, std::move(open));
    parts.require_a_derivative(name, true);
    trace::require_floats(closure, name);
    // Forward mode runs the function again for each column, which would repeat its effects.
    const bool is_forward = mode == Mode::forward && !ir::has_ordered_effects(closure.function);
    const Jacobian jacobian =
        is_forward ? in_forward_mode(trace, closure) : by_rows(trace, closure);
    Leaves leaves = trace.wrap(jacobian.results, parts.result_forms());
    result_count = std::ssize(leaves);
    std::ranges::copy(whole_blocks(trace, jacobian.blocks, parts), std::back_inserter(leaves));
    return leaves;
  });
  return {{all.begin(), all.begin() + result_count}, {all.begin() + result_count, all.end()}};
}

Leaves rows_of(const Array& block) {
  ir::Type type = trace::type_of(block);
  const std::int64_t count = type.dims.front().constant();
  type.dims.erase(type.dims.begin());
  return Trace::apply_unsettled([&](Trace& trace) {
    Leaves rows;
    record::Recorder* recorder = trace.used_recorder();
    if (const record::Pack* pack =
            recorder ? recorder->pack_of(trace.deferred_value(block)) : nullptr) {
      const record::Numbers numbers = pack->numbers;
      const std::int64_t width = type.constant_size().value();
      for (auto row = numbers.begin(); row != numbers.end(); row += width)
        rows.push_back(record::pack({row, row + width}, type));
      return rows;
    }
    Value* whole = trace.value(block);
    for (std::int64_t k = 0; k < count; ++k)
      rows.push_back(trace.wrap(trace.builder().index(whole, {trace.builder().integer(k)})));
    return rows;
  });
}

}  // namespace adjoin::detail

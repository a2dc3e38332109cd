#include "api/native_control.h"

#include "trace/tracer.h"

namespace adjoin::trace::native {
namespace {

void advance(FlatTree& state, FlatTree next, std::string_view name) {
  detail::require_same_structure(state, next,
                                 fmt::format("the initial and next states of {}", name), {});
  state = std::move(next);
}

Array row_of(const Array& array, std::int64_t i) {
  return Trace::apply([&](Trace& trace) {
    ir::Values parts = trace.parts({array});
    for (ir::Value*& part : parts) part = trace.builder().index(part, {trace.builder().integer(i)});
    return trace.wrap(parts, Leaves{array});
  })[0];
}

Array stacked(const Leaves& rows) {
  const ElementType type = common_type(rows);
  return Trace::apply([&](Trace& trace) {
    std::vector<ir::Values> by_part(is_complex(type.dtype) ? 2 : 1);
    for (const Array& row : rows) {
      const ir::Values parts = trace.parts(row, type.dtype);
      for (std::size_t k = 0; k < parts.size(); ++k) by_part[k].push_back(parts[k]);
    }
    ir::Values stacks;
    for (const ir::Values& values : by_part)
      stacks.push_back(trace.builder().emit(ir::OpCode::stack, values));
    return trace.wrap(stacks, forms_of(std::vector{type}));
  })[0];
}

}  // namespace

bool is_possible() {
  return is_jit_disabled() && (!Trace::current() || Trace::current()->knows_values());
}

Leaves fori_loop(const Size& lower, const Size& upper,
                 FunctionRef<FlatTree(const Array&, const Leaves&)> body, FlatTree state) {
  const std::int64_t end = upper.value();
  for (std::int64_t i = lower.value(); i < end; ++i)
    advance(state, body(i, state.leaves), "fori_loop");
  return std::move(state.leaves);
}

Leaves while_loop(FunctionRef<Array(const Leaves&)> condition, detail::FlatFunction body,
                  FlatTree state) {
  while (condition(state.leaves).item<bool>()) advance(state, body(state.leaves), "while_loop");
  return std::move(state.leaves);
}

std::optional<std::int64_t> scan_length(const Leaves& inputs, const ScanOptions& options) {
  if (!is_possible()) return std::nullopt;
  std::optional<std::int64_t> length;
  if (options.length) length = options.length->value();
  for (const Array& input : inputs) {
    if (input.ndim() == 0 || (length && input.shape(0).value() != length)) return std::nullopt;
    length = input.shape(0).value();
  }
  return length > 0 ? length : std::nullopt;
}

Leaves scan(FunctionRef<detail::Step(const Leaves&, const Leaves&)> step, FlatTree state,
            const Leaves& inputs, std::int64_t length, bool reverse) {
  std::vector<Leaves> outputs;
  for (std::int64_t count = 0; count < length; ++count) {
    const std::int64_t i = reverse ? length - 1 - count : count;
    Leaves rows;
    for (const Array& input : inputs) rows.push_back(row_of(input, i));
    detail::Step next = step(state.leaves, rows);
    advance(state, std::move(next.state), "scan");
    outputs.resize(next.outputs.size(), Leaves(length));
    for (std::size_t k = 0; k < outputs.size(); ++k) outputs[k][i] = next.outputs[k];
  }
  for (const Leaves& rows : outputs) state.leaves.push_back(stacked(rows));
  return std::move(state.leaves);
}

}  // namespace adjoin::trace::native

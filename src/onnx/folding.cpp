#include "onnx/folding.h"

#include <algorithm>

#include "adjoin/creation.h"
#include "adjoin/manipulation.h"
#include "onnx/ops/table.h"
#include "trace/tracer.h"

namespace adjoin::onnx {
namespace {

bool is_constant(const Value& value) {
  if (!value.is_given()) return true;
  return value.tensor && !trace::is_traced(*value.tensor) && is_small(*value.tensor);
}

bool has_elements(const Value& value) {
  if (value.elements || is_constant(value)) return true;
  return value.tensor && constant_count(*value.tensor) == 1 && is_integer(value.tensor->dtype());
}

Array positions_like(const Array& x, std::int64_t first) {
  return reshape(arange(first, first + x.size().value()), x.shape());
}

/// Folds an op that only rearranges elements, by running it on their positions to see where each
/// goes.
std::optional<Values> move_elements(const Call& call) {
  const std::size_t moved = call.node().op->has(moves_all) ? call.values().size() : 1;
  if (!std::ranges::all_of(std::span(call.values()).subspan(moved), is_constant)) return {};
  Arrays pool;
  for (std::size_t k = 0; k < moved; ++k)
    std::ranges::copy(call.elements(k), std::back_inserter(pool));
  std::vector<Shape> shapes;
  for (std::size_t k = 0; k < moved; ++k) shapes.push_back(call[k].shape());
  Values results = at_once([&] {
    Values inputs = call.values();
    std::int64_t first = 0;
    for (std::size_t k = 0; k < moved; ++k) {
      inputs[k] = positions_like(zeros(shapes[k]), first);
      first += inputs[k].tensor->size().value();
    }
    return compute(Call(call.node(), call.scope(), inputs));
  });
  for (Value& result : results) {
    Arrays elements;
    for (const std::int64_t position : result.tensor->data<std::int64_t>())
      elements.push_back(pool[position]);
    result = from_elements(elements, result.tensor->shape(), call[0].dtype());
  }
  return results;
}

/// Folds an element-wise op, one scalar at a time. Each input has `like`'s size or one element.
std::optional<Values> map_elements(const Call& call, const Array& like) {
  const std::int64_t count = like.size().value();
  std::vector<Arrays> inputs;
  for (std::size_t k = 0; k < call.values().size(); ++k) {
    inputs.push_back(call.has(k) ? call.elements(k) : Arrays());
    if (inputs.back().size() > 1 && std::ssize(inputs.back()) != count) return {};
  }
  Arrays elements;
  for (std::int64_t position = 0; position < count; ++position) {
    Values scalars(inputs.size());
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      if (call.has(k)) scalars[k].tensor = inputs[k][inputs[k].size() == 1 ? 0 : position];
    }
    elements.push_back(*compute(Call(call.node(), call.scope(), scalars)).front().tensor);
  }
  return Values{from_elements(elements, like.shape(), like.dtype())};
}

}  // namespace

Value from_elements(Arrays elements, const Shape& shape, DType dtype) {
  const auto assemble = [&] {
    if (elements.empty()) return Values{zeros(shape, dtype)};
    for (Array& element : elements) element = asarray(element, dtype);
    return Values{shape.size() == 0 ? elements.front() : reshape(stack(elements), shape)};
  };
  if (std::ranges::none_of(elements, trace::is_traced)) return at_once(assemble).front();
  Value value = assemble().front();
  value.elements = std::move(elements);
  return value;
}

std::optional<std::int64_t> constant_count(const Array& x) {
  return trace::type_of(x).constant_size();
}

bool is_small(const Array& x) {
  const std::optional<std::int64_t> count = constant_count(x);
  return count && *count <= most_folded_elements;
}

Values at_once(detail::FunctionRef<Values()> f) {
  const trace::Trace::Suspension suspension;
  return f();
}

Values compute_folded(const Call& call) {
  // Tracing first checks the node, and tells how large its results are.
  Values traced = compute(call);
  const Op& op = *call.node().op;
  const auto is_worth_folding = [](const Value& result) {
    if (!result.tensor || result.elements || !trace::is_traced(*result.tensor)) return false;
    return is_small(*result.tensor) || !constant_count(*result.tensor);
  };
  if (op.has(draws | has_subgraphs) || std::ranges::none_of(traced, is_worth_folding))
    return traced;
  try {
    if (std::ranges::all_of(call.values(), is_constant))
      return at_once([&] { return compute(call); });
    const auto is_small_tensor = [](const Value& result) { return is_small(*result.tensor); };
    if (!std::ranges::all_of(call.values(), has_elements) ||
        !std::ranges::all_of(traced, is_small_tensor)) {
      return traced;
    }
    if (op.has(moves_first | moves_all)) return move_elements(call).value_or(traced);
    if (op.has(elementwise)) return map_elements(call, *traced.front().tensor).value_or(traced);
  } catch (const Error&) {
    // A failure in a branch must wait until the branch is taken.
    if (!trace::Trace::current()->is_conditional()) throw;
  }
  return traced;
}

}  // namespace adjoin::onnx

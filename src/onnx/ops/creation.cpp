// Ops that make tensors: from attributes, from shapes, and at random.
#include <algorithm>

#include "adjoin/statistics.h"
#include "api/interop.h"
#include "onnx/ops/table.h"

namespace adjoin::onnx {
namespace {

Values constant(const Call& call) {
  return at_once([&]() -> Values {
    if (call.has("value")) return {call.get<Array>("value")};
    if (call.has("value_int")) return {Array(call.integer("value_int"))};
    if (call.has("value_ints")) return {array(call.get<Integers>("value_ints"))};
    if (call.has("value_float")) return {asarray(call.number("value_float"), call.default_float())};
    if (call.has("value_floats"))
      return {astype(array(call.get<Floats>("value_floats")), call.default_float())};
    reject(ErrorKind::type, "only a constant of numbers is supported; export it without strings");
  });
}

Array constant_of_shape(const Call& call) {
  const Values fill = at_once([&] {
    return Values{call.has("value") ? reshape(call.get<Array>("value"), Shape())
                                    : asarray(0, call.default_float())};
  });
  return broadcast_to(*fill.front().tensor, call.sizes(0));
}

Values shape_of(const Call& call) {
  const std::int64_t rank = call[0].ndim();
  const auto clamped = [&](std::int64_t axis) {
    return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  Arrays sizes;
  for (auto axis = clamped(call.integer("start", 0)); axis < clamped(call.integer("end", rank));
       ++axis) {
    sizes.emplace_back(call[0].shape(static_cast<int>(axis)));
  }
  return {from_elements(sizes, Shape(sizes.size()), DType::i64)};
}

Array range(const Call& call) {
  const Array start = call.scalar(0);
  const Array step = call.scalar(2);
  const auto is = [](const Array& x, int number) {
    return !interop::is_traced(x) && x.item() == number;
  };
  if (start.dtype() == DType::i64 && is(start, 0) && is(step, 1))
    return count_up(maximum(call.scalar(1), 0));
  return arange(start, call.scalar(1), step);
}

Array eye_like(const Call& call) {
  require_rank(call[0], 2, 2, "the input");
  return eye(call[0].shape(0), call[0].shape(1), call.integer("k"),
             call.dtype("dtype", call[0].dtype()));
}

Array one_hot(const Call& call) {
  const int rank = call[0].ndim() + 1;
  const int axis = call.axis(rank);
  const Size depth = astype(call.scalar(1), DType::i64);
  const Array given = expand_dims(astype(call[0], DType::i64), axis);
  const Array chosen = where(given < 0, given + depth, given);
  return where(chosen == aligned(count_up(depth), axis, rank), call[2](1), call[2](0));
}

/// The shape and type of a random op's result, from attributes or from an input.
std::pair<Shape, DType> form_of_draw(const Call& call) {
  if (call.has(0)) return {call[0].shape(), call.dtype("dtype", call[0].dtype())};
  return {call.get<Integers>("shape"), call.dtype("dtype")};
}

Array random_uniform(const Call& call) {
  const auto [shape, dtype] = form_of_draw(call);
  return random::uniform(call.generator().key(), shape, dtype, call.number("low"),
                         call.number("high"));
}

Array random_normal(const Call& call) {
  const auto [shape, dtype] = form_of_draw(call);
  return call.number("mean") + (call.number("scale") * call.generator().normal(shape, dtype));
}

// ONNX's own body for this op gives 1 with probability 1 - p.
Array bernoulli(const Call& call) {
  return astype(call.generator().bernoulli(widened(call[0])), call.dtype("dtype", call[0].dtype()));
}

Array multinomial(const Call& call) {
  require_rank(call[0], 2, 2, "the input");
  const Array logits = astype(call[0], DType::f64);
  const Array totals = cumulative_sum(exp(logits - max(logits, 1, keepdims)), 1);
  const Array points = call.generator().uniform({logits.shape(0), call.integer("sample_size"), 1});
  const Array rows = expand_dims(totals, 1);
  return astype(sum(rows <= points * along(rows, 2, slice(-1, {})), 2), call.dtype("dtype"));
}

Values dropout(const Call& call) {
  const Array& x = call[0];
  const Array all_kept = ones(x.shape(), call.opset() < 10 ? x.dtype() : DType::boolean);
  if (!call.has(2)) return {x, all_kept};
  const Array is_training = call.scalar(2);
  if (!interop::is_traced(is_training) && !is_training.item<bool>()) return {x, all_kept};
  const Array given = call.has(1) ? astype(call.scalar(1), DType::f64) : Array(0.5);
  const Array kept_share = 1 - where(is_training, given, 0);
  const Array kept = call.generator().uniform(x.shape(), DType::f32) < kept_share;
  return {where(kept, x * astype(1 / kept_share, x.dtype()), 0), kept};
}

}  // namespace

Ops creation_ops() {
  constexpr int from_shape = discrete | reads_only_shape;
  constexpr int drawn = discrete | draws;
  return {
      {"Constant", 1, constant, discrete},
      {"ConstantOfShape", 9, constant_of_shape, discrete},
      {"Shape", 1, shape_of, from_shape},
      {"Size", 1, [](const Operand& x) { return Array(x.size()); }, from_shape},
      {"Range", 11, range, discrete},
      {"EyeLike", 9, eye_like, from_shape},
      {"OneHot", 9, one_hot, plain, 0},
      {"RandomUniform", 1, random_uniform, drawn},
      {"RandomUniformLike", 1, random_uniform, drawn},
      {"RandomNormal", 1, random_normal, drawn},
      {"RandomNormalLike", 1, random_normal, drawn},
      {"Bernoulli", 15, bernoulli, drawn},
      {"Multinomial", 7, multinomial, drawn},
      {"Dropout", 7, dropout, draws, 1},
  };
}

}  // namespace adjoin::onnx

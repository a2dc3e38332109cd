// Arithmetic, logic, conversions and activations.
#include "adjoin/nn/functions.h"
#include "library/compose.h"
#include "onnx/ops/table.h"

namespace adjoin::onnx {
namespace {

using In = const Operand&;

Array modulo(const Call& call) {
  const Array& a = call[0];
  if (!call.flag("fmod")) return a % call[1];
  if (is_float(a.dtype())) return copysign(abs(a) % abs(call[1]), a);
  return a - (divided(a, call[1]) * call[1]);
}

Array power(In base, In exponent) {
  if (is_float(base.dtype())) {
    const bool is_wider = byte_size(exponent.dtype()) > byte_size(base.dtype());
    if (is_wider && is_half(base.dtype()))
      return astype(pow(widened(base), exponent), base.dtype());
    return pow(base, astype(exponent, base.dtype()));
  }
  if (is_float(exponent.dtype()))
    return astype(pow(astype(base, DType::f64), exponent), base.dtype());
  return pow(base, astype(exponent, base.dtype()));
}

Array average(const Call& call) {
  Array total = call[0];
  for (const Array& next : call.tensors(1)) total += next;
  return total / call.values().size();
}

Array clipped(const Call& call) {
  if (call.opset() < 11) return minimum(maximum(call[0], call.number("min")), call.number("max"));
  const Array raised = call.has(1) ? maximum(call[0], call.scalar(1)) : call[0];
  return call.has(2) ? minimum(raised, call.scalar(2)) : raised;
}

Array is_infinite(const Call& call) {
  const Array& x = call[0];
  return isinf(x) & where(x > 0, call.flag("detect_positive"), call.flag("detect_negative"));
}

Array shifted(const Call& call) {
  const bool is_left = call.choice("direction", {"LEFT", "RIGHT"}) == 0;
  return is_left ? call[0] << call[1] : call[0] >> call[1];
}

Array reinterpreted(const Call& call) {
  const DType to = call.dtype("to");
  if (byte_size(to) != byte_size(call[0].dtype())) {
    reject(ErrorKind::type, "the bits of {} cannot be read as {}; the two must be of one width",
           call[0].dtype(), to);
  }
  const Array x = call[0].dtype() == DType::boolean ? astype(call[0], DType::u8) : call[0];
  return to == DType::boolean ? x != 0 : library::bitcast(x, to);
}

Array gelu(const Call& call) {
  const bool is_exact = call.choice("approximate", {"none", "tanh"}) == 0;
  return nn::gelu(call[0], is_exact ? nn::Gelu::exact : nn::Gelu::tanh);
}

Array with_attributes(const Call& call) {
  const auto optional = [&](std::string_view name) {
    return call.has(name) ? std::optional(call.number(name)) : std::nullopt;
  };
  return activation(call.node().type, call[0], optional("alpha"), optional("beta"));
}

/// The second form keeps the slope of the tails, and holds at infinity.
Array softsign(const Array& x) {
  const Array divisor = 1 + abs(x);
  return where(divisor < 2, x / divisor, sign(x) * (1 - (1 / divisor)));
}

Array mish(In x) {
  const Array gate = tanh(nn::softplus(x));
  return where(isinf(x), relu(x), x * gate);
}

Array selu(const Call& call) {
  return call.number("gamma") * nn::elu(call[0], call.number("alpha"));
}

Array celu(const Call& call) {
  const double alpha = call.number("alpha");
  return where(call[0] > 0, call[0], alpha * expm1(call[0] / alpha));
}

/// Broadcasts a scale or zero point, which is per tensor, per position along the axis, or per
/// block.
Array spread(const Call& call, std::size_t input) {
  const Array& x = call[0];
  const std::int64_t block = call.integer("block_size", 0);
  if (block == 0 && constant_count(call[input]) == 1) return call.scalar(input);
  const int axis = resolve_axis(call.integer("axis", 1), x.ndim());
  if (block == 0) return aligned(call[input], axis, x.ndim());
  return take(call[input], floor_divide(count_up(x.shape(axis)), block), axis);
}

Array quantise(const Call& call) {
  const Array zero_point =
      call.has(2) ? spread(call, 2) : asarray(0, call.dtype("output_dtype", DType::u8));
  const DType working = call.dtype("precision", call[1].dtype());
  return quantised(astype(call[0], working), astype(spread(call, 1), working), zero_point);
}

Array dequantise(const Call& call) {
  const Array steps = astype(call[0], DType::i64) - (call.has(2) ? spread(call, 2) : Array(0));
  const Array scale = widened(spread(call, 1));
  return astype(astype(steps, scale.dtype()) * scale, call.dtype("output_dtype", call[1].dtype()));
}

}  // namespace

Array activation(std::string_view name, const Array& x, std::optional<double> alpha,
                 std::optional<double> beta) {
  if (name == "Relu") return relu(x);
  if (name == "Tanh") return tanh(x);
  if (name == "Sigmoid") return sigmoid(x);
  if (name == "Softsign") return softsign(x);
  if (name == "Softplus") return nn::softplus(x);
  if (name == "Affine") return (alpha.value_or(1) * x) + beta.value_or(0);
  if (name == "LeakyRelu") return nn::leaky_relu(x, alpha.value_or(0.01));
  if (name == "ThresholdedRelu") return where(x > alpha.value_or(1), x, 0);
  if (name == "ScaledTanh") return alpha.value_or(1) * tanh(beta.value_or(1) * x);
  if (name == "HardSigmoid") return clip((alpha.value_or(0.2) * x) + beta.value_or(0.5), 0, 1);
  if (name == "Elu") return nn::elu(x, alpha.value_or(1));
  reject(ErrorKind::value, "there is no activation named '{}'; check the model", name);
}

Array quantised(const Array& x, const Array& scale, const Array& zero_point) {
  // Converting a float saturates.
  const Array steps = astype(round(x / scale), DType::f64);
  return astype(steps + astype(zero_point, DType::f64), zero_point.dtype());
}

Array centred(const Array& x, const std::optional<Array>& zero_point, int axis) {
  Array wide = astype(x, DType::i32);
  if (!zero_point) return wide;
  if (constant_count(*zero_point) == 1) return wide - reshape(*zero_point, Shape());
  return wide - (zero_point->ndim() == 1 ? aligned(*zero_point, axis, x.ndim()) : *zero_point);
}

Ops elementwise_ops() {
  constexpr int smooth = elementwise;
  constexpr int steps = elementwise | discrete;
  return {
      {"Add", 7, [](In a, In b) { return a + b; }, smooth},
      {"Sub", 7, [](In a, In b) { return a - b; }, smooth},
      {"Mul", 7, [](In a, In b) { return a * b; }, smooth},
      {"Div", 7, [](In a, In b) { return divided(a, b); }, smooth},
      {"Mod", 10, modulo, smooth},
      {"Pow", 7, power, smooth},
      {"Sum", 6, [](In a, In b) { return a + b; }, smooth},
      {"Mean", 6, average, smooth},
      {"Min", 6, minimum, smooth},
      {"Max", 6, maximum, smooth},
      {"Clip", 6, clipped, smooth, 1},
      {"Neg", 6, [](In x) { return -x; }, smooth},
      {"Abs", 6, abs, smooth},
      {"Reciprocal", 6, reciprocal, smooth},
      {"Sqrt", 6, sqrt, smooth},
      {"Exp", 6, exp, smooth},
      {"Log", 6, log, smooth},
      {"Erf", 9, erf, smooth},
      {"Sin", 7, sin, smooth},
      {"Cos", 7, cos, smooth},
      {"Tan", 7, tan, smooth},
      {"Asin", 7, asin, smooth},
      {"Acos", 7, acos, smooth},
      {"Atan", 7, atan, smooth},
      {"Sinh", 9, sinh, smooth},
      {"Cosh", 9, cosh, smooth},
      {"Tanh", 6, tanh, smooth},
      {"Asinh", 9, asinh, smooth},
      {"Acosh", 9, acosh, smooth},
      {"Atanh", 9, atanh, smooth},
      {"Sign", 9, sign, steps},
      {"Floor", 6, floor, steps},
      {"Ceil", 6, ceil, steps},
      {"Round", 11, round, steps},

      {"Equal", 7, [](In a, In b) { return a == b; }, steps},
      {"Less", 7, [](In a, In b) { return a < b; }, steps},
      {"Greater", 7, [](In a, In b) { return a > b; }, steps},
      {"LessOrEqual", 12, [](In a, In b) { return a <= b; }, steps},
      {"GreaterOrEqual", 12, [](In a, In b) { return a >= b; }, steps},
      {"IsNaN", 9, isnan, steps},
      {"IsInf", 10, is_infinite, steps},
      {"Not", 1, logical_not, steps},
      {"And", 7, logical_and, steps},
      {"Or", 7, logical_or, steps},
      {"Xor", 7, logical_xor, steps},
      {"BitwiseNot", 18, [](In x) { return ~x; }, steps},
      {"BitwiseAnd", 18, [](In a, In b) { return a & b; }, steps},
      {"BitwiseOr", 18, [](In a, In b) { return a | b; }, steps},
      {"BitwiseXor", 18, [](In a, In b) { return a ^ b; }, steps},
      {"BitShift", 11, shifted, steps},
      {"Where", 9, [](const Call& call) { return where(call[0], call[1], call[2]); }, smooth},

      {"Cast", 6, [](const Call& call) { return astype(call[0], call.dtype("to")); }, smooth},
      {"CastLike", 15, [](const Call& call) { return astype(call[0], call[1].dtype()); },
       smooth | types_second, 1},
      {"BitCast", 26, reinterpreted, steps},
      {"QuantizeLinear", 10, quantise, discrete},
      {"DequantizeLinear", 10, dequantise, plain, 1},

      {"Relu", 6, relu, smooth},
      {"Sigmoid", 6, sigmoid, smooth},
      {"Softplus", 1, nn::softplus, smooth},
      {"Softsign", 1, with_attributes, smooth},
      {"LeakyRelu", 6, with_attributes, smooth},
      {"ThresholdedRelu", 10, with_attributes, smooth},
      {"HardSigmoid", 6, with_attributes, smooth},
      {"Elu", 6, with_attributes, smooth},
      {"Selu", 6, selu, smooth},
      {"Celu", 12, celu, smooth},
      {"Gelu", 20, gelu, smooth},
      {"Mish", 18, mish, smooth},
      {"PRelu", 7, [](In x, In slope) { return where(x > 0, x, slope * x); }, smooth},
  };
}

}  // namespace adjoin::onnx

// Matrix products, in floats and in quantised integers, and Fourier transforms.
#include "adjoin/products.h"
#include "adjoin/complex.h"
#include "adjoin/fft.h"
#include "adjoin/linalg.h"
#include "onnx/ops/table.h"

namespace adjoin::onnx {
namespace {

Array gemm(const Call& call) {
  const auto operand = [&](std::size_t input, std::string_view flag) {
    require_rank(call[input], 2, 2, "each factor");
    return call.flag(flag) ? transpose(call[input]) : call[input];
  };
  const auto scaled = [&](const Array& x, std::string_view name) {
    return call.number(name) == 1 ? x : astype(x * call.number(name), x.dtype());
  };
  Array product = scaled(matmul(operand(0, "transA"), operand(1, "transB")), "alpha");
  if (!call.has(2) || call.number("beta") == 0) return product;
  return product + broadcast_to(scaled(call[2], "beta"), product.shape());
}

Array einsum_of(const Call& call) {
  std::string equation = call.text("equation");
  std::erase(equation, ' ');
  return astype(einsum(equation, call.tensors()), call[0].dtype());
}

Array integer_product(const Call& call) {
  return matmul(centred(call[0], call.optional(2), -2), centred(call[1], call.optional(3), -1));
}

Array quantised_product(const Call& call) {
  const Array product = matmul(centred(call[0], call[2], -2), centred(call[3], call[5], -1));
  // The product with a vector has no axis of columns.
  const int rows = call[3].ndim() == 1 ? -1 : -2;
  const auto of_rows = [&](std::size_t input) {
    const Array& given = call[input];
    if (constant_count(given) == 1) return call.scalar(input);
    return given.ndim() == 1 ? aligned(given, rows, product.ndim()) : given;
  };
  const Array of_columns = constant_count(call[4]) == 1 ? call.scalar(4) : call[4];
  const Array scale = astype(of_rows(1), DType::f64) * astype(of_columns, DType::f64);
  return quantised(product * scale, astype(of_rows(6), DType::f64), of_rows(7));
}

/// The last axis holds the real part of a signal, and perhaps the imaginary one.
Array signal_of(const Array& parts) {
  if (!parts.shape(-1).is_constant())
    throw NotKnown(0,
                   "it must be known whether the signal is complex; compile without dynamic_axes");
  if (parts.shape(-1).value() == 1) return parts(ellipsis, 0);
  require_count(parts.shape(-1).value(), 2, "the signal's last axis");
  return make_complex(parts(ellipsis, 0), parts(ellipsis, 1));
}

/// Along the last axis but one.
Array fourier(const Array& parts, const Size& length, bool is_inverse, bool is_half) {
  const Array signal = signal_of(parts);
  const fft::Options options{.n = length};
  if (is_inverse && is_half) return expand_dims(fft::irfft(signal, options), -1);
  Array terms;
  if (is_half && !is_complex(signal.dtype())) {
    terms = fft::rfft(signal, options);
  } else {
    terms = is_inverse ? fft::ifft(signal, options) : fft::fft(signal, options);
    if (is_half) terms = terms(ellipsis, window(0, (length / 2) + 1));
  }
  return stack({real(terms), imag(terms)}, -1);
}

Array discrete_fourier(const Call& call) {
  require_rank(call[0], 2, call[0].ndim(), "the input");
  const Integers named = call.has(2) ? call.known(2) : Integers{call.integer("axis", -2)};
  require_count(named.size(), 1, "the axis");
  const int axis = resolve_axis(named.front(), call[0].ndim());
  if (axis == call[0].ndim() - 1)
    reject(ErrorKind::index, "the last axis holds a number's two parts; transform another");
  const Array x = moveaxis(call[0], axis, -2);
  const bool is_inverse = call.flag("inverse");
  const bool is_half = call.flag("onesided");
  const Size own_length = is_inverse && is_half ? 2 * (x.shape(-2) - 1) : x.shape(-2);
  const Size length = call.has(1) ? Size(call.scalar(1)) : own_length;
  return astype(moveaxis(fourier(x, length, is_inverse, is_half), -2, axis), x.dtype());
}

Array short_time_fourier(const Call& call) {
  const Array& signal = call[0];
  require_rank(signal, 3, 3, "the signal");
  const Size step = call.scalar(1);
  const Size length = call.has(3) ? Size(call.scalar(3)) : call[2].shape(0);
  const Size count = ((signal.shape(1) - length) / step) + 1;
  Array frames = take(signal, (expand_dims(count_up(count), 1) * step) + count_up(length), 1);
  if (call.has(2)) frames *= aligned(call[2], 2, 4);
  return astype(fourier(frames, length, false, call.flag("onesided")), signal.dtype());
}

}  // namespace

Ops product_ops() {
  return {
      {"MatMul", 1, matmul},
      {"Gemm", 7, gemm},
      {"Einsum", 12, einsum_of},
      {"Det", 11, linalg::det},
      {"MatMulInteger", 10, integer_product, discrete},
      {"QLinearMatMul", 10, quantised_product, discrete},
      {"DFT", 17, discrete_fourier},
      {"STFT", 17, short_time_fourier, plain, 1},
  };
}

}  // namespace adjoin::onnx

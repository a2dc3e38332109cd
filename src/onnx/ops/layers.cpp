// Convolution, normalisation and softmax.
#include "adjoin/nn/layers.h"

#include <algorithm>

#include "adjoin/linalg.h"
#include "adjoin/statistics.h"
#include "onnx/ops/windows.h"

namespace adjoin::onnx {
namespace {

Windows filter_windows(const Call& call, const Array& x, const Array& weight) {
  require_rank(weight, 3, weight.ndim(), "the weight");
  require_rank(x, weight.ndim(), weight.ndim(), "the input");
  Integers sizes;
  for (int axis = 2; axis < weight.ndim(); ++axis)
    sizes.push_back(fixed(weight.shape(axis), "a convolution's window"));
  return {call, sizes};
}

Array convolve(const Call& call, const Array& x, const Array& weight,
               const std::optional<Array>& bias) {
  Windows windows = filter_windows(call, x, weight);
  windows.pad_automatically(call, x);
  return nn::conv(x, weight,
                  {bias, windows.strides, windows.before, windows.after, windows.dilations,
                   call.integer("group")});
}

/// f64 holds every sum of products of bytes exactly.
Array convolve_integers(const Call& call, const Array& x, const Array& weight) {
  return convolve(call, astype(x, DType::f64), astype(weight, DType::f64), {});
}

Array integer_convolution(const Call& call) {
  return astype(convolve_integers(call, centred(call[0], call.optional(2), 0),
                                  centred(call[1], call.optional(3), 0)),
                DType::i32);
}

Array quantised_convolution(const Call& call) {
  const int rank = call[0].ndim();
  Array sums = convolve_integers(call, centred(call[0], call[2], 0), centred(call[3], call[5], 0));
  if (call.has(8)) sums += aligned(call[8], 1, rank);
  const Array scale = astype(call.scalar(1), DType::f64) * aligned(call[4], 1, rank);
  return quantised(sums * scale, call.scalar(6), call.scalar(7));
}

Array transposed_convolution(const Call& call) {
  const Array& x = call[0];
  Windows windows = filter_windows(call, x, call[1]);
  Integers extra = call.integers("output_padding", windows.rank(), 0);
  const std::size_t mode = call.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  std::vector<std::pair<Size, Size>> margins(x.ndim());
  for (std::size_t axis = 0; (mode > 0 || call.has("output_shape")) && axis < windows.rank();
       ++axis) {
    const std::int64_t stride = windows.strides[axis];
    std::int64_t total = mode == 1 ? 0 : extra[axis] + windows.extent(axis) - stride;
    if (call.has("output_shape")) {
      const std::int64_t length = fixed(x.shape(static_cast<int>(axis) + 2), "output_shape");
      total = (stride * (length - 1)) + extra[axis] + windows.extent(axis) -
              call.integers("output_shape", windows.rank(), 0)[axis];
    }
    // If the requested output is longer than the windows reach, it is padded at its end.
    margins[axis + 2].second = std::max<std::int64_t>(-total, 0);
    windows.share_padding(axis, std::max<std::int64_t>(total, 0), mode == 2);
  }
  const Array y = pad(nn::conv_transpose(x, call[1],
                                         {{},
                                          windows.strides,
                                          windows.before,
                                          windows.after,
                                          windows.dilations,
                                          call.integer("group")},
                                         extra),
                      margins);
  return call.has(2) ? y + aligned(call[2], 1, x.ndim()) : y;
}

nn::NormOptions norm_options(const Call& call) {
  return {call.optional(1), call.optional(2), call.number("epsilon")};
}

Values batch_norm(const Call& call) {
  const Array x = call[0].ndim() == 1 ? expand_dims(call[0], 1) : call[0];
  const bool is_training = call.flag("training_mode");
  if (!is_training && (call.wants(1) || call.wants(2) || call.integer("spatial", 1) == 0)) {
    reject(ErrorKind::value,
           "this old form of batch normalisation is not supported; export with opset 14 or later");
  }
  const nn::BatchNormOptions options{call[1], call[2], call.number("epsilon"), is_training};
  const Array y = nn::batch_norm(x, {call[3], call[4]}, options).first;
  Values results = {astype(reshape(y, call[0].shape()), x.dtype())};
  if (!is_training) return results;
  // Unlike PyTorch's, ONNX's running variance is the biased one.
  std::vector<int> axes = axes_from(1, x.ndim());
  axes.front() = 0;
  const auto moved = [&](const Array& running, const Array& current) {
    const double momentum = call.number("momentum");
    return astype((running * momentum) + (current * (1 - momentum)), running.dtype());
  };
  results.emplace_back(moved(call[3], mean(x, axes)));
  results.emplace_back(moved(call[4], var(x, axes)));
  return results;
}

Axes trailing_axes(const Call& call) {
  return axes_from(call.axis(call[0].ndim()), call[0].ndim());
}

Values layer_norm(const Call& call) {
  const Axes axes = trailing_axes(call);
  const Array y = astype(nn::layer_norm(call[0], norm_options(call), axes), call[0].dtype());
  if (!call.wants(1) && !call.wants(2)) return {y};
  const Array x = astype(call[0], call.dtype("stash_type"));
  return {y, mean(x, axes, keepdims), 1 / sqrt(var(x, axes, keepdims) + call.number("epsilon"))};
}

Array rms_norm(const Call& call) {
  return astype(nn::rms_norm(call[0], norm_options(call), trailing_axes(call)), call[1].dtype());
}

Array group_norm(const Call& call) {
  return nn::group_norm(call[0], call.integer("num_groups"), norm_options(call));
}

Array unit_vectors(const Call& call) {
  const Array lengths = linalg::vector_norm(call[0], call.axis(call[0].ndim()), keepdims,
                                            static_cast<double>(call.integer("p")));
  return where(lengths == 0, 0, call[0] / lengths);
}

Array local_response(const Call& call) {
  const Array& x = call[0];
  const std::int64_t size = call.integer("size");
  const Array neighbours = expand_dims(count_up(x.shape(1)), 1) + count_up(size) - ((size - 1) / 2);
  const Array squares = square(x).at(slice(), where(neighbours < 0, x.shape(1), neighbours)).get(0);
  return x /
         pow(call.number("bias") + (call.number("alpha") * mean(squares, 2)), call.number("beta"));
}

/// Before opset 13, these ops took all the axes from `axis` on as one.
Axes softmax_axes(const Call& call) {
  return call.opset() < 13 ? trailing_axes(call) : Axes(call.axis(call[0].ndim()));
}

/// Within `Attention`, a query that may see nothing gives zeros, as in PyTorch, and not NaN.
Array softmax(const Call& call) {
  const Axes axes = softmax_axes(call);
  if (!call.scope().is_standard_body) return nn::softmax(call[0], axes);
  const Array is_hidden = all(call[0] == lowest(call[0].dtype()), axes, keepdims);
  return where(is_hidden, 0, nn::softmax(where(is_hidden, 0, call[0]), axes));
}

Array hardmax(const Call& call) {
  const int rank = call[0].ndim();
  const int axis = call.axis(rank);
  const int end = call.opset() < 13 ? rank : axis + 1;
  const Array x = reshape(call[0], {count_of(call[0], 0, axis), count_of(call[0], axis, end),
                                    count_of(call[0], end, rank)});
  return reshape(astype(positions_along(x, 1) == argmax(x, 1, keepdims), x.dtype()),
                 call[0].shape());
}

}  // namespace

Ops layer_ops() {
  return {
      {"Conv", 1,
       [](const Call& call) { return convolve(call, call[0], call[1], call.optional(2)); }},
      {"ConvTranspose", 1, transposed_convolution},
      {"ConvInteger", 10, integer_convolution, discrete},
      {"QLinearConv", 10, quantised_convolution, discrete},
      {"BatchNormalization", 7, batch_norm, plain, 3},
      {"LayerNormalization", 17, layer_norm},
      {"RMSNormalization", 23, rms_norm},
      {"GroupNormalization", 21, group_norm},
      {"InstanceNormalization", 6,
       [](const Call& call) { return nn::instance_norm(call[0], norm_options(call)); }},
      {"LpNormalization", 1, unit_vectors},
      {"LRN", 1, local_response},
      {"Softmax", 1, softmax},
      {"LogSoftmax", 1,
       [](const Call& call) { return nn::log_softmax(call[0], softmax_axes(call)); }},
      {"Hardmax", 1, hardmax, discrete},
  };
}

}  // namespace adjoin::onnx

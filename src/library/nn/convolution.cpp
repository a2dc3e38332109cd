#include "adjoin/elementwise.h"
#include "adjoin/manipulation.h"
#include "ir/expr.h"
#include "library/compose.h"
#include "library/nn/windows.h"

namespace adjoin::nn {
namespace {

using ir::Builder;
using ir::Convolution;
using ir::Dims;
using ir::Value;
using library::reject;
using library::Sliding;

/// The checked arguments of `conv` or `conv_transpose`.
struct Layer {
  std::string_view name;
  /// Which array of the convolution this layer computes: the output, or for `conv_transpose` the
  /// input.
  Convolution::Part part{};
  std::int64_t groups = 1;
  std::int64_t channels = 0;
  std::int64_t result_channels = 0;
  std::vector<Sliding> axes;
};

Layer check_layer(std::string_view name, Convolution::Part part, const Array& x,
                  const Array& weight, const ConvOptions& options) {
  library::spatial_rank(x, name);
  const ir::Type filters = trace::type_of(weight);
  if (weight.ndim() != x.ndim() || !filters.constant_size()) {
    reject(ErrorKind::shape, "{} of {} needs a weight with {} axes of constant size, not {}", name,
           trace::type_of(x), x.ndim(), filters);
  }
  const std::vector<std::int64_t> sizes = weight.shape().values();
  const std::int64_t groups = options.groups;
  if (groups < 1 || groups > ir::longest_step || sizes[0] % groups != 0) {
    reject(ErrorKind::value, "{} cannot split a weight of {} into {} groups along its first axis",
           name, filters, groups);
  }
  Layer layer{name, part, groups, sizes[1] * groups, sizes[0]};
  if (part == Convolution::input) std::swap(layer.channels, layer.result_channels);
  const ir::Dim channels = trace::type_of(x).dims[1];
  if (channels.is_constant() && channels.constant() != layer.channels) {
    reject(ErrorKind::shape,
           "{} with a weight of {} and groups = {} takes {} channels, and {} has {}; channels are "
           "the second axis",
           name, filters, groups, layer.channels, trace::type_of(x), channels.constant());
  }
  layer.axes = library::slidings({sizes.begin() + 2, sizes.end()}, options.stride, options.dilation,
                                 options.padding, options.padding_after);
  return layer;
}

using ResultSize = detail::FunctionRef<ir::Dim(Builder&, ir::Dim size, std::size_t axis)>;

Value* emit_layer(Builder& builder, const Layer& layer, Value* x, Value* weight, ResultSize size) {
  Dims dims = x->type.dims;
  dims[1] = layer.channels;
  x = trace::conform(builder, x, dims, fmt::format("the channels of {}", layer.name));
  Convolution convolution{layer.part, layer.groups};
  Dims result = {dims[0]};
  for (std::size_t axis = 0; axis < layer.axes.size(); ++axis) {
    result.push_back(size(builder, dims[axis + 2], axis));
    convolution.axes.push_back(static_cast<const ir::Stepping&>(layer.axes[axis]));
  }
  result.emplace_back(layer.result_channels);
  const std::size_t last = dims.size() - 1;
  Value* image = trace::move_axis(builder, x, 1, last);
  const ir::Values operands =
      layer.part == Convolution::output ? ir::Values{image, weight} : ir::Values{weight, image};
  Value* y = builder.emit(ir::OpCode::convolve, operands, ir::ConvolutionAttributes{convolution},
                          {{x->dtype(), result}});
  return trace::move_axis(builder, y, last, 1);
}

Array apply_layer(const Layer& layer, const Array& x, const Array& weight,
                  const std::optional<Array>& bias, ResultSize size) {
  const trace::ElementType type = trace::common_type({x, weight});
  const DType working = is_half(type.dtype) ? DType::f32 : type.dtype;
  if (type.dtype == DType::boolean)
    reject(ErrorKind::type, "{} takes numbers; convert with aj::astype", layer.name);
  if (bias && !trace::may_be_equal(trace::type_of(*bias).dims, {layer.result_channels})) {
    reject(ErrorKind::shape, "{} needs a bias for each of its {} output channels, not {}",
           layer.name, layer.result_channels, trace::type_of(*bias));
  }
  return library::fused([&] {
    Array y = trace::apply(type.weak, [&](trace::Trace& trace) {
      Value* image = trace.value(x, working);
      Value* filters = trace.value(weight, working);
      return trace.builder().cast(emit_layer(trace.builder(), layer, image, filters, size),
                                  type.dtype);
    });
    if (!bias) return y;
    std::vector<Size> along_channels(x.ndim() - 1, 1);
    along_channels[0] = layer.result_channels;
    return y + reshape(*bias, along_channels);
  });
}

ir::Dim transposed_size(Builder& builder, ir::Dim size, const Sliding& axis, std::int64_t extra) {
  const ir::Expr windows(builder, builder.size(size));
  const ir::Expr length =
      (windows - 1) * axis.stride + (axis.reach() + extra - axis.padding - axis.padding_after);
  constexpr std::string_view message =
      "conv_transpose would make an axis of {} into one of {}; use less padding";
  if (size.is_constant() && length.value()->scalar.as_int() < 1)
    reject(ErrorKind::shape, message, size.constant(), length.value()->scalar.as_int());
  return trace::require(builder, length, length.like(0) < length,
                        {ErrorKind::shape, message, {windows, length}});
}

}  // namespace

Array conv(const Operand& x, const Operand& weight, const ConvOptions& options) {
  const Layer layer = check_layer("conv", Convolution::output, x, weight, options);
  return apply_layer(layer, x, weight, options.bias,
                     [&](Builder& builder, ir::Dim size, std::size_t axis) {
                       return library::count_windows(builder, size, layer.axes[axis]);
                     });
}

Array conv_transpose(const Operand& x, const Operand& weight, const ConvOptions& options,
                     const PerAxis& output_padding) {
  const Layer layer = check_layer("conv_transpose", Convolution::input, x, weight, options);
  const std::vector<std::int64_t> extra =
      library::for_each_axis(output_padding, layer.axes.size(), 0, "the output padding");
  for (std::size_t k = 0; k < extra.size(); ++k) {
    if (extra[k] < layer.axes[k].stride + layer.axes[k].padding_after) continue;
    reject(ErrorKind::value,
           "an output padding of {} is too long for a stride of {}; add zeros with aj::pad",
           extra[k], layer.axes[k].stride);
  }
  return apply_layer(layer, x, weight, options.bias,
                     [&](Builder& builder, ir::Dim size, std::size_t axis) {
                       return transposed_size(builder, size, layer.axes[axis], extra[axis]);
                     });
}

}  // namespace adjoin::nn

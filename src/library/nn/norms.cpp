#include <cmath>

#include "adjoin/elementwise.h"
#include "adjoin/manipulation.h"
#include "adjoin/nn/layers.h"
#include "adjoin/reductions.h"
#include "library/compose.h"

namespace adjoin::nn {
namespace {

using library::ElementType;
using library::Leaves;
using library::reject;

enum class Centred : bool { no, yes };

struct Normalised {
  Array values;
  Array mean;
  Array variance;
};

void check_epsilon(double epsilon) {
  if (std::isnan(epsilon) || epsilon < 0)
    reject(ErrorKind::value, "a norm's eps must not be negative, and this is {}", epsilon);
}

void require_channels(const Array& x, std::string_view name) {
  if (x.ndim() >= 2) return;
  reject(ErrorKind::shape,
         "{} takes [batch, channels, ...], not {}; add an axis with aj::expand_dims", name,
         trace::type_of(x));
}

/// A 16-bit float gives results in f32.
Normalised normalise(const Array& x, const Axes& axes, double epsilon,
                     Centred centred = Centred::yes) {
  check_epsilon(epsilon);
  ir::NormaliseAttributes attributes{.centred = centred == Centred::yes};
  const std::vector<bool> is_reduced = library::axis_mask(axes, x.ndim());
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (is_reduced[axis]) attributes.axes.push_back(axis);
  }
  if (attributes.axes.empty())
    reject(ErrorKind::shape, "a norm of {} needs an axis to work along", trace::type_of(x));
  const Array wide = library::widened(x, library::float_type(x));
  const Leaves results = trace::Trace::apply([&](trace::Trace& trace) {
    const ir::Values operands = {trace.value(wide),
                                 trace.builder().constant(wide.dtype(), epsilon)};
    return trace.wrap(trace.builder().create(ir::OpCode::normalise, operands, attributes),
                      Leaves(3, wide));
  });
  return {results[0], results[1], results[2]};
}

/// `vector`, shaped to broadcast along the channels of `x`.
Array along_channels(const Array& vector, const Array& x, std::string_view what) {
  if (!trace::may_be_equal(trace::type_of(vector).dims, {trace::type_of(x).dims[1]})) {
    reject(ErrorKind::shape,
           "{} needs one element for each channel of {}, which is its second axis, and is {}", what,
           trace::type_of(x), trace::type_of(vector));
  }
  std::vector<Size> shape(x.ndim() - 1, 1);
  shape[0] = x.shape(1);
  return reshape(vector, shape);
}

NormOptions along_channels(NormOptions options, const Array& x) {
  if (options.scale) options.scale = along_channels(*options.scale, x, "the scale");
  if (options.bias) options.bias = along_channels(*options.bias, x, "the bias");
  return options;
}

/// Rounds to a 16-bit float only once, at the end.
Array scale_and_shift(Array y, const Array& x, const NormOptions& options) {
  ElementType type = library::float_type(x);
  const auto spread = [&](const Array& parameter) {
    type = trace::promote(type, trace::element_type(parameter));
    return broadcast_to(parameter, x.shape());
  };
  if (options.scale) y = y * spread(*options.scale);
  if (options.bias) y = y + spread(*options.bias);
  return library::convert(y, type);
}

Leaves normalise_batch(const Array& x, const RunningStatistics& running,
                       const BatchNormOptions& options) {
  std::vector<int> axes = {0};
  Size count = x.shape(0);
  for (int axis = 2; axis < x.ndim(); ++axis) count = count * x.shape(axes.emplace_back(axis));
  constexpr std::string_view message =
      "batch_norm needs more than one value in each channel to train; use a larger batch, or turn "
      "training off";
  if (count.is_constant() && count.value() < 2) reject(ErrorKind::value, "{}", message);
  const Normalised batch = normalise(x, axes, options.eps);
  const Array values = library::convert(library::checked(count, Array(count) > 1, message),
                                        trace::element_type(batch.variance));
  const auto moved = [&](const Array& before, const Array& target) {
    const Array after = before * (1 - options.momentum) + stop_gradient(target) * options.momentum;
    return library::convert(after, library::float_type(before));
  };
  return {batch.values, moved(running.mean, batch.mean),
          moved(running.variance, batch.variance * (values / (values - 1)))};
}

}  // namespace

Array layer_norm(const Operand& x, const NormOptions& options, const Axes& axes) {
  return library::fused(
      [&] { return scale_and_shift(normalise(x, axes, options.eps).values, x, options); });
}

Array rms_norm(const Operand& x, const NormOptions& options, const Axes& axes) {
  return library::fused([&] {
    return scale_and_shift(normalise(x, axes, options.eps, Centred::no).values, x, options);
  });
}

Array group_norm(const Operand& x, std::int64_t groups, const NormOptions& options) {
  require_channels(x, "group_norm");
  const Size channels = x.shape(1);
  if (groups < 1 || (channels.is_constant() && channels.value() % groups != 0)) {
    reject(ErrorKind::shape,
           "group_norm cannot split the channels of {}, which are its second axis, into {} equal "
           "groups",
           trace::type_of(x), groups);
  }
  return library::fused([&] {
    std::vector<Size> shape = {x.shape(0), groups, channels / groups};
    std::vector<int> axes = {2};
    for (int axis = 2; axis < x.ndim(); ++axis) {
      shape.push_back(x.shape(axis));
      axes.push_back(axis + 1);
    }
    // Scale while still in groups, since a reshape in between would stop the loops from fusing.
    NormOptions grouped = along_channels(options, x);
    std::vector<Size> of_channels(x.ndim(), 1);
    of_channels[0] = groups;
    of_channels[1] = shape[2];
    if (grouped.scale) grouped.scale = reshape(*grouped.scale, of_channels);
    if (grouped.bias) grouped.bias = reshape(*grouped.bias, of_channels);
    return reshape(layer_norm(reshape(x, shape), grouped, axes), x.shape());
  });
}

Array instance_norm(const Operand& x, const NormOptions& options) {
  require_channels(x, "instance_norm");
  std::vector<int> axes;
  for (int axis = 2; axis < x.ndim(); ++axis) axes.push_back(axis);
  return library::fused([&] { return layer_norm(x, along_channels(options, x), axes); });
}

std::pair<Array, RunningStatistics> batch_norm(const Operand& x, const RunningStatistics& running,
                                               const BatchNormOptions& options) {
  require_channels(x, "batch_norm");
  check_epsilon(options.eps);
  if (std::isnan(options.momentum) || options.momentum < 0 || options.momentum > 1)
    reject(ErrorKind::value, "batch_norm's momentum must be from 0 to 1, not {}", options.momentum);
  const Leaves results = library::fused_all([&] {
    const ElementType type = library::float_type(x);
    const Array mean = along_channels(running.mean, x, "the running mean");
    const Array variance = along_channels(running.variance, x, "the running variance");
    const auto scaled = [&](const Array& y) {
      return scale_and_shift(y, x, along_channels({options.scale, options.bias}, x));
    };
    if (!options.training) {
      const Array spread = sqrt(library::widened(variance, type) + options.eps);
      return Leaves{
          scaled((library::widened(x, type) - library::widened(mean, type)) * (1 / spread))};
    }
    Leaves trained = normalise_batch(x, running, options);
    trained[0] = scaled(trained[0]);
    return trained;
  });
  return {results[0], options.training ? RunningStatistics{results[1], results[2]} : running};
}

}  // namespace adjoin::nn

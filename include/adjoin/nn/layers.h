// Convolution, pooling, normalisation and softmax. Images are [batch, channels, spatial axes...]
// with one to three spatial axes; the compiler chooses how they lie in memory.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "adjoin/array.h"

namespace adjoin::nn {

/// One number for all spatial axes, or one for each.
class PerAxis {
 public:
  template <std::integral T>
  PerAxis(T all) : values_(1, static_cast<std::int64_t>(all)) {}
  PerAxis(std::initializer_list<std::int64_t> each) : values_(each) {}
  PerAxis(std::vector<std::int64_t> each) : values_(std::move(each)) {}

  const std::vector<std::int64_t>& values() const { return values_; }

 private:
  std::vector<std::int64_t> values_;
};

struct ConvOptions {
  /// One for each output channel.
  std::optional<Array> bias;
  PerAxis stride = 1;
  /// Zeros at both ends of each axis, or at its start alone if `padding_after` is given.
  PerAxis padding = 0;
  std::optional<PerAxis> padding_after;
  PerAxis dilation = 1;
  std::int64_t groups = 1;
};

/// Cross-correlation with `weight`, which is [output channels, channels / groups, window...].
Array conv(const Operand& x, const Operand& weight, const ConvOptions& options = {});
/// The transpose of `conv` in `x`, so `weight` is [channels, output channels / groups, window...].
/// `output_padding` lengthens the result, since with a stride several input sizes of `conv` give
/// the same output size.
Array conv_transpose(const Operand& x, const Operand& weight, const ConvOptions& options = {},
                     const PerAxis& output_padding = 0);

struct PoolOptions {
  /// By default, the window.
  std::optional<PerAxis> stride;
  PerAxis padding = 0;
  std::optional<PerAxis> padding_after;
  PerAxis dilation = 1;
  /// Keeps a last window that overhangs the end, if it starts before the padding there.
  bool ceil_mode = false;
  /// Whether an average counts the padding, as zeros. An overhang is never counted.
  bool count_padding = true;
};

/// Padding is never the maximum. Ties share the derivative equally.
Array max_pool(const Operand& x, const PerAxis& window, const PoolOptions& options = {});
/// The mean of each window, as `max_pool` has them.
Array average_pool(const Operand& x, const PerAxis& window, const PoolOptions& options = {});

struct NormOptions {
  /// For Adjoin's own use: its plain floats are settings, so `grad` may take this struct as an
  /// argument.
  using NumbersAreSettings = void;

  std::optional<Array> scale;
  std::optional<Array> bias;
  /// Added to the variance.
  double eps = 1e-5;
};

/// Normalises over `axes`. The scale and bias broadcast to `x`.
Array layer_norm(const Operand& x, const NormOptions& options = {}, const Axes& axes = -1);
/// The same without subtracting the mean.
Array rms_norm(const Operand& x, const NormOptions& options = {}, const Axes& axes = -1);
/// Over each sample's groups of channels. Here and below, the scale and bias are [channels].
Array group_norm(const Operand& x, std::int64_t groups, const NormOptions& options = {});
/// Over each channel of each sample.
Array instance_norm(const Operand& x, const NormOptions& options = {});

/// Each is [channels]. They usually start as zeros and ones.
struct RunningStatistics {
  Array mean;
  Array variance;
};

struct BatchNormOptions {
  using NumbersAreSettings = void;

  std::optional<Array> scale;
  std::optional<Array> bias;
  double eps = 1e-5;
  /// Whether to use the batch's own statistics, and move the running ones towards them.
  bool training = true;
  /// The batch's share in the new running statistics.
  double momentum = 0.1;
};

/// Over all axes but the channels. Also gives the new running statistics, whose variance is the
/// unbiased one. No derivative passes from the batch into them.
std::pair<Array, RunningStatistics> batch_norm(const Operand& x, const RunningStatistics& running,
                                               const BatchNormOptions& options = {});

/// A row that is all minus infinity gives NaN.
Array softmax(const Operand& x, const Axes& axes = -1);
/// The logarithm of `softmax`, without underflow.
Array log_softmax(const Operand& x, const Axes& axes = -1);

}  // namespace adjoin::nn

// Activations, dense layers, attention, dropout, losses and initial weights.
#pragma once

#include <optional>

#include "adjoin/elementwise.h"
#include "adjoin/reductions.h"

namespace adjoin::nn {

using adjoin::logsumexp;
using adjoin::relu;
using adjoin::sigmoid;
using adjoin::tanh;

enum class Gelu : bool { exact, tanh };
/// x times the normal distribution function of x, or the form of that with tanh.
Array gelu(const Operand& x, Gelu form = Gelu::exact);
/// x * sigmoid(x).
Array silu(const Operand& x);
/// log(1 + exp(x)), without overflow.
Array softplus(const Operand& x);
/// log(sigmoid(x)), without overflow.
Array log_sigmoid(const Operand& x);
inline constexpr double default_negative_slope = 0.01;
/// x where it is positive, and otherwise negative_slope * x.
Array leaky_relu(const Operand& x,
                 const Operand& negative_slope = Operand(default_negative_slope, {}));
inline constexpr double default_elu_alpha = 1;
/// x where it is positive, and otherwise alpha * (exp(x) - 1).
Array elu(const Operand& x, const Operand& alpha = Operand(default_elu_alpha, {}));
/// alpha * elu(x / alpha).
Array celu(const Operand& x, const Operand& alpha = Operand(default_elu_alpha, {}));
/// The scaled `elu` that keeps a mean of 0 and a variance of 1.
Array selu(const Operand& x);
/// x clipped to [0, 6], with slope 0 at both ends.
Array relu6(const Operand& x);
/// relu6(x + 3) / 6.
Array hard_sigmoid(const Operand& x);
/// x * hard_sigmoid(x).
Array hard_silu(const Operand& x);
/// The same as `hard_silu`.
Array hard_swish(const Operand& x);
/// The same as `silu`.
Array swish(const Operand& x);
/// x clipped to [-1, 1], with slope 1 at both ends.
Array hard_tanh(const Operand& x);
/// x * tanh(softplus(x)).
Array mish(const Operand& x);
/// x / (1 + abs(x)).
Array soft_sign(const Operand& x);
/// 0 up to -1, x from 1, and (x + 1)^2 / 4 between.
Array sparse_plus(const Operand& x);
/// The slope of `sparse_plus`.
Array sparse_sigmoid(const Operand& x);
/// x itself.
Array identity(const Operand& x);
/// log(1 - exp(-x)), for x >= 0.
Array log1mexp(const Operand& x);
inline constexpr double default_squareplus_b = 4;
/// (x + sqrt(x^2 + b)) / 2.
Array squareplus(const Operand& x, const Operand& b = Operand(default_squareplus_b, {}));
/// The first half of an axis, times the sigmoid of the second.
Array glu(const Operand& x, int axis = -1);
/// log(mean(exp(x))), without overflow.
Array logmeanexp(const Operand& x, const Axes& axes = {}, KeepDims keep = KeepDims::no);

struct StandardizeOptions {
  /// By default, these two are those of `x` along the axes.
  std::optional<Array> mean;
  std::optional<Array> variance;
  double epsilon = 1e-5;
};
/// (x - mean) / sqrt(variance + epsilon).
Array standardize(const Operand& x, const Axes& axes = -1, const StandardizeOptions& options = {});

/// x times the transpose of `weight`, which is (outputs, inputs), plus `bias`.
Array linear(const Operand& x, const Operand& weight, const std::optional<Array>& bias = {});
/// The rows of `table` at the integers `ids`, none of which may be negative.
Array embedding(const Operand& ids, const Operand& table);
/// Adds a last axis, which is 1 at each label. A label out of range gives zeros.
Array one_hot(const Operand& labels, const Size& classes, DType dtype = DType::f32);
/// Zeroes each element with probability `rate`, and scales the rest to keep the mean.
Array dropout(const Operand& x, double rate, const Operand& key);

struct AttentionOptions {
  /// Bool, and true where a query may see a key; or floats to add to the scores. It broadcasts to
  /// (..., queries, keys), or with `heads` to (..., heads, queries, keys).
  std::optional<Array> mask;
  /// Query i sees the keys up to i.
  bool causal = false;
  /// Splits the features into this many heads, and joins their results.
  std::optional<std::int64_t> heads;
  /// By default 1 / sqrt(features of a head).
  std::optional<double> scale;
  /// Drops attention weights at this rate, which needs `dropout_key`.
  double dropout = 0;
  std::optional<Array> dropout_key;
};
/// softmax(scale * query key^T + mask) value, for arrays of (..., positions, features). A query
/// that sees no key gives zeros.
Array attention(const Operand& query, const Operand& key, const Operand& value,
                const AttentionOptions& options = {});

enum class Reduction : std::uint8_t { mean, sum, none };
inline constexpr Reduction default_reduction = Reduction::mean;

struct CrossEntropyOptions {
  /// The axis of the classes.
  int axis = -1;
  double label_smoothing = 0;
  /// Labels with this value have no loss, and do not count towards the mean.
  std::optional<std::int64_t> ignore_index;
  Reduction reduction = default_reduction;
};
/// `targets` are integer labels, without the axis of the classes, or probabilities with it.
Array cross_entropy(const Operand& logits, const Operand& targets,
                    const CrossEntropyOptions& options = {});

// The two arrays must have one shape: broadcasting a column against a row is a common mistake.
Array binary_cross_entropy_with_logits(const Operand& logits, const Operand& targets,
                                       Reduction reduction = default_reduction);
/// The squared difference of two arrays of one shape.
Array mse_loss(const Operand& x, const Operand& targets, Reduction reduction = default_reduction);
/// The absolute difference of two arrays of one shape.
Array l1_loss(const Operand& x, const Operand& targets, Reduction reduction = default_reduction);
inline constexpr double default_huber_delta = 1;
/// Half the squared error up to `delta`, and linear beyond.
Array huber_loss(const Operand& x, const Operand& targets, double delta = default_huber_delta,
                 Reduction reduction = default_reduction);

// Random weights of shape (outputs, inputs, window...).
/// With variance 2 / fan-in, which suits `relu`.
Array he_normal(const Operand& key, const Shape& shape, DType dtype = DType::f32);
/// With variance 2 / (fan-in + fan-out).
Array glorot_uniform(const Operand& key, const Shape& shape, DType dtype = DType::f32);

}  // namespace adjoin::nn

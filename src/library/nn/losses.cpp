#include <cmath>

#include "adjoin/creation.h"
#include "adjoin/manipulation.h"
#include "adjoin/nn/functions.h"
#include "adjoin/nn/layers.h"
#include "adjoin/reductions.h"
#include "library/compose.h"
#include "library/exponentials.h"
#include "library/reductions.h"

namespace adjoin::nn {
namespace {

using X = const Array&;
using library::ElementType;
using library::reject;

Array reduced(X losses, Reduction reduction) {
  if (reduction == Reduction::none) return losses;
  return reduction == Reduction::mean ? mean(losses) : sum(losses);
}

/// `targets`, which must have that shape.
Array with_shape(X targets, const std::vector<Size>& shape, X predictions,
                 std::string_view function) {
  bool may_fit = targets.ndim() == std::ssize(shape);
  for (int axis = 0; may_fit && axis < targets.ndim(); ++axis) {
    const Size size = targets.shape(axis);
    may_fit =
        !size.is_constant() || !shape[axis].is_constant() || library::are_same(size, shape[axis]);
  }
  if (!may_fit) {
    reject(ErrorKind::shape,
           "the targets {} of {} do not fit the predictions {}; reshape one of them",
           trace::type_of(targets), function, trace::type_of(predictions));
  }
  Array fitted = targets;
  for (int axis = 0; axis < targets.ndim(); ++axis) {
    fitted = library::with_size(fitted, axis, shape[axis], function);
  }
  return fitted;
}

Array elementwise_loss(std::string_view function, X x, X targets, Reduction reduction,
                       library::FunctionRef<Array(X, X)> loss) {
  return library::fused([&] {
    const Array fitted = with_shape(targets, library::sizes_of(x), x, function);
    for (X operand : {x, targets}) trace::require_real(operand, function);
    const ElementType type = trace::promote_to_float(trace::common_type({x, targets}));
    const Array losses = loss(library::widened(x, type), library::widened(fitted, type));
    return library::convert(reduced(losses, reduction), type);
  });
}

/// Applies label smoothing. `surprise()` gives minus the log of each probability, with the classes
/// last.
Array smoothed(X losses, library::FunctionRef<Array()> surprise, double smoothing) {
  if (smoothing == 0) return losses;
  const Array against_all = mean(surprise(), -1);
  return smoothing == 1 ? against_all : ((1 - smoothing) * losses) + (smoothing * against_all);
}

Array against_probabilities(X logits, X probabilities, const CrossEntropyOptions& options) {
  if (options.ignore_index) {
    reject(ErrorKind::type,
           "ignore_index needs integer labels; convert the targets, or leave it out");
  }
  const Array surprise = 0 - log_softmax(logits, -1);
  // A class with a logit of -inf and a target probability of 0 adds no loss.
  const Array finite = where((probabilities == 0) & isinf(surprise), 0, surprise);
  const Array losses = sum(astype(probabilities, finite.dtype()) * finite, -1);
  const auto of_all = [&] { return Array(surprise); };
  return reduced(smoothed(losses, of_all, options.label_smoothing), options.reduction);
}

Array against_labels(X logits, X labels, const CrossEntropyOptions& options) {
  const Size classes = logits.shape(-1);
  const Array is_ignored = options.ignore_index ? labels == *options.ignore_index : Array(false);
  const Array zero = library::checked(
      0, all(is_ignored | ((labels >= 0) & (labels < classes))),
      "a label of cross_entropy is not one of the classes; count them from 0, or set ignore_index");
  // Comparing, unlike indexing, needs no scatter in the gradient.
  const Array is_label = expand_dims(labels + zero, -1) == library::iota(classes);
  const Array shifted = library::minus_largest(logits, library::largest_or_lowest(logits, -1));
  const Array chosen = sum(where(is_label, shifted, 0), -1);
  const Array others = sum(where(is_label, 0, exp(shifted)), -1);
  // If the label has the largest logit, use log1p of the other terms, since adding its own term of
  // 1 would round a small loss away.
  const Array leads = chosen == 0;
  const Array power = exp(where(leads, -chosen, chosen));
  const Array plain =
      log1p(where(leads, others * power, (others - 1) + power)) - where(leads, 0, chosen);
  const auto of_all = [&] { return 0 - log_softmax(logits, -1); };
  const Array losses = smoothed(plain, of_all, options.label_smoothing);
  if (!options.ignore_index) return reduced(losses, options.reduction);
  const Array kept = where(is_ignored, 0, losses);
  if (options.reduction != Reduction::mean) return reduced(kept, options.reduction);
  return sum(kept) / astype(maximum(sum(~is_ignored), 1), kept.dtype());
}

}  // namespace

Array cross_entropy(const Operand& logits, const Operand& targets,
                    const CrossEntropyOptions& options) {
  const double smoothing = options.label_smoothing;
  if (std::isnan(smoothing) || smoothing < 0 || smoothing > 1) {
    reject(ErrorKind::value, "label_smoothing is {}; give a number from 0 to 1", smoothing);
  }
  return library::fused([&] {
    const ElementType type = library::float_type(logits);
    const Array x = moveaxis(library::widened(logits, type), options.axis, -1);
    if (is_float(targets.dtype())) {
      const Array fitted = with_shape(targets, library::sizes_of(logits), logits,
                                      "cross_entropy, as floats and so probabilities,");
      return library::convert(against_probabilities(x, moveaxis(fitted, options.axis, -1), options),
                              type);
    }
    std::vector<Size> shape = library::sizes_of(x);
    shape.pop_back();
    const Array fitted = with_shape(targets, shape, logits, "cross_entropy");
    return library::convert(against_labels(x, astype(fitted, DType::i64), options), type);
  });
}

Array binary_cross_entropy_with_logits(const Operand& logits, const Operand& targets,
                                       Reduction reduction) {
  const auto loss = [](X x, X y) {
    // Split by sign, so that the small loss of a confident, correct prediction is not rounded away.
    const Array is_positive = x > 0;
    const Array miss = where(is_positive, 1 - y, -y);
    return (miss * where((miss == 0) & isinf(x), 0, x)) + log1p(exp(where(is_positive, -x, x)));
  };
  return elementwise_loss("binary_cross_entropy_with_logits", logits, targets, reduction, loss);
}

Array mse_loss(const Operand& x, const Operand& targets, Reduction reduction) {
  return elementwise_loss("mse_loss", x, targets, reduction,
                          [](X a, X b) { return square(a - b); });
}

Array l1_loss(const Operand& x, const Operand& targets, Reduction reduction) {
  return elementwise_loss("l1_loss", x, targets, reduction, [](X a, X b) { return abs(a - b); });
}

Array huber_loss(const Operand& x, const Operand& targets, double delta, Reduction reduction) {
  if (std::isnan(delta) || delta <= 0) {
    reject(ErrorKind::value, "the delta of huber_loss is {}; give a positive number", delta);
  }
  return elementwise_loss("huber_loss", x, targets, reduction, [&](X a, X b) {
    const Array error = a - b;
    return where(abs(error) < delta, 0.5 * square(error), delta * (abs(error) - (0.5 * delta)));
  });
}

}  // namespace adjoin::nn

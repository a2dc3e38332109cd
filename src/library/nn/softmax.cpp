// Softmax, in a form that keeps the digits of a probability near 1.
#include "adjoin/nn/layers.h"
#include "adjoin/reductions.h"
#include "library/exponentials.h"
#include "library/reductions.h"

namespace adjoin::nn {
namespace {

/// The sum of the exponentials, as `peak` * (1 + `rest`). The largest logits are kept out of
/// `rest`, since their terms would round the others away, in the value and in every derivative.
struct SoftmaxParts {
  SoftmaxParts(const Array& logits, const Axes& axes)
      : shifted(library::minus_largest(logits, library::largest_or_lowest(logits, axes))),
        powers(exp(shifted)),
        peak(sum(where(shifted == 0, powers, 0), axes, keepdims)),
        rest(sum(where(shifted == 0, 0, powers), axes, keepdims) / peak) {}

  /// True at a unique largest logit, whose term divided by `peak` is exactly 1, with no derivative.
  Array is_alone() const { return (shifted == 0) & (peak == 1); }

  Array shifted;
  Array powers;
  Array peak;
  Array rest;
};

Array from_parts(const Array& x, const Axes& axes,
                 library::FunctionRef<Array(const SoftmaxParts&)> f) {
  return library::fused([&] {
    const library::ElementType type = library::float_type(x);
    return library::convert(f({library::widened(x, type), axes}), type);
  });
}

}  // namespace

Array softmax(const Operand& x, const Axes& axes) {
  return from_parts(x, axes, [](const SoftmaxParts& parts) {
    return where(parts.is_alone(), 1, parts.powers * (1 / parts.peak)) * (1 / (1 + parts.rest));
  });
}

Array log_softmax(const Operand& x, const Axes& axes) {
  return from_parts(x, axes, [](const SoftmaxParts& parts) {
    return where(parts.is_alone(), 0, parts.shifted - log(parts.peak)) - log1p(parts.rest);
  });
}

}  // namespace adjoin::nn

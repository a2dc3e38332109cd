// Logarithmic grids, and windows.
#include <numbers>

#include "adjoin/samples.h"
#include "adjoin/special.h"
#include "library/numpy/common.h"

namespace adjoin {
namespace {

/// `linspace`, which leaves `stop` out unless it is an end point.
Array even_steps(X start, X stop, const Size& count, bool endpoint) {
  return linspace(start, stop, endpoint ? count : count + 1)(window(0, count));
}

/// The vector that `line` makes of each element of the operands, computed in f64 or c128.
Array lines_between(std::string_view name, Leaves operands, const SpacingOptions& options,
                    library::FunctionRef<Array(const Leaves&)> line) {
  return fused([&] {
    const DType dtype = options.dtype.value_or(library::inexact_type(operands).dtype);
    const DType wide = trace::any_complex(operands) || is_complex(dtype) ? DType::c128 : DType::f64;
    for (Array& x : operands) x = astype(x, wide);
    const Array lines =
        library::map_batch(name, operands, 0, [&](const Leaves& x) { return Leaves{line(x)}; })[0];
    return astype(moveaxis(lines, -1, options.axis), dtype);
  });
}

/// `shape` at evenly spaced points from -1 to 1. A window of one point is 1.
Array symmetric_window(const Size& count, Location location, library::FunctionRef<Array(X)> shape) {
  detail::note(location);
  return fused([&] {
    const Array points = ((2 * arange(maximum(count, 0))) + (1 - count)) / maximum(count - 1, 1);
    return where(count == 1, 1, shape(points));
  });
}

Array cos_pi(X x) { return cos(std::numbers::pi * x); }

}  // namespace

Array logspace(const Operand& start, const Operand& stop, const Size& count, const Operand& base,
               const SpacingOptions& options) {
  return lines_between("logspace", {start, stop, base}, options, [&](const Leaves& x) {
    return pow(x[2], even_steps(x[0], x[1], count, options.endpoint));
  });
}

Array geomspace(const Operand& start, const Operand& stop, const Size& count,
                const SpacingOptions& options) {
  return lines_between("geomspace", {start, stop}, options, [&](const Leaves& ends) {
    const Array first = library::validated(
        ends[0], (ends[0] != 0) & (ends[1] != 0),
        "geomspace cannot start or stop at 0; use a small number, or aj::linspace");
    const Array direction = sign(first);
    const Array exponents =
        even_steps(log10(abs(first)), log10(ends[1] / direction), count, options.endpoint);
    const Array i = iota(count);
    const Array is_last = (i == count - 1) & options.endpoint;
    return where(i == 0, first, where(is_last, ends[1], direction * pow(10.0, exponents)));
  });
}

Array bartlett(const Size& count, Location where) {
  return symmetric_window(count, where, [](X t) { return 1 - abs(t); });
}

Array blackman(const Size& count, Location where) {
  return symmetric_window(count, where,
                          [](X t) { return 0.42 + (0.5 * cos_pi(t)) + (0.08 * cos_pi(2 * t)); });
}

Array hamming(const Size& count, Location where) {
  return symmetric_window(count, where, [](X t) { return 0.54 + (0.46 * cos_pi(t)); });
}

Array hanning(const Size& count, Location where) {
  return symmetric_window(count, where, [](X t) { return 0.5 + (0.5 * cos_pi(t)); });
}

Array kaiser(const Size& count, const Operand& beta) {
  library::require_rank(beta, 0, "kaiser");
  return symmetric_window(count, trace::here(), [&](X t) {
    // The scaled form does not overflow, but has a kink at 0.
    constexpr double large = 20;
    const Array shift = where(abs(beta) < large, 0, abs(beta));
    const auto scaled = [&](X x) {
      return where(abs(x) < large, special::i0(x) * exp(-shift),
                   special::i0e(x) * exp(abs(x) - shift));
    };
    return scaled(beta * sqrt((1 - t) * (1 + t))) / scaled(beta);
  });
}

}  // namespace adjoin

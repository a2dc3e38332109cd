// Functions of sampled signals and images, and the grids and windows that go with them.
#pragma once

#include <optional>
#include <vector>

#include "adjoin/array.h"

namespace adjoin {

struct GradientOptions {
  /// For each axis, a scalar step or a vector of coordinates. One scalar may serve all, and none
  /// means 1.
  std::vector<Array> spacings;
  /// The order of accuracy at the two ends: 1 or 2.
  int edge_order = 1;
};
/// The slope of samples along each of the axes, by central differences.
std::vector<Array> gradient(const Operand& f, const Axes& axes = {},
                            const GradientOptions& options = {});

/// The differences of the flattened array, between the elements of `to_begin` and `to_end`.
Array ediff1d(const Operand& x, const std::optional<Array>& to_end = {},
              const std::optional<Array>& to_begin = {});

struct UnwrapOptions {
  /// Smaller jumps are left alone. By default, half the period.
  std::optional<Array> discont;
  /// By default, 2 pi.
  std::optional<Array> period;
};
/// Adds multiples of the period, so that neighbours differ by at most half of it.
Array unwrap(const Operand& x, int axis = -1, const UnwrapOptions& options = {});

/// Which shifts of two vectors give an element: all at which they overlap, as many as the longer
/// has elements, or those at which they overlap completely.
enum class Overlap : std::uint8_t { full, same, valid };
/// The discrete convolution of two vectors.
Array convolve(const Operand& a, const Operand& v, Overlap mode = Overlap::full);
/// Element k is the sum of a[n + k] * conj(v[n]).
Array correlate(const Operand& a, const Operand& v, Overlap mode = Overlap::valid);

/// How an array continues beyond its edges, by the names of SciPy's `ndimage`.
enum class Extension : std::uint8_t {
  constant,
  grid_constant,
  nearest,
  reflect,
  mirror,
  wrap,
  grid_wrap
};
struct SamplingOptions {
  Extension mode = Extension::constant;
  /// The scalar that the two constant modes continue with.
  Array value = 0;
};
/// `x` at fractional positions: the nearest element for order 0, or linearly interpolated for
/// order 1. The first axis of `coordinates` runs over the axes of `x`.
Array map_coordinates(const Operand& x, const Operand& coordinates, int order,
                      const SamplingOptions& options = {});

struct SpacingOptions {
  /// Whether `stop` is the last value, or would be the next.
  bool endpoint = true;
  std::optional<DType> dtype;
  /// Where the new axis goes, if the ends are arrays.
  int axis = 0;
};
/// `base` to the power of evenly spaced exponents.
Array logspace(const Operand& start, const Operand& stop, const Size& count,
               const Operand& base = Operand(10.0, {}), const SpacingOptions& options = {});
/// Values from `start` to `stop`, each a constant multiple of the one before it.
Array geomspace(const Operand& start, const Operand& stop, const Size& count,
                const SpacingOptions& options = {});

// Symmetric windows, in f64.
Array bartlett(const Size& count, Location where = Location::current());
Array blackman(const Size& count, Location where = Location::current());
Array hamming(const Size& count, Location where = Location::current());
Array hanning(const Size& count, Location where = Location::current());
/// A larger `beta` makes it narrower.
Array kaiser(const Size& count, const Operand& beta);

}  // namespace adjoin

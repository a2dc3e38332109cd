// Quantiles, weighted means, covariances and histograms.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "adjoin/reductions.h"

namespace adjoin {

/// What a quantile is if it falls between two elements. `lower`, `higher` and `nearest` keep an
/// integer type.
enum class QuantileMethod : std::uint8_t { linear, lower, higher, nearest, midpoint };

/// The axes of `q`, which is from 0 to 1, come first in the result. NaN if there is a NaN, or no
/// element.
Array quantile(const Operand& x, const Operand& q, const Axes& axes = {},
               KeepDims keep = KeepDims::no, QuantileMethod method = QuantileMethod::linear);
/// The same for a `q` from 0 to 100.
Array percentile(const Operand& x, const Operand& q, const Axes& axes = {},
                 KeepDims keep = KeepDims::no, QuantileMethod method = QuantileMethod::linear);
/// `quantile`, with NaN left out.
Array nanquantile(const Operand& x, const Operand& q, const Axes& axes = {},
                  KeepDims keep = KeepDims::no, QuantileMethod method = QuantileMethod::linear);
/// `percentile`, with NaN left out.
Array nanpercentile(const Operand& x, const Operand& q, const Axes& axes = {},
                    KeepDims keep = KeepDims::no, QuantileMethod method = QuantileMethod::linear);
/// `median`, with NaN left out.
Array nanmedian(const Operand& x, const Axes& axes = {}, KeepDims keep = KeepDims::no);

/// (min, max)
std::pair<Array, Array> minmax(const Operand& x, const Axes& axes = {},
                               KeepDims keep = KeepDims::no);
/// max - min
Array ptp(const Operand& x, const Axes& axes = {}, KeepDims keep = KeepDims::no);

/// The weighted mean. `weights` has the shape of `x`, or that of its `axes` in the order given.
Array average(const Operand& x, const Axes& axes = {}, const std::optional<Array>& weights = {},
              KeepDims keep = KeepDims::no);
/// What `average` divides by, in the shape of its result.
Array total_weight(const Operand& x, const Axes& axes = {},
                   const std::optional<Array>& weights = {}, KeepDims keep = KeepDims::no);

/// Whether a matrix of observations has a variable in each row, or in each column.
enum class Variables : bool { in_rows, in_columns };
struct CovOptions {
  Variables variables = Variables::in_rows;
  double correction = 1;
  /// How often each observation was made, and how much it counts.
  std::optional<Array> fweights;
  std::optional<Array> aweights;
};
/// The covariances of the variables of `x` and then `y`. A vector is one variable, and one variable
/// gives a scalar.
Array cov(const Operand& x, const std::optional<Array>& y = {}, const CovOptions& options = {});
/// The correlation coefficients of the variables, which are given as for `cov`.
Array corrcoef(const Operand& x, const std::optional<Array>& y = {},
               Variables variables = Variables::in_rows);

struct BincountOptions {
  std::optional<Array> weights;
  Size minlength;
  /// The size of the result, beyond which values are dropped. Without it, that depends on the data.
  std::optional<Size> length;
};
/// How often each of 0, 1, 2, ... is in a vector of integers, or the sum of its weights.
Array bincount(const Operand& x, const BincountOptions& options = {});

/// Which of its two edges a bin includes.
enum class ClosedEdge : bool { left, right };
/// The bin of each element, where 0 is before the first edge. The edges ascend or descend.
Array digitize(const Operand& x, const Operand& edges, ClosedEdge closed = ClosedEdge::left);

struct Bins {
  /// A number of equal bins, or a vector of ascending edges.
  Array count_or_edges = 10;
  /// The two ends of equal bins. By default, the extremes of the data.
  std::optional<Array> range;
};
struct HistogramOptions {
  std::optional<Array> weights;
  /// Scales the result so that its integral is 1.
  bool density = false;
};
/// The edges that `histogram` would use.
Array histogram_bin_edges(const Operand& x, const Bins& bins = {});
/// (counts, edges). A bin includes its left edge, and the last also its right one.
std::pair<Array, Array> histogram(const Operand& x, const Bins& bins = {},
                                  const HistogramOptions& options = {});

struct Histogram {
  /// Floats, with an axis for each coordinate.
  Array counts;
  std::vector<Array> edges;
};
/// Of points that are given as a vector for each coordinate. One `Bins` may serve them all.
Histogram histogramdd(const std::vector<Array>& coordinates,
                      const std::vector<Bins>& bins = {Bins()},
                      const HistogramOptions& options = {}, Location where = Location::current());
/// `histogramdd` of two coordinates.
Histogram histogram2d(const Operand& x, const Operand& y, const std::vector<Bins>& bins = {Bins()},
                      const HistogramOptions& options = {});

}  // namespace adjoin

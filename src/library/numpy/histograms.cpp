// Counting values in bins.
#include "adjoin/masked.h"
#include "adjoin/numerical.h"
#include "adjoin/summaries.h"
#include "library/numpy/common.h"

namespace adjoin {
namespace {

/// The count or the total weight at each position. Those from `size` on are dropped.
Array tally(X positions, const std::optional<Array>& weights, const Size& size) {
  const Array terms =
      weights ? library::convert(*weights, {library::total_type(*weights).dtype}) : asarray(1);
  return zeros(size, terms.dtype()).at(positions).with(OutOfRange::drop).add(terms);
}

/// Whether no element of a vector is below the one before it.
Array ascends(X vector) {
  const Size count = maximum(vector.size() - 1, 0);
  return all(vector(window(0, count)) <= vector(window(minimum(vector.size(), 1), count)));
}

std::pair<Array, Array> outer_edges(X x, const std::optional<Array>& range) {
  if (range) {
    library::require_rank(*range, 1, "the range of a histogram");
    const Array ends = astype(with_size(*range, 0, 2, "the range of a histogram"), DType::f64);
    return {ends(0), ends(1)};
  }
  const Array values = astype(x, DType::f64);
  const Array is_empty = x.size() == 0;
  return {where(is_empty, 0, masked::min(values, true, infinity)),
          where(is_empty, 1, masked::max(values, true, -infinity))};
}

Array equal_edges(X x, const Bins& bins) {
  library::require_integers(bins.count_or_edges, "a number of bins");
  const Size given = bins.count_or_edges;
  const Size count = checked(given, given > 0, "a histogram needs a bin; ask for one or more");
  const auto [least, most] = outer_edges(x, bins.range);
  const Array margin = library::validated(where(least == most, 0.5, 0.0),
                                          isfinite(least) & isfinite(most) & (least <= most),
                                          "the range of a histogram must be finite and ascend; "
                                          "give a range if the data has NaN or inf");
  const Array first = least - margin;
  const Array last = most + margin;
  const Array scale = where(isinf(last - first), 0.5, 1.0);
  const Array i = iota(count + 1);
  // The choice keeps the product from fusing with the sum. So the edges round as NumPy's do, and
  // values that lie on them fall into the same bins.
  const Array offsets = where(i == 0, 0, i * (((last * scale) - (first * scale)) / count));
  const Array edges = astype(where(i == count, last, (offsets + (first * scale)) / scale),
                             library::inexact_type({x}).dtype);
  return library::validated(edges, all(diff(edges) > 0),
                            "the range of a histogram is too narrow for its type to tell the edges "
                            "apart; use fewer bins");
}

/// The bin of each element of a vector, or the number of bins if it is in none.
Array bin_of(X x, X edges, const Bins& bins) {
  const Array last = Array(edges.size()) - 2;
  const auto each = [&](const Leaves& element) {
    const Array& value = element[0];
    Array bin;
    if (bins.count_or_edges.ndim() == 0) {
      const auto half = [](X number) { return astype(number, DType::f64) / 2; };
      const Array fraction = (half(value) - half(edges(0))) / (half(edges(-1)) - half(edges(0)));
      // Rounding can put the guess one bin off.
      const Array guess = clip(astype(fraction * (last + 1), DType::i64), 0, last);
      bin = guess - (value < edges(guess)) + (value >= edges(guess + 1));
    } else {
      bin = searchsorted(edges, value, Side::right) - 1;
    }
    return Leaves{where((value >= edges(0)) & (value <= edges(-1)), minimum(bin, last), last + 1)};
  };
  return library::map_batch("histogram", {x}, 0, each)[0];
}

/// The counts, and then the edges along each axis.
Leaves counts_and_edges(const Leaves& coordinates, const std::vector<Bins>& bins,
                        const HistogramOptions& options) {
  const Size points = coordinates[0].size();
  Leaves results(1);
  std::vector<Size> shape;
  Size cells = 1;
  Array cell = 0;
  Array is_outside = false;
  for (std::size_t k = 0; k < coordinates.size(); ++k) {
    library::require_rank(coordinates[k], 1, "a coordinate of a histogram");
    const Array x = with_size(coordinates[k], 0, points, "a coordinate of a histogram");
    const Bins& own = bins[bins.size() == 1 ? 0 : k];
    const Array edges = results.emplace_back(histogram_bin_edges(x, own));
    const Size count = shape.emplace_back(edges.size() - 1);
    const Array bin = bin_of(stop_gradient(x), stop_gradient(edges), own);
    cell = (cell * count) + bin;
    is_outside |= bin == count;
    cells = cells * count;
  }
  std::optional<Array> weights = options.weights;
  if (weights) {
    library::require_rank(*weights, 1, "the weights of a histogram");
    weights = with_size(*weights, 0, points, "the weights of a histogram");
  }
  Array counts = reshape(tally(where(is_outside, cells, cell), weights, cells), shape);
  if (options.density) {
    counts = counts / sum(counts);
    for (int axis = 0; axis < counts.ndim(); ++axis) {
      const Array widths = with_size(diff(results[axis + 1]), 0, shape[axis], "a histogram");
      counts = counts / library::as_axis(widths, axis, counts.ndim());
    }
  }
  results[0] = counts;
  return results;
}

}  // namespace

Array bincount(const Operand& x, const BincountOptions& options) {
  library::require_rank(x, 1, "bincount");
  const auto values = [&] {
    const Array positions = library::as_positions(x, "the values of bincount");
    return library::validated(positions, all(positions >= 0),
                              "bincount was given a negative value; shift or clip the values");
  };
  const auto needed = [&] {
    return Leaves{fused([&] { return masked::max(values(), true, -1) + 1; })};
  };
  const Size least = checked(options.minlength, options.minlength >= 0,
                             "bincount has a negative minlength; give 0 or more");
  const Size size = options.length
                        ? *options.length
                        : library::larger(library::concretely_if_possible(x, needed)[0], least);
  return fused([&] {
    if (!options.weights) return tally(values(), {}, size);
    library::require_rank(*options.weights, 1, "the weights of bincount");
    const Array weights = with_size(*options.weights, 0, x.size(), "the weights of bincount");
    return tally(values(), library::convert(weights, library::inexact_type({weights})), size);
  });
}

Array digitize(const Operand& x, const Operand& edges, ClosedEdge closed) {
  library::require_order("digitize", {x, edges});
  library::require_rank(edges, 1, "digitize");
  return fused([&] {
    const Array rises = ascends(edges);
    const Array ascending = where(rises, edges, flip(edges));
    const Array bins =
        searchsorted(ascending, x, closed == ClosedEdge::left ? Side::right : Side::left);
    return library::validated(where(rises, bins, edges.size() - bins), ascends(ascending),
                              "the edges of digitize must ascend or descend; sort them");
  });
}

Array histogram_bin_edges(const Operand& x, const Bins& bins) {
  const Array& given = bins.count_or_edges;
  library::require_order("a histogram", {x, given, bins.range.value_or(0)});
  return fused([&] {
    if (given.ndim() == 0) return equal_edges(x, bins);
    library::require_rank(given, 1, "the edges of a histogram");
    const Size first = checked(
        0, ascends(given) & (given.size() > 1),
        "a histogram needs two or more edges that ascend; sort them, or give a number of bins");
    return given(window(first, given.size()));
  });
}

std::pair<Array, Array> histogram(const Operand& x, const Bins& bins,
                                  const HistogramOptions& options) {
  const Leaves parts = fused_all([&] {
    HistogramOptions flat = options;
    if (flat.weights) flat.weights = ravel(broadcast_to(*flat.weights, x.shape()));
    return counts_and_edges({ravel(x)}, {bins}, flat);
  });
  return {parts[0], parts[1]};
}

Histogram histogramdd(const std::vector<Array>& coordinates, const std::vector<Bins>& bins,
                      const HistogramOptions& options, Location where) {
  detail::note(where);
  if (coordinates.empty() || (bins.size() != 1 && bins.size() != coordinates.size())) {
    reject(ErrorKind::shape,
           "a histogram has {} coordinates and bins for {}; give one or more coordinates, and bins "
           "for each",
           coordinates.size(), bins.size());
  }
  const Leaves parts = fused_all([&] {
    Leaves results = counts_and_edges(coordinates, bins, options);
    results[0] = library::convert(results[0], library::inexact_type({results[0]}));
    return results;
  });
  return {parts[0], {parts.begin() + 1, parts.end()}};
}

Histogram histogram2d(const Operand& x, const Operand& y, const std::vector<Bins>& bins,
                      const HistogramOptions& options) {
  return histogramdd({x, y}, bins, options);
}

}  // namespace adjoin

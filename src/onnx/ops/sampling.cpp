// Resizing, sampling between pixels, and non-maximum suppression.
#include <limits>

#include "adjoin/control.h"
#include "adjoin/sorting.h"
#include "adjoin/statistics.h"
#include "library/compose.h"
#include "onnx/ops/table.h"

namespace adjoin::onnx {
namespace {

enum class Filter : std::uint8_t { nearest, linear, cubic };

Array as_double(const Array& x) { return astype(x, DType::f64); }

/// The interpolation weight of a pixel at this offset. `a` is the slope of Keys' cubic at a
/// distance of 1.
Array share_at(Filter filter, const Array& offset, double a) {
  // Not abs, whose slope at 0 would lose one side of the derivative at a pixel's centre.
  const Array d = where(offset > 0, offset, -offset);
  if (filter == Filter::linear) return where(d <= 1, 1 - d, 0);
  return where(d <= 1, ((((a + 2) * d) - (a + 3)) * d * d) + 1,
               where(d < 2, a * (d - 1) * square(d - 2), 0));
}

/// How one axis is resized. The scale is a ratio, so that whole positions come out exactly.
struct Stretch {
  int axis = 0;
  Size length;
  Array numerator;
  Array denominator = 1.0;
  /// The part of the input to use, from 0 to 1.
  Array start = 0.0;
  Array end = 1.0;
};

/// `Upsample`, and the first `Resize`, have only scales and a mode.
bool is_first_form(const Call& call) { return call.opset() < 11; }

Arrays scales_of(const Call& call) {
  if (!call.has("scales")) return call.elements(is_first_form(call) ? 1 : 2);
  Arrays scales;
  for (const double scale : call.get<Floats>("scales"))
    scales.push_back(asarray(scale, DType::f32));
  return scales;
}

std::vector<Stretch> stretches_of(const Call& call) {
  const Array& x = call[0];
  const std::vector<int> axes = call.has("axes")
                                    ? resolve_axes(call.get<Integers>("axes"), x.ndim())
                                    : axes_from(0, x.ndim());
  const bool has_sizes = call.has(3) && constant_count(call[3]) != 0;
  const Arrays given = has_sizes ? call.elements(3) : scales_of(call);
  require_count(given.size(), axes.size(), has_sizes ? "the list of sizes" : "the list of scales");
  std::vector<Stretch> stretches;
  for (std::size_t k = 0; k < axes.size(); ++k) {
    const Size old = x.shape(axes[k]);
    if (has_sizes) {
      stretches.push_back({axes[k], given[k], as_double(given[k]), as_double(old)});
    } else {
      const bool is_kept = !trace::is_traced(given[k]) && given[k].item() == 1;
      const Size length = is_kept ? old : Size(astype(floor(given[k] * old), DType::i64));
      stretches.push_back({axes[k], length, as_double(given[k])});
    }
  }
  const std::size_t policy =
      call.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (!has_sizes || policy == 0) return stretches;
  Array scale = policy == 1 ? std::numeric_limits<double>::infinity() : 0.0;
  for (const Stretch& stretch : stretches)
    scale = (policy == 1 ? minimum : maximum)(scale, stretch.numerator / stretch.denominator);
  for (Stretch& stretch : stretches)
    stretch = {stretch.axis, astype(floor((scale * stretch.denominator) + 0.5), DType::i64), scale};
  return stretches;
}

bool crops(const Call& call) {
  return call.text("coordinate_transformation_mode", "") == "tf_crop_and_resize";
}

/// Where in the input each new pixel lies.
Array source_positions(const Call& call, const Stretch& stretch, const Size& old) {
  const Array pixel = as_double(count_up(stretch.length));
  const auto unscaled = [&](const Array& y) { return y * stretch.denominator / stretch.numerator; };
  if (is_first_form(call)) return unscaled(pixel);
  const Array exact_length = old * stretch.numerator / stretch.denominator;
  Array centred = unscaled(pixel + 0.5) - 0.5;
  const Array share = pixel * (old - 1) / (exact_length - 1);
  switch (call.choice("coordinate_transformation_mode",
                      {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                       "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"})) {
    case 0: return centred;
    case 1: return centred + (old * (1 - (stretch.length / exact_length)) / 2);
    case 2: return where(stretch.length > 1, centred, 0);
    case 3:
      // PyTorch uses the result's rounded length here, and ONNX's tests the length before rounding.
      if (call.scope().model->producer == "pytorch")
        return pixel * (old - 1) / maximum(stretch.length - 1, 1);
      return where(exact_length == 1, 0, share);
    case 4: return unscaled(pixel);
    case 5: return centred + 0.5;
    default:
      return (stretch.start * (old - 1)) +
             ((stretch.end - stretch.start) *
              where(exact_length == 1, as_double(old - 1) / 2, share));
  }
}

Array nearest_pixels(const Call& call, const Stretch& stretch, const Array& positions) {
  if (is_first_form(call)) return where(stretch.numerator < 1, ceil(positions), floor(positions));
  switch (
      call.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})) {
    case 0: return ceil(positions - 0.5);
    case 1: return floor(positions + 0.5);
    case 2: return floor(positions);
    default: return ceil(positions);
  }
}

Array resample_axis(const Call& call, const Array& x, const Stretch& stretch,
                    const Array& positions, Filter filter) {
  const int axis = stretch.axis;
  const auto read = [&](const Array& pixels) {
    return take(x, clip(astype(pixels, DType::i64), 0, x.shape(axis) - 1), axis);
  };
  if (filter == Filter::nearest) return read(nearest_pixels(call, stretch, positions));
  // Against aliasing, the filter is widened by as much as the image shrinks.
  const Array narrowing =
      call.flag("antialias") ? minimum(stretch.numerator / stretch.denominator, 1) : Array(1.0);
  const Size reach = astype(ceil(static_cast<int>(filter) / narrowing), DType::i64);
  const Array centres = expand_dims(positions, 1);
  const Array pixels = floor(centres) + (count_up(2 * reach) - reach + 1);
  const double slope = filter == Filter::cubic ? call.number("cubic_coeff_a") : 0;
  Array shares = share_at(filter, (pixels - centres) * narrowing, slope);
  if (call.flag("exclude_outside"))
    shares = where((pixels >= 0) & (pixels < x.shape(axis)), shares, 0);
  if (call.flag("antialias") || call.flag("exclude_outside")) shares /= sum(shares, 1, keepdims);
  for (int later = axis + 1; later < x.ndim(); ++later) shares = expand_dims(shares, -1);
  return sum(read(pixels) * astype(shares, x.dtype()), axis + 1);
}

Array resize(const Call& call) {
  const auto filter = static_cast<Filter>(call.choice("mode", {"nearest", "linear", "cubic"}));
  const DType dtype = call[0].dtype();
  const bool is_rounded = filter != Filter::nearest && !is_float(dtype);
  std::vector<Stretch> stretches = stretches_of(call);
  const Arrays region = crops(call) ? call.elements(1) : Arrays();
  if (crops(call)) require_count(region.size(), 2 * stretches.size(), "roi");
  Array x = is_rounded ? as_double(call[0]) : widened(call[0]);
  Array is_outside = false;
  for (std::size_t k = 0; k < stretches.size(); ++k) {
    Stretch& stretch = stretches[k];
    const Size old = x.shape(stretch.axis);
    if (crops(call)) {
      stretch.start = as_double(region[k]);
      stretch.end = as_double(region[k + stretches.size()]);
    } else if (library::are_same(stretch.length, old)) {
      const Array is_scaled = stretch.numerator != stretch.denominator;
      if (trace::is_traced(is_scaled) ? call.has(3) : !is_scaled.item<bool>()) continue;
    }
    const Array positions = source_positions(call, stretch, old);
    x = resample_axis(call, x, stretch, positions, filter);
    is_outside =
        is_outside | aligned((positions < 0) | (positions > old - 1), stretch.axis, x.ndim());
  }
  if (crops(call)) x = where(is_outside, asarray(call.number("extrapolation_value"), x.dtype()), x);
  return astype(is_rounded ? round(x) : x, dtype);
}

/// The pixels along one axis that a point is interpolated from, on a new last axis, and their
/// weights.
std::pair<Array, Array> grid_taps(const Call& call, const Array& unit_position,
                                  const Size& length) {
  const std::size_t mode =
      call.choice("mode", {"linear", "bilinear", "cubic", "bicubic", "nearest"}) / 2;
  const bool at_corners = call.flag("align_corners");
  const Array shifted = expand_dims(widened(unit_position), -1) + 1;
  const Array position = at_corners ? shifted / 2 * (length - 1) : ((shifted * length) - 1) / 2;
  Array pixels = astype(round(position), DType::i64);
  Array shares = ones_like(position);
  if (mode < 2) {
    const Array below = floor(position);
    const Array steps = count_up(2 * (mode + 1)) - mode;
    pixels = astype(below, DType::i64) + steps;
    shares =
        share_at(mode == 0 ? Filter::linear : Filter::cubic, steps - (position - below), -0.75);
  }
  const std::size_t padding = call.choice("padding_mode", {"zeros", "border", "reflection"});
  if (padding == 0) shares = where((pixels >= 0) & (pixels < length), shares, 0);
  if (padding == 2) {
    const Array period = maximum(at_corners ? 2 * (length - 1) : 2 * length, 1);
    pixels = minimum(pixels % period, period - (pixels % period) - (at_corners ? 0 : 1));
  }
  return {clip(pixels, 0, length - 1), shares};
}

Array grid_sample(const Call& call) {
  const Array& x = call[0];
  const Array& grid = call[1];
  require_rank(x, 3, x.ndim(), "the input");
  require_rank(grid, x.ndim(), x.ndim(), "the grid");
  const int spatial = x.ndim() - 2;
  const Arrays coordinates = unstack(library::with_size(grid, -1, spatial, "the grid"), -1);
  // The arrays are [batch, points..., taps along each axis..., channels].
  std::vector<Index> indices = {aligned(count_up(x.shape(0)), 0, 1 + (2 * spatial))};
  Array weights = 1;
  for (int axis = 0; axis < spatial; ++axis) {
    auto [pixels, shares] = grid_taps(call, coordinates[spatial - 1 - axis], x.shape(axis + 2));
    for (int other = 0; other < spatial; ++other) {
      if (other == axis) continue;
      pixels = expand_dims(pixels, 1 + spatial + other);
      shares = expand_dims(shares, 1 + spatial + other);
    }
    indices.emplace_back(pixels);
    weights *= shares;
  }
  const Array terms = moveaxis(x, 1, -1).at(indices).get() * expand_dims(weights, -1);
  return astype(moveaxis(sum(terms, axes_from(1 + spatial, 1 + (2 * spatial))), -1, 1), x.dtype());
}

// ONNX's own body for this op fails on a batch of one.
Array affine_grid(const Call& call) {
  const Array& transforms = call[0];
  require_rank(transforms, 3, 3, "theta");
  const Sizes sizes = call.sizes(1);
  require_count(sizes.size(), sizes.size() > 4 ? 5 : 4, "size");
  const int spatial = static_cast<int>(sizes.size()) - 2;
  const auto column = [&](int k) {
    Array entries = library::with_size(transforms, 1, spatial, "theta")(ellipsis, k);
    for (int axis = 0; axis < spatial; ++axis) entries = expand_dims(entries, 1);
    return entries;
  };
  Array grid = column(spatial);
  for (int axis = 0; axis < spatial; ++axis) {
    const Size& length = sizes[axis + 2];
    const Array doubled = 2 * as_double(count_up(length));
    const Array share =
        call.flag("align_corners") ? doubled / maximum(length - 1, 1) : (doubled + 1) / length;
    grid +=
        column(spatial - 1 - axis) * aligned(astype(share - 1, grid.dtype()), axis, spatial + 1);
  }
  return grid;
}

/// For one axis of a region: the pixels and their weights, as [bins, samples in a bin, 2].
std::pair<Array, Array> bin_taps(const Call& call, const Array& from, const Array& to,
                                 std::int64_t bins, const Size& length) {
  const bool is_centred =
      call.text("coordinate_transformation_mode", "output_half_pixel") == "half_pixel";
  const double scale = call.number("spatial_scale");
  const Array side = (to - from) * scale;
  const Array bin = (is_centred ? side : maximum(side, 1)) / bins;
  const std::int64_t ratio = call.integer("sampling_ratio");
  const Array wanted = ratio > 0 ? Array(ratio) : astype(ceil(bin), DType::i64);
  const Size samples = maximum(wanted, 1);
  const Array within = (astype(count_up(samples), bin.dtype()) + 0.5) / samples;
  const Array start = (from * scale) - (is_centred ? 0.5 : 0.0);
  const Array position = expand_dims(start + ((expand_dims(count_up(bins), 1) + within) * bin), -1);
  const Array inside = clip(position, 0, length - 1);
  const Array shares = share_at(Filter::linear, count_up(2) - (inside - floor(inside)), 0);
  return {clip(astype(inside, DType::i64) + count_up(2), 0, length - 1),
          where((position >= -1) & (position <= length) & (wanted > 0), shares, 0)};
}

Array roi_align(const Call& call) {
  const Array x = widened(call[0]);
  require_rank(x, 4, 4, "the input");
  require_rank(call[1], 2, 2, "the tensor of regions");
  require_rank(call[2], 1, 1, "the tensor of batch indices");
  const auto pool = [&](const Array& k) {
    const Array box = widened(call[1](k));
    const auto [rows, row_shares] =
        bin_taps(call, box(1), box(3), call.integer("output_height"), x.shape(2));
    const auto [columns, column_shares] =
        bin_taps(call, box(0), box(2), call.integer("output_width"), x.shape(3));
    const Array terms = take(take(x(call[2](k)), columns, 2), rows, 1) * column_shares *
                        row_shares(ellipsis, newaxis, newaxis, newaxis);
    if (call.choice("mode", {"avg", "max"}) == 1) return max(terms, {2, 3, 5, 6});
    return mean(sum(terms, {3, 6}), {2, 4});
  };
  return astype(tabulate(call[1].shape(0), pool), call[0].dtype());
}

/// Which of the boxes, [count, 4] and best first, are kept.
Array unsuppressed(const Call& call, const Array& boxes, const Array& is_candidate) {
  const Array first = boxes(slice(), slice(0, 2));
  const Array second = boxes(slice(), slice(2, 4));
  const bool is_centred = call.flag("center_point_box");
  const Array low = is_centred ? first - (second / 2) : minimum(first, second);
  const Array high = is_centred ? first + (second / 2) : maximum(first, second);
  const Array areas = prod(high - low, 1);
  const Array most_overlap = call.has(3) ? call.scalar(3) : Array(0);
  const Array ranks = count_up(boxes.shape(0));
  const auto suppress = [&](const Array& k, const Array& is_kept) {
    const auto without_overlapping = [&] {
      const Array shared = prod(relu(minimum(high, high(k)) - maximum(low, low(k))), 1);
      return is_kept & !((ranks > k) & (shared / (areas + areas(k) - shared) > most_overlap));
    };
    return cond(is_kept(k), without_overlapping, [&] { return is_kept; });
  };
  const Array is_kept = fori_loop(0, boxes.shape(0), suppress, is_candidate);
  return is_kept & (cumulative_sum(is_kept) <= (call.has(2) ? call.scalar(2) : Array(0)));
}

Array suppress_boxes(const Call& call) {
  const Array& scores = call[1];
  require_rank(call[0], 3, 3, "the tensor of boxes");
  require_rank(scores, 3, 3, "the tensor of scores");
  const Array order = argsort(scores, 2, Order::descending);
  const Array is_kept =
      tabulate(scores.shape(0), scores.shape(1), [&](const Array& image, const Array& kind) {
        const Array ranked = order(image, kind);
        const Array is_candidate = call.has(4) ? scores(image, kind)(ranked) > call.scalar(4)
                                               : ones_like(ranked, DType::boolean);
        return unsuppressed(call, call[0](image)(ranked), is_candidate);
      });
  const Arrays kept = nonzero(is_kept);
  return stack({kept[0], kept[1], order(kept[0], kept[1], kept[2])}, 1);
}

}  // namespace

Ops sampling_ops() {
  return {
      {"Resize", 10, resize, plain, 1},      {"Upsample", 7, resize, plain, 1},
      {"GridSample", 16, grid_sample},       {"AffineGrid", 20, affine_grid},
      {"RoiAlign", 10, roi_align, plain, 1}, {"NonMaxSuppression", 10, suppress_boxes, discrete},
  };
}

}  // namespace adjoin::onnx

// Pooling, and its inverses: MaxUnpool and Col2Im.
#include <algorithm>
#include <limits>

#include "adjoin/linalg.h"
#include "adjoin/nn/layers.h"
#include "onnx/ops/windows.h"

namespace adjoin::onnx {
namespace {

Windows pooling_windows(const Call& call) {
  Windows windows(call, call.get<Integers>("kernel_shape"));
  const int rank = static_cast<int>(windows.rank()) + 2;
  require_rank(call[0], rank, rank, "the input");
  windows.pad_automatically(call, call[0]);
  return windows;
}

nn::PoolOptions options_of(const Call& call, const Windows& windows) {
  return {.stride = windows.strides,
          .padding = windows.before,
          .padding_after = windows.after,
          .dilation = windows.dilations,
          .ceil_mode = call.flag("ceil_mode"),
          .count_padding = call.flag("count_include_pad")};
}

/// The image positions that each window covers. The arrays have the shape [windows..., elements of
/// a window].
struct Cover {
  /// An array for each spatial axis. Positions in the padding are clamped into the image.
  Arrays positions;
  Array is_inside = true;

  Cover(const Windows& windows, const Sizes& counts, const Sizes& image) {
    const int rank = static_cast<int>(windows.rank());
    Size later = 1;
    for (const std::int64_t size : windows.sizes) later = later * size;
    const Array element = count_up(later);
    for (int axis = 0; axis < rank; ++axis) {
      later = later / windows.sizes[axis];
      const Array within = floor_divide(element, later) % windows.sizes[axis];
      const Array position =
          (aligned(count_up(counts[axis]), axis, rank + 1) * windows.strides[axis]) +
          (within * windows.dilations[axis]) - windows.before[axis];
      is_inside = is_inside & (position >= 0) & (position < image[axis]);
      positions.push_back(clip(position, 0, image[axis] - 1));
    }
  }

  Selection in(const Array& image) const {
    std::vector<Index> indices(2, slice());
    indices.insert(indices.end(), positions.begin(), positions.end());
    return image.at(indices);
  }
};

Sizes spatial_sizes(const Array& x) {
  const Sizes sizes = sizes_of(x);
  return {sizes.begin() + 2, sizes.end()};
}

/// Where each maximum is in the flattened input.
Array places_of_maxima(const Call& call, const Windows& windows, const Array& maxima) {
  const Array& x = call[0];
  const Sizes image = spatial_sizes(x);
  const Cover cover(windows, spatial_sizes(maxima), image);
  const Array is_maximum = cover.is_inside & !(cover.in(x).get() < expand_dims(maxima, -1));
  Array place = 0;
  for (std::size_t k = 0; k < image.size(); ++k) {
    const std::size_t axis = call.flag("storage_order") ? image.size() - 1 - k : k;
    place = (place * image[axis]) + cover.positions[axis];
  }
  const Array first = argmax(is_maximum, -1, keepdims);
  const Array within = squeeze(take_along_axis(broadcast_to(place, is_maximum.shape()), first), -1);
  const Array plane = (positions_along(maxima, 0) * x.shape(1)) + positions_along(maxima, 1);
  return (plane * count_of(x, 2, x.ndim())) + within;
}

Values max_pool(const Call& call) {
  const Windows windows = pooling_windows(call);
  const Array x = is_float(call[0].dtype()) ? call[0] : astype(call[0], DType::f32);
  const Array maxima =
      astype(nn::max_pool(x, windows.sizes, options_of(call, windows)), call[0].dtype());
  if (!call.wants(1)) return {maxima};
  return {maxima, places_of_maxima(call, windows, maxima)};
}

Array average_pool(const Call& call) {
  const Windows windows = pooling_windows(call);
  return nn::average_pool(call[0], windows.sizes, options_of(call, windows));
}

Array norm_pool(const Call& call) {
  const Windows windows = pooling_windows(call);
  const Array like = nn::average_pool(call[0], windows.sizes, options_of(call, windows));
  const Cover cover(windows, spatial_sizes(like), spatial_sizes(call[0]));
  return linalg::vector_norm(where(cover.is_inside, cover.in(call[0]).get(), 0), -1, KeepDims::no,
                             static_cast<double>(call.integer("p")));
}

Array global_norm_pool(const Call& call) {
  return linalg::vector_norm(call[0], axes_from(2, call[0].ndim()), keepdims,
                             static_cast<double>(call.integer("p")));
}

Array max_unpool(const Call& call) {
  const Windows windows = pooling_windows(call);
  Sizes sizes = sizes_of(call[0]);
  for (std::size_t axis = 0; axis < windows.rank(); ++axis) {
    sizes[axis + 2] = ((sizes[axis + 2] - 1) * windows.strides[axis]) + windows.sizes[axis] -
                      windows.before[axis] - windows.after[axis];
  }
  const Array empty = zeros(sizes, call[0].dtype());
  Array image = reshape(ravel(empty).at(ravel(call[1])).set(ravel(call[0])), sizes);
  if (!call.has(2)) return image;
  // The indices refer to the image size that the attributes imply. A larger output_shape only adds
  // padding.
  const Sizes larger = call.sizes(2);
  require_count(larger.size(), sizes.size(), "output_shape");
  std::vector<std::pair<Size, Size>> margins;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis)
    margins.emplace_back(0, larger[axis] - sizes[axis]);
  return pad(image, margins);
}

Array columns_to_image(const Call& call) {
  const Array& x = call[0];
  require_rank(x, 3, 3, "the input");
  const Windows windows(call, call.known(2));
  const Sizes image = call.sizes(1);
  require_count(image.size(), windows.rank(), "image_shape");
  Sizes counts;
  Size window_size = 1;
  for (std::size_t axis = 0; axis < windows.rank(); ++axis) {
    const Size padded = image[axis] + windows.before[axis] + windows.after[axis];
    counts.push_back(((padded - windows.extent(axis)) / windows.strides[axis]) + 1);
    window_size = window_size * windows.sizes[axis];
  }
  Sizes parts = {x.shape(0), x.shape(1) / window_size, window_size};
  parts.insert(parts.end(), counts.begin(), counts.end());
  Sizes whole = {parts[0], parts[1]};
  whole.insert(whole.end(), image.begin(), image.end());
  const Cover cover(windows, counts, image);
  const Array blocks = moveaxis(reshape(x, parts), 2, -1);
  return cover.in(zeros(whole, x.dtype()))
      .add(where(cover.is_inside, blocks, asarray(0, x.dtype())));
}

void require_within(const Integers& values, std::int64_t least, std::string_view what) {
  for (const std::int64_t value : values) {
    if (value < least || value > std::numeric_limits<int>::max())
      reject(ErrorKind::value, "{} cannot be {}; use a small one from {} up", what, value, least);
  }
}

}  // namespace

std::int64_t fixed(const Size& size, std::string_view what) {
  if (size.is_constant()) return size.value();
  throw NotKnown(0, fmt::format("{} needs a fixed size; leave its axis out of dynamic_axes", what));
}

Windows::Windows(const Call& call, Integers window_sizes)
    : sizes(std::move(window_sizes)),
      strides(call.integers("strides", rank(), 1)),
      dilations(call.integers("dilations", rank(), 1)),
      before(call.integers("pads", 2 * rank(), 0)) {
  require_within(sizes, 1, "a window's size");
  require_within(strides, 1, "a stride");
  require_within(dilations, 1, "a dilation");
  require_within(before, 0, "a pad");
  after.assign(before.begin() + std::ssize(sizes), before.end());
  before.resize(rank());
}

void Windows::share_padding(std::size_t axis, std::int64_t total, bool is_extra_after) {
  const std::int64_t smaller = total >> 1;
  before[axis] = is_extra_after ? smaller : total - smaller;
  after[axis] = total - before[axis];
}

void Windows::pad_automatically(const Call& call, const Array& x) {
  const std::size_t mode = call.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  for (std::size_t axis = 0; mode > 0 && axis < rank(); ++axis) {
    std::int64_t total = mode == 1 ? 0 : extent(axis) - 1;
    if (mode > 1 && strides[axis] > 1)
      total -= (fixed(x.shape(static_cast<int>(axis) + 2), "auto_pad") - 1) % strides[axis];
    share_padding(axis, std::max<std::int64_t>(total, 0), mode == 2);
  }
}

Ops pooling_ops() {
  return {
      {"MaxPool", 1, max_pool},
      {"AveragePool", 1, average_pool},
      {"LpPool", 2, norm_pool},
      {"GlobalMaxPool", 1,
       [](const Operand& x) { return max(x, axes_from(2, x.ndim()), keepdims); }},
      {"GlobalAveragePool", 1,
       [](const Operand& x) { return mean(x, axes_from(2, x.ndim()), keepdims); }},
      {"GlobalLpPool", 2, global_norm_pool},
      {"MaxUnpool", 9, max_unpool},
      {"Col2Im", 18, columns_to_image},
  };
}

}  // namespace adjoin::onnx

#include "data/pixels.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "data/wide_vectors.h"

namespace adjoin::data {
namespace {

using Byte = std::uint8_t;

/// This many rows are resized together, one in each SIMD lane.
constexpr std::int64_t lanes = 8;
using Lanes [[gnu::vector_size(lanes * sizeof(float))]] = float;
/// The alignment is explicit so that it is the same with and without AVX2.
struct alignas(sizeof(Lanes)) Column {
  Lanes values;
};

template <class T>
T* elements(const Tensor& tensor) {
  return reinterpret_cast<T*>(tensor.data());
}

Tensor with_size(const Tensor& image, std::int64_t height, std::int64_t width) {
  Extents shape = image.shape();
  shape[shape.size() - 2] = height;
  shape.back() = width;
  return {image.dtype(), shape};
}

std::int64_t plane_count(const Tensor& image) {
  return runtime::element_count(std::span(image.shape()).first(image.rank() - 2));
}

/// Along one axis: the `taps` inputs that each output is a weighted sum of.
struct Filter {
  Filter(std::int64_t inputs, std::int64_t outputs) {
    const double step = static_cast<double>(inputs) / static_cast<double>(outputs);
    const double reach = std::max(step, 1.0);
    taps = std::min(inputs, static_cast<std::int64_t>(std::ceil(2 * reach)));
    for (std::int64_t k = 0; k < outputs; ++k) {
      const double centre = ((static_cast<double>(k) + 0.5) * step) - 0.5;
      const auto nearest = static_cast<std::int64_t>(std::floor(centre - reach)) + 1;
      const std::int64_t first =
          firsts.emplace_back(std::clamp<std::int64_t>(nearest, 0, inputs - taps));
      float total = 0;
      for (std::int64_t input = first; input < first + taps; ++input) {
        total += weights.emplace_back(
            std::max(0.0, reach - std::abs(static_cast<double>(input) - centre)));
      }
      for (float& weight : std::span(weights).last(taps)) weight /= total;
    }
  }

  std::int64_t size() const { return std::ssize(firsts); }

  std::int64_t taps;
  std::vector<std::int64_t> firsts;
  std::vector<float> weights;
};

template <class T>
[[gnu::always_inline]] inline void blend_rows(const T* plane, std::int64_t width,
                                              const Filter& down, std::int64_t y, float* blended) {
  std::fill_n(blended, width, 0.0F);
  for (std::int64_t tap = 0; tap < down.taps; ++tap) {
    const float weight = down.weights[(y * down.taps) + tap];
    if (weight == 0) continue;
    const T* row = plane + ((down.firsts[y] + tap) * width);
#pragma omp simd
    for (std::int64_t x = 0; x < width; ++x) blended[x] += weight * static_cast<float>(row[x]);
  }
}

template <class T>
[[gnu::always_inline]] inline void resize_plane(const T* plane, std::int64_t width,
                                                const Filter& down, const Filter& across,
                                                T* result) {
  // Bytes are rounded to the nearest.
  constexpr float bias = std::same_as<T, Byte> ? 0.5F : 0.0F;
  const std::int64_t outputs = across.size();
  const std::int64_t taps = across.taps;
  std::vector<float> rows(lanes * width);
  std::vector<Column> columns(width);
  std::vector<Column> sums(outputs);
  for (std::int64_t top = 0; top < down.size(); top += lanes) {
    const std::int64_t count = std::min(lanes, down.size() - top);
    for (std::int64_t lane = 0; lane < count; ++lane)
      blend_rows(plane, width, down, top + lane, &rows[lane * width]);
    for (std::int64_t x = 0; x < width; ++x) {
      const float* at = &rows[x];
      columns[x].values = Lanes{at[0],         at[width],     at[2 * width], at[3 * width],
                                at[4 * width], at[5 * width], at[6 * width], at[7 * width]};
    }
    for (std::int64_t x = 0; x < outputs; ++x) {
      const Column* inputs = &columns[across.firsts[x]];
      const float* weights = &across.weights[x * taps];
      Lanes sum = Lanes{} + bias;
      for (std::int64_t tap = 0; tap < taps; ++tap) sum += weights[tap] * inputs[tap].values;
      sums[x].values = sum;
    }
    for (std::int64_t lane = 0; lane < count; ++lane) {
      T* row = result + ((top + lane) * outputs);
      const float* from = reinterpret_cast<const float*>(sums.data()) + lane;
#pragma omp simd
      for (std::int64_t x = 0; x < outputs; ++x) row[x] = static_cast<T>(from[x * lanes]);
    }
  }
}

// No multiply-add is fused, so the AVX2 and baseline versions of these give the same bits.

ADJOIN_ALSO_FOR_AVX2 void resize_planes(const Tensor& image, const Tensor& result) {
  const Filter down(height_of(image), height_of(result));
  const Filter across(width_of(image), width_of(result));
  const std::int64_t width = width_of(image);
  for (std::int64_t plane = 0; plane < plane_count(image); ++plane) {
    const std::int64_t from = plane * height_of(image) * width;
    const std::int64_t to = plane * down.size() * across.size();
    if (image.dtype() == DType::u8) {
      resize_plane(elements<Byte>(image) + from, width, down, across, elements<Byte>(result) + to);
    } else {
      resize_plane(elements<float>(image) + from, width, down, across,
                   elements<float>(result) + to);
    }
  }
}

ADJOIN_ALSO_FOR_AVX2 void rescale_bytes(const Byte* from, std::int64_t count, float scale,
                                        float offset, float* to) {
#pragma omp simd
  for (std::int64_t k = 0; k < count; ++k) to[k] = (static_cast<float>(from[k]) * scale) + offset;
}

ADJOIN_ALSO_FOR_AVX2 void reverse_bytes(const Byte* from, std::int64_t count, Byte* to) {
#pragma omp simd
  for (std::int64_t k = 0; k < count; ++k) to[k] = from[count - 1 - k];
}

}  // namespace

Tensor cropped(const Tensor& image, const Box& box) {
  const std::int64_t height = height_of(image);
  const std::int64_t width = width_of(image);
  const std::int64_t pixel = byte_size(image.dtype());
  const Tensor result = with_size(image, box.height, box.width);
  std::fill_n(result.data(), result.bytes(), std::byte{0});
  const std::int64_t left = std::max<std::int64_t>(box.left, 0);
  const std::int64_t count = std::min(box.left + box.width, width) - left;
  const std::int64_t bottom = std::min(box.top + box.height, height);
  for (std::int64_t plane = 0; count > 0 && plane < plane_count(image); ++plane) {
    for (std::int64_t y = std::max<std::int64_t>(box.top, 0); y < bottom; ++y) {
      const std::int64_t to = (((plane * box.height) + y - box.top) * box.width) + left - box.left;
      const std::int64_t from = (((plane * height) + y) * width) + left;
      std::memcpy(result.data() + (to * pixel), image.data() + (from * pixel), count * pixel);
    }
  }
  return result;
}

Tensor flipped(const Tensor& image) {
  const Tensor result(image.dtype(), image.shape());
  const std::int64_t pixel = byte_size(image.dtype());
  const std::int64_t row = width_of(image) * pixel;
  for (std::int64_t at = 0; at < image.bytes(); at += row) {
    reverse_bytes(elements<Byte>(image) + at, row, elements<Byte>(result) + at);
  }
  // Reversing the row also reversed the bytes within each pixel, so restore those.
  for (std::int64_t at = 0; pixel > 1 && at < result.bytes(); at += pixel) {
    std::reverse(result.data() + at, result.data() + at + pixel);
  }
  return result;
}

Tensor resized(const Tensor& image, std::int64_t height, std::int64_t width) {
  if (height == height_of(image) && width == width_of(image)) return image;
  const Tensor result = with_size(image, height, width);
  resize_planes(image, result);
  return result;
}

Tensor rescaled(const Tensor& image,
                const std::vector<std::pair<float, float>>& scales_and_offsets) {
  const Tensor result(DType::f32, image.shape());
  const std::int64_t count = height_of(image) * width_of(image);
  for (std::int64_t plane = 0; plane < plane_count(image); ++plane) {
    const auto [scale, offset] = scales_and_offsets[plane % scales_and_offsets.size()];
    float* to = elements<float>(result) + (plane * count);
    if (image.dtype() == DType::u8) {
      rescale_bytes(elements<Byte>(image) + (plane * count), count, scale, offset, to);
      continue;
    }
    const float* from = elements<float>(image) + (plane * count);
    for (std::int64_t k = 0; k < count; ++k) to[k] = (from[k] * scale) + offset;
  }
  return result;
}

}  // namespace adjoin::data

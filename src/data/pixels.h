// Work on images, whose last two axes are the height and the width.
#pragma once

#include "data/pipeline.h"

namespace adjoin::data {

inline std::int64_t height_of(const Tensor& image) { return image.shape()[image.rank() - 2]; }
inline std::int64_t width_of(const Tensor& image) { return image.shape().back(); }

/// What lies outside the image is zero.
Tensor cropped(const Tensor& image, const Box& box);
Tensor flipped(const Tensor& image);
/// For u8 or f32. The filter is a triangle, widened when shrinking so that every pixel counts.
Tensor resized(const Tensor& image, std::int64_t height, std::int64_t width);
/// x * scale + offset in f32, for u8 or f32. Plane k uses pair k modulo the number of pairs.
Tensor rescaled(const Tensor& image,
                const std::vector<std::pair<float, float>>& scales_and_offsets);

}  // namespace adjoin::data

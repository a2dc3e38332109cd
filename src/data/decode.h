// JPEG and PNG files, as u8 tensors of (channels, height, width).
#pragma once

#include "data/pipeline.h"
#include "files/file_io.h"

namespace adjoin::data {

/// The most pixels that an image may have, in a file or after any step.
inline constexpr std::int64_t most_pixels = std::int64_t{1} << 27;

/// The contents decide the format. Gives only the part that is `wanted`, if that is not null, but
/// throws ValueError for damage anywhere.
Tensor decode_image(const files::InputFile& file, int channels, const BoxChooser* wanted);

}  // namespace adjoin::data

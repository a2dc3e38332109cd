// Cameras store the pixels as the sensor had them, and say in EXIF which way is up.
#pragma once

#include "data/pipeline.h"

namespace adjoin::data {

/// The stored image is mirrored, and then transposed.
struct Orientation {
  /// Upright if the data does not say, or is damaged.
  static Orientation from_exif(std::string_view exif);

  /// Maps the wanted box of the upright image into the stored image, which has this height and
  /// width.
  Box stored_box(const BoxChooser& wanted, std::int64_t height, std::int64_t width) const;
  /// Turns a stored u8 image of (channels, height, width) upright.
  Tensor upright(const Tensor& stored) const;

  bool reverses_rows = false;
  bool reverses_columns = false;
  bool transposes = false;
};

}  // namespace adjoin::data

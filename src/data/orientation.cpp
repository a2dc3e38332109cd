#include "data/orientation.h"

#include <algorithm>

#include "files/file_io.h"

namespace adjoin::data {

Orientation Orientation::from_exif(std::string_view exif) {
  // EXIF is a TIFF header, which leads to a list of tags.
  const auto number = [&](std::uint64_t offset, int width) -> std::uint64_t {
    if (offset + width > exif.size()) return 0;
    std::string bytes(exif.substr(offset, width));
    if (exif.starts_with("MM")) std::ranges::reverse(bytes);
    return files::little_endian(bytes, 0, width);
  };
  constexpr std::uint64_t orientation_tag = 0x112;
  constexpr std::uint64_t long_type = 4;
  constexpr std::uint64_t entry_size = 12;
  const std::uint64_t list = number(4, 4);
  for (std::uint64_t k = 0; k < number(list, 2); ++k) {
    const std::uint64_t entry = list + 2 + (k * entry_size);
    if (number(entry, 2) != orientation_tag) continue;
    const std::uint64_t code = number(entry + 8, number(entry + 2, 2) == long_type ? 4 : 2);
    return {.reverses_rows = code == 3 || code == 4 || code == 6 || code == 7,
            .reverses_columns = code == 2 || code == 3 || code == 7 || code == 8,
            .transposes = code >= 5 && code <= 8};
  }
  return {};
}

Box Orientation::stored_box(const BoxChooser& wanted, std::int64_t height,
                            std::int64_t width) const {
  Box box = wanted(transposes ? width : height, transposes ? height : width);
  if (transposes) box = {box.left, box.top, box.width, box.height};
  if (reverses_rows) box.top = height - box.top - box.height;
  if (reverses_columns) box.left = width - box.left - box.width;
  return box;
}

Tensor Orientation::upright(const Tensor& stored) const {
  if (!reverses_rows && !reverses_columns && !transposes) return stored;
  Extents shape = stored.shape();
  const std::int64_t height = shape[1];
  const std::int64_t width = shape[2];
  const std::int64_t corner =
      (reverses_rows ? (height - 1) * width : 0) + (reverses_columns ? width - 1 : 0);
  std::int64_t down = reverses_rows ? -width : width;
  std::int64_t across = reverses_columns ? -1 : 1;
  if (transposes) {
    std::swap(shape[1], shape[2]);
    std::swap(down, across);
  }
  const Tensor result(DType::u8, shape);
  std::byte* to = result.data();
  for (std::int64_t channel = 0; channel < shape[0]; ++channel) {
    const std::byte* from = stored.data() + (channel * height * width) + corner;
    for (std::int64_t y = 0; y < shape[1]; ++y) {
      for (std::int64_t x = 0; x < shape[2]; ++x) *to++ = from[(y * down) + (x * across)];
    }
  }
  return result;
}

}  // namespace adjoin::data

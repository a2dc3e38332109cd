// libjpeg and libpng report a failure by calling a handler that must not return. Our handlers
// throw, which unwinds through the C frames, and the destructors here free the decoders.
#include "data/decode.h"

#include <png.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

// jpeglib.h needs <cstdio> first, and jerror.h needs jpeglib.h.
#include <jpeglib.h>
//
#include <jerror.h>

#include "data/orientation.h"
#include "data/wide_vectors.h"

namespace adjoin::data {
namespace {

using Byte = std::uint8_t;
using files::InputFile;

constexpr std::int64_t largest_file = std::int64_t{1} << 30;
constexpr std::string_view remedy = "repair or remove it, or pass skip_damaged";

/// Takes interleaved RGB rows, and stores the wanted box with one plane for each channel.
class Planes {
 public:
  Planes(const InputFile& file, std::int64_t height, std::int64_t width, int channels,
         const BoxChooser* wanted, Orientation orientation)
      : orientation_(orientation) {
    if (height * width > most_pixels) {
      file.reject("the image has {} by {} pixels, and {} in all is the limit; {}", height, width,
                  most_pixels, remedy);
    }
    box_ = wanted ? orientation.stored_box(*wanted, height, width) : Box{0, 0, height, width};
    image_ = Tensor(DType::u8, {channels, box_.height, box_.width}, file.where());
  }

  /// The wanted box, in the coordinates of the stored image, before it is turned upright.
  const Box& box() const { return box_; }
  Tensor image() const { return orientation_.upright(image_); }

  /// `rgb` starts at the left edge of the box.
  void put(std::int64_t row, const Byte* rgb) const {
    Byte* first = reinterpret_cast<Byte*>(image_.data()) + (row * box_.width);
    const std::int64_t plane = box_.height * box_.width;
    if (image_.shape()[0] == 1) {
      to_grey(rgb, box_.width, first);
    } else {
      separate(rgb, box_.width, first, first + plane, first + (2 * plane));
    }
  }

 private:
  ADJOIN_ALSO_FOR_AVX2 static void separate(const Byte* rgb, std::int64_t count, Byte* red,
                                            Byte* green, Byte* blue) {
#pragma omp simd
    for (std::int64_t x = 0; x < count; ++x) {
      red[x] = rgb[3 * x];
      green[x] = rgb[(3 * x) + 1];
      blue[x] = rgb[(3 * x) + 2];
    }
  }

  /// The weights of ITU-R BT.601, in 65536ths.
  static void to_grey(const Byte* rgb, std::int64_t count, Byte* grey) {
    for (std::int64_t x = 0; x < count; ++x, rgb += 3) {
      grey[x] = ((19595 * rgb[0]) + (38470 * rgb[1]) + (7471 * rgb[2]) + 32768) / 65536;
    }
  }

  Orientation orientation_;
  Box box_;
  Tensor image_;
};

/// In place. Adobe's files hold each ink's complement.
void cmyk_to_rgb(Byte* pixels, std::int64_t count, bool is_inverted) {
  const auto light = [&](Byte value) { return is_inverted ? value : 255 - value; };
  for (std::int64_t x = 0; x < count; ++x) {
    const int white = light(pixels[(4 * x) + 3]);
    for (int c = 0; c < 3; ++c)
      pixels[(3 * x) + c] = ((light(pixels[(4 * x) + c]) * white) + 127) / 255;
  }
}

class Jpeg {
 public:
  Jpeg(const InputFile& file, std::string_view bytes) : file_(file), bytes_(bytes) {
    state_.err = jpeg_std_error(&errors_);
    errors_.error_exit = stop;
    errors_.emit_message = stop_if_pixels_are_lost;
    state_.client_data = this;
    jpeg_create_decompress(&state_);
  }
  Jpeg(const Jpeg&) = delete;
  Jpeg& operator=(const Jpeg&) = delete;
  Jpeg(Jpeg&&) = delete;
  Jpeg& operator=(Jpeg&&) = delete;
  ~Jpeg() { jpeg_destroy_decompress(&state_); }

  Tensor decode(int channels, const BoxChooser* wanted) {
    jpeg_mem_src(&state_, reinterpret_cast<const Byte*>(bytes_.data()), bytes_.size());
    jpeg_save_markers(&state_, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_read_header(&state_, TRUE);
    const Planes planes(file_, state_.image_height, state_.image_width, channels, wanted,
                        orientation());
    const Box& box = planes.box();
    const bool is_cmyk = state_.num_components == 4;
    state_.out_color_space = is_cmyk ? JCS_CMYK : JCS_RGB;
    jpeg_start_decompress(&state_);

    // Colour is interpolated from its neighbours, so a margin keeps the edge as in the whole image.
    constexpr std::int64_t margin = 8;
    JDIMENSION left = std::max<std::int64_t>(box.left - margin, 0);
    JDIMENSION width =
        std::min<std::int64_t>(box.left + box.width + margin, state_.output_width) - left;
    std::vector<Byte> row(std::size_t{4} * state_.output_width);
    jpeg_crop_scanline(&state_, &left, &width);
    Byte* pixels = row.data();
    jpeg_skip_scanlines(&state_, box.top);
    for (std::int64_t y = 0; y < box.height; ++y) {
      jpeg_read_scanlines(&state_, &pixels, 1);
      if (is_cmyk) cmyk_to_rgb(pixels, width, state_.saw_Adobe_marker);
      planes.put(y, pixels + (3 * (box.left - left)));
    }
    // Reading the last row makes libjpeg check all the data before it.
    if (const JDIMENSION rest = state_.output_height - state_.output_scanline; rest > 0) {
      jpeg_skip_scanlines(&state_, rest - 1);
      jpeg_read_scanlines(&state_, &pixels, 1);
    }
    return planes.image();
  }

 private:
  Orientation orientation() const {
    constexpr std::string_view start("Exif\0\0", 6);
    for (const auto* marker = state_.marker_list; marker; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (data.starts_with(start)) return Orientation::from_exif(data.substr(start.size()));
    }
    return {};
  }

  [[noreturn]] static void stop(j_common_ptr common) {
    const Jpeg& self = *static_cast<const Jpeg*>(common->client_data);
    std::array<char, JMSG_LENGTH_MAX> message{};
    common->err->format_message(common, message.data());
    const std::size_t unread = self.state_.src ? self.state_.src->bytes_in_buffer : 0;
    self.file_.reject("the JPEG cannot be decoded at byte {} ({}); {}",
                      self.bytes_.size() - std::min(unread, self.bytes_.size()), message.data(),
                      remedy);
  }

  /// After these warnings libjpeg would carry on and invent the missing pixels. Other warnings,
  /// such as for stray bytes between segments, are common and harmless.
  static void stop_if_pixels_are_lost(j_common_ptr common, int /*level*/) {
    const int code = common->err->msg_code;
    if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
        code == JWRN_MUST_RESYNC || code == JWRN_ARITH_BAD_CODE) {
      stop(common);
    }
  }

  const InputFile& file_;
  std::string_view bytes_;
  jpeg_decompress_struct state_{};
  jpeg_error_mgr errors_{};
};

class Png {
 public:
  Png(const InputFile& file, std::string_view bytes)
      : file_(file),
        bytes_(bytes),
        state_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, stop,
                                      [](png_structp, const char*) {})),
        info_(png_create_info_struct(state_)) {
    if (!info_)
      fail(ErrorKind::memory, file.where(), "out of memory for reading {}", file.path().string());
  }
  Png(const Png&) = delete;
  Png& operator=(const Png&) = delete;
  Png(Png&&) = delete;
  Png& operator=(Png&&) = delete;
  ~Png() { png_destroy_read_struct(&state_, &info_, nullptr); }

  Tensor decode(int channels, const BoxChooser* wanted) {
    png_set_read_fn(state_, this, read);
    png_read_info(state_, info_);
    const std::int64_t height = png_get_image_height(state_, info_);
    const std::int64_t width = png_get_image_width(state_, info_);
    const Planes planes(file_, height, width, channels, wanted, orientation());
    png_set_expand(state_);
    png_set_scale_16(state_);
    png_set_strip_alpha(state_);
    png_set_gray_to_rgb(state_);
    png_set_interlace_handling(state_);
    png_read_update_info(state_, info_);
    invariant(std::cmp_equal(png_get_rowbytes(state_, info_), 3 * width), "a PNG is not RGB");

    const Tensor whole(DType::u8, {height, width, 3}, file_.where());
    std::vector<Byte*> rows(height);
    for (std::int64_t y = 0; y < height; ++y)
      rows[y] = reinterpret_cast<Byte*>(whole.data()) + (3 * width * y);
    png_read_image(state_, rows.data());
    const Box& box = planes.box();
    for (std::int64_t y = 0; y < box.height; ++y) planes.put(y, rows[box.top + y] + (3 * box.left));
    return planes.image();
  }

 private:
  Orientation orientation() const {
    png_uint_32 length = 0;
    png_bytep data = nullptr;
    if (png_get_eXIf_1(state_, info_, &length, &data) == 0) return {};
    return Orientation::from_exif({reinterpret_cast<const char*>(data), length});
  }

  [[noreturn]] static void stop(png_structp state, const char* message) {
    const Png& self = *static_cast<const Png*>(png_get_error_ptr(state));
    self.file_.reject("the PNG cannot be decoded at byte {} ({}); {}", self.position_, message,
                      remedy);
  }

  static void read(png_structp state, Byte* into, std::size_t count) {
    Png& self = *static_cast<Png*>(png_get_io_ptr(state));
    if (count > self.bytes_.size() - self.position_) stop(state, "it is cut short");
    std::memcpy(into, self.bytes_.data() + self.position_, count);
    self.position_ += count;
  }

  const InputFile& file_;
  std::string_view bytes_;
  std::size_t position_ = 0;
  png_structp state_;
  png_infop info_;
};

}  // namespace

Tensor decode_image(const InputFile& file, int channels, const BoxChooser* wanted) {
  if (file.size() > largest_file) {
    file.reject("it has {} bytes, and {} is the limit; {}", file.size(), largest_file, remedy);
  }
  const std::string bytes = file.text(0, file.size());
  if (bytes.starts_with("\xff\xd8")) return Jpeg(file, bytes).decode(channels, wanted);
  if (bytes.starts_with("\x89PNG")) return Png(file, bytes).decode(channels, wanted);
  file.reject("it is neither a JPEG nor a PNG, but starts with {}; {}",
              files::excerpt(std::string_view(bytes).substr(0, 16)), remedy);
}

}  // namespace adjoin::data

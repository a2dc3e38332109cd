#include "files/stream.h"

#include <zlib.h>

#include <algorithm>
#include <array>

namespace adjoin::files {
namespace {

/// The most that one byte of deflated data can stand for.
constexpr std::int64_t greatest_expansion = 1032;
/// zlib counts in 32 bits.
constexpr std::size_t largest_step = std::size_t{1} << 30;

}  // namespace

struct Stream::Inflater {
  z_stream state{};
  std::array<std::byte, std::size_t{1} << 16> input{};
  bool is_gzip = false;
  bool has_ended = false;
};

Stream::Stream(const InputFile& file, std::int64_t offset, std::int64_t count,
               Compression compression)
    : file_(file), offset_(offset), length_(count), left_(count) {
  file.require(offset, count);
  if (compression == Compression::none) return;
  inflater_ = std::make_unique<Inflater>();
  inflater_->is_gzip = compression == Compression::gzip;
  if (inflateInit2(&inflater_->state, inflater_->is_gzip ? 16 + MAX_WBITS : -MAX_WBITS) != Z_OK) {
    fail(ErrorKind::memory, file.where(), "out of memory for reading {}", file.path().string());
  }
}

Stream::Stream(const InputFile& file)
    : Stream(file, 0, file.size(),
             file.has_at(0, "\x1f\x8b") ? Compression::gzip : Compression::none) {}

Stream::~Stream() {
  if (inflater_) inflateEnd(&inflater_->state);
}

std::int64_t Stream::copy_some(Bytes into) {
  const std::int64_t count = std::min(left_, std::ssize(into));
  file_.read(offset_, into.first(count));
  offset_ += count;
  left_ -= count;
  return count;
}

std::int64_t Stream::inflate_some(Bytes into) {
  z_stream& state = inflater_->state;
  std::size_t done = 0;
  while (done < into.size() && !inflater_->has_ended) {
    if (state.avail_in == 0) {
      state.next_in = reinterpret_cast<Bytef*>(inflater_->input.data());
      state.avail_in = copy_some(inflater_->input);
    }
    const std::size_t room = std::min(into.size() - done, largest_step);
    state.next_out = reinterpret_cast<Bytef*>(into.data() + done);
    state.avail_out = room;
    const int status = inflate(&state, Z_NO_FLUSH);
    done += room - state.avail_out;
    if (status == Z_STREAM_END) {
      // A gzip file can be several gzip streams, end to end.
      inflater_->has_ended =
          !inflater_->is_gzip || !file_.has_at(offset_ - state.avail_in, "\x1f\x8b");
      if (!inflater_->has_ended) inflateReset(&state);
    } else if (status == Z_BUF_ERROR) {
      reject_short();
    } else if (status != Z_OK) {
      reject("its compressed data is damaged ({}); copy or save it again",
             state.msg ? state.msg : "no reason is known");
    }
  }
  return static_cast<std::int64_t>(done);
}

std::int64_t Stream::read_some(Bytes into) {
  const std::int64_t count = inflater_ ? inflate_some(into) : copy_some(into);
  if (is_summing_) checksum_ = add_to_checksum(checksum_, into.first(count));
  return count;
}

void Stream::reject_short() const {
  reject("it ends before its contents do; copy or save it again");
}

void Stream::require(std::int64_t count) const {
  if (inflater_ ? count / greatest_expansion > length_ : count > left_) reject_short();
}

void Stream::read(Bytes into) {
  if (read_some(into) < std::ssize(into)) reject_short();
}

std::string Stream::text(std::int64_t count) {
  require(count);
  std::string contents(count, '\0');
  read(std::as_writable_bytes(std::span(contents)));
  return contents;
}

void Stream::expect_end() {
  std::array<std::byte, 1> extra{};
  if (read_some(extra) == 0) return;
  reject("it has more data than its header describes; save one array to each file");
}

std::uint32_t add_to_checksum(std::uint32_t checksum, ConstBytes bytes) {
  // zlib would take a null pointer as a request to reset the checksum.
  if (bytes.empty()) return checksum;
  return crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace adjoin::files

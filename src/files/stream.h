// Reads part of a file from start to end, inflating it on the way if it is compressed.
#pragma once

#include <memory>

#include "files/file_io.h"

namespace adjoin::files {

enum class Compression : std::uint8_t { none, deflate, gzip };

class Stream {
 public:
  Stream(const InputFile& file, std::int64_t offset, std::int64_t count, Compression compression);
  /// All of a file, which may be gzipped.
  explicit Stream(const InputFile& file);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  Stream(Stream&&) = delete;
  Stream& operator=(Stream&&) = delete;
  ~Stream();

  const InputFile& file() const { return file_; }
  /// Where the next byte lies in a file that is not compressed.
  std::int64_t offset() const { return offset_; }

  /// Fills less than `into` only at the end.
  std::int64_t read_some(Bytes into);
  /// These throw ValueError if the stream ends first. Call `require` before allocating for a size
  /// that the file states.
  void require(std::int64_t count) const;
  void read(Bytes into);
  std::string text(std::int64_t count);
  /// Throws ValueError if anything is left.
  void expect_end();

  /// For messages: the member of an archive that this is.
  void set_member(std::string_view name) {
    member_ = fmt::format("the member {}: ", excerpt(name));
  }
  /// Throws a ValueError about the stream's contents.
  template <class... Args>
  [[noreturn]] void reject(fmt::format_string<Args...> message, Args&&... args) const {
    file_.reject("{}{}", member_, fmt::format(message, std::forward<Args>(args)...));
  }

  /// The CRC-32 of what has been read since `start_checksum`.
  void start_checksum() { is_summing_ = true; }
  std::uint32_t checksum() const { return checksum_; }

 private:
  struct Inflater;

  std::int64_t copy_some(Bytes into);
  std::int64_t inflate_some(Bytes into);
  [[noreturn]] void reject_short() const;

  const InputFile& file_;
  std::string member_;
  std::int64_t offset_;
  std::int64_t length_;
  std::int64_t left_;
  std::unique_ptr<Inflater> inflater_;
  bool is_summing_ = false;
  std::uint32_t checksum_ = 0;
};

/// Continues a CRC-32, which starts at 0.
std::uint32_t add_to_checksum(std::uint32_t checksum, ConstBytes bytes);

}  // namespace adjoin::files

// Reading and replacing files, with errors that name them.
#pragma once

#include <filesystem>
#include <span>

#include "support/errors.h"

namespace adjoin::files {

using Path = std::filesystem::path;
using Bytes = std::span<std::byte>;
using ConstBytes = std::span<const std::byte>;

/// Throws FileError: "cannot `action` `path`", with the reason for the error number.
[[noreturn]] void fail_to(std::string_view action, const Path& path, int error, Location where);

/// Text from a file, made short and printable for a message.
std::string excerpt(std::string_view text);

std::string lower_case_extension(const Path& path);

/// A regular file. Any number of threads may read it at once.
class InputFile {
 public:
  InputFile(Path path, Location where);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  InputFile(InputFile&&) = delete;
  InputFile& operator=(InputFile&&) = delete;
  ~InputFile();

  const Path& path() const { return path_; }
  std::int64_t size() const { return size_; }
  Location where() const { return where_; }

  /// These throw ValueError if the file ends first.
  void require(std::int64_t offset, std::int64_t count) const;
  void read(std::int64_t offset, Bytes into) const;
  std::string text(std::int64_t offset, std::int64_t count) const;
  bool has_at(std::int64_t offset, std::string_view expected) const;

  /// Throws a ValueError about the file's contents.
  template <class... Args>
  [[noreturn]] void reject(fmt::format_string<Args...> message, Args&&... args) const {
    fail(ErrorKind::value, where_, "{}: {}", path_.string(),
         fmt::format(message, std::forward<Args>(args)...));
  }

 private:
  Path path_;
  Location where_;
  int descriptor_;
  std::int64_t size_ = 0;
};

/// A temporary file that replaces `path` at `commit`. Until then `path` is untouched.
class AtomicFile {
 public:
  AtomicFile(const Path& path, Location where);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  AtomicFile(AtomicFile&&) = delete;
  AtomicFile& operator=(AtomicFile&&) = delete;
  ~AtomicFile();

  std::int64_t size() const { return size_; }
  void write(ConstBytes bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  void commit();

 private:
  void check(bool succeeded) const;

  Path path_;
  Path draft_;
  Location where_;
  int descriptor_ = -1;
  std::int64_t size_ = 0;
  bool is_draft_named_ = false;
};

/// The unsigned integer in `count` bytes of `text`, which must have them.
std::uint64_t little_endian(std::string_view text, std::size_t offset, int count);
void append_little_endian(std::string& text, std::uint64_t value, int count);

}  // namespace adjoin::files

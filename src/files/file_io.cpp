#include "files/file_io.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>
#include <system_error>

#include "adjoin/files.h"

namespace adjoin::files {
namespace {

/// Writing to a link replaces the file that it leads to.
Path through_links(Path path) {
  constexpr int most_links = 40;
  std::error_code error;
  for (int k = 0; k < most_links && std::filesystem::is_symlink(path, error); ++k) {
    path = path.parent_path() / std::filesystem::read_symlink(path, error);
  }
  return path;
}

Path folder_of(const Path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

void require_no_null(const Path& path, Location where) {
  if (path.native().find('\0') == std::string::npos) return;
  fail(ErrorKind::value, where, "the path {} has a null character; remove it",
       excerpt(path.native()));
}

}  // namespace

void fail_to(std::string_view action, const Path& path, int error, Location where) {
  const bool lacks_space = error == ENOSPC || error == EDQUOT || error == EFBIG;
  throw FileError(where, fmt::format("cannot {} {}: {}; {}", action, path.string(),
                                     std::generic_category().message(error),
                                     lacks_space ? "make room for it, and any old file is intact"
                                                 : "check the path and its permissions"));
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 100;
  return fmt::format("{:?}{}", text.substr(0, longest), text.size() > longest ? "..." : "");
}

std::string lower_case_extension(const Path& path) {
  std::string extension = path.extension();
  for (char& letter : extension) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return extension;
}

InputFile::InputFile(Path path, Location where) : path_(std::move(path)), where_(where) {
  require_no_null(path_, where);
  // Opening a pipe would otherwise wait for a writer.
  descriptor_ = open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor_ < 0) fail_to("read", path_, errno, where);
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    fail_to("read", path_, S_ISDIR(status.st_mode) ? EISDIR : ESPIPE, where);
  }
  size_ = status.st_size;
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::require(std::int64_t offset, std::int64_t count) const {
  if (offset >= 0 && count >= 0 && offset <= size_ && count <= size_ - offset) return;
  reject("it ends after {} bytes, before its contents do; copy or save it again", size_);
}

void InputFile::read(std::int64_t offset, Bytes into) const {
  require(offset, std::ssize(into));
  while (!into.empty()) {
    const ssize_t count = pread(descriptor_, into.data(), into.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_to("read", path_, errno, where_);
    if (count == 0) reject("it has shrunk since it was opened; leave it alone while it is read");
    offset += count;
    into = into.subspan(count);
  }
}

std::string InputFile::text(std::int64_t offset, std::int64_t count) const {
  require(offset, count);
  std::string contents(count, '\0');
  read(offset, std::as_writable_bytes(std::span(contents)));
  return contents;
}

bool InputFile::has_at(std::int64_t offset, std::string_view expected) const {
  const std::int64_t count = std::ssize(expected);
  return offset >= 0 && offset <= size_ - count && text(offset, count) == expected;
}

AtomicFile::AtomicFile(const Path& path, Location where)
    : path_(through_links(path)), where_(where) {
  require_no_null(path, where);
  std::random_device random;
  draft_ = folder_of(path_) / fmt::format(".adjoin-{:08x}{:08x}.part", random(), random());
  // An unnamed file (O_TMPFILE) leaves nothing behind if the process is killed. Not every file
  // system supports it.
  if (access("/proc/self/fd", X_OK) == 0) {
    descriptor_ = open(folder_of(path_).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  }
  if (descriptor_ < 0) {
    descriptor_ = open(draft_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    check(descriptor_ >= 0);
    is_draft_named_ = true;
  }
  struct stat old{};
  if (stat(path_.c_str(), &old) == 0) fchmod(descriptor_, old.st_mode & ACCESSPERMS);
}

AtomicFile::~AtomicFile() {
  close(descriptor_);
  if (is_draft_named_) unlink(draft_.c_str());
}

void AtomicFile::check(bool succeeded) const {
  if (!succeeded) fail_to("write", path_, errno, where_);
}

void AtomicFile::write(ConstBytes bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    check(count >= 0);
    size_ += count;
    bytes = bytes.subspan(count);
  }
}

void AtomicFile::commit() {
  check(fsync(descriptor_) == 0);
  if (!is_draft_named_) {
    const std::string self = fmt::format("/proc/self/fd/{}", descriptor_);
    check(linkat(AT_FDCWD, self.c_str(), AT_FDCWD, draft_.c_str(), AT_SYMLINK_FOLLOW) == 0);
    is_draft_named_ = true;
  }
  check(rename(draft_.c_str(), path_.c_str()) == 0);
  is_draft_named_ = false;
  // Sync the folder so that the rename survives a power cut. If this fails, the path still holds
  // the whole old or new file.
  const int folder = open(folder_of(path_).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

std::uint64_t little_endian(std::string_view text, std::size_t offset, int count) {
  std::uint64_t value = 0;
  for (int k = count - 1; k >= 0; --k) {
    value = (value << 8U) | static_cast<unsigned char>(text.at(offset + k));
  }
  return value;
}

void append_little_endian(std::string& text, std::uint64_t value, int count) {
  for (int k = 0; k < count; ++k) text.push_back(static_cast<char>(value >> (8 * k)));
}

}  // namespace adjoin::files

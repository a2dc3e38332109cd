#include "support/file_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <vector>

#include "support/errors.h"
#include "support/fork_gate.h"

namespace adjoin {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t default_megabytes = 256;
/// Each shard is a subfolder with an equal share of the size limit, so that a write lists only one.
constexpr std::uintmax_t shards = 16;
/// Only files that have this in their names are ever removed.
constexpr std::string_view suffix = ".adjoin-code";

std::string_view setting(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

Mutex choice_mutex;
std::optional<fs::path> chosen_folder;

fs::path cache_folder() {
  if (const std::scoped_lock lock(choice_mutex); chosen_folder) return *chosen_folder;
  if (!setting("ADJOIN_CACHE_DIR").empty()) return setting("ADJOIN_CACHE_DIR");
  if (!setting("XDG_CACHE_HOME").empty()) return fs::path(setting("XDG_CACHE_HOME")) / "adjoin";
  return setting("HOME").empty() ? fs::path() : fs::path(setting("HOME")) / ".cache/adjoin";
}

class File {
 public:
  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  File(File&&) = delete;
  File& operator=(File&&) = delete;
  ~File() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  operator int() const { return descriptor_; }

 private:
  int descriptor_;
};

void remove_least_recently_used(const fs::path& shard, std::uintmax_t most_bytes) {
  struct Entry {
    fs::file_time_type used;
    std::uintmax_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::error_code error;
  for (fs::directory_iterator file(shard, error); file != fs::directory_iterator();
       file.increment(error)) {
    const Entry entry{file->last_write_time(error), file->file_size(error), file->path()};
    if (!error && entry.path.filename().string().find(suffix) != std::string::npos)
      entries.push_back(entry);
  }
  std::ranges::sort(entries, std::greater(), &Entry::used);
  std::uintmax_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.bytes;
    if (total > most_bytes) fs::remove(entry.path, error);
  }
}

}  // namespace

void FileCache::choose_folder(const fs::path& folder) {
  const std::scoped_lock lock(choice_mutex);
  chosen_folder = folder.empty() ? folder : fs::absolute(folder);
}

std::optional<FileCache> FileCache::from_environment() {
  std::uint32_t megabytes = default_megabytes;
  if (const std::string_view text = setting("ADJOIN_CACHE_MB"); !text.empty()) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), megabytes);
    if (error != std::errc() || end != text.end()) {
      fail(ErrorKind::value, {},
           "ADJOIN_CACHE_MB is '{}'; set it to a whole number, or to 0 for no cache", text);
    }
  }
  const fs::path folder = cache_folder();
  if (folder.empty() || megabytes == 0) return std::nullopt;
  return FileCache(folder, std::uintmax_t{megabytes} << 20U);
}

std::optional<std::string> FileCache::read(const std::string& name) const {
  const fs::path path = (shard_of(name) / name).concat(suffix);
  const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  // The contents will be run as code, so the file must belong to this user.
  if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
      std::cmp_greater(status.st_size, most_bytes_ / shards)) {
    return std::nullopt;
  }
  std::string contents(status.st_size, '\0');
  if (::read(file, contents.data(), contents.size()) != status.st_size) return std::nullopt;
  futimens(file, nullptr);
  return contents;
}

void FileCache::write(const std::string& name, std::string_view contents) const {
  if (contents.size() > most_bytes_ / shards) return;
  std::error_code error;
  fs::create_directories(shard_of(name), error);
  const fs::path path = (shard_of(name) / name).concat(suffix);
  std::string draft = path.string() + ".XXXXXX";
  const File file(mkostemp(draft.data(), O_CLOEXEC));
  if (file < 0) return;
  const bool is_whole = ::write(file, contents.data(), contents.size()) == std::ssize(contents);
  if (!is_whole || rename(draft.c_str(), path.c_str()) != 0) unlink(draft.c_str());
  remove_least_recently_used(shard_of(name), most_bytes_ / shards);
}

}  // namespace adjoin

// A folder of files that can always be made again. It has a size limit, several processes may share
// it, and any failure counts as a cache miss.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace adjoin {

class FileCache {
 public:
  FileCache(std::filesystem::path folder, std::uintmax_t most_bytes)
      : folder_(std::move(folder)), most_bytes_(most_bytes) {}

  /// Takes the place of ADJOIN_CACHE_DIR. An empty path switches the cache off.
  static void choose_folder(const std::filesystem::path& folder);
  /// The cache that ADJOIN_CACHE_DIR and ADJOIN_CACHE_MB describe. Nothing if it is switched off,
  /// or if there is no folder to put it in.
  static std::optional<FileCache> from_environment();

  /// `name` must be a hash in hexadecimal digits, so that files spread evenly over the shards.
  std::optional<std::string> read(const std::string& name) const;
  void write(const std::string& name, std::string_view contents) const;

 private:
  std::filesystem::path shard_of(const std::string& name) const {
    return folder_ / name.substr(0, 1);
  }

  std::filesystem::path folder_;
  std::uintmax_t most_bytes_;
};

}  // namespace adjoin

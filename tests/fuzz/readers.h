// The readers that we wrote, as functions of bytes, for libFuzzer and for the quick test.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace adjoin::testing {

struct Reader {
  const char* name;
  /// That of the file which `read` is given.
  const char* extension;
  /// Reads the file and uses what it holds.
  void (*read)(const std::filesystem::path& file);
  /// The contents of some good files. It may write to `file`.
  std::vector<std::string> (*samples)(const std::filesystem::path& file);
  bool may_run_for_ever = false;
};

std::span<const Reader> readers();

std::string contents_of(const std::filesystem::path& file);

/// Feeds one reader, through a folder of its own and under limits of memory and time.
class Feeder {
 public:
  explicit Feeder(const Reader& reader);
  Feeder(const Feeder&) = delete;
  Feeder& operator=(const Feeder&) = delete;
  Feeder(Feeder&&) = delete;
  Feeder& operator=(Feeder&&) = delete;
  ~Feeder();

  std::vector<std::string> samples() const { return reader_.samples(file_); }

  /// Gives the error's message, or nothing if the contents were read. Only a fault throws: an
  /// InternalError, or an exception that is not Adjoin's.
  std::string feed(std::string_view contents) const;

 private:
  const Reader& reader_;
  std::filesystem::path file_;
};

}  // namespace adjoin::testing

#include <condition_variable>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <thread>

#include "adjoin/host.h"
#include "fuzz/readers.h"

namespace adjoin::testing {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t most_bytes = 64 << 20;
/// A good file may hold a loop that never ends.
constexpr std::chrono::milliseconds most_time(500);

fs::path new_folder() {
  std::string folder = fs::temp_directory_path() / "adjoin-fuzz-XXXXXX";
  if (!mkdtemp(folder.data())) throw std::system_error(errno, std::generic_category(), folder);
  return folder;
}

/// Requests a stop once the time is up, unless it has been destroyed by then.
std::jthread alarm_for(const std::stop_source& source) {
  return std::jthread([source](const std::stop_token& is_over) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, is_over, most_time, [] { return false; });
    source.request_stop();
  });
}

}  // namespace

std::string contents_of(const fs::path& file) {
  std::ostringstream contents;
  contents << std::ifstream(file, std::ios::binary).rdbuf();
  return contents.str();
}

Feeder::Feeder(const Reader& reader)
    : reader_(reader), file_((new_folder() / "input").concat(reader.extension)) {
  configure({.max_threads = 1, .max_memory_bytes = most_bytes, .cache_folder = ""});
}

Feeder::~Feeder() {
  std::error_code ignored;
  fs::remove_all(file_.parent_path(), ignored);
}

std::string Feeder::feed(std::string_view contents) const {
  // A file that is cut short and written again would be flushed to the disk.
  fs::remove(file_);
  std::ofstream(file_, std::ios::binary) << contents;
  const std::stop_source source;
  const StopScope scope(source.get_token());
  const std::jthread alarm = reader_.may_run_for_ever ? alarm_for(source) : std::jthread();
  try {
    reader_.read(file_);
    return "";
  } catch (const InternalError&) {
    throw;
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace adjoin::testing

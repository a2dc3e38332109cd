// What a command tells its user: progress while it works, and then text or JSON.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "adjoin/detail/json.h"

namespace adjoin::cli {

using detail::Json;

struct Report {
  std::string text;
  Json json;
  /// If not empty, the command prints its report and then exits with 1 for this reason.
  std::string failure;
};

/// Rows as lines, with each column as wide as its widest cell.
std::string table(const std::vector<std::vector<std::string>>& rows, std::string_view indent = "");

/// Once the work has taken a while, says on standard error which stage it is at.
class Progress {
 public:
  explicit Progress(bool is_quiet);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  Progress(Progress&&) = delete;
  Progress& operator=(Progress&&) = delete;
  ~Progress();

  void stage(std::string name);

 private:
  void watch();

  std::mutex mutex_;
  std::condition_variable finished_;
  bool is_finished_ = false;
  std::string stage_;
  std::thread watcher_;
};

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace adjoin::cli

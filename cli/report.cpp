#include "report.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

namespace adjoin::cli {

std::string table(const std::vector<std::vector<std::string>>& rows, std::string_view indent) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t k = 0; k < row.size(); ++k) widths[k] = std::max(widths[k], row[k].size());
  }
  std::string text;
  for (const auto& row : rows) {
    text += indent;
    for (std::size_t k = 0; k + 1 < row.size(); ++k)
      text += fmt::format("{:{}}  ", row[k], widths[k]);
    text += row.back() + "\n";
  }
  return text;
}

Progress::Progress(bool is_quiet) {
  if (!is_quiet) watcher_ = std::thread(&Progress::watch, this);
}

Progress::~Progress() {
  std::unique_lock lock(mutex_);
  is_finished_ = true;
  lock.unlock();
  finished_.notify_one();
  if (watcher_.joinable()) watcher_.join();
}

void Progress::stage(std::string name) {
  const std::scoped_lock lock(mutex_);
  stage_ = std::move(name);
}

void Progress::watch() {
  const bool is_terminal = isatty(STDERR_FILENO) != 0;
  // A terminal has one line that changes, and a log gets a line now and then.
  const std::chrono::seconds interval(is_terminal ? 1 : 5);
  const std::string_view erase_line = "\r\x1b[K";
  const Stopwatch stopwatch;
  bool has_written = false;
  std::unique_lock lock(mutex_);
  while (!finished_.wait_for(lock, interval, [this] { return is_finished_; })) {
    const std::string line = fmt::format("{}adjoin: {} ({:.0f} s){}", is_terminal ? erase_line : "",
                                         stage_, stopwatch.seconds(), is_terminal ? "" : "\n");
    has_written = std::fputs(line.c_str(), stderr) >= 0;
  }
  if (has_written && is_terminal) std::fputs(std::string(erase_line).c_str(), stderr);
}

}  // namespace adjoin::cli

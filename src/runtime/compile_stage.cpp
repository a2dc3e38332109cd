#include "runtime/compile_stage.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

namespace adjoin::runtime {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds quiet_time{2};
constexpr std::chrono::milliseconds time_between_updates{250};

thread_local CompileStage* current_stage = nullptr;
thread_local CompileProgress* current_progress = nullptr;

bool is_progress_wanted() {
  const char* setting = std::getenv("ADJOIN_PROGRESS");
  return (!setting || std::string_view(setting) != "0") && isatty(STDERR_FILENO) != 0;
}

}  // namespace

CompileStage::CompileStage(std::string_view name)
    : name_(name), outer_(std::exchange(current_stage, this)) {
  if (current_progress) current_progress->set_stage(name);
}

CompileStage::~CompileStage() {
  current_stage = outer_;
  if (current_progress && outer_) current_progress->set_stage(outer_->name_);
  if (!is_profiling()) return;
  const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
  if (outer_) outer_->inner_seconds_ += seconds;
  add_compile_time(name_, seconds - inner_seconds_);
}

CompileProgress::CompileProgress(Location function) {
  if (current_progress || !is_progress_wanted()) return;
  watcher_ = std::thread([this, function] { show(function); });
  current_progress = this;
}

CompileProgress::~CompileProgress() {
  if (!watcher_.joinable()) return;
  current_progress = nullptr;
  {
    const std::scoped_lock lock(mutex_);
    is_finished_ = true;
    erase_line();
  }
  finished_.notify_one();
  watcher_.join();
}

void CompileProgress::set_stage(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  stage_ = name;
  // The user's code may print, or stop in a debugger.
  if (name == tracing_stage) erase_line();
}

void CompileProgress::erase_line() {
  if (std::exchange(is_shown_, false)) static_cast<void>(std::fputs("\r\033[K", stderr));
}

void CompileProgress::show(Location function) {
  const Clock::time_point start = Clock::now();
  const std::string_view path = function.file ? function.file : "";
  std::string name =
      path.empty() ? "a function"
                   : fmt::format("{:.40}:{}", path.substr(path.rfind('/') + 1), function.line);
  std::ranges::replace_if(name, [](unsigned char c) { return std::iscntrl(c) != 0; }, '?');
  std::unique_lock lock(mutex_);
  for (Clock::duration pause = quiet_time;
       !finished_.wait_for(lock, pause, [this] { return is_finished_; });
       pause = time_between_updates) {
    if (stage_ == tracing_stage) continue;
    const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(Clock::now() - start);
    const std::string line =
        fmt::format("\radjoin: compiling {}, {} s, {}\033[K", name, seconds.count(), stage_);
    is_shown_ = std::fputs(line.c_str(), stderr) >= 0;
  }
}

}  // namespace adjoin::runtime

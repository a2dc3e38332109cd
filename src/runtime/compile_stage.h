// The stages of a compilation, as a profile times them and a terminal shows them.
#pragma once

#include <chrono>
#include <condition_variable>
#include <thread>

#include "runtime/sampling.h"

namespace adjoin::runtime {

/// The stage in which the user's own code runs.
inline constexpr std::string_view tracing_stage = "tracing";

/// While it lives, this thread is at that stage, except within another.
class CompileStage {
 public:
  /// The name must be a literal.
  explicit CompileStage(std::string_view name);
  CompileStage(const CompileStage&) = delete;
  CompileStage& operator=(const CompileStage&) = delete;
  CompileStage(CompileStage&&) = delete;
  CompileStage& operator=(CompileStage&&) = delete;
  ~CompileStage();

 private:
  std::string_view name_;
  CompileStage* outer_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double inner_seconds_ = 0;
  Sampled no_line_;
};

/// If standard error is a terminal and this lives for over two seconds, a line there shows the
/// stage. Only the outermost on a thread does so.
class CompileProgress {
 public:
  explicit CompileProgress(Location function);
  CompileProgress(const CompileProgress&) = delete;
  CompileProgress& operator=(const CompileProgress&) = delete;
  CompileProgress(CompileProgress&&) = delete;
  CompileProgress& operator=(CompileProgress&&) = delete;
  ~CompileProgress();

  void set_stage(std::string_view name);

 private:
  void show(Location function);
  void erase_line();

  std::mutex mutex_;
  std::condition_variable finished_;
  bool is_finished_ = false;
  bool is_shown_ = false;
  std::string_view stage_;
  std::thread watcher_;
};

}  // namespace adjoin::runtime

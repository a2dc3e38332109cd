#pragma once

#include <adjoin/detail/json.h>
#include <adjoin/jit.h>

#include <chrono>
#include <functional>
#include <optional>

#include "input.h"

namespace gradbench {

using aj::detail::Json;

/// Compiles a function and runs it as often as a message asks.
class Timer {
 public:
  /// Takes `min_runs` and `min_seconds` from the input, if it has them.
  explicit Timer(const Input& input);

  template <class F, class... Arguments>
  auto measure(F function, const Arguments&... arguments) {
    const auto compiled = aj::jit(std::move(function));
    std::optional<decltype(compiled(arguments...))> result;
    repeat([&] {
      result.reset();  // So that the run can reuse the memory of the one before.
      result.emplace(compiled(arguments...));
    });
    return std::move(result).value();
  }

  /// One `evaluate` for each run after the first. `compile` is what the first took beyond the
  /// fastest: tracing, differentiating, compiling, and touching memory for the first time.
  Json timings() const;

 private:
  void repeat(const std::function<void()>& run);

  std::int64_t min_runs_ = 1;
  std::chrono::duration<double> min_time_{0};
  std::chrono::nanoseconds first_run_{0};
  std::vector<std::chrono::nanoseconds> runs_;
};

}  // namespace gradbench

#include "timer.h"

#include <algorithm>

namespace gradbench {
namespace {

using std::chrono::nanoseconds;

nanoseconds time(const std::function<void()>& run) {
  const auto start = std::chrono::steady_clock::now();
  run();
  return std::chrono::steady_clock::now() - start;
}

Json timing(const char* name, nanoseconds duration) {
  return Json::object({{"name", name}, {"nanoseconds", std::int64_t{duration.count()}}});
}

}  // namespace

Timer::Timer(const Input& input) {
  if (input.has("min_runs")) min_runs_ = std::max<std::int64_t>(1, input["min_runs"].integer(0));
  if (input.has("min_seconds"))
    min_time_ = std::chrono::duration<double>(input["min_seconds"].real());
}

void Timer::repeat(const std::function<void()>& run) {
  first_run_ = time(run);
  nanoseconds total{0};
  while (std::ssize(runs_) < min_runs_ || total < min_time_) {
    total += runs_.emplace_back(time(run));
  }
}

Json Timer::timings() const {
  const nanoseconds extra = first_run_ - std::ranges::min(runs_);
  std::vector<Json> entries = {timing("compile", std::max(extra, nanoseconds{0}))};
  for (const nanoseconds run : runs_) entries.push_back(timing("evaluate", run));
  return Json::list(entries);
}

}  // namespace gradbench

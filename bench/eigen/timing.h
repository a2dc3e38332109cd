// Times a function, and prints it as GradBench's hand-written programs do.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <iomanip>
#include <iostream>
#include <utility>
#include <vector>

namespace timing {

using Clock = std::chrono::steady_clock;
using Run = std::function<void()>;

inline double nanoseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::nano>(Clock::now() - start).count();
}

/// `prepare` gives a function that makes `count` evaluations, whose outputs `results` then gives.
/// Prints those, the time for one evaluation in the fastest run, and the time that `prepare` took.
inline void report(const std::function<Run()>& prepare, std::size_t count, double seconds,
                   const std::function<std::vector<double>()>& results) {
  const Clock::time_point first = Clock::now();
  const Run run = prepare();
  const double preparation = nanoseconds_since(first);
  double fastest = HUGE_VAL;
  const Clock::time_point begun = Clock::now();
  for (int runs = 0; runs < 3 || nanoseconds_since(begun) < 1e9 * seconds; ++runs) {
    const Clock::time_point start = Clock::now();
    run();
    fastest = std::min(fastest, nanoseconds_since(start));
  }
  const char* separator = "[";
  std::cout << std::setprecision(17);
  for (const double number : results()) std::cout << std::exchange(separator, ",") << number;
  std::cout << "]\n"
            << R"({"name": "evaluate", "nanoseconds": )" << fastest / double(count) << "}\n"
            << R"({"name": "compile", "nanoseconds": )" << preparation << "}\n";
}

}  // namespace timing

// The `main` of each tool: PROGRAM PROBLEM WAY SECONDS.
#pragma once

#include <span>
#include <string>

#include "branching/problems.h"
#include "eigen/timing.h"

namespace problems {

/// `add_gradient(call, totals)` adds the value, and then the gradient, to `totals`. The time is for
/// all of the problem's calls, and the first round of them counts as preparation.
template <class AddGradient>
void report(const std::vector<Call>& calls, double seconds, AddGradient add_gradient) {
  Doubles totals;
  const auto run = [&] {
    totals.assign(1 + calls[0].parameters.size(), 0);
    for (const Call& call : calls) add_gradient(call, totals);
  };
  const auto prepare = [&] {
    run();
    return run;
  };
  timing::report(prepare, 1, seconds, [&] { return totals; });
}

/// Calls `time(problem, way, seconds)`.
template <class Time>
int run_named(std::span<char*> arguments, Time time) {
  const std::string name = arguments.size() == 4 ? arguments[1] : "";
  const auto run = [&](const auto& problem) {
    time(problem, std::string(arguments[2]), std::stod(arguments[3]));
    return 0;
  };
  if (name == "european" || name == "american") return run(CrankNicolson{name == "american"});
#ifdef ADJOIN_HAS_LIBOR
  if (name == "libor_path") return run(LiborPath());
  if (name == "libor_sum") return run(LiborSum());
  if (name == "libor_draws") return run(LiborDraws());
#endif
  std::cerr << "usage: " << arguments[0] << " PROBLEM WAY SECONDS\n";
  return 2;
}

}  // namespace problems

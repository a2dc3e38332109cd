// Ipopt swings a pole up on a cart, with sparse derivatives from Adjoin: cart_pole [INTERVALS]
#include <IpIpoptApplication.hpp>
#include <IpSolveStatistics.hpp>
#include <array>
#include <charconv>
#include <iomanip>
#include <iostream>
#include <limits>
#include <numbers>
#include <sstream>

#include "ipopt_problem.h"
#include "swing_up.h"

namespace {

using swing_up::knot_size;
using swing_up::state_size;
using Knot = std::array<double, knot_size>;

constexpr int most_intervals = 100'000;

/// It starts at rest at the origin, and ends at rest a metre on. The guess is a straight line.
IpoptProblem::Unknowns first_guess(int intervals) {
  constexpr double free = std::numeric_limits<double>::infinity();
  constexpr Knot goal = {1, std::numbers::pi, 0, 0, 0};
  constexpr Knot limit = {2, free, free, free, 20};
  IpoptProblem::Unknowns unknowns;
  for (int knot = 0; knot <= intervals; ++knot) {
    for (int k = 0; k < knot_size; ++k) {
      const double guess = goal[k] * knot / intervals;
      const bool is_fixed = k < state_size && (knot == 0 || knot == intervals);
      unknowns.values.push_back(guess);
      unknowns.lower.push_back(is_fixed ? guess : -limit[k]);
      unknowns.upper.push_back(is_fixed ? guess : limit[k]);
    }
  }
  return unknowns;
}

void describe(std::string_view name, const aj::sparse::Pattern& pattern) {
  std::cout << name << ": " << pattern.rows << " x " << pattern.columns << ", "
            << pattern.nonzeros() << " non-zeros\n";
}

int solve(int intervals) {
  const Ipopt::SmartPtr<IpoptProblem> problem =
      new IpoptProblem(swing_up::effort, swing_up::defects, first_guess(intervals));
  describe("Jacobian", problem->jacobian().pattern());
  describe("Hessian's lower triangle", problem->hessian().pattern());

  const Ipopt::SmartPtr<Ipopt::IpoptApplication> ipopt = IpoptApplicationFactory();
  std::istringstream options("print_level 0 \n sb yes \n tol 1e-10");
  if (ipopt->Initialize(options) != Ipopt::Solve_Succeeded ||
      ipopt->OptimizeTNLP(GetRawPtr(problem)) != Ipopt::Solve_Succeeded) {
    std::cerr << "Ipopt found no solution; try more intervals\n";
    return 1;
  }
  std::cout << std::fixed << std::setprecision(9)
            << "Iterations: " << ipopt->Statistics()->IterationCount()
            << "\nEffort: " << ipopt->Statistics()->FinalObjective()
            << "\ntime position angle speed turning force\n";
  for (int knot = 0; knot <= intervals; ++knot) {
    std::cout << swing_up::duration * knot / intervals;
    for (int k = 0; k < knot_size; ++k)
      std::cout << ' ' << problem->solution()[(knot * knot_size) + k];
    std::cout << '\n';
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view text = argc > 1 ? argv[1] : "50";
  int intervals = 0;
  const char* end = std::from_chars(text.begin(), text.end(), intervals).ptr;
  if (argc > 2 || end != text.end() || intervals < 1 || intervals > most_intervals) {
    std::cerr << "usage: cart_pole [INTERVALS], with 1 to " << most_intervals << " intervals\n";
    return 2;
  }
  try {
    return solve(intervals);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

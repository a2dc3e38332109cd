// Differentiates the solution of a linear system by solving others with the same factors, which are
// constants.
#pragma once

#include <map>

#include "adjoin/function.h"
#include "library/linalg/common.h"

namespace adjoin::linalg {

struct System {
  bool is_transposed = false;
  /// The right-hand side is a derivative, whose zeros must stay zero whatever the matrix is.
  bool is_guarded = false;

  friend auto operator<=>(const System&, const System&) = default;
};

/// Solves for a guarded `b` with the matrix of some system, or if it `flips` with the transpose.
using SolveAgain = FunctionRef<Array(X b, bool flips)>;

struct Solved {
  Array b;
  Array x;
};

/// `factors.solve(b, system)`, where `factors` is a tree that was made from `a`. If the matrix need
/// not have an inverse, they also give the rest of its cotangent, as `beyond_inverse`.
template <class Factors>
Array solve_with(const Factors& factors, X a, X b, bool is_transposed) {
  if (library::is_running_at_once()) return factors.solve(b, {is_transposed});
  using Residuals = std::tuple<Array, Array, Array, Factors>;
  std::map<System, std::function<Array(X, X, const Factors&)>> solvers;
  for (const System system :
       {System{is_transposed, false}, System{false, true}, System{true, true}}) {
    const auto value = [system](X /*matrix*/, X rhs, const Factors& known) {
      return known.solve(rhs, system);
    };
    const auto forward = [&solvers, system](X matrix, X rhs, const Factors& known) {
      const Array x = solvers.at(system)(matrix, rhs, known);
      return std::pair(x, Residuals(matrix, rhs, x, known));
    };
    const auto backward = [&solvers, system](const Residuals& residuals, X cotangent) {
      const auto& [matrix, rhs, x, known] = residuals;
      const auto solve = [&](X other, bool flips) {
        return solvers.at({system.is_transposed != flips, true})(std::get<0>(residuals), other,
                                                                 std::get<3>(residuals));
      };
      const Array y = solve(cotangent, true);
      Array of_matrix = system.is_transposed
                            ? library::guarded_matmul(-x, transpose(y), {system.is_guarded, true})
                            : library::guarded_matmul(-y, transpose(x), {true, system.is_guarded});
      if constexpr (requires { &Factors::beyond_inverse; })
        of_matrix += known.beyond_inverse(system, solve, matrix, {rhs, x}, {cotangent, y});
      return std::tuple(of_matrix, y, tree::map([](X leaf) { return zeros_like(leaf); }, known));
    };
    solvers[system] = custom_vjp(value, forward, backward);
  }
  return solvers.at({is_transposed})(a, b, factors);
}

}  // namespace adjoin::linalg

// Derivatives at the solution of an equation, by the implicit function theorem. The steps that find
// the solution are neither saved nor differentiated.
#pragma once

#include <functional>

#include "adjoin/tree.h"

namespace adjoin {

struct FixedPointOptions {
  /// The error allowed in each element, relative to that element, unless rounding stops the
  /// iteration first. By default 1e-13, or the element type's epsilon if that is larger.
  std::optional<double> tolerance;
  /// By default 1,000, and up to a million for as long as the steps keep getting shorter.
  std::optional<std::int64_t> max_steps;
};

namespace detail {

using LinearMap = std::function<Leaves(const Leaves&)>;
/// Empty for the default.
using LinearSolver = std::function<Leaves(const LinearMap&, const Leaves&)>;

/// `solution`, with the derivatives that the implicit function theorem gives a root of `f`.
Leaves at_root(FlatFunction f, const FlatTree& guess, const FlatTree& solution,
               const LinearSolver& tangent_solve, Location where);
Leaves fixed_point(FlatFunction f, const FlatTree& guess, const FixedPointOptions& options,
                   Location where);

template <class Tree, class F>
auto on_leaves(F& f, const Tree& pattern) {
  return [&f, &pattern](const Leaves& x) {
    return detail::flatten<Tree>(call_lifted(f, with_leaves(pattern, x)));
  };
}

template <class F, class Tree, class Solve>
Tree custom_root(F& f, const Tree& guess, Solve& solve, const LinearSolver& tangent_solve,
                 Location where) {
  const FlatTree solution = detail::flatten<Tree>(call_lifted(solve, f, guess));
  return with_leaves(
      guess, at_root(on_leaves(f, guess), detail::flatten(guess), solution, tangent_solve, where));
}

}  // namespace detail

/// `solve(f, guess)`, which must give an x with `f(x)` = 0, as a tree of floats like `guess` and
/// like `f(x)`. Derivatives reach what `f` captures, through a dense LU factorisation of its
/// Jacobian.
template <class F, class Guess, class Solve>
auto custom_root(F f, const Guess& guess, Solve solve, Location where = Location::current()) {
  return detail::custom_root(f, detail::lift(guess), solve, {}, where);
}

/// The same with a linear solver of your own: `tangent_solve(g, y)` gives the x with `g(x)` = y.
/// The linear map `g` is `f`'s derivative at the root, or in reverse mode its transpose.
template <class F, class Guess, class Solve, class TangentSolve>
  requires(!std::same_as<TangentSolve, Location>)
auto custom_root(F f, const Guess& guess, Solve solve, TangentSolve tangent_solve,
                 Location where = Location::current()) {
  using Tree = detail::Lifted<Guess>;
  const Tree pattern = detail::lift(guess);
  const auto flat_solver = [&](const detail::LinearMap& map, const detail::Leaves& y) {
    const auto g = [&](const Tree& x) {
      return detail::with_leaves(pattern, map(detail::flatten(x).leaves));
    };
    const Tree x = detail::call_lifted(tangent_solve, g, detail::with_leaves(pattern, y));
    return detail::flatten(x).leaves;
  };
  return detail::custom_root(f, pattern, solve, flat_solver, where);
}

/// The x with `f(x)` = x, found by applying `f` again and again from `guess`. Derivatives reach
/// what `f` captures. Throws ValueError, when it runs, if it does not converge.
template <class F, class Guess>
auto fixed_point(F f, const Guess& guess, const FixedPointOptions& options = {},
                 Location where = Location::current()) {
  const auto pattern = detail::lift(guess);
  return detail::with_leaves(
      pattern,
      detail::fixed_point(detail::on_leaves(f, pattern), detail::flatten(pattern), options, where));
}

}  // namespace adjoin

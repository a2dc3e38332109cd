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

/// Says that a linear map is its own transpose.
struct Symmetric {};
inline constexpr Symmetric symmetric;

namespace detail {

using LinearMap = std::function<Leaves(const Leaves&)>;
/// Empty for the default.
using LinearSolver = std::function<Leaves(const LinearMap&, const Leaves&)>;

/// `solution`, with the derivatives that the implicit function theorem gives a root of `f`.
Leaves at_root(FlatFunction f, const FlatTree& guess, const FlatTree& solution,
               const LinearSolver& tangent_solve, Location where);
Leaves fixed_point(FlatFunction f, const FlatTree& guess, const FixedPointOptions& options,
                   Location where);

struct LinearSolvers {
  LinearSolver solve;
  LinearSolver transpose_solve;
  bool is_symmetric = false;
};
/// `solution`, with the derivatives of the x for which `matvec(x)` = b.
Leaves at_linear_solution(const LinearMap& matvec, const Leaves& b, const Leaves& solution,
                          const LinearSolvers& solvers, Location where);

/// The leaves of a tree that must have the structure of `pattern`.
template <class Tree>
Leaves leaves_like(const Tree& pattern, const Tree& given, std::string_view what, Location where) {
  FlatTree flat = detail::flatten(given);
  require_same_structure(detail::flatten(pattern), flat, what, where);
  return std::move(flat.leaves);
}

// These two refer to their arguments.
template <class Tree, class F>
LinearMap flat_map(F& f, const Tree& b, Location where) {
  return [&f, &b, where](const Leaves& x) {
    return leaves_like<Tree>(b, call_lifted(f, with_leaves(b, x)), "b and a product with it",
                             where);
  };
}

template <class Tree, class Solve>
LinearSolver flat_solver(Solve& solve, const Tree& b, Location where) {
  return [&solve, &b, where](const LinearMap& map, const Leaves& y) {
    const auto g = [&](const Tree& x) { return with_leaves(b, map(detail::flatten(x).leaves)); };
    return leaves_like<Tree>(b, call_lifted(solve, g, with_leaves(b, y)),
                             "the right-hand side and the solver's result", where);
  };
}

template <class Tree, class F>
Tree custom_linear_solve(F& matvec, const Tree& b, const LinearSolvers& solvers, Location where) {
  const LinearMap map = flat_map(matvec, b, where);
  const Leaves rhs = detail::flatten(b).leaves;
  return with_leaves(b, at_linear_solution(map, rhs, solvers.solve(map, rhs), solvers, where));
}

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
  const auto pattern = detail::lift(guess);
  return detail::custom_root(f, pattern, solve, detail::flat_solver(tangent_solve, pattern, where),
                             where);
}

/// `solve(matvec, b)`, which must give the x with `matvec(x)` = b, for a linear `matvec` on trees
/// like `b`. Derivatives reach `b` and what `matvec` captures, and each is one more solve. Reverse
/// mode's is `transpose_solve(vecmat, y)`, which is given the transpose of `matvec`.
template <class F, class Tree, class Solve, class TransposeSolve>
  requires(!std::same_as<TransposeSolve, Location>)
auto custom_linear_solve(F matvec, const Tree& b, Solve solve, TransposeSolve transpose_solve,
                         Location where = Location::current()) {
  const auto rhs = detail::lift(b);
  detail::LinearSolvers solvers;
  solvers.solve = detail::flat_solver(solve, rhs, where);
  if constexpr (std::same_as<TransposeSolve, Symmetric>) {
    solvers.is_symmetric = true;
  } else if constexpr (!std::is_null_pointer_v<TransposeSolve>) {
    solvers.transpose_solve = detail::flat_solver(transpose_solve, rhs, where);
  }
  return detail::custom_linear_solve(matvec, rhs, solvers, where);
}

/// With neither a `transpose_solve` nor `symmetric` in its place, reverse mode throws when it runs.
template <class F, class Tree, class Solve>
auto custom_linear_solve(F matvec, const Tree& b, Solve solve,
                         Location where = Location::current()) {
  return adjoin::custom_linear_solve(std::move(matvec), b, std::move(solve), nullptr, where);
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

// Iterative solvers of a x = b, where `a` is a dense or sparse matrix, or a linear function of a
// tree like `b`. A derivative is one more solve. docs/linear-systems.md is the manual.
#pragma once

#include "adjoin/implicit.h"
#include "adjoin/products.h"

namespace adjoin::linalg {

/// The options whose types do not depend on that of `b`.
struct KrylovControl {
  /// A solve has converged when norm(b - a x) <= max(rtol norm(b), atol).
  double rtol = 1e-5;
  double atol = 0;
  /// By default ten times the number of unknowns. For `gmres` it counts restarts, as in SciPy.
  std::optional<std::int64_t> maxiter;
  /// The iterations of `gmres` between restarts.
  std::int64_t restart = 20;
  /// If not set, a solve that does not converge says so in `info`.
  bool throws = true;
};

template <class Tree = Array>
struct KrylovOptions {
  std::optional<Tree> x0;
  /// A linear function that is near the inverse of `a`.
  std::function<Tree(const Tree&)> preconditioner;
  KrylovControl control;
};

template <class Tree = Array>
struct KrylovResult {
  Tree x;
  /// 0 if it converged, -1 after a NaN or an infinity, and otherwise the number of iterations.
  Array info;
};

}  // namespace adjoin::linalg

namespace adjoin::detail {

enum class Krylov : std::uint8_t { cg, bicgstab, gmres };

linalg::KrylovResult<Leaves> krylov(Krylov method, const LinearMap& a, const Leaves& b,
                                    const linalg::KrylovOptions<Leaves>& options, Location where);

template <class Operator, class Tree>
linalg::KrylovResult<Tree> krylov_on_trees(Krylov method, Operator& a, const Tree& b,
                                           const linalg::KrylovOptions<Tree>& options,
                                           Location where) {
  linalg::KrylovOptions<Leaves> flat;
  flat.control = options.control;
  if (options.x0) flat.x0 = leaves_like(b, *options.x0, "b and x0", where);
  if (options.preconditioner) flat.preconditioner = flat_map(options.preconditioner, b, where);
  auto product = [&](const Tree& x) {
    if constexpr (std::same_as<Operator, Array>) {
      return matmul(Operand(a, where), Operand(x, where));
    } else if constexpr (requires { matmul(a, x); }) {
      return matmul(a, Operand(x, where));
    } else {
      return a(x);
    }
  };
  const auto [x, info] =
      krylov(method, flat_map(product, b, where), detail::flatten(b).leaves, flat, where);
  return {with_leaves(b, x), info};
}

}  // namespace adjoin::detail

namespace adjoin::linalg {

// Each throws ValueError, when it runs, if it or a derivative's solve does not converge.

/// Conjugate gradients. `a` and the preconditioner must be Hermitian and positive definite.
template <class Operator, class Tree>
auto cg(Operator a, const Tree& b, const KrylovOptions<detail::Lifted<Tree>>& options = {},
        Location where = Location::current()) {
  return detail::krylov_on_trees(detail::Krylov::cg, a, detail::lift(b), options, where);
}

/// Stabilised biconjugate gradients, for any square system.
template <class Operator, class Tree>
auto bicgstab(Operator a, const Tree& b, const KrylovOptions<detail::Lifted<Tree>>& options = {},
              Location where = Location::current()) {
  return detail::krylov_on_trees(detail::Krylov::bicgstab, a, detail::lift(b), options, where);
}

/// Restarted GMRES, for any square system.
template <class Operator, class Tree>
auto gmres(Operator a, const Tree& b, const KrylovOptions<detail::Lifted<Tree>>& options = {},
           Location where = Location::current()) {
  return detail::krylov_on_trees(detail::Krylov::gmres, a, detail::lift(b), options, where);
}

}  // namespace adjoin::linalg

// One run of each Krylov method, from x = 0. The caller checks the true residual, and restarts.
#pragma once

#include <functional>

#include "library/compose.h"

namespace adjoin::library {

using VectorMap = std::function<Array(X)>;

struct KrylovProblem {
  VectorMap a;
  VectorMap preconditioner;
  /// A run ends when the norm of its own residual is at most this.
  Array tolerance;
};

struct KrylovCycle {
  Array x;
  Array iterations;
};

/// The Euclidean norm, for a vector whose squares are in range.
Array plain_norm(X x);

/// These two also end after `most` iterations, or where they break down.
KrylovCycle cg_cycle(const KrylovProblem& problem, X b, X most);
KrylovCycle bicgstab_cycle(const KrylovProblem& problem, X b, X most);
/// It is preconditioned on the right, so the residual that it minimises is the true one.
Array gmres_cycle(const KrylovProblem& problem, X b, const Size& most);

}  // namespace adjoin::library

#include "library/solvers/krylov_cycles.h"

#include "adjoin/complex.h"
#include "adjoin/control.h"
#include "adjoin/creation.h"
#include "adjoin/elementwise.h"

namespace adjoin::library {
namespace {

Array inner_product(X a, X b) { return sum(conj(a) * b); }

/// Zero where a method breaks down, which leaves its iterate as it was.
Array quotient_or_zero(X a, X b) { return where(b == 0, 0, a / b); }

/// The state of either method of conjugate gradients.
struct Descent {
  Array x;
  Array residual;
  Array direction;
  Array rho;
  Array iterations;
  Array goes_on;
};

/// The Arnoldi process, with its Hessenberg matrix kept triangular by Givens rotations.
struct Arnoldi {
  Array basis;
  /// Row k is column k of the triangle.
  Array triangle;
  Array cosines;
  Array sines;
  /// The rotated right-hand side. The element after the last column is the residual.
  Array target;
  Array count;
  Array goes_on;
};

Arnoldi extend(const KrylovProblem& problem, Arnoldi s) {
  const Array k = s.count;
  const auto orthogonalise = [&](X j, const std::pair<Array, Array>& partial) {
    const Array overlap = inner_product(s.basis(j), partial.first);
    return std::pair(partial.first - (overlap * s.basis(j)), partial.second.at(j).set(overlap));
  };
  const auto [rest, overlaps] =
      fori_loop(0, k + 1, orthogonalise,
                std::pair(problem.a(problem.preconditioner(s.basis(k))), zeros_like(s.target)));
  const auto rotate = [&](X j, X h) {
    const Array upper = (conj(s.cosines(j)) * h(j)) + (s.sines(j) * h(j + 1));
    const Array lower = (s.cosines(j) * h(j + 1)) - (s.sines(j) * h(j));
    return h.at(j).set(upper).at(j + 1).set(lower);
  };
  const Array column = fori_loop(0, k, rotate, overlaps);
  // Its size is that of the matrix, so its squares may be out of range.
  const Array below = norm(rest);
  const Array pivot = hypot(abs(column(k)), below);
  const Array cosine = quotient_or_zero(column(k), pivot);
  const Array sine = quotient_or_zero(below, pivot);
  const Array residual = -sine * s.target(k);
  return {s.basis.at(k + 1).set(rest * quotient_or_zero(1, below)),
          s.triangle.at(k).set(column.at(k).set(pivot)),
          s.cosines.at(k).set(cosine),
          s.sines.at(k).set(sine),
          s.target.at(k).set(conj(cosine) * s.target(k)).at(k + 1).set(residual),
          k + 1,
          (abs(residual) > problem.tolerance) & (k + 1 < s.sines.size())};
}

}  // namespace

Array plain_norm(X x) { return sqrt(real(inner_product(x, x))); }

KrylovCycle cg_cycle(const KrylovProblem& problem, X b, X most) {
  const auto iterate = [&](const Descent& s) {
    const Array product = problem.a(s.direction);
    const Array alpha = quotient_or_zero(s.rho, real(inner_product(s.direction, product)));
    const Array residual = s.residual - (alpha * product);
    const Array z = problem.preconditioner(residual);
    const Array rho = real(inner_product(residual, z));
    const Array goes_on =
        (plain_norm(residual) > problem.tolerance) & (alpha != 0) & (s.iterations + 1 < most);
    return Descent{s.x + (alpha * s.direction),
                   residual,
                   z + (quotient_or_zero(rho, s.rho) * s.direction),
                   rho,
                   s.iterations + 1,
                   goes_on};
  };
  const Array z = problem.preconditioner(b);
  const Descent end = while_loop(
      [](const Descent& s) { return s.goes_on; }, iterate,
      Descent{zeros_like(b), b, z, real(inner_product(b, z)), zeros_like(most), asarray(true)});
  return {end.x, end.iterations};
}

KrylovCycle bicgstab_cycle(const KrylovProblem& problem, X b, X most) {
  const auto iterate = [&](const Descent& s) {
    const Array first = problem.preconditioner(s.direction);
    const Array v = problem.a(first);
    const Array alpha = quotient_or_zero(s.rho, inner_product(b, v));
    const Array half = s.residual - (alpha * v);
    const Array second = problem.preconditioner(half);
    const Array t = problem.a(second);
    // The squares of t, whose size is that of the matrix, may be out of range.
    const Array inverse_length = quotient_or_zero(1, norm(t));
    const Array omega = inner_product(t, half) * inverse_length * inverse_length;
    const Array residual = half - (omega * t);
    const Array rho = inner_product(b, residual);
    const Array beta = quotient_or_zero(rho, s.rho) * quotient_or_zero(alpha, omega);
    const Array goes_on =
        (plain_norm(residual) > problem.tolerance) & (beta != 0) & (s.iterations + 1 < most);
    return Descent{s.x + (alpha * first) + (omega * second),
                   residual,
                   residual + (beta * (s.direction - (omega * v))),
                   rho,
                   s.iterations + 1,
                   goes_on};
  };
  const Descent end = while_loop(
      [](const Descent& s) { return s.goes_on; }, iterate,
      Descent{zeros_like(b), b, b, inner_product(b, b), zeros_like(most), asarray(true)});
  return {end.x, end.iterations};
}

Array gmres_cycle(const KrylovProblem& problem, X b, const Size& most) {
  const DType dtype = b.dtype();
  const Array length = plain_norm(b);
  const Arnoldi end = while_loop(
      [](const Arnoldi& s) { return s.goes_on; },
      [&](const Arnoldi& s) { return extend(problem, s); },
      Arnoldi{zeros({most + 1, b.size()}, dtype).at(0).set(b / length),
              zeros({most, most + 1}, dtype), zeros(most, dtype), zeros(most, part_type(dtype)),
              zeros(most + 1, dtype).at(0).set(length), zeros({}, DType::i64), asarray(true)});
  const auto substitute = [&](X step, const std::pair<Array, Array>& partial) {
    const auto& [x, target] = partial;
    const Array k = end.count - 1 - step;
    const Array weight = quotient_or_zero(target(k), real(end.triangle(k, k)));
    return std::pair(x + (weight * end.basis(k)), target - (weight * end.triangle(k)));
  };
  return problem.preconditioner(
      fori_loop(0, end.count, substitute, std::pair(zeros_like(b), end.target)).first);
}

}  // namespace adjoin::library

// The published coefficients of the methods.
#pragma once

#include <vector>

namespace adjoin::integrate {

using Weights = std::vector<double>;

/// An explicit pair. The stage after the last of `stages` is at the new state, so its row of `a` is
/// the weights of the solution, and the next step begins with it. Any further stages serve only the
/// dense output.
struct RungeKuttaTableau {
  std::size_t stages = 0;
  /// The error estimate is O(h^power).
  int power = 0;
  Weights c;
  /// Row i has the weights of the stages before stage i.
  std::vector<Weights> a;
  Weights error;
  /// DOP853's second estimate, which has a lower order.
  Weights coarse_error;
  /// The terms of the `Interpolant` after the three of Hermite's cubic, divided by h.
  std::vector<Weights> dense;
};

const RungeKuttaTableau& bogacki_shampine_3();
const RungeKuttaTableau& dormand_prince_5();
const RungeKuttaTableau& dormand_prince_8();
const RungeKuttaTableau& tsitouras_5();

/// A stiffly accurate Rosenbrock method, whose stages k solve
///
///   (M / (gamma h) - J) k[i] = f(t + c[i] h, y + a[i] . k) + d[i] h df/dt + M (coupling[i] . k) /
///   h
///
/// The last stage is both the error estimate and the last correction of the new state.
struct RosenbrockTableau {
  int power = 0;
  double gamma = 0;
  Weights c;
  Weights d;
  std::vector<Weights> a;
  std::vector<Weights> coupling;
  /// The terms of the `Interpolant` after the increment.
  std::vector<Weights> dense;
};

/// Steinebach's Rodas5P.
const RosenbrockTableau& rodas_5p();

}  // namespace adjoin::integrate

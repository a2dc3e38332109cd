// Keeps the steps of an explicit method short enough for derivatives. The error estimate sees only
// the modes that the state excites, but a perturbation has them all. So a power iteration follows
// the Jacobian's fastest mode, with one product in each step. Nothing here has a derivative.
#pragma once

#include <array>

#include "library/integrate/stepper.h"

namespace adjoin::integrate {

struct Probe {
  /// The sizes of its elements add up to 1.
  Vector direction;
  /// By how much the last product stretched it, and whether that product nearly reversed it.
  Array growth;
  Array is_reversed;
  /// The last three estimates of the rate's square, newest first.
  std::array<Array, 3> estimates;
  /// By how much the latest steps were too long, as a sum of fractions. Past 1 it stays.
  Array excess;
  /// Whether each step so far has moved the state by less than the tolerances, or has had no error
  /// but rounding beside a mode that lasts. The error estimate has then said nothing.
  Array is_at_rest;
};

class Prober {
 public:
  struct Verdict {
    Probe probe;
    /// Whether the step must be rejected.
    Array is_unstable;
    /// For the next step. It may be infinite.
    Array longest;
  };

  /// The arguments must outlive it.
  Prober(const Problem& problem, const Stepper& stepper);

  /// There is none for a stiff method, or for a model with no derivative in forward mode.
  std::optional<Probe> start(X t, const Vector& y) const;
  /// Judges an attempt. One that is not accurate is rejected anyway, and does not count.
  Verdict judge(const Probe& probe, const Step& step, const Attempt& attempt, X is_accurate) const;

 private:
  Vector product(X t, const Vector& y, const Vector& direction) const;
  Probe iterate(Probe probe, X t, const Vector& y) const;

  const Problem* problem_;
  double stability_limit_;
  /// The length of a step that follows a mode to the tolerance, times the mode's rate.
  Array accuracy_limit_;
  Vector seed_;
  bool is_needed_;
};

}  // namespace adjoin::integrate

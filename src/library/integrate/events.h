// Finds and records the zeros of the event functions within a step.
#pragma once

#include "library/integrate/stepper.h"

namespace adjoin::integrate {

/// The occurrences of one event so far. `count` may exceed the room in the others.
struct EventLog {
  Array count;
  Array times;
  Vector states;
};

/// Where an accepted step ends, and what has happened up to there.
struct StepEnd {
  Array t;
  Vector y;
  Array is_terminal;
  std::vector<EventLog> logs;
};

class Events {
 public:
  explicit Events(const Problem& problem) : problem_(&problem) {}

  /// Each function's value, with no derivative.
  Leaves values(X t, const Vector& y) const;
  /// Whether each event happens in a step between these values. As in SciPy, a zero at the very
  /// start of the solve counts.
  Leaves crossings(const Leaves& before, const Leaves& after, X is_first_step) const;
  /// Records the events that happen, up to the first that is terminal, where it ends the step.
  /// `curve` gives the state at a fraction of the step, which reaches only to the fraction `reach`.
  StepEnd resolve(const Step& step, FunctionRef<Vector(X)> curve, X reach, const Leaves& crossings,
                  const Leaves& before, const Leaves& after, StepEnd end) const;
  /// One function's value, with its derivatives.
  Array value(std::size_t event, X t, const Vector& y) const;

 private:
  const Problem* problem_;
};

}  // namespace adjoin::integrate

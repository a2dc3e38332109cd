// The loop over steps. Each iteration attempts one step and selects its result or the old state, so
// the instances of a batch go through the same code while each keeps its own steps.
//
// It is differentiated like any other loop. The length of a step has no derivative, except where
// the step ends at a jump or at the end, which therefore have theirs. Switches have their own
// (switches.h).
#pragma once

#include "library/integrate/events.h"

namespace adjoin::integrate {

/// The results at the first `count` times of `t_eval`.
struct Samples {
  Array count;
  /// The next of those times, or NaN after the last. It has no derivative.
  Array next_time;
  Vector rows;
};

/// What the method starts from, at the beginning and after each jump.
struct Footing {
  Vector y;
  /// The length of the next attempt.
  Array h;
  Vectors memory;
  Leaves event_values;
  /// A step this short is not rejected for its derivatives, which may jump at the start.
  Array least_probed_h;
};

/// The end of each accepted step. For dense output it also has the step's length, and the start and
/// the terms of its `Interpolant`.
struct KeptSteps {
  Array t;
  Vector y;
  Array h;
  Vectors terms;
};

struct Progress {
  Array t;
  Footing footing;
  Array last_h;
  Array follows_rejection;
  Array next_jump;
  Samples samples;
  std::vector<EventLog> logs;
  Array attempts;
  /// Counted only if the problem `keeps_steps`.
  Array accepted;
  Array evaluations;
  Array is_running;
  Array status;
  /// Set after the last step.
  std::optional<KeptSteps> steps;
};

/// Steps until the end, a terminal event or a failure. `room` says how many occurrences of each
/// event to record. Without it they are only counted.
Progress run_steps(const Problem& problem, const Stepper& stepper,
                   const std::optional<std::vector<Size>>& room);

}  // namespace adjoin::integrate

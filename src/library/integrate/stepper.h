// What the time loop asks of a method: to attempt one step.
#pragma once

#include <memory>

#include "library/integrate/interpolant.h"
#include "library/integrate/step_size.h"

namespace adjoin::integrate {

/// The times between two jumps. The model is evaluated strictly within them, so that it does not
/// matter on which side its own comparison puts the time of a jump.
struct Segment {
  Array earliest;
  Array latest;

  /// The nearest time within, with the derivative of `t`.
  Array clamp(X t) const;
};

struct Step {
  Array t;
  /// Negative when time runs backwards. It may be zero.
  Array h;
  Vector y;
  /// What the method kept from the last step that was accepted, and that step's `h`.
  Vectors memory;
  Array last_h;
  Array follows_rejection;
  std::optional<Segment> segment;
  /// Whether the step is long enough to be rejected for the error of its derivatives.
  Array heeds_probe;

  /// For the model, at this fraction of the step.
  Array time(double fraction) const;
  Array time_at(X fraction) const;
};

struct Attempt {
  Vector y;
  Vectors memory;
  /// A `mean_square`. The step is accepted if it is at most 1.
  Array squared_error;
  /// The status to give if a shorter step is needed and there is none.
  Array trouble;
  Array evaluations;
  /// Emits the dense output, which most steps do not need.
  std::function<Interpolant()> interpolant;
  /// y' at the start, where the method knows it.
  std::optional<Vector> slope;
};

class Stepper {
 public:
  struct Facts {
    /// The error estimate is O(h^power).
    int power = 0;
    /// How many terms its `Interpolant` has.
    std::size_t terms = 0;
    /// Whether the steps must have just the lengths that SciPy gives them.
    bool follows_scipy = false;
    // The work for the dense output, and for an attempt.
    int interpolant_evaluations = 0;
    int jacobians = 0;
    int factorisations = 0;
  };

  Stepper() = default;
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;
  Stepper(Stepper&&) = delete;
  Stepper& operator=(Stepper&&) = delete;
  virtual ~Stepper() = default;

  virtual Facts facts() const = 0;
  /// The memory for a first step, where the model gives `f`.
  virtual Vectors first_memory(const Vector& f) const = 0;
  virtual Attempt attempt(const Step& step) const = 0;
  /// Whether the state is far from satisfying the algebraic equations.
  virtual Array is_inconsistent(X /*t*/, const Vector& /*y*/) const { return asarray(false); }
};

/// What a stepper works on. It must outlive the stepper.
struct Problem {
  Layout layout;
  Array t0;
  Array t1;
  /// 1, or -1 if time runs backwards.
  Array direction;
  Vector y0;
  Model model;
  Tolerance tolerance;
  /// Checked, and with times of the layout's type.
  Options<Leaves> options;
  /// Whether the results need every step.
  bool keeps_steps = false;
};

std::unique_ptr<Stepper> runge_kutta(const Problem& problem);
std::unique_ptr<Stepper> radau(const Problem& problem);
std::unique_ptr<Stepper> rosenbrock(const Problem& problem);

/// A status as a scalar.
Array code(Status status);

}  // namespace adjoin::integrate

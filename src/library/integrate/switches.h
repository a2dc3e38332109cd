// Gives a model that switches, as `where(y < 1, fast, slow)` does, the derivative of the time of
// the switch. All of this is dead code unless a derivative is taken.
//
// A step in which a decision has changed is searched for a jump of the model, and is cut off just
// after the first. If a perturbation delays the switch by d, the state has followed the old slope
// for d longer and the new one for d less. Those two moves are added. Their value is zero.
#pragma once

#include "library/integrate/stepper.h"

namespace adjoin::integrate {

/// A step that may have been cut off at a switch.
struct Cut {
  Array exists;
  /// The fractions of the step just before and just after the switch. Without one they are 1.
  Array before;
  Array after;
  /// The state at `after`, and the method's memory for the next step.
  Vector y;
  Vectors memory;
  /// Whether the model points at the switch from both sides.
  Array slides;
  /// Whether there is a switch whose derivative cannot be found, as then.
  Array is_refused;
};

class Switches {
 public:
  /// The arguments must outlive it.
  Switches(const Problem& problem, const Stepper& stepper);

  Cut cut(const Step& step, const Attempt& attempt, X is_accepted) const;
  /// Whether the solve must fail. It need not if a terminal event has ended it on the way.
  Array fails(const Cut& cut, X is_terminal) const;
  /// `curve.at(fraction)`. A polynomial across a jump has the slope of neither side, so in a step
  /// that is cut, the derivatives in `fraction` come from the model.
  Vector on_curve(const Step& step, const Interpolant& curve, const Cut& cut, X fraction) const;

 private:
  struct Point;
  struct Search;

  // These two give `whole` if there is no switch.
  Cut compare(const Step& step, const Attempt& attempt, const Cut& whole) const;
  /// Along `curve`, the decisions go from `levels` to `goals`.
  Cut search(const Step& step, const Interpolant& curve, X levels, X goals, const Cut& whole) const;

  Point point(const Step& step, const Interpolant& curve, X fraction) const;
  /// The rates at which the margins change, along the solution.
  Array rates(const Point& point) const;
  /// How far the solution moves from (t, y) in a time `h` whose value is zero.
  Vector move(X t, const Vector& y, X h) const;
  /// Examines one of the changes that are left.
  /// `slopes` are the model at the two ends of the curve.
  Search examine(const Step& step, const Interpolant& curve, X goals,
                 const std::pair<Vector, Vector>& slopes, Search search) const;
  Cut cross(const Step& step, const Interpolant& curve, X before, X after) const;
  /// The delay of this decision, whose margin changes at `rate`, and the move in that time.
  std::pair<Array, Vector> delay(const Point& point, X decision, X rate) const;

  const Problem* problem_;
  const Stepper* stepper_;
  /// Whether `rates` and `move` can be had. Otherwise every switch is refused.
  bool can_cross_ = false;
};

}  // namespace adjoin::integrate

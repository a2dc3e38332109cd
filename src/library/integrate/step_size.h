// Measures errors, and chooses the sizes of steps. Nothing here has a derivative.
#pragma once

#include "library/integrate/model.h"

namespace adjoin::integrate {

/// The inverse of the error that is allowed in each element of a step.
struct Scale {
  Vector of_state;
  /// The same for the probe's tangent (probe.h), if there can be one, and whether that is judged.
  std::optional<Vector> of_probe;
  Array is_probed;

  /// The error that counts: the state's, or what `probe_error` makes of `of_probe`.
  Array worse(X state_error, FunctionRef<Array(const Vector&)> probe_error) const;
};

class Tolerance {
 public:
  /// Without `may_be_probed` it emits nothing for derivatives.
  Tolerance(const Layout& layout, const Control& control, bool may_be_probed);

  /// For the state alone, near `y`.
  Vector scale(const Vector& y) const;
  /// For a step between these states. The probe is judged only if `heeds_probe`.
  Scale scale(const Vector& from, const Vector& to, X heeds_probe) const;
  /// The mean of the squares of `x * scale`.
  Array mean_square(const Vector& x, const Vector& scale) const;
  /// The worse of that for `x` and that for its probe.
  Array mean_square(const Vector& x, const Scale& scale) const;
  const Array& least_rtol() const { return least_rtol_; }

 private:
  Vector probe_scale(const Vector& from, const Vector& to) const;

  Vector rtol_;
  Vector atol_;
  Array least_rtol_;
  Array slack_;
  Array count_;
  bool may_be_probed_;
};

/// A shorter step would be lost in the rounding of `t`.
Array shortest_step(X t);

/// A length for the first step, by the rule of Hairer, Nørsett and Wanner. `f` is the slope at `t`,
/// `reach` is the signed distance to the end, and the error estimate is O(h^`power`).
Array first_step(FunctionRef<Vector(X, const Vector&)> model, const Tolerance& tolerance, int power,
                 X t, const Vector& y, const Vector& f, X reach);

/// By how much to scale a step whose error had this `mean_square`.
Array step_factor(X squared_error, int power);
/// The same to within a few percent, and tiny for NaN. The next step waits for it, and `exp` and
/// `log` take as long as all the stages of a small system.
Array rough_step_factor(X squared_error, int power);

}  // namespace adjoin::integrate

// What the solver sees of its own derivatives: the tangent along one irregular direction of all
// that is differentiated (autodiff/probes.h). With no derivative, code that uses it is dead.
#pragma once

#include "library/integrate/state.h"

namespace adjoin::integrate {

/// The tangent of `x`, which has no derivative. An element that is not finite counts as 0, since no
/// shorter step would mend it.
Array probe(X x);
Vector probe(const Vector& x);
/// Whether a derivative is taken of `x`. It is a constant by the time that code is made.
Array is_probed(const Vector& x);

}  // namespace adjoin::integrate

#include "library/integrate/stepper.h"

#include "library/primitives.h"

namespace adjoin::integrate {

Array Segment::clamp(X t) const {
  return library::with_value(t, clip(stop_gradient(t), earliest, latest));
}

Array Step::time(double fraction) const {
  if (fraction != 0) return time_at(fraction);
  return segment ? segment->clamp(t) : t;
}

Array Step::time_at(X fraction) const {
  const Array unclamped = t + (fraction * h);
  return segment ? segment->clamp(unclamped) : unclamped;
}

Array code(Status status) { return asarray(static_cast<int>(status), DType::i64); }

}  // namespace adjoin::integrate

#include "library/integrate/interpolant.h"

namespace adjoin::integrate {

Vector Interpolant::at(X fraction) const {
  const Array rest = 1 - fraction;
  Vector total = terms.back();
  for (std::size_t k = terms.size() - 1; k-- > 0;)
    total = add_multiple(terms[k], k % 2 == 0 ? rest : fraction, total);
  return add_multiple(start, fraction, total);
}

Vector Interpolant::slope_at_middle() const {
  // The factor s (1 - s) is flat there, so only the terms with one more s have a slope.
  std::vector<double> weights(terms.size());
  for (std::size_t k = 0; k < terms.size(); k += 2) weights[k] = 1.0 / static_cast<double>(1U << k);
  return combination(weights, terms);
}

}  // namespace adjoin::integrate

// `logaddexp` and `nextafter`, which the array API has among its element-wise functions.
#include "adjoin/elementwise.h"
#include "adjoin/manipulation.h"
#include "library/primitives.h"
#include "support/non_finite.h"

namespace adjoin {

using library::Leaves;
using library::with_derivative;
using library::X;

Array logaddexp(const Operand& a, const Operand& b) {
  return library::fused([&] {
    const trace::ElementType type = trace::promote_to_float(trace::common_type({a, b}));
    const Array x = library::widened(a, type);
    const Array y = library::widened(b, type);
    // Not `maximum` and `abs`, whose kinks would spoil the second derivative at a tie.
    const Array larger = where(x > y, x, y);
    const Array gap = where((x == y) & isinf(x), 0, where(x > y, y, x) - larger);
    return library::convert(larger + log1p(exp(gap)), type);
  });
}

Array nextafter(const Operand& a, const Operand& b) {
  const trace::ElementType type = trace::promote_to_float(trace::common_type({a, b}));
  return library::fused([&] {
    const Leaves both = broadcast_arrays({library::convert(a, type), library::convert(b, type)});
    const Array target = stop_gradient(both[1]);
    const auto step = [&](X x) {
      const Array bits = library::bitcast(abs(x), library::signed_bits(type.dtype));
      const Array grows = (x == 0) | ((x < target) == (x > 0));
      const Array magnitude = library::bitcast(bits + where(grows, 1, -1), type.dtype);
      const Array moved = copysign(magnitude, where(x == 0, target, x));
      const Array next = where(isnan(x) | isnan(target), not_a_number, moved);
      return library::convert(where(x == target, target, next), type);
    };
    return with_derivative(both[0], step, [](X /*x*/, X /*y*/, X dx) { return Array(dx); });
  });
}

}  // namespace adjoin

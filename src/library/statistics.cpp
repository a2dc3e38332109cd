#include "adjoin/statistics.h"

#include "adjoin/complex.h"
#include "adjoin/control.h"
#include "adjoin/creation.h"
#include "adjoin/elementwise.h"
#include "adjoin/indexing.h"
#include "adjoin/manipulation.h"
#include "adjoin/sorting.h"
#include "library/compose.h"
#include "library/norms.h"
#include "support/non_finite.h"

namespace adjoin {
namespace {

using library::ElementType;
using library::fused;
using library::Leaves;
using library::widened;

Array dispersion(const Array& x, const Axes& axes, KeepDims keep, double correction,
                 decltype(&library::variance) measure) {
  return fused([&] {
    const ElementType type = library::float_type(x);
    const Array freedom = Array(library::reduced_count(x, axes)) - correction;
    return library::convert(
        measure(widened(x, type), axes, keep, where(freedom > 0, freedom, not_a_number)), type);
  });
}

Array median_of_vector(const Array& x) {
  const Array sorted = sort(x);
  const Size count = sorted.size();
  const auto at = [&](const Size& position) { return sorted.at(position).get(not_a_number); };
  const Array low = at((count - 1) / 2);
  const Array high = at(count / 2);
  const Array middle = where(isinf(low + high), (low / 2) + (high / 2), (low + high) / 2);
  return middle * where(isnan(at(-1)), not_a_number, 1);
}

}  // namespace

Array var(const Operand& x, const Axes& axes, KeepDims keep, double correction) {
  if (trace::is_complex(x))
    return fused([&] {
      return var(real(x), axes, keep, correction) + var(imag(x), axes, keep, correction);
    });
  return dispersion(x, axes, keep, correction, library::variance);
}

Array std(const Operand& x, const Axes& axes, KeepDims keep, double correction) {
  if (trace::is_complex(x)) {
    return fused([&] {
      const Array freedom = Array(library::reduced_count(x, axes)) - correction;
      return norm(x - mean(x, axes, keepdims), axes, keep) /
             sqrt(where(freedom > 0, freedom, not_a_number));
    });
  }
  return dispersion(x, axes, keep, correction, library::deviation);
}

Array median(const Operand& x, const Axes& axes, KeepDims keep) {
  library::require_order("median", {x});
  return library::on_floats("median", {x}, [&](const Leaves& wide) {
    return library::reduce_vectors(wide[0], axes, keep,
                                   [](const Array& v) { return median_of_vector(v); });
  });
}

Array count_nonzero(const Operand& x, const Axes& axes, KeepDims keep) {
  return fused([&] { return sum(astype(x, DType::boolean), axes, keep); });
}

}  // namespace adjoin

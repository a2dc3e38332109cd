#include "adjoin/complex.h"
#include "adjoin/creation.h"
#include "adjoin/elementwise.h"
#include "adjoin/manipulation.h"
#include "library/complex/functions.h"

namespace adjoin {

Array make_complex(const Operand& real, const Operand& imaginary) {
  for (const Array& part : {real, imaginary}) trace::require_real(part, "make_complex");
  return library::fused([&] {
    const trace::ElementType whole =
        trace::promote_to_complex(trace::common_type({real, imaginary}));
    const trace::ElementType part{part_type(whole.dtype), whole.weak};
    const library::Leaves both =
        broadcast_arrays({library::convert(real, part), library::convert(imaginary, part)});
    return trace::from_parts(both[0], both[1]);
  });
}

Array real(const Operand& z) {
  return library::fused([&] { return trace::is_complex(z) ? trace::parts_of(z).first : +z; });
}

Array imag(const Operand& z) {
  return library::fused(
      [&] { return trace::is_complex(z) ? trace::parts_of(z).second : zeros_like(z); });
}

Array conj(const Operand& z) { return trace::is_complex(z) ? trace::conjugated({z}).front() : +z; }

Array angle(const Operand& z) {
  return library::fused([&] { return atan2(imag(z), real(z)); });
}

namespace complex_math {
namespace {

Parts parts_in(const Array& z, trace::ElementType type) {
  const auto [x, y] = trace::parts_of(library::convert(z, type));
  return {x, y};
}

Array joined(const Parts& z, trace::ElementType type) {
  return library::convert(make_complex(z.x, z.y), type);
}

}  // namespace

Array apply(const Array& z, Parts (*f)(const Parts&)) {
  const trace::ElementType type = trace::element_type(z);
  return library::fused([&] { return joined(f(parts_in(z, type)), type); });
}

Array apply(const Array& a, const Array& b, Parts (*f)(const Parts&, const Parts&)) {
  const trace::ElementType type = trace::common_type({a, b});
  // A real operand stays a scalar beside its array, so that its zeros take no memory.
  const auto parts = [&](const Array& z) {
    if (trace::is_complex(z)) return parts_in(z, type);
    const trace::ElementType part{part_type(type.dtype), type.weak};
    return Parts{library::convert(z, part), library::convert(0, part)};
  };
  return library::fused([&] { return joined(f(parts(a), parts(b)), type); });
}

}  // namespace complex_math
}  // namespace adjoin

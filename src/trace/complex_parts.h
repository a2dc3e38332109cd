// Complex arrays as real ones. The IR has no complex type, so every pass, both modes of
// differentiation and every back end serve complex numbers without knowing of them.
//
// Within a trace the parts are two values, which run in lanes without shuffles. At the edge of a
// program they are interleaved, as in NumPy and `std::complex`: c128[n] is f64[n, 2].
#pragma once

#include "trace/array_queries.h"

namespace adjoin::trace {

/// What a leaf has besides its values in the IR. It outlives the leaf's trace.
struct Form {
  bool weak = false;
  bool is_complex = false;

  friend bool operator==(const Form&, const Form&) = default;
};

using Forms = std::vector<Form>;

Forms forms_of(const Leaves& leaves);
Forms forms_of(const std::vector<ElementType>& types);
bool any_complex(const Leaves& leaves);

/// The two have one shape and one type, which is f32 or f64.
Array from_parts(const Array& real, const Array& imaginary);
std::pair<Array, Array> parts_of(const Array& z);

/// The leaves, with each complex one replaced by its two parts.
Leaves split(const Leaves& leaves);
/// The same, but by `forms`: a real leaf that should be complex is promoted, and a complex one that
/// should be real is left for the caller to refuse.
Leaves split_as(const Leaves& leaves, const Forms& forms);
Leaves join(const Leaves& parts, const Forms& forms);
/// The conjugate of each complex leaf. A cotangent in JAX's convention is the conjugate of the one
/// that the two parts have as reals.
Leaves conjugated(Leaves leaves);

/// A complex array's parts along a new last axis. A real array is itself.
Array interleaved(const Array& array);
ir::Type interleaved(ir::Type type);
Leaves interleaved(Leaves leaves);
Leaves from_interleaved(Leaves leaves, const Forms& forms);

/// Throws TypeError, which names `function`, if the array is complex.
void require_real(const Array& array, std::string_view function);

}  // namespace adjoin::trace

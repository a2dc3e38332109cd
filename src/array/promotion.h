// JAX's rules for mixing element types.
#pragma once

#include "support/dtype.h"

namespace adjoin::trace {

/// A weak type is that of a literal: it is i64, f64 or c128 until it is combined with a type that
/// is not weak, and then adopts that type.
struct ElementType {
  DType dtype = DType::f64;
  bool weak = false;

  friend bool operator==(const ElementType&, const ElementType&) = default;
};

/// Orders bool, integers, floats and complex numbers.
constexpr int category(DType dtype) {
  if (is_complex(dtype)) return 3;
  if (is_float(dtype)) return 2;
  return is_integer(dtype) ? 1 : 0;
}

ElementType promote(ElementType a, ElementType b);

/// The float type in which a function such as `exp` is computed. A complex type stays.
ElementType promote_to_float(ElementType type);

ElementType promote_to_complex(ElementType type);

/// Whether a value of type `from` may stand where a `to` is needed: it has that type, or is weak
/// and of no higher category.
bool adapts_to(ElementType from, DType to);

}  // namespace adjoin::trace

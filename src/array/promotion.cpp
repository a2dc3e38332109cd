#include "array/promotion.h"

#include <algorithm>

namespace adjoin::trace {
namespace {

ElementType promote_mixed_signs(DType signed_type, DType unsigned_type) {
  switch (unsigned_type) {
    case DType::u8: return {std::max(signed_type, DType::i16)};
    case DType::u16: return {std::max(signed_type, DType::i32)};
    case DType::u32: return {DType::i64};
    default: return {DType::f64, true};
  }
}

}  // namespace

ElementType promote(ElementType a, ElementType b) {
  if (is_complex(a.dtype) || is_complex(b.dtype))
    return promote_to_complex(promote({part_type(a.dtype), a.weak}, {part_type(b.dtype), b.weak}));
  if (category(a.dtype) != category(b.dtype)) return category(a.dtype) > category(b.dtype) ? a : b;
  if (a.weak) return b;
  if (b.weak || a == b) return a;
  const auto [first, second] = std::minmax(a.dtype, b.dtype);
  if (is_half(first) && is_half(second)) return {DType::f32};
  if (is_signed_integer(first) && is_unsigned_integer(second)) {
    return promote_mixed_signs(first, second);
  }
  return {second};
}

ElementType promote_to_float(ElementType type) {
  if (is_inexact(type.dtype)) return type;
  return {byte_size(type.dtype) == byte_size(DType::f64) ? DType::f64 : DType::f32, type.weak};
}

ElementType promote_to_complex(ElementType type) {
  return {complex_type(promote_to_float(type).dtype), type.weak};
}

bool adapts_to(ElementType from, DType to) {
  return from.dtype == to || (from.weak && category(from.dtype) <= category(to));
}

}  // namespace adjoin::trace

#include "adjoin/data_types.h"

#include <cmath>

#include "library/common.h"

namespace adjoin {
namespace {

FloatInfo float_info(int exponent_bits, int fraction_bits) {
  const int bias = (1 << (exponent_bits - 1)) - 1;
  const double eps = std::ldexp(1.0, -fraction_bits);
  const double largest = std::ldexp(2 - eps, bias);
  return {1 + exponent_bits + fraction_bits, eps, -largest, largest, std::ldexp(1.0, 1 - bias)};
}

}  // namespace

DType result_type(const std::vector<Array>& arrays, const std::vector<DType>& dtypes,
                  Location where) {
  detail::note(where);
  if (arrays.empty() && dtypes.empty()) {
    trace::reject(ErrorKind::value, "result_type was given nothing; pass an array or a type");
  }
  trace::ElementType type{DType::boolean};
  for (const Array& array : arrays) type = trace::promote(type, trace::element_type(array));
  for (const DType dtype : dtypes) type = trace::promote(type, {dtype});
  return type.dtype;
}

DType result_type(DType a, DType b) { return trace::promote({a}, {b}).dtype; }

bool can_cast(DType from, DType to) { return result_type(from, to) == to; }

bool isdtype(DType dtype, DTypeKind kind) {
  switch (kind) {
    case DTypeKind::boolean: return dtype == DType::boolean;
    case DTypeKind::signed_integer: return is_signed_integer(dtype);
    case DTypeKind::unsigned_integer: return is_unsigned_integer(dtype);
    case DTypeKind::integral: return is_integer(dtype);
    case DTypeKind::real_floating: return is_float(dtype);
    case DTypeKind::complex_floating: return is_complex(dtype);
    case DTypeKind::numeric: return dtype != DType::boolean;
  }
  return false;
}

FloatInfo finfo(DType dtype, Location where) {
  detail::note(where);
  switch (part_type(dtype)) {
    case DType::f16: return float_info(5, 10);
    case DType::bf16: return float_info(8, 7);
    case DType::f32: return float_info(8, 23);
    case DType::f64: return float_info(11, 52);
    default:
      trace::reject(ErrorKind::type, "finfo takes a float type, not {}; use aj::iinfo", dtype);
  }
}

IntegerInfo iinfo(DType dtype, Location where) {
  detail::note(where);
  if (!is_integer(dtype)) {
    trace::reject(ErrorKind::type, "iinfo takes an integer type, not {}; use aj::finfo", dtype);
  }
  return {static_cast<int>(8 * byte_size(dtype)), ir::Scalar::lowest(dtype).as_int(),
          static_cast<std::uint64_t>(ir::Scalar::highest(dtype).as_int())};
}

}  // namespace adjoin

#include "runtime/scalar.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "support/non_finite.h"

namespace adjoin::runtime {
namespace {

static_assert(std::endian::native == std::endian::little, "loads and stores use the low bytes");

std::uint16_t encode_bf16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  if (std::isnan(value)) return (bits >> 16) | 0x40;
  return (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
}

float decode_bf16(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

std::uint16_t encode_f16(float value) { return std::bit_cast<std::uint16_t>(_Float16(value)); }

float decode_f16(std::uint16_t bits) { return static_cast<float>(std::bit_cast<_Float16>(bits)); }

double round_to(DType dtype, double value) {
  if (dtype == DType::f64 || is_variable(dtype)) return value;
  const auto single = static_cast<float>(value);
  if (dtype == DType::f16) return decode_f16(encode_f16(single));
  if (dtype == DType::bf16) return decode_bf16(encode_bf16(single));
  return single;
}

template <class T>
T read(const void* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <class T>
void write(void* address, T value) {
  std::memcpy(address, &value, sizeof value);
}

}  // namespace

Scalar Scalar::from_double(DType dtype, double value) {
  if (is_float(dtype)) return {dtype, std::bit_cast<std::int64_t>(round_to(dtype, value))};
  if (dtype == DType::boolean) return from_bool(value != 0);
  if (std::isnan(value)) return {dtype, 0};
  if (value <= lowest(dtype).as_double()) return lowest(dtype);
  if (value >= highest(dtype).as_double()) return highest(dtype);
  if (dtype == DType::u64) return {dtype, static_cast<std::int64_t>(std::uint64_t(value))};
  return {dtype, static_cast<std::int64_t>(value)};
}

Scalar Scalar::from_int(DType dtype, std::int64_t value) {
  if (dtype == DType::f64 || is_variable(dtype)) {
    return from_double(dtype, static_cast<double>(value));
  }
  if (is_float(dtype)) return from_double(dtype, static_cast<float>(value));
  if (dtype == DType::boolean) return {dtype, value != 0 ? 1 : 0};
  const auto unused = 64 - (8 * byte_size(dtype));
  const std::uint64_t top = static_cast<std::uint64_t>(value) << unused;
  if (is_signed_integer(dtype)) return {dtype, static_cast<std::int64_t>(top) >> unused};
  return {dtype, static_cast<std::int64_t>(top >> unused)};
}

bool Scalar::is_nan() const { return is_float(dtype_) && std::isnan(as_double()); }

Scalar Scalar::lowest(DType dtype) {
  if (is_float(dtype)) return from_double(dtype, -infinity);
  return {dtype, is_signed_integer(dtype) ? ~highest(dtype).bits_ : 0};
}

Scalar Scalar::highest(DType dtype) {
  if (is_float(dtype)) return from_double(dtype, infinity);
  if (!is_signed_integer(dtype)) return from_int(dtype, -1);
  return {dtype, std::numeric_limits<std::int64_t>::max() >> (64 - 8 * byte_size(dtype))};
}

Scalar Scalar::load(DType dtype, const void* address) {
  if (is_variable(dtype)) return {dtype, read<std::int64_t>(address)};
  switch (dtype) {
    case DType::f64:
    case DType::i64:
    case DType::u64: return {dtype, read<std::int64_t>(address)};
    case DType::f32: return from_double(dtype, read<float>(address));
    case DType::f16: return from_double(dtype, decode_f16(read<std::uint16_t>(address)));
    case DType::bf16: return from_double(dtype, decode_bf16(read<std::uint16_t>(address)));
    default: break;
  }
  std::int64_t bits = 0;
  std::memcpy(&bits, address, byte_size(dtype));
  return from_int(dtype, bits);
}

void Scalar::store(void* address) const {
  switch (dtype_) {
    case DType::f32: write(address, static_cast<float>(as_double())); break;
    case DType::f16: write(address, encode_f16(static_cast<float>(as_double()))); break;
    case DType::bf16: write(address, encode_bf16(static_cast<float>(as_double()))); break;
    default: std::memcpy(address, &bits_, byte_size(dtype_));
  }
}

Scalar Scalar::cast(DType dtype) const {
  if (is_float(dtype_)) return from_double(dtype, as_double());
  if (dtype_ == DType::u64 && is_float(dtype)) {
    const auto value = static_cast<std::uint64_t>(bits_);
    return from_double(dtype, dtype == DType::f64 ? as_double() : static_cast<float>(value));
  }
  return from_int(dtype, bits_);
}

}  // namespace adjoin::runtime

#pragma once

#include <bit>
#include <cstdint>

#include "support/dtype.h"

namespace adjoin::runtime {

/// One element of any type. Floats are held as a double and integers in 64 bits, always already
/// rounded or wrapped to `dtype`.
class Scalar {
 public:
  Scalar() = default;

  /// Converts as `cast` does: floats round to nearest (halves by way of f32), a float becomes an
  /// integer by truncating and saturating (NaN gives 0), and integers wrap.
  static Scalar from_double(DType dtype, double value);
  static Scalar from_int(DType dtype, std::int64_t value);
  static Scalar from_bool(bool value) { return from_int(DType::boolean, value ? 1 : 0); }
  /// -inf and +inf for floats.
  static Scalar lowest(DType dtype);
  static Scalar highest(DType dtype);

  static Scalar load(DType dtype, const void* address);
  void store(void* address) const;

  Scalar cast(DType dtype) const;

  DType dtype() const { return dtype_; }
  double as_double() const;
  bool is_nan() const;
  /// For integers and bool. A u64 comes back as its bit pattern.
  std::int64_t as_int() const { return bits_; }
  /// The bit pattern, for hashing and comparing values of one type. It tells -0.0 from 0.0.
  std::int64_t bits() const { return bits_; }

  friend bool operator==(const Scalar&, const Scalar&) = default;

 private:
  Scalar(DType dtype, std::int64_t bits) : dtype_(dtype), bits_(bits) {}

  DType dtype_ = DType::f64;
  std::int64_t bits_ = 0;
};

inline double Scalar::as_double() const {
  if (is_float(dtype_)) return std::bit_cast<double>(bits_);
  if (dtype_ == DType::u64) return static_cast<double>(static_cast<std::uint64_t>(bits_));
  return static_cast<double>(bits_);
}

}  // namespace adjoin::runtime

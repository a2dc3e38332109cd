#include "adjoin/bits.h"

#include "library/numpy/common.h"

namespace adjoin {
namespace {

DType unsigned_bits(DType dtype) {
  return static_cast<DType>(static_cast<int>(library::signed_bits(dtype)) -
                            static_cast<int>(DType::i8) + static_cast<int>(DType::u8));
}

/// The last axis in groups of `size`, along a new axis.
Array in_groups(X x, std::int64_t size) {
  std::vector<Size> shape = sizes_of(x);
  shape.back() = checked(
      shape.back() / size, Array(shape.back()) % size == 0,
      "the last axis does not hold a whole number of elements of the wider type; pad or slice it");
  shape.emplace_back(size);
  return reshape(x, shape);
}

/// The inverse of `in_groups`.
Array ungrouped(X x) {
  std::vector<Size> shape = sizes_of(x);
  shape.pop_back();
  shape.back() = shape.back() * x.shape(-1);
  return reshape(x, shape);
}

/// The bytes of unsigned integers as those of another width, with the lowest first.
Array regrouped(X words, DType to) {
  const std::int64_t have = byte_size(words.dtype());
  const std::int64_t want = byte_size(to);
  if (have == want) return words;
  if (have > want)
    return ungrouped(astype(expand_dims(words, -1) >> (iota(have / want) * (8 * want)), to));
  return astype(
      sum(astype(in_groups(words, want / have), to) << (iota(want / have) * (8 * have)), -1), to);
}

/// `bitcast` between real types.
Array real_bitcast(X x, DType to) {
  if (x.dtype() == to) return asarray(x);
  const DType from = unsigned_bits(x.dtype());
  const Array words =
      x.dtype() == DType::boolean ? astype(x, from) : library::bitcast(stop_gradient(x), from);
  const Array resized = regrouped(words, unsigned_bits(to));
  return to == DType::boolean ? resized != 0 : library::bitcast(resized, to);
}

/// How far each of eight bits is from a byte's lowest.
Array bit_places(BitOrder order) {
  return astype(order == BitOrder::big ? 7 - iota(8) : iota(8), DType::u8);
}

constexpr int f64_fraction_bits = 52;
constexpr int f64_bias = 1023;

Array two_to_the(X exponent) {
  return library::bitcast((exponent + f64_bias) << f64_fraction_bits, DType::f64);
}

/// The exponent that `frexp` gives for an f64.
Array binary_exponent(X x) {
  constexpr int lift = 64;
  const Array is_subnormal = abs(x) < std::numeric_limits<double>::min();
  const Array bits = library::bitcast(abs(where(is_subnormal, x * 0x1p64, x)), DType::i64);
  return where(isfinite(x) & (x != 0),
               (bits >> f64_fraction_bits) - (f64_bias - 1) - where(is_subnormal, lift, 0), 0);
}

}  // namespace

Array bitcast(const Operand& x, DType dtype) {
  if (x.dtype() == dtype) return asarray(x);
  if (x.ndim() == 0 && byte_size(x.dtype()) != byte_size(dtype)) {
    reject(ErrorKind::shape,
           "a scalar of {} cannot be viewed as {}, whose width differs; add an axis with "
           "aj::expand_dims",
           x.dtype(), dtype);
  }
  return fused([&] {
    Array result = library::with_leading_axes(x, 1);
    if (trace::is_complex(x)) result = ungrouped(stack({real(result), imag(result)}, -1));
    result = real_bitcast(result, part_type(dtype));
    if (is_complex(dtype)) {
      const Array pairs = in_groups(result, 2);
      result = make_complex(pairs(ellipsis, 0), pairs(ellipsis, 1));
    }
    return x.ndim() == 0 ? result(0) : result;
  });
}

Array bitwise_count(const Operand& x) {
  if (x.dtype() != DType::boolean) library::require_integers(x, "the operand of bitwise_count");
  return fused([&] {
    // Sums of neighbouring bits, then of pairs, then of fours, and then of all bytes.
    Array v = astype(abs(widened(x, library::total_type(x))), DType::u64);
    v = v - ((v >> 1) & 0x5555555555555555);
    v = (v & 0x3333333333333333) + ((v >> 2) & 0x3333333333333333);
    v = (v + (v >> 4)) & 0x0f0f0f0f0f0f0f0f;
    return astype((v * 0x0101010101010101) >> 56, DType::u8);
  });
}

Array packbits(const Operand& x, std::optional<int> axis, BitOrder order) {
  if (x.dtype() != DType::boolean) library::require_integers(x, "the operand of packbits");
  return fused([&] {
    const Array bits = astype((axis ? moveaxis(x, *axis, -1) : ravel(x)) != 0, DType::u8);
    const Size bytes = (bits.shape(-1) + 7) / 8;
    const Array groups = bits.at(ellipsis, reshape(iota(bytes * 8), {bytes, 8})).get(0);
    return moveaxis(astype(sum(groups << bit_places(order), -1), DType::u8), -1, axis.value_or(0));
  });
}

Array unpackbits(const Operand& x, std::optional<int> axis, const std::optional<Size>& count,
                 BitOrder order) {
  if (x.dtype() != DType::u8) {
    reject(ErrorKind::type,
           "unpackbits takes u8, not {}; convert it with aj::astype or aj::bitcast", x.dtype());
  }
  return fused([&] {
    const Array bytes = axis ? moveaxis(x, *axis, -1) : ravel(x);
    Array bits = ungrouped((expand_dims(bytes, -1) >> bit_places(order)) & 1);
    if (count) {
      const Array wanted = where(*count < 0, *count + bits.shape(-1), *count);
      const Size size =
          checked(wanted, wanted >= 0,
                  "unpackbits cannot leave off more bits than there are; raise the count");
      bits = bits.at(ellipsis, iota(size)).get(0);
    }
    return moveaxis(bits, -1, axis.value_or(0));
  });
}

std::pair<Array, Array> frexp(const Operand& x) {
  library::require_real(x, "frexp");
  return library::fused_pair([&] {
    const Array number = library::convert(x, library::float_type(x));
    const Array exponent = binary_exponent(astype(stop_gradient(number), DType::f64));
    return std::pair(ldexp(number, -exponent), astype(exponent, DType::i32));
  });
}

Array ldexp(const Operand& x, const Operand& exponent) {
  library::require_real(x, "ldexp");
  return fused([&] {
    // The power may be out of range where the result is not, so it comes as three factors. The long
    // strides come last: if one follows a product that rounded, it leaves only zero.
    constexpr int stride = 1000;
    const Array total = clip(library::as_positions(exponent, "the exponent of ldexp"),
                             1 - (3 * stride), (3 * stride) - 1);
    const auto long_stride = [&](int number) {
      return where(abs(total) >= number * stride, sign(total) * stride, 0);
    };
    const Array rest = total - long_stride(1) - long_stride(2);
    const Array scaled = astype(x, DType::f64) * two_to_the(rest) * two_to_the(long_stride(1)) *
                         two_to_the(long_stride(2));
    return library::convert(scaled, library::float_type(x));
  });
}

Array spacing(const Operand& x) {
  library::require_real(x, "spacing");
  return fused([&] {
    const Array number = library::convert(stop_gradient(x), library::float_type(x));
    return nextafter(number, where(number < 0, -infinity, infinity)) - number;
  });
}

}  // namespace adjoin

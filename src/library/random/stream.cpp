// A counter-based generator: element i of an array depends only on the key and on i, so drawing is
// pure and fuses with its consumer. The numbers must never change; tests/library/random_test.cpp
// checks that.
#include <cmath>
#include <numbers>

#include "adjoin/complex.h"
#include "adjoin/control.h"
#include "adjoin/creation.h"
#include "adjoin/data_types.h"
#include "adjoin/elementwise.h"
#include "adjoin/indexing.h"
#include "adjoin/manipulation.h"
#include "adjoin/reductions.h"
#include "adjoin/sorting.h"
#include "library/random/blocks.h"

namespace adjoin::random {
namespace {

bool is_number(X x, double number) {
  const std::optional<runtime::Scalar> known = trace::constant_scalar(x);
  return known && known->as_double() == number;
}

/// From `low` up to `high`, which is left out even where rounding would reach it.
Array scaled_between(X unit, X low, X high) {
  // Halving keeps the width finite.
  const Array scale = astype(where(isinf(high - low), 2, 1), unit.dtype());
  const Array start = low / scale;
  const Array x = ((unit * broadcast_to((high / scale) - start, unit.shape())) + start) * scale;
  const Array last = nextafter(stop_gradient(high), stop_gradient(low));
  const Array is_past = where(low<high, x> last, x < last);
  return where(is_past, last + (x - stop_gradient(x)), x);
}

Words words_of_scalar(X integer, std::string_view function) {
  library::require_scalar(integer, function);
  library::require_integers(integer, fmt::format("the argument of {}", function));
  return Words::of_integer(integer);
}

/// Whether each range is non-empty and fits in `dtype`.
Array is_valid_range(X minval, X maxval, DType dtype) {
  const IntegerInfo limits = iinfo(dtype);
  const auto widest = [](X x) { return library::convert(x, {library::total_type(x).dtype}); };
  const Array low = widest(minval);
  const Array high = widest(maxval);
  // Comparing an i64 with a u64 would round both.
  const auto is_less = [](X a, X b) {
    return where((a < 0) == (b < 0), astype(a, DType::u64) < astype(b, DType::u64), a < 0);
  };
  const Array highest = array(std::array{limits.max})(0);
  return all(is_less(low, high) & !is_less(low, limits.min) & !is_less(highest, high - 1));
}

/// Shuffles by sorting on 32 random bits. Ties keep their order, so long arrays take several
/// rounds.
Array shuffled_positions(X key, const Size& count) {
  const auto shuffle = [&](X /*round*/, const std::pair<Array, Array>& state) {
    const Array keys = split(state.first);
    return std::pair(keys(0), state.second(argsort(bits(keys(1), count, DType::u32))));
  };
  const Array rounds = ceil(3 * log(maximum(count, 1)) / std::log(0x1p32 - 1));
  const std::pair first(Words::of_key(key).as_key(), asarray(library::iota(count)));
  return fori_loop(0, astype(rounds, DType::i64), shuffle, first).second;
}

}  // namespace

Array key(const Operand& seed) {
  return fused([&] { return words_of_scalar(seed, "key").as_key(); });
}

Array split(const Operand& key, const Shape& shape) {
  return draw(key, shape, [](const Words& block) { return block.as_key(); });
}

Array fold_in(const Operand& key, const Operand& data) {
  return fused(
      [&] { return threefry(Words::of_key(key), words_of_scalar(data, "fold_in")).as_key(); });
}

Array key_data(const Operand& keys) {
  if (keys.dtype() != DType::u32 || keys.ndim() == 0) {
    reject(ErrorKind::type, "keys are u32[..., 2], not {}; make one with aj::random::key",
           trace::type_of(keys));
  }
  return library::with_size(keys, -1, 2, "an array of keys");
}

Array wrap_key_data(const Operand& words) { return key_data(words); }

Array clone(const Operand& key) { return key_data(key); }

Array bits(const Operand& key, const Shape& shape, DType dtype) {
  require_dtype(is_unsigned_integer(dtype), "bits", "unsigned integers", dtype);
  return draw(key, shape, [&](const Words& block) { return block.as_bits(dtype); });
}

Array uniform(const Operand& key, const Shape& shape, DType dtype, const Operand& minval,
              const Operand& maxval) {
  require_dtype(is_float(dtype), "uniform", "floats", dtype);
  return fused([&] {
    Array unit = draw(key, shape, [&](const Words& x) { return unit_interval(x, dtype); });
    if (is_number(minval, 0) && is_number(maxval, 1)) return unit;
    return scaled_between(unit, asarray(minval, dtype), asarray(maxval, dtype));
  });
}

Array normal(const Operand& key, const Shape& shape, DType dtype) {
  if (dtype == DType::c64 || dtype == DType::c128) {
    return fused([&] {
      const Array keys = split(key);
      const DType part = dtype == DType::c64 ? DType::f32 : DType::f64;
      return make_complex(normal(keys(0), shape, part) / std::numbers::sqrt2,
                          normal(keys(1), shape, part) / std::numbers::sqrt2);
    });
  }
  const DType working = working_type("normal", dtype);
  return draw(key, shape,
              [&](const Words& block) { return astype(standard_normal(block, working), dtype); });
}

Array bernoulli(const Operand& key, const Operand& p) { return bernoulli(key, p, p.shape()); }

Array bernoulli(const Operand& key, const Operand& p, const Shape& shape) {
  return fused([&] {
    const Array chance = library::widened(p, library::float_type(p));
    return uniform(key, shape, chance.dtype()) < broadcast_to(chance, shape);
  });
}

Array randint(const Operand& key, const Shape& shape, const Operand& minval, const Operand& maxval,
              DType dtype) {
  require_dtype(is_integer(dtype), "randint", "integers", dtype);
  for (const Array& bound : {minval, maxval})
    library::require_integers(bound, "a bound of randint");
  const DType word = byte_size(dtype) == 8 ? DType::u64 : DType::u32;
  return fused([&] {
    const Array zero = library::checked(
        0, is_valid_range(minval, maxval, dtype),
        "randint needs minval < maxval, and a type that holds the numbers between; change one");
    const Array low = astype(minval, DType::u64) + zero;
    const Array span = astype(maxval, DType::u64) - low;
    const Array keys = split(key);
    const auto remainder_of = [&](X bits_key) {
      return astype(bits(bits_key, shape, word), DType::u64) % broadcast_to(span, shape);
    };
    // Reduces a random number of two words modulo the span. Beyond a span of 2^32 the upper word's
    // weight wraps to zero, which leaves a bias of span / 2^64.
    const Array half_word = asarray(1, DType::u64) << (4 * byte_size(word));
    const Array weight = square(half_word % span) % span;
    const Array offset = (remainder_of(keys(0)) * weight) + remainder_of(keys(1));
    return astype(low + (offset % span), dtype);
  });
}

Array permutation(const Operand& key, const Operand& x, int axis) {
  return fused([&] {
    if (x.ndim() == 0) return shuffled_positions(key, Size(x));
    return take(x, shuffled_positions(key, x.shape(axis)), axis);
  });
}

}  // namespace adjoin::random

// A counter-based generator: element i of an array depends only on the key and on i, so drawing is
// pure and fuses with its consumer. The numbers must never change; tests/library/random_test.cpp
// checks that.
#include "adjoin/random.h"

#include <atomic>
#include <cmath>

#include "adjoin/control.h"
#include "adjoin/creation.h"
#include "adjoin/data_types.h"
#include "adjoin/elementwise.h"
#include "adjoin/indexing.h"
#include "adjoin/manipulation.h"
#include "adjoin/reductions.h"
#include "adjoin/sorting.h"
#include "library/compose.h"
#include "library/special/normal.h"

namespace adjoin::random {
namespace {

using library::fused;
using library::Leaves;
using library::reject;
using X = const Array&;

/// Two u32 scalars: a key, a counter or a block of output.
struct Words {
  Array high;
  Array low;

  static Words of_integer(X integer) {
    const Array wide = astype(integer, DType::u64);
    return {astype(wide >> 32, DType::u32), astype(wide, DType::u32)};
  }

  static Words of_key(X key) {
    const ir::Type type = trace::type_of(key);
    if (type.dtype != DType::u32 || !trace::may_be_equal(type.dims, {2})) {
      reject(type.dtype == DType::u32 ? ErrorKind::shape : ErrorKind::type,
             "a random key is u32[2], not {}; make one with aj::random::key, and map over several "
             "with aj::vmap",
             type);
    }
    const Array pair = library::with_size(key, 0, 2, "a random key");
    return {pair(0), pair(1)};
  }

  Array as_key() const { return stack({high, low}); }

  Array as_bits(DType dtype) const {
    if (byte_size(dtype) < 8) return astype(high ^ low, dtype);
    return astype((astype(high, DType::u64) << 32) | astype(low, DType::u64), dtype);
  }
};

/// Threefry-2x32 with 20 rounds (Salmon, Moraes, Dror and Shaw, 2011). It needs only 32-bit sums,
/// shifts and xor, which every SIMD unit has.
Words threefry(const Words& key, const Words& counter) {
  constexpr std::array rotations = {13, 15, 26, 6, 17, 29, 16, 24};
  constexpr int parity = 0x1BD11BDA;
  const std::array schedule = {key.high, key.low, key.high ^ key.low ^ parity};
  Words x{counter.high + schedule[0], counter.low + schedule[1]};
  for (int round = 0; round < 20; ++round) {
    const int rotation = rotations[round % rotations.size()];
    x.high += x.low;
    x.low = ((x.low << rotation) | (x.low >> (32 - rotation))) ^ x.high;
    if (round % 4 != 3) continue;
    const int injection = (round / 4) + 1;
    x.high += schedule[injection % 3];
    x.low += schedule[(injection + 1) % 3] + injection;
  }
  return x;
}

/// An array of `element(block)` for successive blocks of the key's stream, in row-major order.
Array draw(X key, const Shape& shape, library::FunctionRef<Array(const Words&)> element) {
  return fused([&] {
    const Words words = Words::of_key(key);
    const auto at = [&](const Leaves& indices) {
      Array position = 0;
      for (std::size_t axis = 0; axis < indices.size(); ++axis) {
        position = (position * shape[axis]) + indices[axis];
      }
      return Leaves{element(threefry(words, Words::of_integer(position)))};
    };
    return library::tabulate_shape(shape, at).front();
  });
}

/// A float in [0, 1). Random fraction bits with the exponent of 1.0 give a number in [1, 2).
Array unit_interval(const Words& block, DType dtype) {
  const FloatInfo format = finfo(dtype);
  const int fraction_bits = -std::ilogb(format.eps);
  const DType source = dtype == DType::f64   ? DType::u64
                       : dtype == DType::f32 ? DType::u32
                       : dtype == DType::f16 ? DType::u16
                                             : DType::u8;
  const DType bits = library::signed_bits(dtype);
  const Array fraction = block.as_bits(source) >> (iinfo(source).bits - fraction_bits);
  const Array one = library::bitcast(asarray(1, dtype), bits);
  return library::bitcast(astype(fraction, bits) | one, dtype) - 1;
}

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

void require_dtype(bool holds, std::string_view function, std::string_view kind, DType dtype) {
  if (holds) return;
  reject(ErrorKind::type, "{} gives {}, not {}; convert its result with aj::astype", function, kind,
         dtype);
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
  require_dtype(is_float(dtype), "normal", "floats", dtype);
  const DType working = is_half(dtype) ? DType::f32 : dtype;
  return draw(key, shape, [&](const Words& block) {
    // Strictly between -1 and 1, so the result is finite.
    const Array centred = (2 * unit_interval(block, working)) - (1 - (finfo(working).eps / 2));
    return astype(special::normal_quantile(centred, 0.5 * (1 - abs(centred))), dtype);
  });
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

struct Generator::State {
  std::array<std::uint32_t, 2> seed;
  std::atomic<std::int64_t> draws = 0;
};

Generator::Generator(std::uint64_t seed, std::int64_t draws) : state_(std::make_shared<State>()) {
  state_->seed = {static_cast<std::uint32_t>(seed >> 32), static_cast<std::uint32_t>(seed)};
  state_->draws = draws;
}

std::int64_t Generator::draws(Location where) const {
  trace::require_no_trace("a generator's draws would be counted", where);
  return state_->draws;
}

Array Generator::key(Location where) const {
  const auto reserve = [state = state_](const detail::Leaves&) {
    return detail::flatten<Array>(state->draws.fetch_add(1));
  };
  const Array number =
      detail::io_callback(reserve, detail::flatten<Array>(std::int64_t{0}), {}, where,
                          "random.Generator", fmt::to_string(fmt::ptr(state_.get())))[0];
  return fold_in(array(state_->seed), number);
}

Array Generator::uniform(const Shape& shape, DType dtype, Location where) const {
  return random::uniform(key(where), shape, dtype);
}

Array Generator::uniform(const Shape& shape, DType dtype, const Operand& minval,
                         const Operand& maxval) const {
  return random::uniform(key(), shape, dtype, minval, maxval);
}

Array Generator::normal(const Shape& shape, DType dtype, Location where) const {
  return random::normal(key(where), shape, dtype);
}

Array Generator::bernoulli(const Operand& p) const { return random::bernoulli(key(), p); }

Array Generator::bernoulli(const Operand& p, const Shape& shape) const {
  return random::bernoulli(key(), p, shape);
}

Array Generator::randint(const Shape& shape, const Operand& minval, const Operand& maxval,
                         DType dtype) const {
  return random::randint(key(), shape, minval, maxval, dtype);
}

Array Generator::permutation(const Operand& x, int axis) const {
  return random::permutation(key(), x, axis);
}

}  // namespace adjoin::random

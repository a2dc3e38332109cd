// Random numbers. A key is a u32 array of shape {2}, and the same key gives the same numbers, in
// every release. The generator is Threefry-2x32 with 20 rounds, laid out as in JAX.
#pragma once

#include <memory>

#include "adjoin/array.h"

namespace adjoin::random {

/// From an integer scalar.
Array key(const Operand& seed);
/// New keys, along leading axes of that shape.
Array split(const Operand& key, const Shape& shape = Shape(2));
/// A new key for each value of the integer scalar `data`.
Array fold_in(const Operand& key, const Operand& data);

/// Uniform over an unsigned type.
Array bits(const Operand& key, const Shape& shape = {}, DType dtype = DType::u64);
/// From `minval` up to `maxval`, which broadcast to `shape` and are differentiable.
Array uniform(const Operand& key, const Shape& shape = {}, DType dtype = DType::f64,
              const Operand& minval = Operand(0, {}), const Operand& maxval = Operand(1, {}));
Array normal(const Operand& key, const Shape& shape = {}, DType dtype = DType::f64);
/// True with probability `p`. Without a shape, it has that of `p`.
Array bernoulli(const Operand& key, const Operand& p = Operand(0.5, {}));
Array bernoulli(const Operand& key, const Operand& p, const Shape& shape);
/// From `minval` up to but not including `maxval`.
Array randint(const Operand& key, const Shape& shape, const Operand& minval, const Operand& maxval,
              DType dtype = DType::i64);
/// `x` shuffled along an axis. An integer scalar stands for `arange(x)`.
Array permutation(const Operand& key, const Operand& x, int axis = 0);

/// A source of fresh numbers, also inside compiled code. Draw number i uses `fold_in(key(seed),
/// i)`; only taking i is an effect. Copies share the count, and any thread may draw.
class Generator {
 public:
  /// Starts as if `draws` draws had already been made, for resuming from a checkpoint.
  explicit Generator(std::uint64_t seed, std::int64_t draws = 0);

  /// The number of draws so far. A checkpoint needs this and the seed.
  std::int64_t draws(Location where = Location::current()) const;

  /// One draw, for use with the functions above.
  Array key(Location where = Location::current()) const;

  Array uniform(const Shape& shape = {}, DType dtype = DType::f64,
                Location where = Location::current()) const;
  Array uniform(const Shape& shape, DType dtype, const Operand& minval,
                const Operand& maxval) const;
  Array normal(const Shape& shape = {}, DType dtype = DType::f64,
               Location where = Location::current()) const;
  Array bernoulli(const Operand& p) const;
  Array bernoulli(const Operand& p, const Shape& shape) const;
  Array randint(const Shape& shape, const Operand& minval, const Operand& maxval,
                DType dtype = DType::i64) const;
  Array permutation(const Operand& x, int axis = 0) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace adjoin::random

// Random numbers. A key is a u32 array of shape {2}, and the same key gives the same numbers, in
// every release. The generator is Threefry-2x32 with 20 rounds, laid out as in JAX.
#pragma once

#include <memory>
#include <optional>

#include "adjoin/array.h"

namespace adjoin::random {

/// From an integer scalar.
Array key(const Operand& seed);
/// New keys, along leading axes of that shape.
Array split(const Operand& key, const Shape& shape = Shape(2));
/// A new key for each value of the integer scalar `data`.
Array fold_in(const Operand& key, const Operand& data);
/// A key is a plain array, so these three only check theirs. They are for code written for JAX.
Array key_data(const Operand& keys);
Array wrap_key_data(const Operand& words);
Array clone(const Operand& key);

/// Uniform over an unsigned type.
Array bits(const Operand& key, const Shape& shape = {}, DType dtype = DType::u64);
/// From `minval` up to `maxval`, which broadcast to `shape` and are differentiable.
Array uniform(const Operand& key, const Shape& shape = {}, DType dtype = DType::f64,
              const Operand& minval = Operand(0, {}), const Operand& maxval = Operand(1, {}));
/// A complex number has a variance of 1/2 in each part.
Array normal(const Operand& key, const Shape& shape = {}, DType dtype = DType::f64);
/// True with probability `p`. Without a shape, it has that of `p`.
Array bernoulli(const Operand& key, const Operand& p = Operand(0.5, {}));
Array bernoulli(const Operand& key, const Operand& p, const Shape& shape);
/// From `minval` up to but not including `maxval`.
Array randint(const Operand& key, const Shape& shape, const Operand& minval, const Operand& maxval,
              DType dtype = DType::i64);
/// `x` shuffled along an axis. An integer scalar stands for `arange(x)`.
Array permutation(const Operand& key, const Operand& x, int axis = 0);

// Below, the parameters broadcast to `shape`, and an empty shape stands for theirs. Draws of floats
// can be differentiated in them, and are NaN if one is out of range.

/// With a mean of 1.
Array exponential(const Operand& key, const Shape& shape = {}, DType dtype = DType::f64);
/// The standard Gumbel distribution, of maxima.
Array gumbel(const Operand& key, const Shape& shape = {}, DType dtype = DType::f64);
/// With the density exp(-|x|) / 2.
Array laplace(const Operand& key, const Shape& shape = {}, DType dtype = DType::f64);
/// With the sigmoid as its distribution function.
Array logistic(const Operand& key, const Shape& shape = {}, DType dtype = DType::f64);
/// With the density 1 / (pi (1 + x^2)).
Array cauchy(const Operand& key, const Shape& shape = {}, DType dtype = DType::f64);
/// The length of a standard normal vector of three elements.
Array maxwell(const Operand& key, const Shape& shape = {}, DType dtype = DType::f64);
/// -1 or 1.
Array rademacher(const Operand& key, const Shape& shape = {}, DType dtype = DType::i64);
/// exp(sigma * normal).
Array lognormal(const Operand& key, const Operand& sigma = Operand(1, {}), const Shape& shape = {},
                DType dtype = DType::f64);
/// With the density b / x^(b + 1), from 1 up.
Array pareto(const Operand& key, const Operand& b, const Shape& shape = {},
             DType dtype = DType::f64);
/// The length of a normal vector of two elements with that deviation.
Array rayleigh(const Operand& key, const Operand& scale, const Shape& shape = {},
               DType dtype = DType::f64);
/// With the upper tail exp(-(x / scale)^concentration).
Array weibull_min(const Operand& key, const Operand& scale, const Operand& concentration,
                  const Shape& shape = {}, DType dtype = DType::f64);
/// With a density that rises from `left` to `mode`, and falls to `right`.
Array triangular(const Operand& key, const Operand& left, const Operand& mode, const Operand& right,
                 const Shape& shape = {}, DType dtype = DType::f64);
/// Standard normal values strictly between the bounds, which may be far out or infinite.
Array truncated_normal(const Operand& key, const Operand& lower, const Operand& upper,
                       const Shape& shape = {}, DType dtype = DType::f64);
/// The inverse Gaussian distribution, with a shape parameter of 1.
Array wald(const Operand& key, const Operand& mean, const Shape& shape = {},
           DType dtype = DType::f64);
/// loc + scale * rademacher * maxwell. The parameters' axes come after those of `shape`.
Array double_sided_maxwell(const Operand& key, const Operand& loc, const Operand& scale,
                           const Shape& shape = {}, DType dtype = DType::f64);

// The derivative of these in a shape parameter is that of the quantile at a fixed probability.

/// With the density x^(a - 1) exp(-x) / gamma(a).
Array gamma(const Operand& key, const Operand& a, const Shape& shape = {},
            DType dtype = DType::f64);
/// The logarithm of `gamma`, which does not underflow for a small a.
Array loggamma(const Operand& key, const Operand& a, const Shape& shape = {},
               DType dtype = DType::f64);
/// With a density that goes as x^(a - 1) (1 - x)^(b - 1).
Array beta(const Operand& key, const Operand& a, const Operand& b, const Shape& shape = {},
           DType dtype = DType::f64);
/// Shares that add up to 1 along the last axis of `alpha`, which comes after `shape`.
Array dirichlet(const Operand& key, const Operand& alpha, const Shape& shape = {},
                DType dtype = DType::f64);
/// Chi-squared, with `df` degrees of freedom.
Array chisquare(const Operand& key, const Operand& df, const Shape& shape = {},
                DType dtype = DType::f64);
/// Student's t, with `df` degrees of freedom.
Array t(const Operand& key, const Operand& df, const Shape& shape = {}, DType dtype = DType::f64);
/// Fisher's F, with those degrees of freedom.
Array f(const Operand& key, const Operand& dfnum, const Operand& dfden, const Shape& shape = {},
        DType dtype = DType::f64);
/// With a density that goes as exp(-|x|^p).
Array generalized_normal(const Operand& key, const Operand& p, const Shape& shape = {},
                         DType dtype = DType::f64);

// These have no derivative, and `dtype` may be a signed integer or a float.

/// The number of trials up to the first success, or -1 unless 0 < p <= 1.
Array geometric(const Operand& key, const Operand& p, const Shape& shape = {},
                DType dtype = DType::i64);
/// Counts with the mean `lam`, or -1 unless that is finite and at least 0.
Array poisson(const Operand& key, const Operand& lam, const Shape& shape = {},
              DType dtype = DType::i64);
/// The successes in n trials. Bad parameters give NaN, or -1 in an integer type.
Array binomial(const Operand& key, const Operand& n, const Operand& p, const Shape& shape = {},
               DType dtype = DType::f64);
/// The counts of n trials along the last axis of `p`, which `shape` includes.
Array multinomial(const Operand& key, const Operand& n, const Operand& p, const Shape& shape = {},
                  DType dtype = DType::f64);
/// Positions along an axis, with the probabilities softmax(logits). `shape` ends with the other
/// axes. Without replacement, the draws along its axes before those differ.
Array categorical(const Operand& key, const Operand& logits, int axis = -1, const Shape& shape = {},
                  bool replace = true);

struct ChoiceOptions {
  bool replace = true;
  /// A weight for each element. They need not add up to 1.
  std::optional<Array> p;
  int axis = 0;
};
/// Elements of `a` along an axis, which `shape` replaces. An integer scalar stands for `arange(a)`.
Array choice(const Operand& key, const Operand& a, const Shape& shape = {},
             const ChoiceOptions& options = {});

// The axes of a vector or a matrix come after those of `shape`.

/// How a covariance is factored. Only `cholesky` needs it to be positive definite.
enum class Factorisation : std::uint8_t { cholesky, eigh, svd };
Array multivariate_normal(const Operand& key, const Operand& mean, const Operand& cov,
                          const Shape& shape = {}, DType dtype = DType::f64,
                          Factorisation method = Factorisation::cholesky);
/// Uniform within the unit ball of the p-norm in `d` dimensions.
Array ball(const Operand& key, const Size& d, const Operand& p = Operand(2, {}),
           const Shape& shape = {}, DType dtype = DType::f64);
/// Uniform over the matrices of n rows and m columns, by default n, whose shorter side is
/// orthonormal.
Array orthogonal(const Operand& key, std::int64_t n, const Shape& shape = {},
                 DType dtype = DType::f64, std::optional<std::int64_t> m = {});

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
  Array exponential(const Shape& shape = {}, DType dtype = DType::f64,
                    Location where = Location::current()) const;
  Array gumbel(const Shape& shape = {}, DType dtype = DType::f64,
               Location where = Location::current()) const;
  Array laplace(const Shape& shape = {}, DType dtype = DType::f64,
                Location where = Location::current()) const;
  Array lognormal(const Operand& sigma = Operand(1, {}), const Shape& shape = {},
                  DType dtype = DType::f64) const;
  Array truncated_normal(const Operand& lower, const Operand& upper, const Shape& shape = {},
                         DType dtype = DType::f64) const;
  Array gamma(const Operand& a, const Shape& shape = {}, DType dtype = DType::f64) const;
  Array beta(const Operand& a, const Operand& b, const Shape& shape = {},
             DType dtype = DType::f64) const;
  Array dirichlet(const Operand& alpha, const Shape& shape = {}, DType dtype = DType::f64) const;
  Array poisson(const Operand& lam, const Shape& shape = {}, DType dtype = DType::i64) const;
  Array binomial(const Operand& n, const Operand& p, const Shape& shape = {},
                 DType dtype = DType::f64) const;
  Array categorical(const Operand& logits, int axis = -1, const Shape& shape = {},
                    bool replace = true) const;
  Array choice(const Operand& a, const Shape& shape = {}, const ChoiceOptions& options = {}) const;
  Array multivariate_normal(const Operand& mean, const Operand& cov, const Shape& shape = {},
                            DType dtype = DType::f64,
                            Factorisation method = Factorisation::cholesky) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace adjoin::random

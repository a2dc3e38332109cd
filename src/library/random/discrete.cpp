// Counts and choices.
#include "adjoin/sorting.h"
#include "adjoin/statistics.h"
#include "library/random/blocks.h"
#include "library/special/incomplete.h"

namespace adjoin::random {
namespace {

using special::Iteration;
using special::number;

/// Below this mean, a count is found by adding up its probabilities.
constexpr double small_mean = 10;

void require_signed(std::string_view function, DType dtype) {
  require_dtype(is_float(dtype) || (is_integer(dtype) && !is_unsigned_integer(dtype)), function,
                "signed integers or floats", dtype);
}

/// The quantile of a uniform variate, from P(0) and the ratio of P(k) to P(k - 1).
Array count_by_inversion(const Words& block, X first, FunctionRef<Array(X k)> ratio) {
  const auto step = [&](X k, const Leaves& s) {
    const Array chance = s[2] * ratio(k);
    const Array left = s[1] - chance;
    // Rounding may leave a little that no count covers.
    return Iteration{{where(chance > 0, k, s[0]), left, chance}, (left >= 0) & (chance > 1e-18)};
  };
  const Array left = unit_interval(block, DType::f64) - first;
  return special::iterate({number(0), left, first}, left >= 0, step)[0];
}

/// The hat of Hoermann's transformed rejection: a count is floor((2a / (1/2 - |u|) + b) u +
/// centre).
struct Hat {
  Array a;
  Array b;
  Array centre;
  Array log_height;
};

Array count_by_rejection(const Words& key, const Hat& hat, X highest,
                         FunctionRef<Array(X k)> log_probability) {
  const auto attempt = [&](X round, const Leaves& /*last*/) {
    const Array u = unit_interval(block_at(key, 2 * round), DType::f64) - 0.5;
    const Array v = unit_interval(block_at(key, (2 * round) + 1), DType::f64);
    const Array margin = 0.5 - abs(u);
    const Array k = floor((((2 * hat.a / margin) + hat.b) * u) + hat.centre);
    const Array level = log(v / ((hat.a / square(margin)) + hat.b)) + hat.log_height;
    const Array fits = (k >= 0) & (k <= highest) & (level <= log_probability(k));
    return Iteration{{k}, !fits};
  };
  return special::iterate({number(0)}, true, attempt)[0];
}

/// Beyond this variance the floats are too coarse for the test of a count, and the normal
/// approximation is exact to rounding.
constexpr double huge_variance = 1e28;

Array count_near(const Words& block, X mean, X variance) {
  return round(mean + (sqrt(variance) * standard_normal(block, DType::f64)));
}

Array poisson_count(const Words& block, X mean) {
  const auto small = [&] {
    return count_by_inversion(block, exp(-mean), [&](X k) { return mean / k; });
  };
  const auto large = [&] {
    const Array b = 0.931 + (2.53 * sqrt(mean));
    const Hat hat{(0.02483 * b) - 0.059, b, mean + 0.43, log(1.1239 + (1.1328 / (b - 3.4)))};
    const Array log_mean = log(mean);
    return count_by_rejection(block, hat, infinity, [&](X k) {
      return special::log_gamma_kernel(k + 1, mean, log_mean) - log_mean;
    });
  };
  return cond(mean < small_mean, small, [&] {
    return cond(mean < huge_variance, large, [&] { return count_near(block, mean, mean); });
  });
}

/// For p <= 1/2.
Array binomial_count(const Words& block, X n, X p) {
  const Array q = 1 - p;
  const Array variance = n * p * q;
  const auto small = [&] {
    const Array odds = p / q;
    return count_by_inversion(block, exp(n * log1p(-p)),
                              [&](X k) { return (n - k + 1) * odds / k; });
  };
  const auto large = [&] {
    const auto log_weight = [&](X k) { return special::log_beta_kernel(k + 1, n - k + 1, p, q); };
    const Array b = 1.15 + (2.53 * sqrt(variance));
    const Array height = log((2.83 + (5.1 / b)) * sqrt(variance)) + log_weight(floor((n + 1) * p));
    const Hat hat{(0.0248 * b) + (0.01 * p) - 0.0873, b, (n * p) + 0.5, height};
    return count_by_rejection(block, hat, n, log_weight);
  };
  return cond(n * p < small_mean, small, [&] {
    return cond(variance < huge_variance, large,
                [&] { return count_near(block, n * p, variance); });
  });
}

/// In f64, with NaN for bad parameters.
Array binomial_draws(X key, X trials, X chance, const Shape& shape) {
  const Leaves parameters = {stop_gradient(trials), stop_gradient(chance)};
  return draw(key, shape, parameters, [](const Words& block, const Leaves& x) {
    const Array is_valid = (x[0] >= 0) & isfinite(x[0]) & (x[1] >= 0) & (x[1] <= 1);
    const Array n = where(is_valid, floor(x[0]), 0);
    const Array count = binomial_count(block, n, where(is_valid, minimum(x[1], 1 - x[1]), 0));
    return where(is_valid, where(x[1] > 0.5, n - count, count), not_a_number);
  });
}

Array as_counts(X counts, DType dtype) {
  return astype(is_float(dtype) ? counts : where(isnan(counts), -1, counts), dtype);
}

Size product_of(const Shape& shape) {
  Size count = 1;
  for (const Size& size : shape) count = count * size;
  return count;
}

/// Positions among `count`, in that shape.
Array chosen_positions(X key, const Size& count, const Shape& shape, const ChoiceOptions& options) {
  Size draws = product_of(shape);
  if (!options.replace) {
    draws =
        library::checked(draws, Array(draws) <= Array(count),
                         "choice without replacement needs as many elements as draws; draw fewer");
  }
  if (!options.p) {
    if (options.replace) return randint(key, shape, 0, count);
    return reshape(permutation(key, count)(window(0, draws)), shape);
  }
  library::require_rank(*options.p, 1, "the weights of choice");
  const Array given =
      library::with_size(stop_gradient(*options.p), 0, count, "the weights of choice");
  const Array p = library::widened(given, library::float_type(given));
  const Array enough = options.replace ? Array(1) : Array(draws);
  const Array zero = library::checked(
      0, all((p >= 0) & isfinite(p)) & (count_nonzero(p) >= enough),
      "the weights of choice must be finite and at least 0, with enough above 0; change them");
  if (!options.replace) {
    return reshape(top_k(gumbel(key, count, p.dtype()) + log(p), draws).second, shape) + zero;
  }
  const Array totals = cumsum(astype(p, DType::f64));
  return searchsorted(totals, totals(-1) * (1 - uniform(key, shape, p.dtype()))) + zero;
}

}  // namespace

Array rademacher(const Operand& key, const Shape& shape, DType dtype) {
  require_signed("rademacher", dtype);
  return fused([&] { return astype(where(bernoulli(key, 0.5, shape), 1, -1), dtype); });
}

Array geometric(const Operand& key, const Operand& p, const Shape& shape, DType dtype) {
  require_signed("geometric", dtype);
  const DType source = working_type("geometric", library::float_type(p).dtype);
  const auto element = [&](const Words& block, const Leaves& x) {
    const Array u = astype(unit_interval(block, source), DType::f64);
    const Array trials = floor(log(where(u == 0, 1, u)) / log1p(-x[0])) + 1;
    return astype(where((x[0] > 0) & (x[0] <= 1), trials, -1), dtype);
  };
  return fused([&] { return draw(key, shape_for(shape, {p}), {stop_gradient(p)}, element); });
}

Array poisson(const Operand& key, const Operand& lam, const Shape& shape, DType dtype) {
  require_signed("poisson", dtype);
  const auto element = [&](const Words& block, const Leaves& x) {
    const Array is_valid = (x[0] >= 0) & isfinite(x[0]);
    return astype(where(is_valid, poisson_count(block, where(is_valid, x[0], 0)), -1), dtype);
  };
  return fused([&] { return draw(key, shape_for(shape, {lam}), {stop_gradient(lam)}, element); });
}

Array binomial(const Operand& key, const Operand& n, const Operand& p, const Shape& shape,
               DType dtype) {
  require_signed("binomial", dtype);
  return fused(
      [&] { return as_counts(binomial_draws(key, n, p, shape_for(shape, {n, p})), dtype); });
}

Array multinomial(const Operand& key, const Operand& n, const Operand& p, const Shape& shape,
                  DType dtype) {
  require_signed("multinomial", dtype);
  if (p.ndim() == 0) {
    reject(ErrorKind::shape,
           "multinomial needs an axis of probabilities, not a scalar; pass a vector");
  }
  return fused([&] {
    const Array trials = expand_dims(floor(asarray(stop_gradient(n), DType::f64)), -1);
    const Shape whole = shape_for(shape, {trials, p});
    const Array chances =
        moveaxis(broadcast_to(asarray(stop_gradient(p), DType::f64), whole), -1, 0);
    const Shape batch = std::vector(whole.begin(), whole.end() - 1);
    // Each count is binomial among the trials and the probability that are left.
    const Array left = flip(cumsum(flip(chances, 0), 0), 0);
    const Array shares = where(left == 0, 0, chances / left);
    const auto next = [&](X remaining, const std::pair<Array, Array>& x) {
      const Array count = binomial_draws(x.first, remaining, x.second, batch);
      return std::pair(remaining - count, count);
    };
    const auto [rest, counts] = scan(next, broadcast_to(squeeze(trials, -1), batch),
                                     std::pair(split(key, chances.shape(0)), shares));
    return as_counts(moveaxis(where(rest == 0, counts, not_a_number), 0, -1), dtype);
  });
}

Array categorical(const Operand& key, const Operand& logits, int axis, const Shape& shape,
                  bool replace) {
  const int rank = logits.ndim();
  const int from_end = static_cast<int>(trace::resolve_axis(axis, rank)) - rank;
  if (shape.size() > 0 && std::ssize(shape) < rank - 1) {
    reject(ErrorKind::shape,
           "the shape of categorical must end with the {} other axes of {}; add them", rank - 1,
           trace::type_of(logits));
  }
  return fused([&] {
    const Array scores = library::widened(stop_gradient(logits), library::float_type(logits));
    std::vector<Size> sizes = library::sizes_of(scores);
    if (shape.size() > 0) {
      sizes.assign(shape.begin(), shape.end());
      sizes.insert(sizes.end() + from_end + 1, scores.shape(axis));
    }
    if (replace || shape.size() == 0) {
      return argmax(gumbel(key, sizes, scores.dtype()) + broadcast_to(scores, sizes), from_end);
    }
    const Shape batch = std::vector(sizes.end() - rank, sizes.end());
    const Size draws = product_of(std::vector(sizes.begin(), sizes.end() - rank));
    const Array noisy = gumbel(key, batch, scores.dtype()) + broadcast_to(scores, batch);
    return reshape(moveaxis(top_k(noisy, draws, from_end).second, from_end, 0), shape);
  });
}

Array choice(const Operand& key, const Operand& a, const Shape& shape,
             const ChoiceOptions& options) {
  return fused([&] {
    if (a.ndim() == 0) return chosen_positions(key, Size(a), shape, options);
    return take(a, chosen_positions(key, a.shape(options.axis), shape, options), options.axis);
  });
}

}  // namespace adjoin::random

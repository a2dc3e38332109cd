// The gamma distribution, and those that are made from it. Keys are split as in JAX, so the numbers
// agree to rounding.
#include "adjoin/nn/layers.h"
#include "library/random/blocks.h"
#include "library/special/elementary.h"
#include "library/special/incomplete.h"

namespace adjoin::random {
namespace {

/// Marsaglia and Tsang's method, for a finite shape of at least 1. The variates have the type
/// `source`, and the arithmetic is in f64.
Array gamma_by_rejection(const Words& key, X a, DType source) {
  const Array d = a - (1.0 / 3);
  const Array c = (1.0 / 3) / sqrt(d);
  // The key's two words, the last variate, and whether that was rejected.
  using State = std::array<Array, 4>;
  const auto is_rejected = [](const State& s) { return s[3]; };
  const auto draw_normal = [&](const State& s) {
    const Words at{s[0], s[1]};
    const Array x = astype(standard_normal(block_at(block_at(at, 1), 0), source), DType::f64);
    const Array is_too_low = c * x <= -1;
    const Words next = cond(is_too_low, [&] { return block_at(at, 0); }, [&] { return Words(at); });
    return State{next.high, next.low, x, is_too_low};
  };
  const auto first = [](const Words& at) {
    return State{at.high, at.low, special::number(0), true};
  };
  const auto attempt = [&](const State& s) {
    const Words at{s[0], s[1]};
    const Array x = while_loop(is_rejected, draw_normal, first(block_at(at, 1)))[2];
    const Array u = astype(unit_interval(block_at(block_at(at, 2), 0), source), DType::f64);
    // d (1 - v + log v) with v = (1 + w)^3, in a form that holds for a huge shape.
    const Array w = c * x;
    const Array curvature =
        where(abs(w) < 0.5, special::log1p_curvature(w), (w - log1p(w)) / square(w));
    const Array bound = square(x) * (0.5 - (((3 * curvature) + 3 + w) * (1.0 / 9)));
    const Words next = block_at(at, 0);
    return State{next.high, next.low, x, log(u) >= bound};
  };
  const Array v = 1 + (c * while_loop(is_rejected, attempt, first(key))[2]);
  return d * v * square(v);
}

enum class Scale : bool { linear, logarithmic };

/// Gamma variates or their logarithms, in f64.
Array gamma_draws(X key, X a, const Shape& shape, DType source, Scale scale) {
  const auto element = [&](const Words& block, const Leaves& parameters) {
    const auto value = [&](const Leaves& x) {
      // A shape below 1 is raised by 1, and a power of a uniform variate takes that back.
      const Array is_raised = x[0] < 1;
      const Array usable = where((x[0] >= 0) & isfinite(x[0]), x[0], 1);
      const Array core =
          gamma_by_rejection(block_at(block, 0), where(is_raised, usable + 1, usable), source);
      const Array u = astype(unit_interval(block_at(block_at(block, 1), 0), source), DType::f64);
      const Array lowered = where(x[0] == 0, -infinity, log1p(-u) / x[0]);
      const Array exponent = where(is_raised, lowered, where(isinf(x[0]), infinity, 0));
      return Leaves{core * exp(exponent), log(core) + exponent};
    };
    const auto rule = [](const Leaves& x, const Leaves& y, const Leaves& dx) {
      const Array slope = special::log_gamma_quantile_slope(x[0], y[1]);
      return Leaves{dx[0] * special::zero_or_product(y[0], slope), dx[0] * slope};
    };
    const Leaves both = library::with_derivative(parameters, value, rule);
    return special::defined_if(parameters[0] >= 0, both[scale == Scale::linear ? 0 : 1]);
  };
  return draw(key, shape, {a}, element);
}

Array log_gammas(X key, X a, const Request& request) {
  return gamma_draws(key, a, request.shape, request.dtype, Scale::logarithmic);
}

/// The logarithm of a chi-squared variate divided by its degrees of freedom.
Array log_mean_square(X key, X df, const Request& request) {
  const Array half = 0.5 * astype(df, DType::f64);
  return log_gammas(key, half, request) - log(half);
}

}  // namespace

Array gamma(const Operand& key, const Operand& a, const Shape& shape, DType dtype) {
  return sample("gamma", shape, dtype, {a}, [&](const Request& r) {
    return gamma_draws(key, r.parameters[0], r.shape, r.dtype, Scale::linear);
  });
}

Array loggamma(const Operand& key, const Operand& a, const Shape& shape, DType dtype) {
  return sample("loggamma", shape, dtype, {a},
                [&](const Request& r) { return log_gammas(key, r.parameters[0], r); });
}

Array beta(const Operand& key, const Operand& a, const Operand& b, const Shape& shape,
           DType dtype) {
  return sample("beta", shape, dtype, {a, b}, [&](const Request& r) {
    const Array keys = split(key);
    return sigmoid(log_gammas(keys(0), r.parameters[0], r) -
                   log_gammas(keys(1), r.parameters[1], r));
  });
}

Array dirichlet(const Operand& key, const Operand& alpha, const Shape& shape, DType dtype) {
  if (alpha.ndim() == 0) {
    reject(ErrorKind::shape,
           "dirichlet needs an axis of concentrations, not a scalar; pass a vector");
  }
  const Shape whole = shape.size() == 0 ? shape : followed_by(shape, alpha.shape(-1));
  return sample("dirichlet", whole, dtype, {alpha},
                [&](const Request& r) { return nn::softmax(log_gammas(key, r.parameters[0], r)); });
}

Array chisquare(const Operand& key, const Operand& df, const Shape& shape, DType dtype) {
  return sample("chisquare", shape, dtype, {df}, [&](const Request& r) {
    return 2 * gamma_draws(key, 0.5 * r.parameters[0], r.shape, r.dtype, Scale::linear);
  });
}

Array t(const Operand& key, const Operand& df, const Shape& shape, DType dtype) {
  return sample("t", shape, dtype, {df}, [&](const Request& r) {
    const Array keys = split(key);
    X freedom = r.parameters[0];
    const Array spread = where(freedom == infinity, 0, log_mean_square(keys(1), freedom, r));
    return normal(keys(0), r.shape, r.dtype) * exp(-0.5 * spread);
  });
}

Array f(const Operand& key, const Operand& dfnum, const Operand& dfden, const Shape& shape,
        DType dtype) {
  return sample("f", shape, dtype, {dfnum, dfden}, [&](const Request& r) {
    const Array keys = split(key);
    return exp(log_mean_square(keys(1), r.parameters[0], r) -
               log_mean_square(keys(0), r.parameters[1], r));
  });
}

Array generalized_normal(const Operand& key, const Operand& p, const Shape& shape, DType dtype) {
  return sample("generalized_normal", shape, dtype, {p}, [&](const Request& r) {
    const Array keys = split(key);
    const Array inverse = 1 / r.parameters[0];
    return rademacher(keys(1), r.shape, r.dtype) * exp(log_gammas(keys(0), inverse, r) * inverse);
  });
}

}  // namespace adjoin::random

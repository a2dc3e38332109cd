// The log posterior of a Gaussian mixture, with a Wishart prior on its precision matrices.
#include <cmath>
#include <numbers>

#include "problem.h"

namespace gradbench {
namespace {

/// Each array has one row for each component.
struct Mixture {
  Array alpha;  // The log of its weight, not normalised.
  Array mu;     // Its mean.
  Array q;      // The log of the diagonal of Q, where Q^T Q is its precision matrix.
  Array l;      // The rest of the lower triangle of Q, column by column.
};

struct Wishart {
  double gamma;
  double m;
};

Array lower_triangle(const Array& q, const Array& l) {
  const aj::Size d = q.shape(0);
  return aj::tabulate(d, d, [&](const Array& row, const Array& column) {
    const Array column_start = aj::floor_divide(column * (2 * d - column - 1), 2);
    const auto below = [&] { return l(column_start + row - column - 1); };
    const auto elsewhere = [&] { return aj::where(row == column, aj::exp(q(row)), 0.0); };
    return aj::cond(column < row, below, elsewhere);
  });
}

Array triangular_product(const Array& lower, const Array& v) {
  return aj::tabulate(v.shape(0), [&](const Array& row) {
    const auto term = [&](const Array& column) { return lower(row, column) * v(column); };
    return aj::sum(aj::tabulate(row + 1, term));
  });
}

/// The log of the factor that makes the prior on one d by d matrix integrate to 1.
double log_normaliser(const Wishart& prior, std::int64_t dimensions) {
  const auto d = static_cast<double>(dimensions);
  const double freedom = d + prior.m + 1;
  double log_multigamma = d * (d - 1) / 4 * std::log(std::numbers::pi);
  for (std::int64_t j = 0; j < dimensions; ++j) {
    log_multigamma += std::lgamma((freedom - static_cast<double>(j)) / 2);
  }
  return freedom * d * std::log(prior.gamma / std::numbers::sqrt2) - log_multigamma;
}

Array log_posterior(const Mixture& mixture, const Array& points, const Wishart& prior) {
  const aj::Size k = mixture.alpha.shape(0);
  const aj::Size n = points.shape(0);
  const aj::Size d = points.shape(1);
  const Array factors = aj::vmap(lower_triangle)(mixture.q, mixture.l);
  const Array log_determinants = aj::sum(mixture.q, 1);

  const auto log_density = [&](const Array& point) {
    return aj::logsumexp(aj::tabulate(k, [&](const Array& c) {
      const Array whitened = triangular_product(factors(c), point - mixture.mu(c));
      return mixture.alpha(c) + log_determinants(c) - 0.5 * aj::sum(aj::square(whitened));
    }));
  };
  const Array log_scale = 0.5 * std::log(2 * std::numbers::pi) * d + aj::logsumexp(mixture.alpha);
  const Array log_likelihood = aj::sum(aj::vmap(log_density)(points)) - n * log_scale;
  const Array log_prior = k * log_normaliser(prior, d.value()) +
                          prior.m * aj::sum(log_determinants) -
                          0.5 * prior.gamma * prior.gamma * aj::sum(aj::square(factors));
  return log_likelihood + log_prior;
}

template <class F>
auto measure(F function, const Input& input, Timer& timer) {
  const std::int64_t d = input["d"].integer(1);
  const std::int64_t k = input["k"].integer(1);
  const Mixture mixture = {.alpha = input["alpha"].reals({k}),
                           .mu = input["mu"].reals({k, d}),
                           .q = input["q"].reals({k, d}),
                           .l = input["l"].reals({k, d * (d - 1) / 2})};
  const Wishart prior = {.gamma = input["gamma"].real(), .m = input["m"].real()};
  return timer.measure(function, mixture, input["x"].reals({input["n"].integer(0), d}), prior);
}

Json objective(const Input& input, Timer& timer) { return measure(log_posterior, input, timer); }

Json jacobian(const Input& input, Timer& timer) {
  const auto [alpha, mu, q, l] = measure(aj::grad(log_posterior), input, timer);
  return Json::object({{"alpha", alpha}, {"mu", mu}, {"q", q}, {"l", l}});
}

}  // namespace

Problem gmm() { return {{"objective", objective}, {"jacobian", jacobian}}; }

}  // namespace gradbench

#include <atomic>

#include "adjoin/control.h"
#include "library/random/blocks.h"

namespace adjoin::random {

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

Array Generator::exponential(const Shape& shape, DType dtype, Location where) const {
  return random::exponential(key(where), shape, dtype);
}

Array Generator::gumbel(const Shape& shape, DType dtype, Location where) const {
  return random::gumbel(key(where), shape, dtype);
}

Array Generator::laplace(const Shape& shape, DType dtype, Location where) const {
  return random::laplace(key(where), shape, dtype);
}

Array Generator::lognormal(const Operand& sigma, const Shape& shape, DType dtype) const {
  return random::lognormal(key(), sigma, shape, dtype);
}

Array Generator::truncated_normal(const Operand& lower, const Operand& upper, const Shape& shape,
                                  DType dtype) const {
  return random::truncated_normal(key(), lower, upper, shape, dtype);
}

Array Generator::gamma(const Operand& a, const Shape& shape, DType dtype) const {
  return random::gamma(key(), a, shape, dtype);
}

Array Generator::beta(const Operand& a, const Operand& b, const Shape& shape, DType dtype) const {
  return random::beta(key(), a, b, shape, dtype);
}

Array Generator::dirichlet(const Operand& alpha, const Shape& shape, DType dtype) const {
  return random::dirichlet(key(), alpha, shape, dtype);
}

Array Generator::poisson(const Operand& lam, const Shape& shape, DType dtype) const {
  return random::poisson(key(), lam, shape, dtype);
}

Array Generator::binomial(const Operand& n, const Operand& p, const Shape& shape,
                          DType dtype) const {
  return random::binomial(key(), n, p, shape, dtype);
}

Array Generator::categorical(const Operand& logits, int axis, const Shape& shape,
                             bool replace) const {
  return random::categorical(key(), logits, axis, shape, replace);
}

Array Generator::choice(const Operand& a, const Shape& shape, const ChoiceOptions& options) const {
  return random::choice(key(), a, shape, options);
}

Array Generator::multivariate_normal(const Operand& mean, const Operand& cov, const Shape& shape,
                                     DType dtype, Factorisation method) const {
  return random::multivariate_normal(key(), mean, cov, shape, dtype, method);
}

}  // namespace adjoin::random

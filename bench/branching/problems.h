// Pricers as people write them for `double`, with their checks, branches and loops. A problem has
// a list of calls, each with parameters to differentiate in and data that is held fixed.
#pragma once

#include <algorithm>
#include <cmath>
#include <random>
#include <stdexcept>
#include <vector>

#if __has_include(<LiborFunctions.hpp>)
#include <LiborFunctions.hpp>
#define ADJOIN_HAS_LIBOR
#endif

namespace problems {

using Doubles = std::vector<double>;

struct Call {
  Doubles parameters;
  Doubles data;
};

/// A put by Crank and Nicolson's scheme, in spot, strike, rate and volatility.
struct CrankNicolson {
  static constexpr int nodes = 200;
  static constexpr int steps = 200;
  bool is_american = false;

  static std::vector<Call> calls() {
    std::vector<Call> all;
    all.reserve(8);
    for (int k = 0; k < 8; ++k) all.push_back({{100.2 + (0.1 * k), 105.3, 0.03, 0.25}, {}});
    return all;
  }

  template <class T, class Data>
  T operator()(const std::vector<T>& x, const std::vector<Data>& /*data*/) const {
    const T& spot = x[0];
    const T& strike = x[1];
    const T& rate = x[2];
    const T& volatility = x[3];
    if (volatility < 0) throw std::invalid_argument("the volatility is negative");
    constexpr double spacing = 400.0 / nodes;
    constexpr double dt = 1.0 / steps;
    std::vector<T> payoff(nodes + 1);
    for (int i = 0; i <= nodes; ++i) payoff[i] = std::max<T>(strike - i * spacing, 0.0);
    std::vector<T> value = payoff;
    std::vector<T> upper(nodes + 1);
    std::vector<T> right(nodes + 1);
    for (int step = 1; step <= steps; ++step) {
      using std::exp;
      upper[0] = 0.0;
      right[0] = is_american ? strike : T(strike * exp(-rate * (step * dt)));
      for (int i = 1; i < nodes; ++i) {
        const T diffusion = volatility * volatility * (0.25 * dt * i * i);
        const T drift = rate * (0.25 * dt * i);
        const T below = diffusion - drift;
        const T above = diffusion + drift;
        const T middle = -2.0 * diffusion - rate * (0.5 * dt);
        const T known = below * value[i - 1] + (1.0 + middle) * value[i] + above * value[i + 1];
        const T pivot = 1.0 - middle + below * upper[i - 1];
        upper[i] = -above / pivot;
        right[i] = (known + below * right[i - 1]) / pivot;
      }
      for (int i = nodes - 1; i >= 0; --i) value[i] = right[i] - upper[i] * value[i + 1];
      for (int i = 0; i < nodes && is_american; ++i) value[i] = std::max(value[i], payoff[i]);
    }
    int cell = 0;
    while (spot >= (cell + 1) * spacing) ++cell;
    const T weight = spot / spacing - double(cell);
    return (1.0 - weight) * value[cell] + weight * value[cell + 1];
  }
};

#ifdef ADJOIN_HAS_LIBOR

/// XAD's LIBOR sample, with its market and its portfolio. The parameters are the period, 80
/// volatilities and 80 forward rates.
struct Libor {
  static constexpr std::ptrdiff_t rates = 80;

  static std::vector<Call> paths(int count) {
    Doubles market(1 + (2 * rates), 0.05);
    std::fill_n(market.begin() + 1, rates, 0.2);
    std::mt19937 generator(1);  // NOLINT(*-random-generator-seed, cert-msc*)
    std::normal_distribution<double> normal;
    std::vector<Call> all(count, {market, Doubles(rates / 2)});
    for (Call& call : all) std::ranges::generate(call.data, [&] { return normal(generator); });
    return all;
  }

  template <class T>
  static T portfolio(const T& period, const std::vector<T>& forwards) {
    std::vector<int> maturities;
    Doubles strikes;
    for (const int maturity : {4, 8, 20, 28, 40}) {
      maturities.insert(maturities.end(), 3, maturity);
      strikes.insert(strikes.end(), {0.045, 0.05, 0.055});
    }
    std::vector<T> bonds;
    std::vector<T> annuities;
    return value_portfolio(period, maturities, strikes, forwards, bonds, annuities);
  }

  template <class T>
  static T one_path(const std::vector<T>& x, const Doubles& draws) {
    const std::vector<T> volatilities(x.begin() + 1, x.begin() + 1 + rates);
    std::vector<T> forwards(x.begin() + 1 + rates, x.end());
    path_gen(x[0], forwards, volatilities, draws);
    return portfolio(x[0], forwards);
  }
};

/// The sample as it is, a path to a call. Its draws must be `double`s, so `jit` cannot take them.
struct LiborPath {
  static std::vector<Call> calls() { return Libor::paths(100); }

  template <class T>
  T operator()(const std::vector<T>& x, const Doubles& draws) const {
    return Libor::one_path(x, draws);
  }
};

/// The sample as it is, with all those paths in one call.
struct LiborSum {
  std::vector<Call> paths = LiborPath::calls();

  static std::vector<Call> calls() { return {{Libor::paths(1)[0].parameters, {}}}; }

  template <class T, class Data>
  T operator()(const std::vector<T>& x, const std::vector<Data>& /*data*/) const {
    T total = 0.0;
    for (const Call& path : paths) total += Libor::one_path(x, path.data);
    return total;
  }
};

/// A path to a call, with a generator of ours whose draws can be arguments. The calls take many
/// different sides of the portfolio's 15 branches.
struct LiborDraws {
  static std::vector<Call> calls() { return Libor::paths(2000); }

  template <class T, class Data>
  T operator()(const std::vector<T>& x, const std::vector<Data>& draws) const {
    using std::exp, std::sqrt;
    const T& period = x[0];
    std::vector<T> forwards(x.begin() + 1 + Libor::rates, x.end());
    for (std::size_t now = 0; now < draws.size(); ++now) {
      const T shock = sqrt(period) * draws[now];
      T drift = 0.0;
      for (std::size_t k = now + 1; k < forwards.size(); ++k) {
        const T& volatility = x[k - now];
        const T scaled = period * volatility;
        drift += scaled * forwards[k] / (1.0 + period * forwards[k]);
        forwards[k] *= exp(scaled * drift + volatility * (shock - 0.5 * scaled));
      }
    }
    return Libor::portfolio(period, forwards);
  }
};

#endif

}  // namespace problems

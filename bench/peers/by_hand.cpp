// Plain C++ to compare with: the pendulum's adjoint, and particle and saddle on dual numbers.
#include <algorithm>
#include <array>
#include <chrono>
#include <iomanip>
#include <iostream>
#include <map>
#include <ranges>
#include <string>
#include <vector>

#include "dual.h"

namespace by_hand {
namespace {

using Numbers = std::vector<double>;

/// Keeps the inputs from being folded.
volatile double unit = 1;

/// Saves each stage's speed, sine and cosine, so that the way back has no maths to repeat.
Numbers pendulum() {
  struct Stage {
    double speed, sine, cosine;
  };
  constexpr double h = 1e-3;
  constexpr std::array lead = {h / 2, h / 2, h, 0.0};
  constexpr std::array weight = {h / 6, h / 3, h / 3, h / 6};
  static std::vector<std::array<Stage, 4>> tape(10'000);
  const double gravity = 9.81 * unit;
  const double damping = 0.1 * unit;
  std::array y = {1.0 * unit, 0.0};
  for (auto& stages : tape) {
    const std::array start = y;
    std::array at = y;
    for (int k = 0; k < 4; ++k) {
      stages[k] = {at[1], std::sin(at[0]), std::cos(at[0])};
      const std::array slope = {at[1], (-gravity * stages[k].sine) - (damping * at[1])};
      for (const int i : {0, 1}) {
        y[i] += weight[k] * slope[i];
        at[i] = start[i] + (lead[k] * slope[i]);
      }
    }
  }
  std::array by_parameters = {0.0, 0.0};
  std::array by_y = {1.0, 0.0};
  for (const auto& stages : std::views::reverse(tape)) {
    const std::array by_end = by_y;
    std::array by_at = {0.0, 0.0};
    for (int k = 3; k >= 0; --k) {
      const auto [speed, sine, cosine] = stages[k];
      const double by_speed = (weight[k] * by_end[0]) + (lead[k] * by_at[0]);
      const double by_force = (weight[k] * by_end[1]) + (lead[k] * by_at[1]);
      by_parameters = {by_parameters[0] - (sine * by_force), by_parameters[1] - (speed * by_force)};
      by_at = {-gravity * cosine * by_force, by_speed - (damping * by_force)};
      by_y = {by_y[0] + by_at[0], by_y[1] + by_at[1]};
    }
  }
  return {by_parameters[0], by_parameters[1], by_y[0], by_y[1]};
}

template <class T, std::size_t N>
using Vector = std::array<T, N>;

template <class To, class T, std::size_t N>
Vector<To, N> lifted(const Vector<T, N>& x) {
  Vector<To, N> result;
  std::ranges::copy(x, result.begin());
  return result;
}

template <class T, std::size_t N>
Vector<T, N> moved(Vector<T, N> x, double step, const Vector<T, N>& direction) {
  for (std::size_t k = 0; k < N; ++k) x[k] = x[k] + (step * direction[k]);
  return x;
}

template <class T, std::size_t N>
double length(const Vector<T, N>& x) {
  double total = 0;
  for (const T& element : x) total += plain(element) * plain(element);
  return std::sqrt(total);
}

template <class T, std::size_t N>
Vector<T, N> gradient(const auto& f, const Vector<T, N>& x) {
  Vector<T, N> slopes;
  for (std::size_t k = 0; k < N; ++k) {
    auto seeded = lifted<Dual<T>>(x);
    seeded[k].slope = 1.0;
    slopes[k] = f(seeded).slope;
  }
  return slopes;
}

template <class T, std::size_t N>
Vector<T, N> argmin(const auto& f, Vector<T, N> x) {
  constexpr double tolerance = 1e-5;
  T value = f(x);
  Vector<T, N> slope = gradient(f, x);
  double step = 1e-5;
  int successes = 0;
  while (length(slope) > tolerance) {
    if (successes == 10) {
      step *= 2;
      successes = 0;
      continue;
    }
    const Vector<T, N> next = moved(x, -step, slope);
    if (length(moved(x, -1.0, next)) <= tolerance) break;
    const T next_value = f(next);
    if (plain(next_value) < plain(value)) {
      x = next;
      value = next_value;
      slope = gradient(f, x);
      ++successes;
    } else {
      step /= 2;
      successes = 0;
    }
  }
  return x;
}

Numbers particle() {
  const auto squared_miss = []<class T>(const Vector<T, 1>& w) {
    const auto potential = [&]<class U>(const Vector<U, 2>& x) {
      using std::sqrt;
      const U across = x[0] - 10.0;
      const U up = x[1] - U(10.0 - w[0]);
      return (1.0 / sqrt((across * across) + (up * up))) +
             (1.0 / sqrt((across * across) + (x[1] * x[1])));
    };
    Vector<T, 2> x = {0.0, 8.0};
    Vector<T, 2> v = {0.75, 0.0};
    for (auto ahead = moved(x, 0.1, v); plain(ahead[1]) > 0; ahead = moved(x, 0.1, v)) {
      v = moved(v, -0.1, gradient(potential, x));
      x = ahead;
    }
    const T miss = x[0] - (v[0] * x[1] / v[1]);
    return miss * miss;
  };
  return {argmin(squared_miss, Vector<double, 1>{unit - 1})[0]};
}

Numbers saddle() {
  const Vector<double, 2> start = {unit, unit};
  const auto payoff = [](const auto& x, const auto& y) {
    return (x[0] * x[0]) + (x[1] * x[1]) - ((y[0] * y[0]) + (y[1] * y[1]));
  };
  const auto best_reply = [&]<class T>(const Vector<T, 2>& x) {
    const auto loss = [&]<class U>(const Vector<U, 2>& y) {
      return -1.0 * payoff(lifted<U>(x), y);
    };
    return argmin(loss, lifted<T>(start));
  };
  const auto x = argmin([&](const auto& at) { return payoff(at, best_reply(at)); }, start);
  const auto y = best_reply(x);
  return {x[0], x[1], y[0], y[1]};
}

void report(Numbers (*program)(), std::chrono::duration<double> min_time) {
  using Clock = std::chrono::steady_clock;
  Numbers result = program();
  std::chrono::nanoseconds fastest = std::chrono::hours(1);
  for (const auto end = Clock::now() + min_time; Clock::now() < end;) {
    const auto start = Clock::now();
    result = program();
    fastest = std::min(fastest, Clock::now() - start);
  }
  std::cout << std::setprecision(17);
  for (std::size_t k = 0; k < result.size(); ++k) std::cout << (k == 0 ? "[" : ", ") << result[k];
  std::cout << "]\n{\"name\": \"evaluate\", \"nanoseconds\": " << fastest.count() << "}\n";
}

}  // namespace
}  // namespace by_hand

int main(int count, char** arguments) try {
  const std::map<std::string, by_hand::Numbers (*)()> programs = {{"pendulum", by_hand::pendulum},
                                                                  {"particle", by_hand::particle},
                                                                  {"saddle", by_hand::saddle}};
  if (count != 3 || !programs.contains(arguments[1])) {
    std::cerr << "usage: adjoin-by-hand pendulum|particle|saddle SECONDS\n";
    return 2;
  }
  by_hand::report(programs.at(arguments[1]),
                  std::chrono::duration<double>(std::stod(arguments[2])));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

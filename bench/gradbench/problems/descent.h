// Gradient descent with an adaptive step, which the particle and saddle problems differentiate.
#pragma once

#include "problem.h"

namespace gradbench {

enum class Mode : bool { forward, reverse };

template <Mode mode, class F>
auto gradient_of(F f) {
  if constexpr (mode == Mode::forward) {
    return aj::jacfwd(f);
  } else {
    return aj::grad(f);
  }
}

struct Descent {
  Array x;
  Array value;
  Array gradient;
  Array step = 1e-5;
  Array successes = 0;
  Array has_stalled = false;
};

template <Mode mode, class F>
Array argmin(F f, const Array& start) {
  constexpr double tolerance = 1e-5;
  const auto gradient = gradient_of<mode>(f);
  const auto goes_on = [&](const Descent& d) {
    return aj::logical_and(aj::logical_not(d.has_stalled), aj::norm(d.gradient) > tolerance);
  };
  const auto rescale = [](const Descent& d, double factor) {
    return Descent{d.x, d.value, d.gradient, d.step * factor};
  };
  const auto try_step = [&](const Descent& d) {
    const Array x = d.x - d.step * d.gradient;
    const auto stall = [&] { return Descent{d.x, d.value, d.gradient, d.step, d.successes, true}; };
    const auto compare = [&] {
      const Array value = f(x);
      const auto accept = [&] { return Descent{x, value, gradient(x), d.step, d.successes + 1}; };
      return aj::cond(value < d.value, accept, [&] { return rescale(d, 0.5); });
    };
    return aj::cond(aj::norm(d.x - x) <= tolerance, stall, compare);
  };
  const auto iterate = [&](const Descent& d) {
    return aj::cond(d.successes == 10, [&] { return rescale(d, 2); }, [&] { return try_step(d); });
  };
  return aj::while_loop(goes_on, iterate, Descent{start, f(start), gradient(start)}).x;
}

template <Mode mode, class F>
Array argmax(F f, const Array& start) {
  return argmin<mode>([&](const Array& x) { return -f(x); }, start);
}

}  // namespace gradbench

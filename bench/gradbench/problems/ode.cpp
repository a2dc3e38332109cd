// A chain of linear equations, y'[i] = x[i] y[i - 1], solved by Runge-Kutta steps.
#include "problem.h"

namespace gradbench {
namespace {

constexpr double final_time = 2;

Array slope(const Array& x, const Array& y) {
  return x * aj::concat({aj::ones(1), y(aj::slice(0, -1))});
}

Array solve(const Array& x, std::int64_t steps) {
  const double h = final_time / static_cast<double>(steps);
  const auto step = [&](const Array& /*number*/, const Array& y) {
    const Array k1 = slope(x, y);
    const Array k2 = slope(x, y + h / 2 * k1);
    const Array k3 = slope(x, y + h / 2 * k2);
    const Array k4 = slope(x, y + h * k3);
    return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4);
  };
  return aj::fori_loop(0, steps, step, aj::zeros_like(x));
}

Json primal(const Input& input, Timer& timer) {
  const std::int64_t steps = input["s"].integer(1);
  const auto solution = [&](const Array& x) { return solve(x, steps); };
  return timer.measure(solution, input["x"].reals({any}));
}

Json gradient(const Input& input, Timer& timer) {
  const std::int64_t steps = input["s"].integer(1);
  const auto last_element = [&](const Array& x) { return solve(x, steps)(-1); };
  return timer.measure(aj::grad(last_element), input["x"].reals({any}));
}

}  // namespace

Problem ode() { return {{"primal", primal}, {"gradient", gradient}}; }

}  // namespace gradbench

// At what angle does a ball fly farthest through air? We simulate the flight with a `while` loop,
// differentiate through that loop, and climb the gradient.
#include <adjoin/adjoin.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <numbers>

namespace aj = adjoin;

namespace {

constexpr double gravity = 9.81;     // m/s^2
constexpr double launch_speed = 30;  // m/s
constexpr double time_step = 1e-3;   // s
constexpr double air_drag = 0.02;    // 1/m, about that of a tennis ball

struct Ball {
  aj::Array position;
  aj::Array velocity;
};

Ball launch(const aj::Array& angle) {
  return {aj::zeros(2), launch_speed * aj::stack({aj::cos(angle), aj::sin(angle)})};
}

Ball advance(const Ball& ball, const aj::Array& drag) {
  const aj::Array acceleration =
      aj::array({0.0, -gravity}) - drag * aj::norm(ball.velocity) * ball.velocity;
  const aj::Array velocity = ball.velocity + time_step * acceleration;
  return {ball.position + time_step * velocity, velocity};
}

// The last step ends below the ground, so follow it back. Derivatives see only the path taken, not
// the number of steps, and this is what tells them that a longer flight goes farther.
aj::Array landing_point(const Ball& ball) {
  return ball.position(0) - ball.velocity(0) * ball.position(1) / ball.velocity(1);
}

aj::Array range(const aj::Array& angle, const aj::Array& drag) {
  const auto flying = [](const Ball& ball) { return ball.position(1) >= 0.0; };
  const auto step = [&](const Ball& ball) { return advance(ball, drag); };
  return landing_point(aj::while_loop(flying, step, launch(angle)));
}

/// A compiled function of the angle alone, on plain numbers.
auto in_air(auto function) {
  return [compiled = aj::jit(function)](double angle) {
    return compiled(angle, air_drag).template item<double>();
  };
}

double milliseconds(const auto& function) {
  const auto start = std::chrono::steady_clock::now();
  function(0.7);
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

void print_timings(const char* name, const auto& function) {
  const double first = milliseconds(function);
  double fastest = first;
  for (int run = 0; run < 100; ++run) fastest = std::min(fastest, milliseconds(function));
  std::printf("  %-15s %7.1f ms to compile, %6.3f ms a call\n", name, first - fastest, fastest);
}

bool run() {
  const auto distance = in_air(range);
  const auto slope = in_air(aj::grad(range));

  std::puts("A ball thrown at 30 m/s through air, simulated in steps of 1 ms until it lands:");
  print_timings("range", distance);
  print_timings("its derivative", slope);

  const double start = std::numbers::pi / 4;
  double angle = start;
  const double rate = 0.005;
  for (int step = 0; step < 50; ++step) angle += rate * slope(angle);
  std::printf("Best angle: %.2f degrees, for %.3f m (45 degrees gives %.3f m)\n",
              angle * 180 / std::numbers::pi, distance(angle), distance(start));

  const double nudge = 1e-6;
  const double estimate = (distance(start + nudge) - distance(start - nudge)) / (2 * nudge);
  const bool agrees = std::abs(slope(start) - estimate) < 1e-6 * std::abs(estimate);
  std::printf("Slope at 45 degrees: %.6f m/rad; by finite differences %.6f (%s)\n", slope(start),
              estimate, agrees ? "they agree" : "THEY DISAGREE");
  return agrees;
}

}  // namespace

int main() {
  try {
    return run() ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

// Places a charge so that a particle, which it repels, lands at the origin.
#include "problems/descent.h"

namespace gradbench {
namespace {

constexpr double time_step = 0.1;

struct Particle {
  Array position;
  Array velocity;
};

template <Mode inner>
Array squared_miss(const Array& w) {
  const auto potential = [&](const Array& x) {
    return 1 / aj::norm(x - aj::stack({10.0, 10 - w})) + 1 / aj::norm(x - aj::array({10.0, 0.0}));
  };
  const auto ahead = [](const Particle& p) { return p.position + time_step * p.velocity; };
  const auto in_flight = [&](const Particle& p) { return ahead(p)(1) > 0; };
  const auto advance = [&](const Particle& p) {
    return Particle{ahead(p), p.velocity - time_step * gradient_of<inner>(potential)(p.position)};
  };
  const auto [x, v] =
      aj::while_loop(in_flight, advance, Particle{aj::array({0.0, 8.0}), aj::array({0.75, 0.0})});
  return aj::square(x(0) - v(0) * x(1) / v(1));
}

template <Mode outer, Mode inner>
Json evaluate(const Input& input, Timer& timer) {
  const auto best_place = [](const Array& w) { return argmin<outer>(squared_miss<inner>, w); };
  return timer.measure(best_place, input["w"].real());
}

}  // namespace

Problem particle() {
  using enum Mode;
  return {{"ff", evaluate<forward, forward>},
          {"fr", evaluate<forward, reverse>},
          {"rf", evaluate<reverse, forward>},
          {"rr", evaluate<reverse, reverse>}};
}

}  // namespace gradbench

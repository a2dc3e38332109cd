// A cart that must swing a hanging pole upright with the least effort, by direct collocation.
//
// The unknowns are five numbers at each knot in time: the cart's position, the pole's angle from
// hanging down, their two rates, and the force on the cart, which is linear between knots.
#pragma once

#include <adjoin/adjoin.h>

namespace swing_up {

inline constexpr int state_size = 4;
inline constexpr int knot_size = state_size + 1;
inline constexpr double duration = 2;

inline aj::Array rates(const aj::Array& state, const aj::Array& force) {
  constexpr double cart = 1;
  constexpr double pole = 0.3;
  constexpr double length = 0.5;
  constexpr double gravity = 9.81;
  const aj::Array sine = sin(state(1));
  const aj::Array cosine = cos(state(1));
  const aj::Array push = force + pole * length * state(3) * state(3) * sine;
  const aj::Array mass = cart + pole * sine * sine;
  return aj::stack({state(2), state(3), (push + pole * gravity * cosine * sine) / mass,
                    -(push * cosine + (cart + pole) * gravity * sine) / (length * mass)});
}

/// How far each interval is from obeying the dynamics, by the Hermite-Simpson rule.
inline aj::Array defects(const aj::Array& unknowns) {
  const aj::Array knots = reshape(unknowns, {-1, knot_size});
  const std::int64_t intervals = knots.shape(0).value() - 1;
  const double step = duration / static_cast<double>(intervals);
  return ravel(aj::tabulate(intervals, [&](const aj::Array& i) {
    const aj::Array start = knots(i, aj::slice(0, state_size));
    const aj::Array end = knots(i + 1, aj::slice(0, state_size));
    const aj::Array first_force = knots(i, state_size);
    const aj::Array last_force = knots(i + 1, state_size);
    const aj::Array first = rates(start, first_force);
    const aj::Array last = rates(end, last_force);
    const aj::Array halfway = (start + end) / 2 + step / 8 * (first - last);
    const aj::Array middle = rates(halfway, (first_force + last_force) / 2);
    return end - start - step / 6 * (first + 4 * middle + last);
  }));
}

/// The integral of the force's square.
inline aj::Array effort(const aj::Array& unknowns) {
  const aj::Array forces = unknowns(aj::slice(state_size, {}, knot_size));
  const aj::Array first = forces(aj::slice({}, -1));
  const aj::Array last = forces(aj::slice(1, {}));
  return duration / 3 * mean(first * first + first * last + last * last);
}

}  // namespace swing_up

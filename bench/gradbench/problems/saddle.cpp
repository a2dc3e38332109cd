// A saddle point, by a descent whose gradient passes through another descent.
#include "problems/descent.h"

namespace gradbench {
namespace {

Array payoff(const Array& x, const Array& y) {
  return aj::sum(aj::square(x)) - aj::sum(aj::square(y));
}

template <Mode outer, Mode inner>
Array saddle_point(const Array& start) {
  const auto worst_case = [&](const Array& x) {
    return payoff(x, argmax<inner>(aj::partial(payoff, x), start));
  };
  const Array x = argmin<outer>(worst_case, start);
  return aj::concat({x, argmax<outer>(aj::partial(payoff, x), start)});
}

template <Mode outer, Mode inner>
Json evaluate(const Input& input, Timer& timer) {
  return timer.measure(saddle_point<outer, inner>, input["start"].reals({2}));
}

}  // namespace

Problem saddle() {
  using enum Mode;
  return {{"ff", evaluate<forward, forward>},
          {"fr", evaluate<forward, reverse>},
          {"rf", evaluate<reverse, forward>},
          {"rr", evaluate<reverse, reverse>}};
}

}  // namespace gradbench

// The logarithm of a sum of exponentials.
#include "problem.h"

namespace gradbench {
namespace {

Array log_sum_exp(const Array& x) {
  const Array largest = aj::max(x);
  return largest + aj::log(aj::sum(aj::exp(x - largest)));
}

Json primal(const Input& input, Timer& timer) {
  return timer.measure(log_sum_exp, input["x"].reals({any}));
}

Json gradient(const Input& input, Timer& timer) {
  return timer.measure(aj::grad(log_sum_exp), input["x"].reals({any}));
}

}  // namespace

Problem lse() { return {{"primal", primal}, {"gradient", gradient}}; }

}  // namespace gradbench

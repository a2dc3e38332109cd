// The square of a number.
#include "problem.h"

namespace gradbench {
namespace {

Array square(const Array& x) { return x * x; }

Json value(const Input& input, Timer& timer) { return timer.measure(square, input.real()); }

Json slope(const Input& input, Timer& timer) {
  return timer.measure(aj::grad(square), input.real());
}

}  // namespace

Problem hello() { return {{"square", value}, {"double", slope}}; }

}  // namespace gradbench

// Linear least squares: how well a polynomial fits the sign function at n points of [-1, 1].
#include "problem.h"

namespace gradbench {
namespace {

Array polynomial(const Array& coefficients, const Array& t) {
  const aj::Size m = coefficients.shape(0);
  const auto horner = [&](const Array& j, const Array& sum) {
    return sum * t + coefficients(m - 1 - j);
  };
  return aj::fori_loop(0, m, horner, 0.0);
}

Array misfit(const Array& coefficients, std::int64_t n) {
  const auto squared_residual = [&](const Array& i) {
    const Array t = 2.0 * i / (n - 1) - 1;
    return aj::square(aj::sign(t) - polynomial(coefficients, t));
  };
  return 0.5 * aj::sum(aj::tabulate(n, squared_residual));
}

auto misfit_for(const Input& input) {
  return [n = input["n"].integer(2)](const Array& coefficients) { return misfit(coefficients, n); };
}

Json primal(const Input& input, Timer& timer) {
  return timer.measure(misfit_for(input), input["x"].reals({any}));
}

Json gradient(const Input& input, Timer& timer) {
  return timer.measure(aj::grad(misfit_for(input)), input["x"].reals({any}));
}

}  // namespace

Problem llsq() { return {{"primal", primal}, {"gradient", gradient}}; }

}  // namespace gradbench

// A determinant by expansion in minors: every one of its n! terms, by recursion.
#include "problem.h"

namespace gradbench {
namespace {

Array without(const Array& list, const Array& position) {
  return aj::tabulate(list.shape(0) - 1,
                      [&](const Array& k) { return list(aj::where(k < position, k, k + 1)); });
}

Array determinant(const Array& matrix) {
  // The minor of the given columns and of as many last rows.
  const auto expand = [&](const auto& minor, const Array& columns) {
    const aj::Size n = columns.shape(0);
    const Array row = matrix.shape(0) - n;
    const auto term = [&](const Array& j) {
      return aj::where(j % 2 == 0, 1.0, -1.0) * matrix(row, columns(j)) *
             minor(without(columns, j));
    };
    return aj::cond(
        Array(n) == 1, [&] { return matrix(row, columns(0)); },
        [&] { return aj::sum(aj::tabulate(n, term)); });
  };
  const auto minor = aj::function("minor", expand, 0.0, {.dynamic_axes = {{.argument = 0}}});
  return minor(aj::arange(matrix.shape(0)));
}

Array read_matrix(const Input& input) {
  const std::int64_t n = input["ell"].integer(1, 20);
  return aj::reshape(input["A"].reals({n * n}), {n, n});
}

Json primal(const Input& input, Timer& timer) {
  return timer.measure(determinant, read_matrix(input));
}

Json gradient(const Input& input, Timer& timer) {
  return aj::reshape(timer.measure(aj::grad(determinant), read_matrix(input)), -1);
}

}  // namespace

Problem det() { return {{"primal", primal}, {"gradient", gradient}}; }

}  // namespace gradbench

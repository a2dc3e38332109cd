// The gradients of problems.h by Adjoin, eagerly and under `jit`.
#include <adjoin/adjoin.h>

#include "branching/run.h"

namespace {

using problems::Doubles;
using Scalars = std::vector<aj::Scalar>;

template <class Problem, class Gradient>
void time_gradient(const Problem& problem, double seconds, const Gradient& gradient) {
  problems::report(problem.calls(), seconds, [&](const problems::Call& call, Doubles& totals) {
    const auto [value, slopes] = gradient(call.parameters, call.data);
    totals[0] += value.value();
    for (std::size_t k = 0; k < slopes.size(); ++k) totals[k + 1] += slopes[k].value();
  });
}

template <class Problem>
void time_ours(const Problem& problem, const std::string& way, double seconds) {
  if constexpr (std::invocable<Problem, Scalars, Scalars>) {
    const auto traced = [&](const Scalars& x, const Scalars& data) { return problem(x, data); };
    if (way == "jit") return time_gradient(problem, seconds, aj::jit(aj::value_and_grad(traced)));
  }
  const auto eager = [&](const Scalars& x, const Doubles& data) { return problem(x, data); };
  time_gradient(problem, seconds, aj::value_and_grad(eager));
}

}  // namespace

int main(int count, char** arguments) try {
  return problems::run_named({arguments, std::size_t(count)},
                             [](const auto&... all) { time_ours(all...); });
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

// The gradients of problems.h by XAD's tape, which is reused from call to call.
#if __has_include(<XAD/XAD.hpp>)
#include <XAD/XAD.hpp>

#include "branching/run.h"

int main(int count, char** arguments) {
  using Mode = xad::adj<double>;
  const auto time = [](const auto& problem, const std::string& /*way*/, double seconds) {
    Mode::tape_type tape;
    std::vector<Mode::active_type> x;
    problems::report(problem.calls(), seconds,
                     [&](const problems::Call& call, problems::Doubles& totals) {
                       x.clear();
                       tape.clearAll();
                       x.assign(call.parameters.begin(), call.parameters.end());
                       tape.registerInputs(x);
                       tape.newRecording();
                       Mode::active_type y = problem(x, call.data);
                       tape.registerOutput(y);
                       xad::derivative(y) = 1;
                       tape.computeAdjoints();
                       totals[0] += xad::value(y);
                       for (std::size_t k = 0; k < x.size(); ++k)
                         totals[k + 1] += xad::derivative(x[k]);
                     });
  };
  return problems::run_named({arguments, std::size_t(count)}, time);
}
#endif

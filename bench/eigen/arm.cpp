// The 7 by 21 Jacobian of the arm example: (adjoin | eigen | a library of CasADi's) SECONDS.
#include <adjoin/adjoin.h>
#include <adjoin/eigen.h>
#include <dlfcn.h>

#include <random>
#include <unsupported/Eigen/AutoDiff>

#include "arm/dynamics.h"
#include "timing.h"

namespace {

using arm::joints;
using Jacobian = Eigen::Matrix<double, joints, joints, Eigen::RowMajor>;

/// Angles, speeds and accelerations, and the torques' Jacobian in each.
struct Case {
  std::array<arm::JointVector<double>, 3> state;
  std::array<Jacobian, 3> jacobians;
};

std::vector<Case> make_cases() {
  std::mt19937_64 engine(1);
  std::vector<Case> cases(64);
  for (Case& each : cases) {
    for (arm::JointVector<double>& vector : each.state) {
      for (double& x : vector) x = std::uniform_real_distribution(-2.5, 2.5)(engine);
    }
  }
  return cases;
}

timing::Run with_adjoin(std::vector<Case>& cases) {
  using Traced = arm::JointVector<aj::Scalar>;
  const auto torques = [model = arm::example_model()](const Traced& q, const Traced& v,
                                                      const Traced& a) {
    return arm::inverse_dynamics(model, q, v, a);
  };
  const aj::Compiled code =
      aj::jit(aj::jacrev<0, 1, 2>(torques)).compile(Traced(), Traced(), Traced());
  return [&cases, code, workspace = aj::Workspace(code.workspace_bytes())]() mutable {
    const auto all = [](auto& matrix) { return std::span(matrix.data(), matrix.size()); };
    for (auto& [x, y] : cases) {
      const aj::Status status =
          code.run({all(x[0]), all(x[1]), all(x[2])}, {all(y[0]), all(y[1]), all(y[2])}, workspace);
      if (!status) throw std::runtime_error(aj::Compiled::explain(status));
    }
  };
}

/// Flattened, since the compiler otherwise gives up inlining Eigen in a file of this size.
[[gnu::flatten]] void differentiate_with_eigen(const arm::Model& model, Case& each) {
  // Padded to whole vectors.
  constexpr int width = 24;
  using Dual = Eigen::AutoDiffScalar<Eigen::Vector<double, width>>;
  std::array<arm::JointVector<Dual>, 3> seeded;
  for (int k = 0; k < 3 * joints; ++k) {
    seeded[k / joints][k % joints] = Dual(each.state[k / joints][k % joints], width, k);
  }
  const auto torques = arm::inverse_dynamics(model, seeded[0], seeded[1], seeded[2]);
  for (int k = 0; k < 3 * joints; ++k) {
    each.jacobians[k / joints].row(k % joints) =
        torques[k % joints].derivatives().segment<joints>(k / joints * joints);
  }
}

timing::Run with_eigen(std::vector<Case>& cases) {
  return [&cases, model = arm::example_model()] {
    for (Case& each : cases) differentiate_with_eigen(model, each);
  };
}

timing::Run with_casadi(std::vector<Case>& cases, const std::string& library) {
  using Function = int (*)(const double**, double**, long long*, double*, int);
  void* handle = dlopen(library.c_str(), RTLD_NOW);
  const auto function = reinterpret_cast<Function>(handle ? dlsym(handle, "jacobians") : nullptr);
  if (!function) throw std::runtime_error(dlerror());
  return [&cases, function] {
    for (auto& [x, y] : cases) {
      std::array<const double*, 3> inputs = {x[0].data(), x[1].data(), x[2].data()};
      std::array outputs = {y[0].data(), y[1].data(), y[2].data()};
      function(inputs.data(), outputs.data(), nullptr, nullptr, 0);
    }
  };
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 3) throw std::runtime_error("usage: (adjoin | eigen | LIBRARY) SECONDS");
  const std::string tool = arguments[1];
  std::vector<Case> cases = make_cases();
  const auto prepare = [&] {
    if (tool == "adjoin") return with_adjoin(cases);
    return tool == "eigen" ? with_eigen(cases) : with_casadi(cases, tool);
  };
  const auto results = [&] {
    std::vector<double> all;
    for (const Case& each : cases) {
      for (const Jacobian& y : each.jacobians) all.insert(all.end(), y.data(), y.data() + y.size());
    }
    return all;
  };
  timing::report(prepare, cases.size(), std::stod(arguments[2]), results);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

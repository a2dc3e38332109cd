// Runs an arm's inverse dynamics with `double`, and differentiates the same code with `aj::Scalar`.
#include <adjoin/adjoin.h>
#include <adjoin/eigen.h>

#include <iostream>

#include "dynamics.h"

namespace {

using Joints = arm::JointVector<double>;
using Traced = arm::JointVector<aj::Scalar>;
/// A real-time call writes rows one after another.
using Jacobian = Eigen::Matrix<double, arm::joints, arm::joints, Eigen::RowMajor>;

void print(const char* name, const Eigen::MatrixXd& matrix) {
  std::cout << name << ":\n" << matrix.format(Eigen::FullPrecision) << "\n\n";
}

/// By central differences in one of the three arguments.
Jacobian estimate(const arm::Model& model, const std::array<Joints, 3>& state, int argument) {
  constexpr double step = 1e-6;
  const auto torques = [&](int joint, double shift) {
    std::array<Joints, 3> moved = state;
    moved[argument][joint] += shift;
    return arm::inverse_dynamics(model, moved[0], moved[1], moved[2]);
  };
  Jacobian jacobian;
  for (int joint = 0; joint < arm::joints; ++joint) {
    jacobian.col(joint) = (torques(joint, step) - torques(joint, -step)) / (2 * step);
  }
  return jacobian;
}

}  // namespace

int main() try {
  const arm::Model model = arm::example_model();
  const Joints angles{0.1, -0.7, 0.3, -2.1, 0.5, 1.6, 0.8};
  const Joints speeds{0.5, -0.2, 0.9, 0.4, -1.1, 0.3, 0.7};
  const Joints accelerations{-1.0, 2.0, 0.5, -0.3, 1.5, -2.5, 0.2};
  print("State", (Eigen::MatrixXd(arm::joints, 3) << angles, speeds, accelerations).finished());
  print("Torques", arm::inverse_dynamics(model, angles, speeds, accelerations));

  const auto torques = [&](const Traced& q, const Traced& v, const Traced& a) {
    return arm::inverse_dynamics(model, q, v, a);
  };
  const aj::Compiled jacobians =
      aj::jit(aj::jacrev<0, 1, 2>(torques)).compile(angles, speeds, accelerations);
  aj::Workspace workspace(jacobians.workspace_bytes());

  // This much could be in a control loop: it neither allocates nor throws.
  std::array<Jacobian, 3> blocks;
  const aj::Status status =
      jacobians.run({angles, speeds, accelerations}, {blocks[0], blocks[1], blocks[2]}, workspace);
  if (!status) throw std::runtime_error(aj::Compiled::explain(status));

  const std::array names = {"In the angles", "In the speeds", "In the accelerations"};
  bool agree = true;
  for (int k = 0; k < 3; ++k) {
    print(names[k], blocks[k]);
    agree &= blocks[k].isApprox(estimate(model, {angles, speeds, accelerations}, k), 1e-7);
  }
  std::cout << "The Jacobians " << (agree ? "agree with" : "DIFFER FROM")
            << " finite differences\n";
  return agree ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

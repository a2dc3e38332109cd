// Solves a bundle adjustment with Ceres twice: with its own derivatives, and with Adjoin's.
#include <ceres/autodiff_cost_function.h>
#include <ceres/problem.h>
#include <ceres/solver.h>

#include <functional>
#include <iostream>
#include <memory>

#include "cost.h"

namespace {

using namespace bundle;

using Cost = std::unique_ptr<ceres::CostFunction>;
using MakeCost = std::function<Cost(const Pixel&)>;

/// The residual and its two Jacobians.
using Linearisation = Eigen::Vector<double, 2 * (1 + camera_size + 3)>;

Linearisation linearise(const MakeCost& make_cost, const Scene& scene, std::size_t observation) {
  const std::array parameters = {scene.cameras[scene.camera_of[observation]].data(),
                                 scene.points[scene.point_of[observation]].data()};
  Linearisation all;
  std::array jacobians = {&all[2], &all[2 * (1 + camera_size)]};
  const Cost cost = make_cost(scene.pixels[observation]);
  if (!cost->Evaluate(parameters.data(), all.data(), jacobians.data())) all.setConstant(NAN);
  return all;
}

double largest_difference(const MakeCost& first, const MakeCost& second, const Scene& scene) {
  Eigen::VectorXd differences(scene.pixels.size());
  for (std::size_t k = 0; k < scene.pixels.size(); ++k) {
    const Linearisation expected = linearise(first, scene, k);
    differences[Eigen::Index(k)] =
        (linearise(second, scene, k) - expected).norm() / expected.norm();
  }
  return differences.maxCoeff<Eigen::PropagateNaN>();
}

ceres::Solver::Summary solve(const MakeCost& make_cost, Scene scene) {
  ceres::Problem problem;
  for (std::size_t k = 0; k < scene.pixels.size(); ++k) {
    problem.AddResidualBlock(make_cost(scene.pixels[k]).release(), nullptr,
                             scene.cameras[scene.camera_of[k]].data(),
                             scene.points[scene.point_of[k]].data());
  }
  // These fix the scene's place and scale.
  problem.SetParameterBlockConstant(scene.cameras[0].data());
  problem.SetParameterBlockConstant(scene.points[0].data());
  ceres::Solver::Options options;
  options.linear_solver_type = ceres::DENSE_SCHUR;
  options.num_threads = 2;
  ceres::Solver::Summary summary;
  ceres::Solve(options, &problem, &summary);
  return summary;
}

}  // namespace

int main() try {
  const Scene scene = make_scene(12, 200, 6);
  const Code code;
  const MakeCost with_adjoin = [&](const Pixel& seen) {
    return std::make_unique<CompiledCost>(code, seen);
  };
  const MakeCost with_jets = [](const Pixel& seen) {
    using JetCost = ceres::AutoDiffCostFunction<Reprojection, 2, camera_size, 3>;
    return std::make_unique<JetCost>(new Reprojection{seen});
  };

  const double difference = largest_difference(with_jets, with_adjoin, scene);
  const ceres::Solver::Summary theirs = solve(with_jets, scene);
  const ceres::Solver::Summary ours = solve(with_adjoin, scene);
  std::cout << "Largest relative difference of the derivatives: " << difference << '\n'
            << "With Jets:   " << theirs.BriefReport() << '\n'
            << "With Adjoin: " << ours.BriefReport() << '\n';
  const bool agree = difference < 1e-8 && ours.termination_type == ceres::CONVERGENCE &&
                     ours.iterations.size() == theirs.iterations.size() &&
                     std::abs(ours.final_cost - theirs.final_cost) < 1e-8 * theirs.final_cost;
  std::cout << (agree ? "They agree\n" : "They DIFFER\n");
  return agree ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

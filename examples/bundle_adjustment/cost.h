// A Ceres cost function whose derivatives are compiled by Adjoin.
#pragma once

#include <adjoin/adjoin.h>
#include <adjoin/eigen.h>
#include <ceres/sized_cost_function.h>

#include "scene.h"

namespace bundle {

using TracedCamera = Eigen::Vector<aj::Scalar, camera_size>;
using TracedPoint = Eigen::Vector3<aj::Scalar>;
using TracedPixel = Eigen::Vector2<aj::Scalar>;

inline TracedPixel residual(const TracedCamera& camera, const TracedPoint& point,
                            const TracedPixel& seen) {
  const auto branching = [&] {
    TracedPixel error;
    reprojection_error(camera.data(), point.data(), seen.data(), error.data());
    return error;
  };
  return aj::trace_branches(branching)();
}

/// ((the Jacobian in the camera, that in the point), the residual)
inline auto linearised(const TracedCamera& camera, const TracedPoint& point,
                       const TracedPixel& seen) {
  const auto twice = [&](const TracedCamera& at_camera, const TracedPoint& at_point) {
    const TracedPixel error = residual(at_camera, at_point, seen);
    return std::pair(error, error);
  };
  return aj::jacrev<0, 1>(twice, aj::has_aux)(camera, point);
}

/// Compiled once, for all observations and threads.
struct Code {
  aj::Compiled value = aj::jit(residual).compile(TracedCamera(), TracedPoint(), TracedPixel());
  aj::Compiled derivatives =
      aj::jit(linearised).compile(TracedCamera(), TracedPoint(), TracedPixel());
};

class CompiledCost final : public ceres::SizedCostFunction<2, camera_size, 3> {
 public:
  CompiledCost(const Code& code, const Pixel& seen) : code_(code), seen_(seen) {}

  bool Evaluate(const double* const* parameters, double* residuals,
                double** jacobians) const override {
    // Ceres evaluates on several threads at once, and each needs scratch of its own. If this were
    // less than `workspace_bytes()`, the call would fail and say so.
    std::array<std::byte, 1024> workspace;
    const std::span camera(parameters[0], camera_size);
    const std::span point(parameters[1], 3);
    const std::span error(residuals, 2);
    if (!jacobians) return bool(code_.value.run({camera, point, seen_}, {error}, workspace));

    // Both libraries lay Jacobians out by rows. Ceres wants none for a constant block.
    std::array<double, 2 * (camera_size + 3)> unwanted;
    const std::span in_camera(jacobians[0] ? jacobians[0] : &unwanted[2 * 3], 2 * camera_size);
    const std::span in_point(jacobians[1] ? jacobians[1] : unwanted.data(), 2 * 3);
    return bool(
        code_.derivatives.run({camera, point, seen_}, {in_camera, in_point, error}, workspace));
  }

 private:
  const Code& code_;
  Pixel seen_;
};

}  // namespace bundle

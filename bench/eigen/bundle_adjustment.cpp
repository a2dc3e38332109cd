// The residuals and Jacobians of the bundle adjustment example: (jets | single | batched) SECONDS.
#include <ceres/autodiff_cost_function.h>

#include <deque>

#include "bundle_adjustment/cost.h"
#include "timing.h"

namespace {

using namespace bundle;

struct Outputs {
  explicit Outputs(std::size_t count)
      : in_camera(count * 2 * camera_size), in_point(count * 2 * 3), residuals(count * 2) {}

  std::vector<double> in_camera;
  std::vector<double> in_point;
  std::vector<double> residuals;
};

/// Flattened, since the compiler otherwise gives up inlining Jets in a file of this size.
template <class Cost>
[[gnu::flatten]] bool evaluate(const Cost& cost, const double* const* parameters, double* residuals,
                               double** jacobians) {
  return cost.Cost::Evaluate(parameters, residuals, jacobians);
}

template <class Cost>
timing::Run one_at_a_time(const std::shared_ptr<std::deque<Cost>>& costs, const Scene& scene,
                          Outputs& out) {
  return [costs, &scene, &out] {
    std::size_t k = 0;
    for (const Cost& cost : *costs) {
      const std::array parameters = {scene.cameras[scene.camera_of[k]].data(),
                                     scene.points[scene.point_of[k]].data()};
      std::array jacobians = {&out.in_camera[k * 2 * camera_size], &out.in_point[k * 2 * 3]};
      if (!evaluate(cost, parameters.data(), &out.residuals[k * 2], jacobians.data())) {
        throw std::runtime_error("a cost function failed");
      }
      ++k;
    }
  };
}

timing::Run with_jets(const Scene& scene, Outputs& out) {
  using Cost = ceres::AutoDiffCostFunction<Reprojection, 2, camera_size, 3>;
  const auto costs = std::make_shared<std::deque<Cost>>();
  for (const Pixel& seen : scene.pixels) costs->emplace_back(new Reprojection{seen});
  return one_at_a_time(costs, scene, out);
}

timing::Run singly(const Scene& scene, Outputs& out) {
  static const Code code;
  const auto costs = std::make_shared<std::deque<CompiledCost>>();
  for (const Pixel& seen : scene.pixels) costs->emplace_back(code, seen);
  return one_at_a_time(costs, scene, out);
}

template <std::size_t Size>
std::span<const double> elements(const std::vector<std::array<double, Size>>& rows) {
  return {rows.front().data(), rows.size() * Size};
}

template <std::size_t Size>
aj::Array matrix(const std::vector<std::array<double, Size>>& rows) {
  return aj::array(elements(rows), {rows.size(), Size});
}

timing::Run batched(const Scene& scene, Outputs& out) {
  using aj::Array;
  const auto all = [](const Array& cameras, const Array& points, const Array& camera_of,
                      const Array& point_of, const Array& pixels) {
    const auto one = [&](const Array& camera, const Array& point, const Array& seen) {
      const auto [jacobians, error] =
          linearised(aj::to_eigen<TracedCamera>(cameras(camera)),
                     aj::to_eigen<TracedPoint>(points(point)), aj::to_eigen<TracedPixel>(seen));
      return std::pair(jacobians, aj::from_eigen(error));
    };
    return aj::vmap(one)(camera_of, point_of, pixels);
  };
  const aj::Compiled code =
      aj::jit(all).compile(matrix(scene.cameras), matrix(scene.points), aj::array(scene.camera_of),
                           aj::array(scene.point_of), matrix(scene.pixels));
  return [&scene, &out, code, workspace = aj::Workspace(code.workspace_bytes())]() mutable {
    const aj::Status status = code.run({elements(scene.cameras), elements(scene.points),
                                        scene.camera_of, scene.point_of, elements(scene.pixels)},
                                       {out.in_camera, out.in_point, out.residuals}, workspace);
    if (!status) throw std::runtime_error(aj::Compiled::explain(status));
  };
}

}  // namespace

int main(int count, char** arguments) try {
  const std::map<std::string, timing::Run (*)(const Scene&, Outputs&)> tools = {
      {"jets", with_jets}, {"single", singly}, {"batched", batched}};
  if (count != 3 || !tools.contains(arguments[1])) {
    throw std::runtime_error("usage: (jets | single | batched) SECONDS");
  }
  const Scene scene = make_scene(50, 8000, 4);
  Outputs out(scene.pixels.size());
  const auto results = [&] {
    std::vector<double> all = out.residuals;
    all.insert(all.end(), out.in_camera.begin(), out.in_camera.end());
    all.insert(all.end(), out.in_point.begin(), out.in_point.end());
    return all;
  };
  timing::report([&] { return tools.at(arguments[1])(scene, out); }, scene.pixels.size(),
                 std::stod(arguments[2]), results);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

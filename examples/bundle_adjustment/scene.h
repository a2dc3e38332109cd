// A synthetic bundle adjustment, and its residual as one would write it for Ceres alone.
#pragma once

#include <ceres/rotation.h>

#include <array>
#include <cstdint>
#include <random>
#include <vector>

namespace bundle {

/// A rotation as an angle-axis vector, a translation, a focal length, and two radial distortions.
inline constexpr int camera_size = 9;
using Camera = std::array<double, camera_size>;
using Point = std::array<double, 3>;
using Pixel = std::array<double, 2>;

/// How far from `seen` the camera shows the point. Ceres's rotation branches on an angle of zero.
template <class T, class Coordinate>
void reprojection_error(const T* camera, const T* point, const Coordinate* seen, T* error) {
  std::array<T, 3> ahead;
  ceres::AngleAxisRotatePoint(camera, point, ahead.data());
  const T inverse_depth = 1.0 / (ahead[2] + camera[5]);
  const T x = (ahead[0] + camera[3]) * inverse_depth;
  const T y = (ahead[1] + camera[4]) * inverse_depth;
  const T radius_squared = (x * x) + (y * y);
  const T scale = camera[6] * (1.0 + (radius_squared * (camera[7] + (camera[8] * radius_squared))));
  error[0] = (scale * x) - seen[0];
  error[1] = (scale * y) - seen[1];
}

/// For Ceres's own derivatives.
struct Reprojection {
  template <class T>
  bool operator()(const T* camera, const T* point, T* error) const {
    reprojection_error(camera, point, seen.data(), error);
    return true;
  }

  Pixel seen;
};

struct Scene {
  std::vector<Camera> cameras;
  std::vector<Point> points;
  // One of each for an observation.
  std::vector<std::int32_t> camera_of;
  std::vector<std::int32_t> point_of;
  std::vector<Pixel> pixels;
};

/// Each point is seen by `views` cameras, with up to half a pixel of noise, and is then misplaced.
/// The first camera has no rotation, and the next two have tiny ones.
inline Scene make_scene(int camera_count, int point_count, int views) {
  std::mt19937_64 engine(1);
  const auto noise = [&](double size) {
    return size * std::uniform_real_distribution(-1., 1.)(engine);
  };
  Scene scene;
  const std::array first_angles = {0.0, 1e-20, 1e-7};
  for (int k = 0; k < camera_count; ++k) {
    const double angle = k < std::ssize(first_angles) ? first_angles[k] : 0.4;
    scene.cameras.push_back({noise(angle), noise(angle), noise(angle), noise(2), noise(2),
                             8 + noise(1), 500 + noise(20), noise(0.05), noise(0.01)});
  }
  for (int k = 0; k < point_count; ++k) {
    Point& point = scene.points.emplace_back(Point{noise(2), noise(2), noise(2)});
    const auto first_camera = static_cast<int>(engine() % camera_count);
    for (int view = 0; view < views; ++view) {
      const int camera = scene.camera_of.emplace_back((first_camera + view) % camera_count);
      scene.point_of.push_back(k);
      const Pixel offset = {noise(0.5), noise(0.5)};
      reprojection_error(scene.cameras[camera].data(), point.data(), offset.data(),
                         scene.pixels.emplace_back().data());
    }
    for (double& coordinate : point) coordinate += noise(0.1);
  }
  return scene;
}

}  // namespace bundle

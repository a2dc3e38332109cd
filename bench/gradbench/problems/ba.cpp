// Bundle adjustment: how far points fall from where cameras saw them, and the sparse Jacobian.
#include "problem.h"
#include "problems/rotation.h"

namespace gradbench {
namespace {

constexpr int camera_size = 11;
constexpr int point_size = 3;
constexpr int row_size = camera_size + point_size + 1;

/// In a `Scene`, each array has one row for each observation.
struct Observation {
  Array camera;
  Array point;
  Array weight;
  Array feature;
};

struct Scene {
  Array cameras;
  Array points;
  Observation observations;
};

struct SparseMatrix {
  Array row_offsets;
  Array columns;
  Array values;
};

Array project(const Array& camera, const Array& point) {
  const Array rotation = camera(aj::slice(0, 3));
  const Array offset = point - camera(aj::slice(3, 6));
  const auto turned = [&] { return rotate(offset, rotation); };
  const auto to_first_order = [&] { return offset + cross(rotation, offset); };
  const Array seen = aj::cond(aj::sum(aj::square(rotation)) != 0, turned, to_first_order);

  const Array z = seen(aj::slice(0, 2)) / seen(2);
  const Array rho = aj::sum(aj::square(z));
  const Array distortion = 1 + camera(9) * rho + camera(10) * rho * rho;
  return z * distortion * camera(6) + camera(aj::slice(7, 9));
}

Array reprojection_error(const Array& camera, const Array& point, const Array& weight,
                         const Array& feature) {
  return weight * (project(camera, point) - feature);
}

Array weight_error(const Array& weight) { return 1 - weight * weight; }

std::pair<Array, Array> errors(const Scene& scene) {
  const auto both = [&](const Observation& o) {
    return std::pair(
        reprojection_error(scene.cameras(o.camera), scene.points(o.point), o.weight, o.feature),
        weight_error(o.weight));
  };
  return aj::vmap(both)(scene.observations);
}

/// Two rows for each reprojection error, and then one for each weight's error.
SparseMatrix error_jacobian(const Scene& scene) {
  const Observation& all = scene.observations;
  const aj::Size count = all.weight.shape(0);
  const aj::Size first_point_column = scene.cameras.size();
  const Array weight_columns = first_point_column + scene.points.size() + aj::arange(count);

  const auto block_values = [&](const Observation& o) {
    const auto [by_camera, by_point, by_weight] = aj::jacrev<0, 1, 2>(reprojection_error)(
        scene.cameras(o.camera), scene.points(o.point), o.weight, o.feature);
    return aj::concat({by_camera, by_point, aj::expand_dims(by_weight, 1)}, 1);
  };
  const auto block_columns = [&](const Observation& o, const Array& weight_column) {
    const Array row =
        aj::concat({camera_size * o.camera + aj::arange(camera_size),
                    first_point_column + point_size * o.point + aj::arange(point_size),
                    aj::expand_dims(weight_column)});
    return aj::broadcast_to(aj::astype(row, aj::DType::i32), {2, row_size});
  };
  const Array rows = aj::arange(3 * count + 1);
  const Array row_offsets = rows + (row_size - 1) * aj::minimum(rows, 2 * count);
  return {.row_offsets = aj::astype(row_offsets, aj::DType::i32),
          .columns = aj::concat({aj::reshape(aj::vmap(block_columns)(all, weight_columns), -1),
                                 aj::astype(weight_columns, aj::DType::i32)}),
          .values = aj::concat({aj::reshape(aj::vmap(block_values)(all), -1),
                                aj::vmap(aj::grad(weight_error))(all.weight)})};
}

/// The message gives one of everything, to be copied so many times.
Scene read_scene(const Input& input) {
  constexpr std::int64_t largest = INT32_MAX / (2 * row_size + 1);  // The matrix's indices are i32.
  const std::int64_t n = input["n"].integer(1, largest);
  const std::int64_t m = input["m"].integer(1, largest);
  const std::int64_t p = input["p"].integer(1, largest);
  return {.cameras = aj::broadcast_to(input["cam"].reals({camera_size}), {n, camera_size}),
          .points = aj::broadcast_to(input["x"].reals({point_size}), {m, point_size}),
          .observations = {.camera = aj::arange(p) % n,
                           .point = aj::arange(p) % m,
                           .weight = aj::full(p, input["w"].real()),
                           .feature = aj::broadcast_to(input["feat"].reals({2}), {p, 2})}};
}

Json objective(const Input& input, Timer& timer) {
  const auto [reprojection, weight] = timer.measure(errors, read_scene(input));
  const std::int64_t count = weight.size().value();
  return Json::object(
      {{"reproj_error", Json::object({{"elements", reprojection(0)}, {"repeated", count}})},
       {"w_err", Json::object({{"element", weight(0)}, {"repeated", count}})}});
}

Array abridge(const Array& x) { return aj::concat({x(aj::slice(0, 30)), x(aj::slice(-1, {}))}); }

Json jacobian(const Input& input, Timer& timer) {
  const SparseMatrix matrix = timer.measure(error_jacobian, read_scene(input));
  return Json::object({{"rows", abridge(matrix.row_offsets)},
                       {"cols", abridge(matrix.columns)},
                       {"vals", abridge(matrix.values)}});
}

}  // namespace

Problem ba() { return {{"objective", objective}, {"jacobian", jacobian}}; }

}  // namespace gradbench

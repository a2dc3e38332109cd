// Hand tracking: how far measured points lie from the skin of a posed model of a hand.
#include "problem.h"
#include "problems/rotation.h"

namespace gradbench {
namespace {

constexpr int fingers = 5;
constexpr int pose_size = 6 + 4 * fingers;  // A rotation, a position, and four angles to a finger.

struct Hand {
  Array parents;  // For each bone; the root's is -1.
  Array base_relatives;
  Array inverse_base_absolutes;
  Array base_positions;  // For each vertex.
  Array weights;
  Array triangles;
  bool is_mirrored;
};

/// Each point belongs to a vertex or, if there are `places`, to a place within a triangle.
struct Measurements {
  Array points;
  Array correspondences;
  std::optional<Array> places;
};

/// Rz(spread) Rx(bend), in homogeneous coordinates.
Array joint_rotation(const Array& bend, const Array& spread) {
  const Array cos_x = aj::cos(bend);
  const Array sin_x = aj::sin(bend);
  const Array cos_z = aj::cos(spread);
  const Array sin_z = aj::sin(spread);
  return aj::stack({aj::stack({cos_z, -sin_z * cos_x, sin_z * sin_x, 0.0}),
                    aj::stack({sin_z, cos_z * cos_x, -cos_z * sin_x, 0.0}),
                    aj::stack({0.0, sin_x, cos_x, 0.0}), aj::array({0.0, 0.0, 0.0, 1.0})});
}

Array skinning_transforms(const Array& pose, const Hand& hand) {
  const aj::Size bones = hand.parents.shape(0);
  const Array angles = aj::transpose(aj::reshape(pose(aj::slice(6, {})), {fingers, 4}));
  const Array knuckles = 2 + 4 * aj::arange(fingers);
  Array bends = aj::zeros(bones).at(knuckles).set(angles(0));
  bends = bends.at(knuckles + 1).set(angles(2));
  bends = bends.at(knuckles + 2).set(angles(3));
  const Array spreads = aj::zeros(bones).at(knuckles).set(angles(1));
  const Array locals = aj::matmul(hand.base_relatives, aj::vmap(joint_rotation)(bends, spreads));

  const auto attach = [&](const Array& bone, const Array& absolutes) {
    const Array parent = hand.parents(bone);
    const auto as_root = [&] { return locals(bone); };
    const auto as_child = [&] { return aj::matmul(absolutes(parent), locals(bone)); };
    return absolutes.at(bone).set(aj::cond(parent < 0, as_root, as_child));
  };
  const Array absolutes = aj::fori_loop(0, bones, attach, aj::zeros_like(locals));
  return aj::matmul(absolutes, hand.inverse_base_absolutes);
}

Array skin(const Array& pose, const Hand& hand) {
  const Array transforms = skinning_transforms(pose, hand)(aj::slice(), aj::slice(0, 3));
  Array vertices = aj::einsum("vb,bij,vj->vi", hand.weights, transforms, hand.base_positions);
  if (hand.is_mirrored) vertices *= aj::array({-1.0, 1.0, 1.0});

  const Array rotation = pose(aj::slice(0, 3));
  const auto turn = [&](const Array& v) { return rotate(v, rotation); };
  const auto turned = [&] { return aj::vmap(turn)(vertices); };
  const auto unturned = [&] { return vertices; };
  return aj::cond(aj::norm(rotation) < 1e-4, unturned, turned) + pose(aj::slice(3, 6));
}

Array residual(const Measurements& one, const Array& vertices, const Hand& hand) {
  if (!one.places) return one.points - vertices(one.correspondences);
  const Array corners = vertices(hand.triangles(one.correspondences));
  const Array& u = *one.places;
  return one.points - (u(0) * corners(0) + u(1) * corners(1) + (1 - u(0) - u(1)) * corners(2));
}

Array residuals(const Array& pose, const Hand& hand, const Measurements& measurements) {
  const Array vertices = skin(pose, hand);
  const auto each = [&](const Measurements& one) { return residual(one, vertices, hand); };
  return aj::reshape(aj::vmap(each)(measurements), -1);
}

/// A residual depends on no place but its own, so two columns hold all of those derivatives.
Array residual_jacobian(const Array& pose, const Hand& hand, const Measurements& measurements) {
  Array by_pose = aj::jacfwd(residuals)(pose, hand, measurements);
  if (!measurements.places) return by_pose;
  const Array vertices = skin(pose, hand);
  const auto by_own_place = [&](const Measurements& one) {
    const auto at = [&](const Array& place) {
      return residual({one.points, one.correspondences, place}, vertices, hand);
    };
    return aj::jacfwd(at)(one.places.value());
  };
  return aj::concat({aj::reshape(aj::vmap(by_own_place)(measurements), {-1, 2}), by_pose}, 1);
}

Hand read_hand(const Input& model) {
  const Array parents = model["parents"].integers({any});
  const std::int64_t bones = parents.size().value();
  if (aj::any(parents >= aj::arange(bones)))
    model["parents"].reject("put a parent before its child");
  const std::int64_t vertices = model["base_positions"].length();
  return {.parents = parents,
          .base_relatives = model["base_relatives"].reals({bones, 4, 4}),
          .inverse_base_absolutes = model["inverse_base_absolutes"].reals({bones, 4, 4}),
          .base_positions = model["base_positions"].reals({vertices, 4}),
          .weights = model["weights"].reals({vertices, bones}),
          .triangles = model["triangles"].integers({any, 3}),
          .is_mirrored = model["is_mirrored"].flag()};
}

template <auto Function>
Json evaluate(const Input& input, Timer& timer) {
  const Input data = input["data"];
  const std::int64_t count = data["points"].length();
  Measurements measurements = {.points = data["points"].reals({count, 3}),
                               .correspondences = data["correspondences"].integers({count})};
  if (input["us"].length() > 0) measurements.places = input["us"].reals({count, 2});
  return timer.measure(Function, input["theta"].reals({pose_size}), read_hand(data["model"]),
                       measurements);
}

}  // namespace

Problem ht() {
  return {{"objective", evaluate<residuals>}, {"jacobian", evaluate<residual_jacobian>}};
}

}  // namespace gradbench

// The inverse dynamics of an arm with seven revolute joints, by the recursive Newton-Euler
// algorithm. It is ordinary templated Eigen code, and knows nothing of Adjoin.
#pragma once

#include <Eigen/Core>
#include <Eigen/Geometry>
#include <array>
#include <cmath>

namespace arm {

inline constexpr int joints = 7;
inline constexpr double gravity = 9.81;

template <class T>
using JointVector = Eigen::Vector<T, joints>;

/// A body that turns about its own z axis.
struct Link {
  /// Of its frame in its parent's, at an angle of zero.
  Eigen::Matrix3d orientation;
  Eigen::Vector3d origin;
  double mass;
  Eigen::Vector3d centre_of_mass;
  /// About the centre of mass.
  Eigen::Matrix3d inertia;
};

using Model = std::array<Link, joints>;

/// Each joint's axis is at a right angle to the one before, and the links taper.
inline Model example_model() {
  Model model;
  for (int k = 0; k < joints; ++k) {
    const double twist = k % 2 == 0 ? 1 : -1;
    const double size = 1 - (0.1 * k);
    Link& link = model[k];
    link.orientation << 1, 0, 0, 0, 0, -twist, 0, twist, 0;
    link.origin << 0.08 * size, k % 2 == 0 ? -0.35 * size : 0, 0;
    link.mass = 4.5 * size;
    link.centre_of_mass << 0.02 * size, 0.04 * twist, -0.06 * size;
    link.inertia << 30, 1, -2, 1, 25, 3 * twist, -2, 3 * twist, 10;
    link.inertia *= 1e-3 * size * size;
  }
  model[0].orientation.setIdentity();
  return model;
}

/// The torques that give these accelerations, at these angles and speeds.
template <class T>
JointVector<T> inverse_dynamics(const Model& model, const JointVector<T>& angles,
                                const JointVector<T>& speeds, const JointVector<T>& accelerations) {
  using std::cos;
  using std::sin;
  using Vector = Eigen::Vector3<T>;
  std::array<Eigen::Matrix3<T>, joints> to_parent;
  std::array<Vector, joints> forces;
  std::array<Vector, joints> moments;

  // Outwards: each link's motion, in its own frame. Lifting the base stands for gravity.
  Vector spin = Vector::Zero();
  Vector spin_rate = Vector::Zero();
  Vector acceleration(T(0), T(0), T(gravity));
  for (int k = 0; k < joints; ++k) {
    const Link& link = model[k];
    const T cosine = cos(angles[k]);
    const T sine = sin(angles[k]);
    to_parent[k] << (link.orientation.col(0) * cosine) + (link.orientation.col(1) * sine),
        (link.orientation.col(1) * cosine) - (link.orientation.col(0) * sine),
        link.orientation.col(2).template cast<T>();
    const auto from_parent = to_parent[k].transpose();

    acceleration += spin_rate.cross(link.origin) + spin.cross(spin.cross(link.origin));
    acceleration = from_parent * acceleration;
    spin = from_parent * spin;
    spin_rate = from_parent * spin_rate;
    spin_rate += Vector(spin.y() * speeds[k], -spin.x() * speeds[k], accelerations[k]);
    spin.z() += speeds[k];

    const Eigen::Vector3d& centre = link.centre_of_mass;
    forces[k] =
        link.mass * (acceleration + spin_rate.cross(centre) + spin.cross(spin.cross(centre)));
    const Vector momentum = link.inertia * spin;
    moments[k] = (link.inertia * spin_rate) + spin.cross(momentum) + centre.cross(forces[k]);
  }

  // Inwards: each link passes its load to its parent.
  JointVector<T> torques;
  for (int k = joints - 1; k > 0; --k) {
    torques[k] = moments[k].z();
    const Vector force = to_parent[k] * forces[k];
    forces[k - 1] += force;
    moments[k - 1] += (to_parent[k] * moments[k]) + model[k].origin.cross(force);
  }
  torques[0] = moments[0].z();
  return torques;
}

}  // namespace arm

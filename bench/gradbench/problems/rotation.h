// Rotation in three dimensions, for ba and ht.
#pragma once

#include "problem.h"

namespace gradbench {

inline Array cross(const Array& a, const Array& b) {
  return aj::stack(
      {a(1) * b(2) - a(2) * b(1), a(2) * b(0) - a(0) * b(2), a(0) * b(1) - a(1) * b(0)});
}

/// Rodrigues' formula: `v` turned about `axis_angle` by its length, which must not be zero.
inline Array rotate(const Array& v, const Array& axis_angle) {
  const Array angle = aj::sqrt(aj::sum(aj::square(axis_angle)));
  const Array axis = axis_angle / angle;
  const Array cosine = aj::cos(angle);
  return v * cosine + cross(axis, v) * aj::sin(angle) + axis * (aj::sum(axis * v) * (1 - cosine));
}

}  // namespace gradbench

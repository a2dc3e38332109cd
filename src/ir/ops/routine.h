// The attributes of `routine` and `routine_into`.
#pragma once

#include <cstdint>
#include <string>

namespace adjoin::ir {

/// kernels/routines.h lists the routines, and says what each option does.
struct RoutineAttributes {
  std::string name;
  bool transposed = false;
  bool upper = false;
  bool guarded = false;
  /// Every copy of the op rounds alike.
  bool reproducible = false;

  /// To and from the `kernels::RoutineFlag`s that generated code passes.
  std::int64_t flags() const;
  static RoutineAttributes with_flags(std::string name, std::int64_t flags);

  void fields(auto& field) {
    field("name", name);
    field("transposed", transposed);
    field("upper", upper);
    field("guarded", guarded);
    field("reproducible", reproducible);
  }
  bool operator==(const RoutineAttributes&) const = default;
};

}  // namespace adjoin::ir

// Messages name the complex array that the user passed, and not the real part that was at hand.
#pragma once

#include <utility>

#include "ir/type.h"

namespace adjoin::library {

/// While one that is active lives, the real arrays at hand are parts of complex ones.
class WorkingOnParts {
 public:
  explicit WorkingOnParts(bool is_active = true)
      : earlier_(std::exchange(is_active_, is_active_ || is_active)) {}
  ~WorkingOnParts() { is_active_ = earlier_; }
  WorkingOnParts(const WorkingOnParts&) = delete;
  WorkingOnParts& operator=(const WorkingOnParts&) = delete;

  /// The type of the array that one of this type stands for.
  static ir::Type whole(ir::Type type) {
    if (is_active_ && is_float(type.dtype)) type.dtype = complex_type(type.dtype);
    return type;
  }

 private:
  static inline thread_local bool is_active_ = false;
  bool earlier_;
};

}  // namespace adjoin::library

// The constant matrix M of M y' = f(t, y), as it acts on a `Vector`.
#pragma once

#include "library/integrate/state.h"

namespace adjoin::integrate {

class Mass {
 public:
  struct Entry {
    std::int32_t row;
    std::int32_t column;
    double value;
  };

  /// `given` is a matrix or its diagonal. Without it, M is the identity.
  Mass(const Layout& layout, const std::optional<Array>& given);

  bool is_identity() const { return !matrix_; }
  /// Whether M is known now, and is symmetric and positive definite. Only then has it `entries`.
  bool is_definite() const { return !entries_.empty(); }
  /// Those that are not zero.
  const std::vector<Entry>& entries() const { return entries_; }
  Array dense() const;
  /// `x` may be complex.
  Vector times(const Vector& x) const;

 private:
  const Layout* layout_;
  /// Or its diagonal.
  std::optional<Array> matrix_;
  std::vector<Entry> entries_;
};

}  // namespace adjoin::integrate

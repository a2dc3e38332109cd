// The attributes of the hints.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace adjoin::ir {

/// Which derivatives through a `singular` are NaN.
enum class Singularity : std::uint8_t {
  both_modes,
  /// Cotangents, as at the tip of a norm, where a tangent is zero and stays so.
  reverse_mode,
  /// Cotangents too, but only of a second derivative: the first multiplies them by a guarded zero.
  second_order,
  /// None, but its transpose is `reverse_mode`.
  transposed,
};

constexpr std::array<std::string_view, 4> names_of(Singularity /*any*/) {
  return {"both_modes", "reverse_mode", "second_order", "transposed"};
}

struct SingularAttributes {
  Singularity kind = Singularity::both_modes;

  void fields(auto& field) { field("kind", kind); }
  bool operator==(const SingularAttributes&) const = default;
};

struct CountsAttributes {
  /// The answer matters only if another derivative is taken.
  bool for_higher_orders = false;

  void fields(auto& field) { field("for_higher_orders", for_higher_orders); }
  bool operator==(const CountsAttributes&) const = default;
};

}  // namespace adjoin::ir

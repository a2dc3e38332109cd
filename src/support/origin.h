// `Location::origin` records how an op came about. Every pass copies locations, so this is still
// known when a NaN has to be explained, or a profile.
#pragma once

#include <cstdint>
#include <optional>

#include "adjoin/error.h"

namespace adjoin {

/// The part of a program that an op belongs to. The last is the reverse mode of another library,
/// whose ops are values to us.
enum class Phase : std::uint8_t { value, tangent, cotangent, foreign_cotangent };

namespace origin_bits {
inline constexpr unsigned phase = 3;
inline constexpr unsigned counts_down = 4;
inline constexpr unsigned replayed = 8;
inline constexpr unsigned first_of_iteration = 4;
}  // namespace origin_bits

inline Phase phase_of(Location where) {
  return static_cast<Phase>(where.origin & origin_bits::phase);
}

inline bool is_in_reverse(Location where) { return phase_of(where) >= Phase::cotangent; }

inline Location in_phase(Location where, Phase phase) {
  where.origin &= ~(origin_bits::phase | origin_bits::replayed);
  where.origin |= static_cast<unsigned>(phase);
  return where;
}

/// Whether reverse mode computes the op again, in place of saving its result.
inline bool is_replayed(Location where) { return (where.origin & origin_bits::replayed) != 0; }

inline Location as_replayed(Location where) {
  where.origin |= origin_bits::replayed;
  return where;
}

/// Whether a loop takes the user's iterations from last to first.
inline bool counts_down(Location loop) { return (loop.origin & origin_bits::counts_down) != 0; }

inline Location turned_round(Location loop) {
  loop.origin ^= origin_bits::counts_down;
  return loop;
}

/// The iteration of the innermost unrolled loop that an op was copied for.
inline std::optional<std::int64_t> unrolled_iteration(Location where) {
  const unsigned number = where.origin >> origin_bits::first_of_iteration;
  return number > 0 ? std::optional<std::int64_t>(number - 1) : std::nullopt;
}

inline Location in_iteration(Location where, std::int64_t iteration) {
  if (!unrolled_iteration(where))
    where.origin |= static_cast<unsigned>(iteration + 1) << origin_bits::first_of_iteration;
  return where;
}

}  // namespace adjoin

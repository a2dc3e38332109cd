// The attributes of loops and branches.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace adjoin::ir {

/// How a loop's output is combined over its iterations. All but `stack` take scalars, and start
/// from zero, the lowest value and the highest value.
enum class Combine : std::uint8_t { stack, sum, max, min };

constexpr std::array<std::string_view, 4> names_of(Combine /*any*/) {
  return {"stack", "sum", "max", "min"};
}

/// Of `for` and `while`. All but `outputs` are the schedule, which is set once buffers are
/// assigned.
struct LoopAttributes {
  std::vector<Combine> outputs;
  /// Its iterations may run in any order.
  bool independent = false;
  /// How many iterations run at once, in SIMD lanes.
  int lanes = 0;
  /// Its iterations are shared among threads.
  bool threaded = false;

  void fields(auto& field) {
    field("outputs", outputs);
    field("independent", independent);
    field("lanes", lanes);
    field("threaded", threaded);
  }
  bool operator==(const LoopAttributes&) const = default;
};

struct BranchAttributes {
  /// Within SIMD lanes, the first side runs as scalar code for each lane that takes it.
  bool lane_by_lane = false;

  void fields(auto& field) { field("lane_by_lane", lane_by_lane); }
  bool operator==(const BranchAttributes&) const = default;
};

}  // namespace adjoin::ir

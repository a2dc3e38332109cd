// Finds accesses to neighbouring elements that would each be a gather or a scatter. Together they
// are one short vector for each lane, and a transposition in registers.
//
//   for i <lanes=4>: x[i, 0], x[i, 1], x[i, 2], x[i, 3]
#pragma once

#include "loops/lanes/lane_analysis.h"

namespace adjoin::loops {

/// Lanes that are at most so many elements apart load all that lies between them, and drop the
/// rest.
inline constexpr std::int64_t widest_dense_stride = 4;

/// Loads that can all be made at the first of them, or stores or adds that can wait for the last.
struct Run {
  struct Access {
    const ir::Op* op;
    /// Which of the run's elements it touches.
    int element;
  };

  /// In the order of the block.
  std::vector<Access> accesses;
  /// The number of elements. It is a power of two, unless the run `is_dense`.
  int length = 0;
  /// Whether each lane's elements end where the next lane's begin.
  bool is_dense = false;
};

/// Whether the lanes of an access are neither neighbours nor near enough to be loaded whole.
bool is_scattered(const ir::Op& access, const LaneAnalysis& lanes);

/// Whether all lanes add to one element, which takes a horizontal sum. Those of a run share their
/// shuffles.
bool is_sum_over_lanes(const ir::Op& access, const LaneAnalysis& lanes);

/// The runs of 2 to `longest` elements among the block's own ops. `longest` is a power of two.
std::vector<Run> find_runs(const ir::Block& block, const LaneAnalysis& lanes, int longest);

}  // namespace adjoin::loops

// Turns samples into the lists of a `Profile`.
#pragma once

#include "adjoin/profile.h"
#include "runtime/sampling.h"

namespace adjoin::profiling {

/// A program's map, with the seconds of each mark in one run.
struct Timed {
  const CodeMap* map = nullptr;
  std::vector<double> seconds;
  /// False for what one line ran outside `jit`.
  bool is_program = false;

  /// Gives the time that a loop waited for its threads to the work that they were doing.
  void share_out_waits();
  /// The loops around a mark, from the innermost out.
  std::vector<std::size_t> loops_around(std::size_t mark) const;
};

Profile::Place place_of(Location where);

std::vector<Profile::Line> lines_of(const std::vector<Timed>& programs);
std::vector<Profile::Frame> frames_of(const std::vector<Timed>& programs);
std::vector<Profile::Finding> findings_of(const std::vector<Timed>& programs,
                                          const std::vector<Profile::Line>& lines);

}  // namespace adjoin::profiling

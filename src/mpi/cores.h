// Dividing a machine's cores among the ranks that may run on them.
#pragma once

#include <sched.h>

#include <cstdint>
#include <span>

namespace adjoin::mpi {

/// Where one rank may run.
struct Cores {
  std::uint64_t machine = 0;
  cpu_set_t mask{};

  static Cores of_this_process();

  /// This rank's share of the cores: a core in its mask that n ranks may use counts as 1/n. `all`
  /// includes this rank. The result is at least 1, or 0 if the mask is not known.
  int share_among(std::span<const Cores> all) const;
};

}  // namespace adjoin::mpi

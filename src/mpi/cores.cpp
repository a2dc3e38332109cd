#include "mpi/cores.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <vector>

#include "mpi/hash.h"

namespace adjoin::mpi {

Cores Cores::of_this_process() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  Cores own{.machine = hash_of(name.data())};
  sched_getaffinity(getpid(), sizeof own.mask, &own.mask);
  return own;
}

int Cores::share_among(std::span<const Cores> all) const {
  if (CPU_COUNT(&mask) == 0) return 0;
  std::vector<int> users(CPU_SETSIZE);
  for (const Cores& other : all) {
    if (other.machine != machine) continue;
    for (int core = 0; core < CPU_SETSIZE; ++core)
      users[core] += CPU_ISSET(core, &other.mask) ? 1 : 0;
  }
  // The small start absorbs rounding: six sixths must not add up to less than one.
  double share = 1e-6;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &mask)) share += 1.0 / users[core];
  }
  return std::max(static_cast<int>(share), 1);
}

}  // namespace adjoin::mpi

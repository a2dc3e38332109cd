// What `mpirun`, `srun` and their like have told this process, through its environment.
#pragma once

#include <optional>
#include <string>

namespace adjoin::mpi {

struct Launcher {
  /// The variable that revealed the launcher, for messages, as in "PMI_SIZE=4".
  std::string evidence;
  /// The number of ranks. Some launchers give only this process's rank, and then it is a lower
  /// bound.
  int size = 1;
  bool is_size_exact = false;
  bool is_open_mpi = false;
  /// This process's rank, if the launcher gives it.
  std::optional<int> rank;
  const char* rank_variable = nullptr;

  bool allows(int ranks) const { return is_size_exact ? ranks == size : ranks >= size; }
};

/// Nothing if the process was started on its own.
std::optional<Launcher> find_launcher();

}  // namespace adjoin::mpi

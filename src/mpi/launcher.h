// What `mpirun`, `srun` and their like have told this process, through its environment.
#pragma once

#include <optional>
#include <string>

namespace adjoin::mpi {

struct Launcher {
  /// The variable that shows it, as in "PMI_SIZE=4".
  std::string evidence;
  /// Some launchers give only this process's rank, and so only a least size.
  int size = 1;
  bool is_size_exact = false;
  bool is_open_mpi = false;
  /// This process's, if the launcher says.
  std::optional<int> rank;
  const char* rank_variable = nullptr;

  bool allows(int ranks) const { return is_size_exact ? ranks == size : ranks >= size; }
};

/// Nothing if the process was started on its own.
std::optional<Launcher> find_launcher();

}  // namespace adjoin::mpi

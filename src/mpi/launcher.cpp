#include "mpi/launcher.h"

#include <charconv>
#include <cstdlib>
#include <limits>

#include "support/errors.h"

namespace adjoin::mpi {
namespace {

/// One launcher's names for the count of ranks, if it gives that, and for this process's rank.
struct Variables {
  const char* size;
  const char* rank;
};

/// Slurm's variables come last: under `mpirun` in a Slurm allocation, they count mpirun's daemons
/// and not the ranks.
constexpr Variables variables[] = {{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
                                   {"PMI_SIZE", "PMI_RANK"},
                                   {"MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK"},
                                   {nullptr, "PMIX_RANK"},
                                   {nullptr, "PMI_RANK"},
                                   {nullptr, "PMI_ID"},
                                   {nullptr, "PALS_RANKID"},
                                   {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"}};

std::optional<int> read_count(const char* name) {
  const char* given = std::getenv(name);
  if (!given || !*given) return std::nullopt;
  const std::string_view text = given;
  int count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end() || count < 0 ||
      count == std::numeric_limits<int>::max()) {
    fail(ErrorKind::value, {}, "{} is '{}', and a launcher would have set it to a count; unset it",
         name, text);
  }
  return count;
}

}  // namespace

std::optional<Launcher> find_launcher() {
  for (const auto& [size, rank] : variables) {
    const char* name = size ? size : rank;
    const std::optional<int> count = read_count(name);
    if (!count) continue;
    return Launcher{.evidence = fmt::format("{}={}", name, *count),
                    .size = size ? *count : *count + 1,
                    .is_size_exact = size != nullptr,
                    .is_open_mpi = read_count("OMPI_COMM_WORLD_LOCAL_SIZE").has_value(),
                    .rank = read_count(rank),
                    .rank_variable = rank};
  }
  return std::nullopt;
}

}  // namespace adjoin::mpi

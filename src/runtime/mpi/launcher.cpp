#include "runtime/mpi/launcher.h"

#include <charconv>
#include <cstdlib>
#include <limits>

#include "support/errors.h"

namespace adjoin::runtime::mpi {
namespace {

struct Variable {
  const char* name;
  /// Otherwise it is a rank.
  bool is_size;
};

/// Slurm's comes last: under `mpirun` in an allocation, it counts the launcher's own daemons.
constexpr Variable variables[] = {{"OMPI_COMM_WORLD_SIZE", true},
                                  {"PMI_SIZE", true},
                                  {"MV2_COMM_WORLD_SIZE", true},
                                  {"PMIX_RANK", false},
                                  {"PMI_RANK", false},
                                  {"PMI_ID", false},
                                  {"PALS_RANKID", false},
                                  {"SLURM_STEP_NUM_TASKS", true}};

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
  for (const auto& [name, is_size] : variables) {
    const std::optional<int> count = read_count(name);
    if (!count) continue;
    const std::optional<int> open_mpi_ranks = read_count("OMPI_COMM_WORLD_LOCAL_SIZE");
    return Launcher{.evidence = fmt::format("{}={}", name, *count),
                    .size = is_size ? *count : *count + 1,
                    .is_size_exact = is_size,
                    .is_open_mpi = open_mpi_ranks.has_value(),
                    .ranks_on_this_machine =
                        open_mpi_ranks.value_or(read_count("MPI_LOCALNRANKS").value_or(1))};
  }
  return std::nullopt;
}

}  // namespace adjoin::runtime::mpi

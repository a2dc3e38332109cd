// Chooses, by estimated time, how loops are laid over a GPU's threads.
//
// A team is the threads that run one iteration of a kernel: one thread, a warp or a block. All of
// them compute its scalars, and they share the iterations of some of its independent loops.
#pragma once

#include <map>
#include <span>

#include "loops/gpu/nest.h"
#include "support/machine.h"

namespace adjoin::gpu {

inline constexpr int warp_size = 32;

/// Tests change these, so that small programs take the paths of large ones.
struct Tuning {
  /// A loop that would take one team longer than this gets a kernel of its own.
  double launch_cost = any_gpu.costs.launch;
  /// If not zero, the size of every team, which then shares every loop that it can.
  int team = 0;
  /// The most threads among which a reduction is split.
  std::int64_t most_threads = 1 << 18;
  /// Contended adds are atomic even where there is room for copies.
  bool prefers_atomics = false;
};

enum class Place : std::uint8_t {
  one_team,    // In a kernel of one iteration, with its neighbours.
  own_kernel,  // Its iterations are spread over the GPU.
  host,        // The host runs it, and launches kernels for what is in it.
};

class Mapping {
 public:
  explicit Mapping(const Tuning& tuning) : tuning_(tuning) {}

  const Tuning& tuning() const { return tuning_; }

  /// Where a loop or a branch should run. It takes no account of the tapes that the op uses.
  Place place_of(const ir::Op& op);
  int team_for(const Nest& nest) { return fastest_team(nest).first; }
  int team_for(std::span<const ir::Op* const> ops);
  bool is_shared(const ir::Op& op, int team);

  static double expected_count(const ir::Loop& loop);
  static double expected_count(const Nest& nest);
  /// The cost for one thread to run the innermost body once.
  static double iteration_cost(const Nest& nest);

 private:
  struct Choice {
    double cost;
    bool is_shared;
  };

  Place choose_place(const ir::Op& op);
  bool has_wide_part(const ir::Block& block);
  std::pair<int, double> fastest_team(const Nest& nest);
  double team_cost(std::span<const ir::Op* const> ops, int team);
  Choice choose(const ir::Op& op, int team);

  Tuning tuning_;
  std::map<const ir::Op*, Place> places_;
  std::map<std::pair<const ir::Op*, int>, Choice> choices_;
};

}  // namespace adjoin::gpu

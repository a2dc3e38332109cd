// Chooses, by estimated time, how loops are laid over a GPU's threads.
//
// A team is the threads that run one iteration of a kernel: one thread, a warp or a block. All of
// them compute its scalars, and they share the iterations of some of its independent loops.
#pragma once

#include <map>
#include <span>

#include "loops/gpu/vectors.h"
#include "support/machine.h"

namespace adjoin::gpu {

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
  /// A kernel takes vectors only if it is left with about so many threads.
  double saturating_threads = any_gpu.saturating_threads;
  /// A smaller matrix is factorised by generated loops, as all are where cuSOLVER is missing.
  std::int64_t fewest_solver_rows = 96;
  bool (*has_solver)() = [] { return true; };
};

/// Halves a width for as long as it would leave half of the threads with no work.
int narrowed(int width, double iterations, double threads);

enum class Place : std::uint8_t {
  one_team,    // In a kernel of one iteration, with its neighbours.
  own_kernel,  // Its iterations are spread over the GPU.
  host,        // The host runs it, and launches kernels for what is in it.
};

class Mapping {
 public:
  /// A callee's arrays may be rows of its caller's, which are not aligned.
  Mapping(const Tuning& tuning, bool has_aligned_arrays)
      : tuning_(tuning), has_aligned_arrays_(has_aligned_arrays) {}

  const Tuning& tuning() const { return tuning_; }

  /// Where a loop or a branch should run. It takes no account of the tapes that the op uses.
  Place place_of(const ir::Op& op);
  int team_for(const Nest& nest);
  int team_for(std::span<const ir::Op* const> ops);
  /// Whether so many instances of an independent loop would leave most of the GPU idle, where the
  /// independent loops directly within it would not.
  bool is_too_short(const ir::Op& loop, double instances);
  bool is_shared(const ir::Op& op, int team);
  /// How many of the innermost iterations each of so many threads takes at once.
  int width_for(const Nest& nest, double threads) const;
  bool has_aligned_arrays() const { return has_aligned_arrays_; }

  static double expected_count(const ir::Loop& loop);
  static double expected_count(const Nest& nest);
  /// The cost for one thread to run the innermost body once.
  static double iteration_cost(const Nest& nest);
  /// The same for any block, where neighbouring threads differ in the nest's innermost index.
  static double thread_cost(const ir::Block& block, const Nest& nest);

 private:
  struct Choice {
    double cost;
    bool is_shared;
  };

  Place choose_place(const ir::Op& op);
  bool has_wide_part(const ir::Block& block);
  /// The time for the host to run the block once, through kernels for its parts.
  double cost_from_host(const ir::Block& block);
  std::pair<int, double> fastest_team(const Nest& nest);
  double team_cost(std::span<const ir::Op* const> ops, int team);
  Choice choose(const ir::Op& op, int team);

  Tuning tuning_;
  bool has_aligned_arrays_;
  std::map<const ir::Op*, Place> places_;
  std::map<std::pair<const ir::Op*, int>, Choice> choices_;
};

}  // namespace adjoin::gpu

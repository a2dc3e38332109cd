// Costs are in instructions of one thread, which take about four cycles each.
#include "loops/gpu/mapping.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/analysis/queries.h"
#include "ir/analysis/ranges.h"
#include "ir/op_info.h"
#include "loops/buffers/access.h"
#include "loops/gpu/rows.h"
#include "support/machine.h"

namespace adjoin::gpu {
namespace {

using namespace ir;

constexpr std::array team_sizes = {1, warp_size, 128, 256, 512};
/// Three warps, or six, divide the many rows whose length has a factor of three.
constexpr std::array team_sizes_for_rows = {warp_size, 64, 96, 128, 192, 256, 384, 512};
/// Of each thread, for the rows that it keeps in registers.
constexpr std::int64_t most_kept_bytes = 256;
constexpr double largest_copied_accumulator = 4096;
constexpr double fewest_streamed_elements = 32;
/// The size of team for which a loop is judged as part of a kernel of one team.
constexpr int lone_team = 256;
/// The assumed length of an independent loop whose real length comes at run time.
constexpr double assumed_width = 4096;

/// Bounds the search through the ops that compute an index.
constexpr int deepest_index_expression = 4;

bool depends_on(const Value* value, const Value* index, int depth = 0) {
  if (value == index) return true;
  if (!value->op || depth == deepest_index_expression) return false;
  return std::ranges::any_of(value->op->operands,
                             [&](const Value* x) { return depends_on(x, index, depth + 1); });
}

/// Neighbouring threads differ in the nest's innermost index.
double cost_of_access(const Op& op, const Nest& nest) {
  const loops::Access access = loops::Access::of(op, nest.outermost());
  double stride = 1;
  for (std::size_t axis = access.array ? access.array->type.rank() : 0; axis-- > 0;) {
    if (axis < access.indices.size() &&
        depends_on(access.indices[axis], nest.levels.back().index()))
      return std::min(any_gpu.costs.access * stride, any_gpu.costs.strided_access);
    stride *= estimate_size(Type{DType::f32, {access.array->type.dims[axis]}});
  }
  return any_gpu.costs.access;
}

/// The cost of a loop or a branch, from the costs of its regions.
double cost_with_regions(const Op& op, const std::function<double(const Block&)>& cost_of) {
  if (op.code == OpCode::branch)
    return 1 + std::max(cost_of(*op.regions[0]), cost_of(*op.regions[1]));
  return Mapping::expected_count(Loop(op)) * (2 + cost_of(*op.regions[0]));
}

double sync_cost(int team) {
  if (team == 1) return 0;
  return team == warp_size ? any_gpu.costs.warp_sync : any_gpu.costs.block_sync;
}

/// The rows that an iteration's loops pass on to each other, or add to for the whole nest.
struct KeptRows {
  Dealing dealing;
  /// For one element of each row.
  std::int64_t bytes = 0;
};

KeptRows kept_rows(const Nest& nest) {
  std::map<Dealing, std::map<const Value*, int>> uses;
  for (const Op* op : nest.innermost().ops) {
    if (!is_independent_loop(*op) || !Loop(*op).constant_count()) continue;
    const Loop loop(*op);
    std::map<const Value*, int> own;
    for (const Op* access : loop.body()->ops) {
      if ((is_load(*access) || is_store(*access)) && access->operands.back() == loop.index())
        own[access->operands[0]] = access->code == OpCode::acc_add ? 2 : 1;
    }
    const Dealing dealing{loop.count()->scalar.as_int(), widest_vector_for(loop)};
    for (const auto [array, count] : own) uses[dealing][array] += count;
  }
  KeptRows most;
  for (const auto& [dealing, arrays] : uses) {
    KeptRows rows{dealing};
    for (const auto [array, count] : arrays)
      rows.bytes += count > 1 ? byte_size(array->dtype()) : 0;
    if (rows.bytes * dealing.length > most.bytes * most.dealing.length) most = rows;
  }
  return most;
}

}  // namespace

int narrowed(int width, double iterations, double threads) {
  while (width > 1 && iterations / width <= threads / 2) width /= 2;
  return width;
}

int Mapping::width_for(const Nest& nest, double threads) const {
  if (!has_aligned_arrays_) return 1;
  return narrowed(widest_vector_for(nest.levels.back()), expected_count(nest), threads);
}

int Mapping::team_for(const Nest& nest) {
  const int fastest = fastest_team(nest).first;
  if (fastest == 1 || tuning_.team > 0) return fastest;
  const auto [dealing, bytes] = kept_rows(nest);
  // The smallest team that has room for the rows, and leaves few of its threads without work.
  const std::int64_t vectors = dealing.length / dealing.width;
  for (const double most_padding : {1.1, 2.0}) {
    for (const int team : team_sizes_for_rows) {
      const std::int64_t steps = dealing.steps(team);
      if (bytes > 0 && team >= std::min<std::int64_t>(fastest, vectors) &&
          steps <= most_unrolled_steps && steps * dealing.width * bytes <= most_kept_bytes &&
          static_cast<double>(steps * team) <= most_padding * static_cast<double>(vectors))
        return team;
    }
  }
  // Rows that stream through need more loads under way than it takes to keep the arithmetic busy.
  double longest = 0;
  for (const Op* op : nest.innermost().ops) {
    if (is_shared(*op, fastest)) longest = std::max(longest, expected_count(Nest::of(*op)));
  }
  int team = fastest;
  while (team < team_sizes.back() && longest >= 2 * team * fewest_streamed_elements &&
         expected_count(nest) * team < static_cast<double>(tuning_.most_threads))
    team *= 2;
  return team;
}

double Mapping::expected_count(const Loop& loop) {
  if (!loop.is_counted()) return assumed_trip_count;
  if (const auto count = loop.constant_count()) return std::max(0.0, static_cast<double>(*count));
  const double assumed = loop.is_tabulate() ? assumed_width : assumed_trip_count;
  return std::clamp(static_cast<double>(Ranges().of(loop.count()).high), 0.0, assumed);
}

double Mapping::expected_count(const Nest& nest) {
  double count = 1;
  for (const Loop& level : nest.levels) count *= expected_count(level);
  return count;
}

double Mapping::thread_cost(const Block& block, const Nest& nest) {
  double cost = 0;
  for (const Op* op : block.ops) {
    if (!op->regions.empty()) {
      cost += cost_with_regions(*op, [&](const Block& inner) { return thread_cost(inner, nest); });
    } else {
      cost += is_load(*op) || is_store(*op) ? cost_of_access(*op, nest) : info(*op).cost;
    }
  }
  return cost;
}

double Mapping::iteration_cost(const Nest& nest) {
  return (2 * static_cast<double>(nest.levels.size())) + thread_cost(nest.innermost(), nest);
}

double Mapping::team_cost(std::span<const Op* const> ops, int team) {
  double cost = 0;
  for (const Op* op : ops) {
    if (!op->regions.empty()) {
      cost += choose(*op, team).cost;
    } else if (is_store(*op)) {
      cost += any_gpu.costs.access + sync_cost(team);
    } else {
      cost += is_load(*op) ? any_gpu.costs.access : info(*op).cost;
    }
  }
  return cost;
}

Mapping::Choice Mapping::choose(const Op& op, int team) {
  if (const auto known = choices_.find({&op, team}); known != choices_.end()) return known->second;
  Choice choice{cost_with_regions(op, [&](const Block& b) { return team_cost(b.ops, team); }),
                false};
  if (team > 1 && is_independent_loop(op)) {
    const Nest nest = Nest::of(op);
    const double shared = (std::ceil(expected_count(nest) / team) * iteration_cost(nest)) +
                          (sync_cost(team) * static_cast<double>(1 + op.results.size()));
    if ((tuning_.team > 0 || shared < choice.cost) && Contention::of(nest).accumulators.empty())
      choice = {shared, true};
  }
  return choices_[{&op, team}] = choice;
}

bool Mapping::is_shared(const Op& op, int team) {
  return is_independent_loop(op) && choose(op, team).is_shared;
}

int Mapping::team_for(std::span<const Op* const> ops) {
  if (tuning_.team > 0) return tuning_.team;
  return std::ranges::min(team_sizes, {}, [&](int team) { return team_cost(ops, team); });
}

std::pair<int, double> Mapping::fastest_team(const Nest& nest) {
  const auto time = [&](int team) {
    const double waves = std::max(1.0, expected_count(nest) * team / tuning_.saturating_threads);
    return waves * (team == 1 ? iteration_cost(nest) : team_cost(nest.innermost().ops, team));
  };
  const bool has_choice = contains(nest.innermost(), OpCode::for_loop);
  if (!has_choice) return {1, time(1)};
  const int team = tuning_.team > 0 ? tuning_.team : std::ranges::min(team_sizes, {}, time);
  return {team, time(team)};
}

bool Mapping::is_too_short(const Op& loop, double instances) {
  if (needs_host(loop)) return false;
  const std::vector<Op*>& ops = loop.regions[0]->ops;
  const double count = instances * expected_count(Loop(loop));
  // A perfect nest is spread as a whole, so it is its innermost body that may need splitting.
  if (Nest::of(loop).levels.size() > 1 || count >= tuning_.saturating_threads) return false;
  const auto waves = [&](int team) {
    return std::max(1.0, count * team / tuning_.saturating_threads);
  };
  const auto time = [&](int team) { return waves(team) * team_cost(ops, team); };
  const int team = std::ranges::min(team_sizes, {}, time);
  double gain = 0;
  for (const Op* op : ops) {
    gain -= op->regions.empty() ? 0 : any_gpu.costs.launch;
    if (!is_independent_loop(*op)) continue;
    const Nest nest = Nest::of(*op);
    // Its own threads would need atomic adds.
    const auto is_large = [](const Value* x) {
      return estimate_size(x->type) > largest_copied_accumulator;
    };
    if (std::ranges::any_of(Contention::of(nest).accumulators, is_large)) return false;
    gain += (waves(team) * choose(*op, team).cost) -
            (count * expected_count(nest) * iteration_cost(nest) / tuning_.saturating_threads);
  }
  return gain > time(team) / 2;
}

bool Mapping::has_wide_part(const Block& block) {
  return std::ranges::any_of(block.ops, [&](const Op* op) {
    return !op->regions.empty() && place_of(*op) != Place::one_team;
  });
}

double Mapping::cost_from_host(const Block& block) {
  double cost = 0;
  for (const Op* op : block.ops) {
    if (op->regions.empty()) continue;
    switch (place_of(*op)) {
      case Place::one_team: cost += choose(*op, lone_team).cost; break;
      case Place::own_kernel:
        cost += tuning_.launch_cost + fastest_team(Nest::of(*op)).second;
        break;
      case Place::host:
        cost += cost_with_regions(*op, [&](const Block& inner) { return cost_from_host(inner); });
    }
  }
  return cost;
}

Place Mapping::place_of(const Op& op) {
  if (const auto known = places_.find(&op); known != places_.end()) return known->second;
  const Place place = choose_place(op);
  return places_[&op] = place;
}

Place Mapping::choose_place(const Op& op) {
  if (needs_host(op)) return Place::host;
  if (!is_independent_loop(op)) {
    const auto is_wide = [&](const Block* region) { return has_wide_part(*region); };
    return std::ranges::any_of(op.regions, is_wide) ? Place::host : Place::one_team;
  }
  const Nest nest = Nest::of(op);
  const bool may_be_long = std::ranges::any_of(nest.levels, [](const Loop& level) {
    return !level.constant_count() && expected_count(level) >= assumed_width;
  });
  if (!may_be_long && choose(op, lone_team).cost <= tuning_.launch_cost) return Place::one_team;
  if (tuning_.team > 0 || !has_wide_part(nest.innermost())) return Place::own_kernel;
  // The host may do better, if there are few iterations and each could fill the GPU.
  const double from_host = expected_count(nest) * cost_from_host(nest.innermost());
  return from_host < fastest_team(nest).second / 2 ? Place::host : Place::own_kernel;
}

}  // namespace adjoin::gpu

#include "loops/lanes/loop_costs.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ir/analysis/queries.h"
#include "ir/analysis/ranges.h"
#include "ir/flat_map.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "loops/buffers/access.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/lanes/runs.h"
#include "loops/lanes/tile_transposes.h"
#include "loops/linalg/systems.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// A row is copied for every lane, so a longer one would be read from memory all the same.
constexpr double max_packed_row = 4096;
/// A wider range of trip counts comes from a type, and says nothing of the loop.
constexpr double max_trusted_range = 1 << 20;
/// Uniform work is shared by several vectors in flight.
constexpr double uniform_share = 0.5;
/// A loop whose lanes end at different times runs as long as the slowest of them.
constexpr double divergence_penalty = 1.3;

/// No vectors divide integers. By a constant it takes a shift or the high half of a product, which
/// vectors of 64 bits do not have either.
double cost_in_vectors(const Op& op, int width) {
  const DType dtype = op.result()->dtype();
  if ((op.code != OpCode::div && op.code != OpCode::rem) || is_float(dtype)) return info(op).cost;
  const Value* divisor = op.operands[1];
  if (!divisor->is_constant()) return info(op).cost * width;
  if (std::has_single_bit(static_cast<std::uint64_t>(divisor->scalar.as_int()))) return 1;
  return info(op).cost * (byte_size(dtype) == 8 ? width : 1);
}

class LaneCosts {
 public:
  LaneCosts(const Op& loop, const LaneAnalysis& lanes, int width, const Machine& machine)
      : loop_(loop),
        lanes_(lanes),
        width_(width),
        machine_(machine),
        packed_(arrays_worth_packing(loop)) {}

  double of_iteration() const {
    double cost = 1 + of(*loop_.regions[0]);
    for (const Value* array : packed_) {
      const double size = estimate_size(array->type.inner());
      cost += size * (1 + in_a_run(std::min<double>(size, width_)));
    }
    return cost;
  }

 private:
  double gather() const { return machine_.costs.gathered_lane * width_; }

  /// An element's share of the short vectors and the shuffles of a run.
  double in_a_run(double length) const {
    return length < 2 ? gather() : (width_ / length) + std::log2(length);
  }

  double of(const Block& block) const {
    FlatMap<const Op*, int> run_lengths;
    for (const Run& run : find_runs(block, lanes_, width_)) {
      for (const Run::Access& access : run.accesses)
        run_lengths[access.op] = run.is_dense ? width_ : run.length;
    }
    const bool is_inner = block.owner != &loop_;
    const int tile = is_inner ? tile_length(*block.owner, lanes_, width_, 1) : 1;
    double cost = 0;
    for (const Op* op : block.ops) {
      if (!is_access(*op)) {
        cost += of(*op);
        continue;
      }
      const bool is_in_a_tile = tile > 1 && walks_along_row(*op, lanes_);
      cost += of_access(*op, is_in_a_tile ? tile : run_lengths[op]);
    }
    return cost;
  }

  double of(const Op& op) const {
    if (is_loop(op)) {
      const double penalty = lanes_.diverges(op) ? divergence_penalty : 1;
      return penalty * expected_trip_count(op) * (uniform_share + of(*op.regions[0]));
    }
    if (is_lane_by_lane(op) && !lanes_.diverges(op)) return width_ * planned_cost(op, machine_);
    if (op.code == OpCode::branch) {
      const double first = of(*op.regions[0]);
      const double second = usual_regions(op).size() > 1 ? of(*op.regions[1]) : 0;
      return lanes_.diverges(op) ? 2 + first + second : 1 + std::max(first, second);
    }
    if (!info(op).evaluate_scalar) return 0;
    if (lanes_.stride(op.result())) return uniform_share * info(op).cost;
    return cost_in_vectors(op, width_);
  }

  double of_access(const Op& op, int run_length) const {
    const double touches = info(op).cost;
    const Value* buffer = op.operands[0];
    const Stride stride = lanes_.access_stride(op);
    if (lanes_.is_private(buffer)) return touches * (stride == 0 ? 1 : gather());
    if (stride == 0) {
      const bool reduces = op.code == OpCode::acc_add && !lanes_.is_local(buffer);
      if (!reduces) return uniform_share * touches;
      // The sums of a run share their shuffles.
      return machine_.costs.horizontal_reduction * (run_length > 1 ? 0.5 : 1.5);
    }
    if (stride == 1) return touches;
    if (stride == -1) return 2 * touches;
    const bool is_packed = reads_own_row(op, loop_) && std::ranges::count(packed_, buffer) > 0;
    if (is_packed) return 1;
    // Each lane's row is a stream of its own, and stores suffer more from that than loads.
    const double streams = op.code != OpCode::index && run_length > 1 ? 1.5 : 1;
    return is_scattered(op, lanes_) ? touches * streams * in_a_run(run_length)
                                    : static_cast<double>(stride.value_or(1));
  }

  const Op& loop_;
  const LaneAnalysis& lanes_;
  int width_;
  const Machine& machine_;
  Values packed_;
};

void count_accesses(const Block& block, double runs, FlatMap<const Value*, double>& accesses) {
  for (const Op* op : block.ops) {
    if (is_write(*op) || (op->code == OpCode::index && op->result()->type.is_scalar()))
      accesses[root_of(op->operands[0])] += runs;
    for (const Block* region : usual_regions(*op))
      count_accesses(*region, is_loop(*op) ? runs * expected_trip_count(*op) : runs, accesses);
  }
}

}  // namespace

double expected_trip_count(const Op& loop) {
  if (!Loop(loop).is_counted()) return assumed_trip_count;
  const Range range = Ranges().of(Loop(loop).count());
  const double low = std::max(0.0, static_cast<double>(range.low));
  const double high = std::max(0.0, static_cast<double>(range.high));
  return high - low < max_trusted_range ? (low + high) / 2 : std::max(low, assumed_trip_count);
}

bool reads_own_row(const Op& op, const Op& loop) {
  return op.code == OpCode::index && op.result()->type.is_scalar() && op.operands.size() > 2 &&
         op.operands[1] == Loop(loop).index();
}

double expected_runs(const Op& op, const Block* within) {
  double runs = 1;
  for (const Block* block = op.block; block != within && block->owner; block = block->outer) {
    if (is_loop(*block->owner)) runs *= expected_trip_count(*block->owner);
  }
  return runs;
}

Values arrays_worth_packing(const Op& loop) {
  const Block& body = *loop.regions[0];
  Values arrays;
  std::unordered_map<const Value*, double> reads;
  ValueSet written;
  walk(body, [&](const Op& op) {
    if (is_write(op)) written.insert(root_of(op.operands[0]));
    if (!reads_own_row(op, loop)) return;
    if (!reads.contains(op.operands[0])) arrays.push_back(op.operands[0]);
    reads[op.operands[0]] += expected_runs(op, &body);
  });
  const Range count = Ranges().of(Loop(loop).count());
  std::erase_if(arrays, [&](const Value* array) {
    // The copy is made whether or not a read is reached, so the row must exist.
    const Dim rows = array->type.dims[0];
    const bool row_exists =
        rows == Dim(Loop(loop).count()) || (rows.is_constant() && count.high <= rows.constant());
    const Type row = array->type.inner();
    return !row_exists || body.contains(array->block) || written.contains(root_of(array)) ||
           !row.constant_size() || estimate_size(row) > max_packed_row ||
           reads[array] < 2 * estimate_size(row);
  });
  return arrays;
}

int native_lanes(const Op& loop, const Machine& machine) {
  bool has_single = false;
  bool has_double = false;
  walk(*loop.regions[0], [&](const Op& op) {
    for (const Value* value : concat(op.operands, op.results)) {
      has_double |= value->dtype() == DType::f64;
      has_single |= value->dtype() != DType::boolean && byte_size(value->dtype()) <= 4;
    }
  });
  return machine.vector_bytes / (has_single && !has_double ? 4 : 8);
}

int vectors_of(const Op& loop, const Machine& machine) {
  return 1 + ((lanes_of(loop) - 1) / native_lanes(loop, machine));
}

bool can_have_any_width(const Op& loop) {
  return std::ranges::all_of(loop.regions[0]->ops, [](const Op* op) {
    const bool may_branch = op->code == OpCode::check_index || op->code == OpCode::require ||
                            op->code == OpCode::sin || op->code == OpCode::cos ||
                            op->code == OpCode::tan ||
                            (op->code == OpCode::rem && is_float(op->result()->dtype()));
    return op->regions.empty() && !may_branch;
  });
}

double cost_in_lanes(const Op& loop, const LaneAnalysis& lanes, const Machine& machine) {
  const int width = native_lanes(loop, machine);
  const Loop parts(loop);
  const double trips = expected_trip_count(loop);
  const double vectors = parts.constant_count() ? std::ceil(trips / width) : (trips / width) + 1;
  return (vectors * LaneCosts(loop, lanes, width, machine).of_iteration()) +
         (machine.costs.horizontal_reduction * static_cast<double>(parts.output_count())) +
         (parts.constant_count() ? 0 : machine.costs.masked_tail);
}

double kernel_cost(const Op& op, const Machine& machine) {
  if (op.code != OpCode::dot_into && op.code != OpCode::routine_into) return estimate_work(op);
  const Type& result = op.operands[0]->type;
  // Here a plain loop's multiply-add counts as about four, with its loads. A tile's takes half as
  // long.
  const double product = 2.0 * static_cast<double>(byte_size(result.dtype)) / machine.vector_bytes;
  if (op.code == OpCode::dot_into) return product * estimate_work(op);
  if (!is_solve(op.as<RoutineAttributes>())) return machine.costs.lapack_call + estimate_work(op);
  const double matrix = estimate_size(op.operands[1]->type);
  return machine.costs.lapack_call +
         (matrix * (1 + (product * estimate_size({result.dtype, {result.dims[0]}}))));
}

double planned_cost(const Op& op, const Machine& machine) {
  if (op.regions.empty()) return estimate_work(op);
  if (lanes_of(op) > 0) {
    return cost_in_lanes(op, LaneAnalysis(op), machine);
  }
  double longest = 0;
  for (const Block* region : usual_regions(op)) {
    double cost = 1;
    for (const Op* inner : region->ops) cost += planned_cost(*inner, machine);
    longest = std::max(longest, cost);
  }
  return is_loop(op) ? expected_trip_count(op) * longest : longest;
}

double streaming_cost(const Op& loop, const Machine& machine) {
  const double count = expected_trip_count(loop);
  FlatMap<const Value*, double> accesses;
  count_accesses(*loop.regions[0], count, accesses);
  double bytes = 0;
  for (const auto& [array, elements] : accesses)
    bytes += std::min(elements, estimate_size(array->type)) *
             static_cast<double>(byte_size(array->dtype()));
  if (bytes <= static_cast<double>(machine.caches.l2_bytes)) return 0;
  return bytes / count * machine.costs.memory_slowdown / machine.costs.l2_bytes_per_cycle;
}

double iteration_cost(const Op& loop, const Machine& machine) {
  return std::max(0.1, planned_cost(loop, machine) / std::max(1.0, expected_trip_count(loop)));
}

}  // namespace adjoin::loops

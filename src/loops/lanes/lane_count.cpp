#include "loops/lanes/lane_count.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "ir/analysis/flow.h"
#include "ir/analysis/queries.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "loops/buffers/access.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/lanes/loop_costs.h"
#include "loops/lanes/runs.h"
#include "loops/lanes/tile_transposes.h"
#include "loops/lanes/unroll_and_jam.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// Compile time grows with the ops of the body times the vectors.
constexpr std::size_t most_vector_ops = 2400;

/// The fewest steps of a loop with eight vectors in flight. With fewer, the tail would matter, and
/// threads would be short of work.
constexpr double least_widest_steps = 8;

/// The work of a stretch. The longer it is, the more registers each vector in flight needs.
constexpr double longest_for_eight_vectors = 24;
constexpr double longest_for_four_vectors = 100;
constexpr double longest_for_two_vectors = 300;
/// A stretch with this much more work than its critical path keeps the processor busy by itself.
constexpr double least_parallelism = 2.5;
/// In a shorter loop, the steps themselves cost enough to be worth saving.
constexpr double fewest_vectors_of_a_long_loop = 32;
/// With more work in each step, the latency of adding to a total is hidden.
constexpr double most_work_beside_a_total = 8;
/// For each element. Such a loop is fastest with whole square tiles of one vector.
constexpr double most_work_of_a_transposition = 12;

/// Code with no loop in it.
struct Stretch {
  double work = 0;
  double runs = 1;
  ValueSet arrays;
};

void add_stretches(const Block& block, std::size_t current, std::vector<Stretch>& stretches) {
  for (const Op* op : block.ops) {
    if (op->regions.empty()) stretches[current].work += info(*op).cost;
    if (op->code == OpCode::index || is_write(*op))
      stretches[current].arrays.insert(root_of(op->operands[0]));
    if (is_loop(*op))
      stretches.push_back({.runs = stretches[current].runs * expected_trip_count(*op)});
    for (const Block* region : usual_regions(*op))
      add_stretches(*region, is_loop(*op) ? stretches.size() - 1 : current, stretches);
  }
}

/// The median work of a stretch, weighted by time: half of the time is spent in shorter ones.
double typical_stretch(std::vector<Stretch> stretches) {
  std::ranges::sort(stretches, {}, &Stretch::work);
  double left = 0;
  for (const Stretch& stretch : stretches) left += stretch.work * stretch.runs / 2;
  for (const Stretch& stretch : stretches) {
    left -= stretch.work * stretch.runs;
    if (left <= 0) return stretch.work;
  }
  return stretches.back().work;
}

/// The bytes of scratch that one lane uses in the stretches that run most often.
double busiest_bytes(const Block& body, const std::vector<Stretch>& stretches) {
  const double most_runs = std::ranges::max(stretches, {}, &Stretch::runs).runs;
  double bytes = 0;
  walk(body, [&](const Op& op) {
    const auto is_busy_with_it = [&](const Stretch& stretch) {
      return 2 * stretch.runs >= most_runs && stretch.arrays.contains(op.result());
    };
    if (op.code == OpCode::alloc && std::ranges::any_of(stretches, is_busy_with_it))
      bytes +=
          estimate_size(op.result()->type) * static_cast<double>(byte_size(op.result()->dtype()));
  });
  return bytes;
}

/// The longest chain of dependent work in the body, through its loops as if they ran once.
double critical_path(const Block& body) {
  std::unordered_map<const Value*, double> ready;
  double longest = 0;
  walk(body, [&](const Op& op) {
    double start = 0;
    for (const Value* operand : op.operands) start = std::max(start, ready[operand]);
    for (const Value* result : op.results) ready[result] = start + info(op).cost;
    longest = std::max(longest, start + info(op).cost);
  });
  return longest;
}

/// Several vectors in flight hide latency and share the uniform work. A long stretch has enough
/// independent work of its own, and would only spill, unless it is mostly one chain. Nor does such
/// a stretch repay pushing the lanes' scratch out of the cache.
int vectors_in_flight(const Block& body, int native, double private_bytes, const Machine& machine) {
  std::vector<Stretch> stretches(1);
  add_stretches(body, 0, stretches);
  const double stretch = typical_stretch(stretches);
  const bool is_nest = std::ranges::any_of(body.ops, [](const Op* op) { return is_loop(*op); });
  // The rest of the cache is left for the arrays that the loop reads.
  const double l1_room = 0.75 * static_cast<double>(machine.caches.l1_bytes);
  if (stretch <= longest_for_eight_vectors && is_nest &&
      8 * native * busiest_bytes(body, stretches) <= l1_room)
    return 8;
  const auto fits = [&](int vectors) { return vectors * native * private_bytes <= l1_room; };
  if (fits(1) && !fits(2) && stretch >= least_parallelism * critical_path(body)) return 1;
  if (stretch <= longest_for_four_vectors) return 4;
  return stretch <= longest_for_two_vectors || stretch < least_parallelism * critical_path(body)
             ? 2
             : 1;
}

/// Whether most ops would fill only half a vector, as a generator's 32-bit words do beside f64.
bool wastes_half_of_its_vectors(const Block& body, int native, const Machine& machine) {
  std::size_t narrow = 0;
  walk(body, [&](const Op& op) {
    if (info(op).evaluate_scalar && op.result()->dtype() != DType::boolean &&
        native * byte_size(op.result()->dtype()) < machine.vector_bytes)
      ++narrow;
  });
  return 2 * narrow > count_ops(body);
}

/// The processor overlaps the steps of a long loop by itself, unless they wait for a running total.
/// More than two vectors then only take longer to compile.
bool gains_little_from_more_vectors(const Op& loop, int native) {
  const Block& body = *loop.regions[0];
  return !contains(body, OpCode::for_loop) && !contains(body, OpCode::while_loop) &&
         expected_trip_count(loop) >= fewest_vectors_of_a_long_loop * native &&
         (loop.results.empty() || estimate_work(body) > most_work_beside_a_total);
}

/// The elements that tiles transpose in one run of the block.
double transposed_elements(const Block& block, const LaneAnalysis& lanes, int native,
                           const Values& packed) {
  const auto is_transposed = [&](const Op* op) {
    return is_access(*op) && is_scattered(*op, lanes) &&
           std::ranges::count(packed, op->operands[0]) == 0;
  };
  double elements = 0;
  for (const Op* op : block.ops) {
    if (op->code != OpCode::for_loop) continue;
    const Block& body = *op->regions[0];
    elements += estimate_size({DType::i64, {Loop(*op).count()}}) *
                (tile_length(*op, lanes, native, 1) > 1
                     ? static_cast<double>(std::ranges::count_if(body.ops, is_transposed))
                     : transposed_elements(body, lanes, native, packed));
  }
  return elements;
}

}  // namespace

int choose_lanes(const Op& loop, const LaneAnalysis& analysis, double private_bytes,
                 const Machine& machine) {
  const int native = native_lanes(loop, machine);
  const Block& body = *loop.regions[0];
  int vectors = vectors_in_flight(body, native, private_bytes, machine);
  if (wastes_half_of_its_vectors(body, native, machine)) vectors = std::max(vectors, 2);
  if (gains_little_from_more_vectors(loop, native)) vectors = std::min(vectors, 2);
  // Most of the registers are then for the sums of several rows.
  if (takes_outer_iterations(loop)) vectors = std::min(vectors, machine.vector_registers / 8);
  if (estimate_work(body) <
      most_work_of_a_transposition *
          transposed_elements(body, analysis, native, arrays_worth_packing(loop)))
    vectors = 1;
  // The elements of a run all take registers at once.
  std::size_t transposed = 0;
  for (const Run& run : find_runs(body, analysis, native)) transposed += run.length;
  while (vectors > 1 && std::cmp_greater(vectors * transposed, machine.vector_registers))
    vectors /= 2;
  const std::size_t ops = count_ops(body);
  if (vectors > 4 && expected_trip_count(loop) < least_widest_steps * vectors * native) vectors = 4;
  const double l2_room = 0.5 * static_cast<double>(machine.caches.l2_bytes);
  while (vectors > 1 &&
         (private_bytes * vectors * native > l2_room || ops * vectors > most_vector_ops)) {
    vectors /= 2;
  }
  const std::int64_t lanes = std::int64_t{vectors} * native;
  const auto count = Loop(loop).constant_count();
  if (!count) return static_cast<int>(lanes);
  // A short loop runs as one step, which needs no second copy of the body for a tail.
  if (can_have_any_width(loop))
    return static_cast<int>(*count < std::max<std::int64_t>(2 * lanes, 16) ? *count : lanes);
  return static_cast<int>(
      *count <= native
          ? *count
          : std::min(lanes, static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(*count))));
}

}  // namespace adjoin::loops

#include "loops/schedule/lane_count.h"

#include <algorithm>
#include <bit>

#include "ir/analysis/flow.h"
#include "ir/analysis/queries.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/schedule/loop_costs.h"

namespace adjoin::loops {
namespace {

using namespace ir;

constexpr double nearest_cache_bytes = 24 << 10;
constexpr double cached_private_bytes = 512 << 10;
/// Compile time grows with the ops of the body times the vectors.
constexpr std::size_t most_vector_ops = 2400;

/// With fewer, the tail would matter, and threads would be short of work.
constexpr double least_widest_steps = 8;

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

/// The work in a stretch, such that half of the time is spent in ones no longer than that.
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

/// For one lane, the scratch that the most frequent stretches go back and forth in.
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
/// independent work of its own, and would only spill, unless it is mostly one chain.
int vectors_in_flight(const Block& body, int native) {
  std::vector<Stretch> stretches(1);
  add_stretches(body, 0, stretches);
  const double stretch = typical_stretch(stretches);
  const bool is_nest = std::ranges::any_of(body.ops, [](const Op* op) { return is_loop(*op); });
  if (stretch <= 24 && is_nest &&
      8 * native * busiest_bytes(body, stretches) <= nearest_cache_bytes)
    return 8;
  if (stretch <= 100) return 4;
  return stretch <= 300 || stretch < 2.5 * critical_path(body) ? 2 : 1;
}

}  // namespace

int choose_lanes(const Op& loop, int native, double private_bytes) {
  const Block& body = *loop.regions[0];
  int vectors = vectors_in_flight(body, native);
  const std::size_t ops = count_ops(body);
  if (vectors > 4 && expected_trip_count(loop) < least_widest_steps * vectors * native) vectors = 4;
  while (vectors > 1 && (private_bytes * vectors * native > cached_private_bytes ||
                         ops * vectors > most_vector_ops)) {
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

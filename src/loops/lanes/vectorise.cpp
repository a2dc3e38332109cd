#include "loops/lanes/vectorise.h"

#include <algorithm>
#include <cmath>

#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "loops/buffers/access.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/lanes/lane_count.h"
#include "loops/lanes/loop_costs.h"
#include "loops/lanes/unroll_and_jam.h"
#include "loops/schedule/share_nests.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// Each lane gets a copy of the body's buffers, which must not exhaust memory.
constexpr double max_private_bytes = 256 << 20;

/// Of a fill or a copy that is unrolled so that its buffer can live in registers.
constexpr std::int64_t max_unrolled_count = 16;
constexpr std::size_t max_unrolled_ops = 96;
/// A loop gets no lanes below this share of the function's scalar work. The share is tiny because
/// lanes make most of that work many times faster.
constexpr double negligible_share = 0.001;
/// For all such loops together.
constexpr double negligible_share_of_all = 0.05;
/// A cap on that threshold, since a function may have most of its work in BLAS.
constexpr double most_negligible_work = 20000;

/// In a long function, where it is well under the time that compiling the loop takes.
constexpr double most_work_for_one_vector = 1e6;

/// Jammed rows share the loads of their vectors and the upkeep of their loops, though not their
/// horizontal sums.
constexpr double share_left_by_jamming = 0.6;

/// A vector cannot be loaded from scalar stores that are still on their way to the cache. The wait
/// is some twenty cycles, in each of which scalar code would run several ops.
constexpr double forwarding_stall = 60;

using Choices = std::unordered_map<const Op*, int>;

/// The bytes of scratch that one lane uses in the loop, and then in each loop within it.
std::vector<double> scratch_by_loop(const Op& loop, const LaneAnalysis& lanes) {
  const auto used_in = [&](const Op& part) {
    ValueSet seen;
    double bytes = 0;
    walk(*part.regions[0], [&](const Op& op) {
      if (op.code != OpCode::alloc && !is_access(op)) return;
      const Value* buffer = op.code == OpCode::alloc ? op.result() : root_of(op.operands[0]);
      if (!lanes.is_private(buffer) || seen.contains(buffer)) return;
      seen.insert(buffer);
      bytes += estimate_size(buffer->type) * static_cast<double>(byte_size(buffer->dtype()));
    });
    return bytes;
  };
  std::vector<double> bytes = {used_in(loop)};
  if (bytes[0] == 0) return bytes;
  walk(*loop.regions[0], [&](const Op& op) {
    if (is_loop(op)) bytes.push_back(used_in(op));
  });
  return bytes;
}

/// Whether it reads a buffer that the block around it writes one element at a time.
bool follows_scalar_stores(const Op& loop, const LaneAnalysis& lanes) {
  const auto is_stored_beside = [&](const Op* read) {
    return read->code == OpCode::index && read->result()->type.is_scalar() &&
           lanes.access_stride(*read) != 0 &&
           std::ranges::any_of(loop.block->ops, [&](const Op* op) {
             return op->code == OpCode::store &&
                    root_of(op->operands[0]) == root_of(read->operands[0]);
           });
  };
  return loop.block->owner && std::ranges::any_of(loop.regions[0]->ops, is_stored_beside);
}

bool has_known_work(const Op& loop) {
  bool is_known = Loop(loop).constant_count().has_value();
  walk(*loop.regions[0], [&](const Op& inner) {
    is_known &= !is_call(inner) && (!is_loop(inner) || Loop(inner).constant_count());
  });
  return is_known;
}

class Planner {
 public:
  Planner(const Machine& machine, double negligible_work)
      : machine_(machine), negligible_work_(negligible_work) {}

  /// The cost of the best plan for the block, which runs so many times.
  double plan(const Block& block, double runs) {
    double cost = 0;
    for (Op* op : block.ops) cost += plan(*op, runs);
    return cost;
  }

  double plan(const Op& op, double runs) {
    if (op.regions.empty()) return kernel_cost(op, machine_);
    if (lanes_of(op) > 0 || is_lane_by_lane(op)) return planned_cost(op, machine_);
    if (op.code == OpCode::branch) {
      const double first = plan(*op.regions[0], runs);
      // A rare side still gets lanes if a single run of it is long.
      const bool is_rare = usual_regions(op).size() == 1;
      const double second = plan(*op.regions[1], is_rare ? 1 : runs);
      return 1 + std::max(first, is_rare ? 0 : second);
    }
    // Lanes make several times as much code to compile.
    if (runs * estimate_work(op) < negligible_work_ && has_known_work(op)) return estimate_work(op);
    const double trips = Loop(op).constant_count() ? expected_trip_count(op) : HUGE_VAL;
    const double serial = expected_trip_count(op) * (1 + plan(*op.regions[0], runs * trips));
    if (!is_independent(op) || expected_trip_count(op) < 2) return serial;
    const LaneAnalysis lanes(op);
    if (!lanes.is_possible()) return serial;
    const int native = native_lanes(op, machine_);
    const std::vector<double> scratch = scratch_by_loop(op, lanes);
    const double private_bytes = scratch[0];
    const bool stalls = trips <= 2 * native && follows_scalar_stores(op, lanes);
    const double in_lanes =
        (stalls ? forwarding_stall : 0) +
        cost_in_lanes(op, lanes, machine_) * slowdown(scratch, native) *
            (op.results.empty() && takes_outer_iterations(op) ? share_left_by_jamming : 1);
    if (in_lanes >= serial || private_bytes * native > max_private_bytes) return serial;
    walk(*op.regions[0], [&](const Op& inner) { choices.erase(&inner); });
    choices[&op] = choose_lanes(op, lanes, private_bytes, machine_);
    return in_lanes;
  }

  Choices choices;

 private:
  /// From the lanes' buffers together leaving a cache that one iteration's buffers would fit. An
  /// iteration that is too large for the cache may still do its work in loops that fit.
  double slowdown(const std::vector<double>& scratch, int native) const {
    const auto leave = [&](std::int64_t cache) {
      return std::ranges::any_of(scratch, [&](double bytes) {
        return bytes <= static_cast<double>(cache) && bytes * native > static_cast<double>(cache);
      });
    };
    if (leave(machine_.caches.l2_bytes)) return machine_.costs.memory_slowdown / 2;
    return leave(machine_.caches.l1_bytes) ? machine_.costs.l2_slowdown : 1;
  }

  const Machine& machine_;
  double negligible_work_;
};

class Vectoriser : public Cloner {
 public:
  Vectoriser(Builder& builder, const Choices& choices) : Cloner(builder), choices_(choices) {}

 protected:
  Values rewrite(const Op& op) override {
    if (const auto found = choices_.find(&op); found != choices_.end()) {
      return put_in_lanes(op, found->second);
    }
    if (current_ && reads_own_row(op, *current_) && packed_rows_.contains(op.operands[0])) {
      return {builder().index(packed_rows_.at(op.operands[0]), (*this)(op.operands_from(2)))};
    }
    return is_short_fill_or_copy(op) ? unroll(Loop(op)) : copy(op);
  }

 private:
  Values put_in_lanes(const Op& op, int lanes) {
    Builder& b = builder();
    Block* body = b.region({{DType::i64}}, [&](const Values& index) {
      Values rows;
      for (Value* array : arrays_worth_packing(op)) {
        Value* row = rows.emplace_back(b.emit(OpCode::alloc, {}, {}, {array->type.inner()}));
        copy_into(b, row, b.index((*this)(array), index));
        packed_rows_[array] = row;
      }
      current_ = &op;
      Values yields = splice(*op.regions[0], index);
      current_ = nullptr;
      packed_rows_.clear();
      for (; !rows.empty(); rows.pop_back()) b.create(OpCode::release, {rows.back()});
      return yields;
    });
    auto attributes = op.as<LoopAttributes>();
    attributes.lanes = lanes;
    return b.create(op.code, (*this)(op.operands), attributes, {}, {body});
  }

  /// With only constant indices left, a small buffer can live in registers.
  static bool is_short_fill_or_copy(const Op& op) {
    if (op.code != OpCode::for_loop || !op.results.empty()) return false;
    const std::int64_t count = Loop(op).constant_count().value_or(max_unrolled_count + 1);
    const std::vector<Op*>& ops = op.regions[0]->ops;
    return count <= max_unrolled_count && count * ops.size() <= max_unrolled_ops &&
           std::ranges::all_of(ops, [](const Op* inner) {
             return inner->regions.empty() && info(*inner).cost <= 2;
           });
  }

  Values unroll(const Loop& loop) {
    for (std::int64_t i = 0; i < loop.constant_count(); ++i)
      splice(*loop.body(), {builder().integer(i)});
    return {};
  }

  const Choices& choices_;
  /// The loop that is being put in lanes.
  const Op* current_ = nullptr;
  std::unordered_map<const Value*, Value*> packed_rows_;
};

}  // namespace

Function vectorise(const Function& function, const Machine& machine) {
  double loops = 0;
  walk(*function.body(), [&](const Op& op) { loops += is_loop(op) && !op.block->owner ? 1 : 0; });
  const double share = std::min(negligible_share, negligible_share_of_all / loops);
  Planner planner(machine, std::min(most_negligible_work, share * estimate_work(*function.body())));
  planner.plan(*function.body(), 1);
  if (is_long(function)) {
    // More vectors in flight would be as many times the code.
    for (auto& [loop, lanes] : planner.choices) {
      if (!loop->block->owner && estimate_work(*loop) < most_work_for_one_vector)
        lanes = std::min(lanes, native_lanes(*loop, machine));
    }
  }
  return rewrite_with<Vectoriser>(function, planner.choices);
}

double cost_of_best_lanes(const Function& function, const Machine& machine) {
  return Planner(machine, 0).plan(*function.body(), 1);
}

bool gains_from_lanes(const Op& loop, const Op& other, const Machine& machine) {
  Planner planner(machine, 0);
  return planner.plan(loop, 1) < planner.plan(other, 1) && planner.choices.contains(&loop);
}

}  // namespace adjoin::loops

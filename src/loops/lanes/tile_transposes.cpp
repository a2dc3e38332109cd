#include "loops/lanes/tile_transposes.h"

#include <algorithm>

#include "ir/analysis/queries.h"
#include "ir/expr.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "loops/buffers/access.h"
#include "loops/lanes/lanes_cloner.h"
#include "loops/lanes/loop_costs.h"
#include "loops/lanes/position.h"
#include "loops/lanes/runs.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// Compile time grows with a tile's work, and a shorter tile is nearly as fast when the work is
/// long.
constexpr double most_work_of_a_long_tile = 256;
constexpr double most_work_of_a_tile = 768;
/// A row of fewer is in the cache, where whole lines matter less than the time to compile them.
constexpr int fewest_long_tiles = 8;
/// Below this length, a transposition is hardly faster than a gather.
constexpr int shortest_tile = 4;

class Tiler : public LanesCloner {
 public:
  using LanesCloner::LanesCloner;

 protected:
  Values rewrite_in_lanes(const Op& op) override {
    const int length = tile_length(op, lanes(), native(), vectors());
    if (length == 1) return copy(op);
    Builder& b = builder();
    const Loop loop(op);
    const std::vector<Combine>& outputs = op.as<LoopAttributes>().outputs;
    const Expr count = Expr(b, (*this)(loop.count())).apply(OpCode::max, 0);
    const Expr tiles = count / length;
    const Expr covered = tiles * length;
    const Values results = b.for_loop(
        tiles, (*this)(op.operands_from(1)), outputs, [&](Value* t, const Values& state) {
          return unrolled(loop, count.wrap(t) * length, length, state);
        });
    const Values state(results.begin(), results.begin() + (std::ssize(op.operands) - 1));
    const Value* rest = count - covered;
    if (rest->is_constant()) {
      const std::int64_t left = rest->scalar.as_int();
      return left == 0 ? results : combined(loop, results, unrolled(loop, covered, left, state));
    }
    return combined(
        loop, results,
        b.for_loop(count - covered, state, outputs, [&](Value* i, const Values& before) {
          return unrolled(loop, covered + i, 1, before);
        }));
  }

 private:
  /// The state and the combined outputs after `count` iterations.
  Values unrolled(const Loop& loop, Expr first, std::int64_t count, Values results) {
    for (std::int64_t k = 0; k < count; ++k) {
      Values arguments = concat({first + k}, results);
      arguments.resize(loop.state_count() + 1);
      const Values next = splice(*loop.body(), arguments);
      results = k == 0 ? next : combined(loop, results, next);
    }
    return results;
  }

  Values combined(const Loop& loop, const Values& earlier, Values later) {
    for (std::size_t k = loop.state_count(); k < later.size(); ++k) {
      const Combine how = loop.combine(k - loop.state_count());
      later[k] = how == Combine::sum ? builder().add_fused(earlier[k], later[k])
                                     : builder().emit(combining_op(how), {earlier[k], later[k]});
    }
    return later;
  }
};

}  // namespace

bool walks_along_row(const Op& access, const LaneAnalysis& lanes) {
  if (!is_scattered(access, lanes) && !is_sum_over_lanes(access, lanes)) return false;
  const std::int64_t step = position_of(access).step(*access.block->owner).value_or(0);
  return step == 1 || step == -1;
}

int tile_length(const Op& loop, const LaneAnalysis& lanes, int native, int vectors) {
  if (loop.code != OpCode::for_loop || lanes.diverges(loop)) return 1;
  const std::vector<Op*>& ops = loop.regions[0]->ops;
  const auto ends_a_run = [](const Op* op) {
    return !op->regions.empty() || op->code == OpCode::tape_reserve || op->code == OpCode::release;
  };
  const auto gains = [&](const Op* op) { return is_access(*op) && walks_along_row(*op, lanes); };
  if (std::ranges::any_of(ops, ends_a_run) || std::ranges::none_of(ops, gains)) return 1;
  const double work = vectors * estimate_work(*loop.regions[0]);
  int length = native;
  const auto count =
      static_cast<double>(Loop(loop).constant_count().value_or(native * fewest_long_tiles));
  // A tile of several vectors would not fit the registers at its full length.
  while (length > shortest_tile &&
         (length * vectors > native || length * work > most_work_of_a_long_tile ||
          length * fewest_long_tiles > count))
    length /= 2;
  while (length > 1 && length > expected_trip_count(loop)) length /= 2;
  return length * work <= most_work_of_a_tile ? length : 1;
}

Function tile_transposes(const Function& function, const Machine& machine) {
  return rewrite_with<Tiler>(function, machine);
}

}  // namespace adjoin::loops

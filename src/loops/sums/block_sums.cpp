#include "loops/sums/block_sums.h"

#include <algorithm>

#include "ir/analysis/queries.h"
#include "ir/analysis/ranges.h"
#include "ir/loop.h"
#include "loops/lanes/loop_costs.h"
#include "loops/schedule/contention.h"
#include "loops/schedule/loop_parts.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// So many roundings cost a total at worst 10 of f32's 24 bits, and typically 5.
constexpr std::int64_t terms_of_a_total = 1024;
/// The iterations of a block with its own accumulators. All lanes count, since they may add to one
/// element.
constexpr std::int64_t iterations_of_a_copy = 2048;
/// A greater bound says nothing of the length.
constexpr std::int64_t longest_known_loop = std::int64_t{1} << 32;
/// A loop of unknown length may be short, so it must not have much to clear and add up.
constexpr double most_elements_for_any_length = 4096;

std::int64_t most_iterations(const Op& loop) { return Ranges().of(Loop(loop).count()).high; }

std::int64_t block_length(const Op& loop, bool has_copies) {
  const std::int64_t lanes = std::max(1, lanes_of(loop));
  return lanes * (has_copies ? iterations_of_a_copy / lanes : terms_of_a_total);
}

bool may_fill_blocks(const Op& op, bool has_copies) {
  // A loop that must run in order may read what it adds to.
  return op.code == OpCode::for_loop && Loop(op).is_tabulate() &&
         (is_independent(op) || !has_copies) && !is_threaded(op) &&
         most_iterations(op) > 2 * block_length(op, has_copies);
}

bool has_long_total(const Op& op) {
  if (!may_fill_blocks(op, false)) return false;
  const Loop loop(op);
  for (std::size_t k = 0; k < loop.output_count(); ++k) {
    if (loop.combine(k) == Combine::sum && loop.output(k)->dtype() == DType::f32) return true;
  }
  return false;
}

Values long_accumulators(const Op& op) {
  if (!may_fill_blocks(op, true)) return {};
  Values accumulators = find_contention(Loop(op)).accumulators;
  std::erase_if(accumulators, [](const Value* accumulator) {
    return accumulator->dtype() != DType::f32 || !accumulator->type.constant_size();
  });
  return accumulators;
}

class SumBlocker : public PartCloner {
 public:
  using PartCloner::PartCloner;

 protected:
  Values rewrite(const Op& op) override {
    if (!is_loop(op)) return copy(op);
    const Values accumulators = worth_copying(op);
    const Surroundings outside = around_;
    if (is_threaded(op)) around_.chunk = op.regions[0];
    around_.repeats |= !is_threaded(op);
    around_.has_lanes |= lanes_of(op) > 0;
    const bool is_long = has_long_total(op) || !accumulators.empty();
    Values results = is_long ? run_in_blocks(op, accumulators) : copy(op);
    around_ = outside;
    return results;
  }

 private:
  struct Surroundings {
    const Block* chunk = nullptr;
    bool repeats = false;
    bool has_lanes = false;
  };

  /// The accumulators of which each block gets a copy.
  Values worth_copying(const Op& op) const {
    const Values candidates = around_.has_lanes ? Values() : long_accumulators(op);
    if (candidates.empty()) return {};
    double room =
        iteration_cost(op, machine()) * iterations_of_a_copy / least_cost_per_copied_element;
    if (most_iterations(op) > longest_known_loop)
      room = around_.repeats ? 0 : std::min(room, most_elements_for_any_length);
    Values chosen;
    for (Value* accumulator : candidates) {
      // A copy is added to the whole accumulator, which would race with other threads' rows.
      const bool is_owned = !around_.chunk || around_.chunk->contains(accumulator->block);
      if (!is_owned || estimate_size(accumulator->type) >= room) continue;
      room -= estimate_size(accumulator->type);
      chosen.push_back(accumulator);
    }
    return chosen;
  }

  Values run_in_blocks(const Op& op, const Values& accumulators) {
    Builder& b = builder();
    const std::int64_t length = block_length(op, !accumulators.empty());
    const Expr count(b, (*this)(Loop(op).count()));
    const Values targets = (*this)(accumulators);
    Value* blocks = divide_up(count.apply(OpCode::max, 0), length);
    Block* body = b.region({{DType::i64}}, [&](const Values& block) {
      Values copies;
      for (const Value* target : targets)
        copies.push_back(cleared(b.emit(OpCode::alloc, {}, {}, {target->type})));
      bind(accumulators, copies);
      const Expr first = Expr(b, block[0]) * length;
      Values totals = run_range(op, first, (count - first).apply(OpCode::min, length));
      for (std::size_t k = copies.size(); k-- > 0;) {
        add_all(targets[k], copies[k]);
        b.create(OpCode::release, {copies[k]});
      }
      return totals;
    });
    bind(accumulators, targets);
    return b.create(OpCode::for_loop, {blocks},
                    LoopAttributes{.outputs = op.as<LoopAttributes>().outputs,
                                   .independent = is_independent(op)},
                    {}, {body});
  }

  Surroundings around_;
};

}  // namespace

bool has_long_sums(const Function& function) {
  bool found = false;
  walk(*function.body(), [&](const Op& op) {
    found = found || has_long_total(op) || !long_accumulators(op).empty();
  });
  return found;
}

Function block_sums(const Function& function, const Machine& machine) {
  return rewrite_with<SumBlocker>(function, machine);
}

}  // namespace adjoin::loops

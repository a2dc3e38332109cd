#include "loops/schedule/parallelise.h"

#include <algorithm>
#include <cmath>

#include "ir/analysis/flow.h"
#include "ir/analysis/queries.h"
#include "ir/analysis/ranges.h"
#include "ir/loop.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/lanes/loop_costs.h"
#include "loops/schedule/contention.h"
#include "loops/schedule/loop_parts.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// Enough to keep many cores busy. It is not their number, on which no bit may depend.
constexpr std::int64_t max_chunks = 64;
/// Each of these chunks has a copy of the accumulators.
constexpr std::int64_t max_chunks_with_accumulators = 16;

struct Split {
  Values accumulators;
  /// Neighbouring chunks add to the same elements, so the even ones run before the odd ones.
  bool alternates = false;
  bool has_large_copies = false;
  std::int64_t least_iterations = 0;
  std::int64_t most_chunks = 0;
};

std::optional<Split> choose_split(const Op& op, const Machine& machine) {
  const Loop loop(op);
  const Contention contention = find_contention(loop);
  if (contention.is_hidden) return std::nullopt;
  Split split{.accumulators = contention.accumulators, .alternates = contention.band > 0};
  double private_elements = 0;
  for (const Value* accumulator : split.accumulators) {
    if (!accumulator->type.constant_size()) return std::nullopt;
    private_elements += estimate_size(accumulator->type);
  }
  // Copies of f64 that take more than half of the L2 cache are cleared and added up in main memory.
  const double cached_elements =
      0.5 * static_cast<double>(machine.caches.l2_bytes) / sizeof(double);
  split.has_large_copies = private_elements > cached_elements;
  const double private_cost = least_cost_per_copied_element * private_elements *
                              (split.has_large_copies ? machine.costs.memory_slowdown : 1);
  const double chunk_cost = std::max(machine.costs.fork_and_join, private_cost);
  const double least = std::max(
      {std::ceil(chunk_cost / std::max(iteration_cost(op, machine), streaming_cost(op, machine))),
       static_cast<double>(lanes_of(op)), static_cast<double>(contention.band)});
  const double fewest_chunks = split.alternates ? 4 : 2;
  if (fewest_chunks * least > static_cast<double>(Ranges().of(loop.count()).high))
    return std::nullopt;
  split.least_iterations = static_cast<std::int64_t>(least);
  split.most_chunks = split.accumulators.empty() ? max_chunks : max_chunks_with_accumulators;
  // A power of two divides evenly among the usual numbers of cores.
  if (const auto count = loop.constant_count()) {
    const auto chunks = static_cast<std::uint64_t>(*count / split.least_iterations);
    split.most_chunks =
        std::min(split.most_chunks, static_cast<std::int64_t>(std::bit_floor(chunks)));
  }
  return split;
}

struct Chunk {
  const Block* body;
  /// The accumulators of which the chunk has its own copy.
  Values accumulators;

  /// Whether an inner loop may have copies of these. A copy is added to the whole accumulator,
  /// which would race with other chunks unless this one owns it.
  bool owns_all(const Values& targets) const {
    return std::ranges::all_of(targets, [&](const Value* target) {
      return body->contains(target->block) || std::ranges::count(accumulators, target) > 0;
    });
  }
};

class Paralleliser : public PartCloner {
 public:
  using PartCloner::PartCloner;

 protected:
  Block* copy_region(const Block& region) override {
    const bool is_usual = std::ranges::count(usual_regions(*region.owner), &region) > 0;
    const bool before = std::exchange(may_split_, may_split_ && is_usual);
    Block* copy = PartCloner::copy_region(region);
    if (!is_usual) may_split_ = before;
    return copy;
  }

  Values rewrite(const Op& op) override {
    if (op.code != OpCode::for_loop || !may_split_) return copy(op);
    auto split = is_independent(op) ? choose_split(op, machine()) : std::nullopt;
    if (split && outer_ && !outer_->owns_all(split->accumulators)) split.reset();
    if (!split) return emit(op, nullptr);
    if (Loop(op).constant_count()) return emit(op, &*split);
    // A few additions to a large table must not pay for a copy of it, nor a short row for a call.
    if (outer_ && split->has_large_copies) return emit(op, nullptr);
    const bool is_row = outer_ && !contains(*op.regions[0], OpCode::for_loop);
    if (!split->has_large_copies && !is_row) return emit(op, &*split);
    const Expr half = Expr(builder(), (*this)(Loop(op).count())) / 2;
    return builder().branch(
        half < least_iterations(op, *split), [&] { return emit(op, nullptr); },
        [&] { return emit(op, &*split); });
  }

 private:
  Values emit(const Op& op, const Split* split) {
    // A loop whose length comes at run time may be a single chunk, so its inner loops are split
    // too.
    const bool may_be_short = !outer_ && !Loop(op).constant_count();
    may_split_ = (!split || may_be_short) && lanes_of(op) == 0;
    const bool starts_chunks = split && !outer_;
    if (starts_chunks) outer_ = Chunk{op.regions[0], split->accumulators};
    Values results = split ? run_in_chunks(op, *split) : copy(op);
    if (starts_chunks) outer_.reset();
    may_split_ = true;
    return results;
  }

  Values run_in_chunks(const Op& op, const Split& split) {
    Builder& b = builder();
    const Loop loop(op);
    const Expr count = Expr(b, (*this)(loop.count())).apply(OpCode::max, 0);
    const int lanes = std::max(1, lanes_of(op));
    const Expr even_share = divide_up(count, split.most_chunks);
    const Expr size =
        divide_up(even_share.apply(OpCode::max, least_iterations(op, split)), lanes) * lanes;
    const Expr chunks = divide_up(count, size);

    const Values targets = (*this)(split.accumulators);
    // A constant number of partial results needs no allocation at run time. Otherwise the `min`
    // lets later passes see that the number is bounded.
    const Dim rows = chunks.value()->is_constant() || split.has_large_copies
                         ? Dim(chunks.apply(OpCode::min, split.most_chunks))
                         : Dim(split.most_chunks);
    Values partials;
    for (const Value* value : concat(op.results, targets)) {
      partials.push_back(b.emit(OpCode::alloc, {}, {}, {value->type.outer(rows)}));
    }
    const Values copies(partials.begin() + std::ssize(op.results), partials.end());

    for_each_chunk(chunks, split.alternates, [&](const Values& chunk) {
      for (std::size_t k = 0; k < copies.size(); ++k) {
        bind(split.accumulators[k], cleared(b.index(copies[k], chunk)));
      }
      const Expr first = size * chunk[0];
      // Equal chunks have a constant length, which spares their loops a tail.
      const bool are_equal = (chunks * size).value() == count.value();
      const Values totals =
          run_range(op, first, are_equal ? size : (count - first).apply(OpCode::min, size));
      for (std::size_t k = 0; k < totals.size(); ++k)
        b.write(OpCode::store, partials[k], totals[k], chunk);
    });
    bind(split.accumulators, targets);

    for (std::size_t k = 0; k < copies.size(); ++k) {
      b.for_each({chunks.value()},
                 [&](const Values& chunk) { add_all(targets[k], b.index(copies[k], chunk)); });
    }
    Values results;
    for (std::size_t k = 0; k < op.results.size(); ++k) {
      const auto partial = [&](const Values& chunk) { return b.index(partials[k], chunk); };
      results.push_back(b.tabulate({chunks.value()}, partial, loop.combine(k)));
    }
    for (; !partials.empty(); partials.pop_back()) b.create(OpCode::release, {partials.back()});
    return results;
  }

  /// The fewest iterations of a chunk. The plan could only guess the length of an inner loop whose
  /// count comes at run time, so this corrects it.
  Value* least_iterations(const Op& op, const Split& split) {
    Builder& b = builder();
    const Expr planned(b, b.integer(split.least_iterations));
    const Block& body = *op.regions[0];
    const auto row = std::ranges::find_if(body.ops, [&](const Op* inner) {
      return inner->code == OpCode::for_loop && !Loop(*inner).constant_count() &&
             !body.contains(Loop(*inner).count()->block);
    });
    if (row == body.ops.end() || split.alternates) return planned;
    const Expr length = Expr(b, (*this)(Loop(**row).count())).apply(OpCode::max, 1);
    const auto guess = static_cast<std::int64_t>(std::max(1.0, expected_trip_count(**row)));
    return divide_up(planned * guess, length).apply(OpCode::min, planned);
  }

  void for_each_chunk(Expr chunks, bool alternates, const std::function<void(const Values&)>& run) {
    Builder& b = builder();
    const auto in_threads = [&](Value* count, Value* first, int step) {
      Block* task = b.region({{DType::i64}}, [&](const Values& k) {
        run({Expr(b, k[0]) * step + first});
        return Values{};
      });
      b.create(OpCode::for_loop, {count}, LoopAttributes{.independent = true, .threaded = true}, {},
               {task});
    };
    if (alternates) {
      b.for_each({2},
                 [&](const Values& odd) { in_threads(divide_up(chunks - odd[0], 2), odd[0], 2); });
    } else {
      in_threads(chunks, b.integer(0), 1);
    }
  }

  bool may_split_ = true;
  /// The chunk that is being emitted, if any.
  std::optional<Chunk> outer_;
};

}  // namespace

Function parallelise(const Function& function, const Machine& machine) {
  return rewrite_with<Paralleliser>(function, machine);
}

}  // namespace adjoin::loops

#include "loops/lanes/unroll_and_jam.h"

#include <algorithm>
#include <ranges>

#include "ir/analysis/flow.h"
#include "ir/analysis/queries.h"
#include "ir/analysis/ranges.h"
#include "ir/expr.h"
#include "ir/op_info.h"
#include "loops/buffers/access.h"
#include "loops/lanes/lanes_cloner.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// A longer term has enough independent work of its own.
constexpr double most_work_of_a_term = 16;
/// For all the copies of a body together, in vectors, since each takes time to compile.
constexpr double most_jammed_work = 1600;
/// With less work in its nest, a loop is not worth the longer code.
constexpr double least_work_around_lanes = 1 << 14;
/// Each row takes a register for its address.
constexpr int most_rows = 8;
/// A lane's sums are short, so that more of them would only be more code.
constexpr int most_iterations_in_lanes = 4;
/// The corner that they do not share is unrolled.
constexpr int most_rows_of_a_triangle = 2;

/// What jamming a loop would bring together.
struct Nest {
  /// The loops with no loop in them.
  std::vector<const Op*> innermost;
  /// Of the body's ops, each counted once.
  double work = 0;

  std::int64_t most_sums() const {
    std::size_t most = 1;
    for (const Op* loop : innermost) most = std::max(most, loop->results.size());
    return static_cast<std::int64_t>(most);
  }
};

/// Whether the value is the same in all iterations of `body`, as far as arithmetic shows.
bool is_invariant(const Value* value, const Block& body, int depth = 0) {
  constexpr int deepest = 8;
  if (!body.contains(value->block)) return true;
  if (!value->op) return value->block != &body && value->position() == 0;
  return depth < deepest && value->op->regions.empty() &&
         std::ranges::all_of(
             value->op->operands, [&](const Value* x) { return is_invariant(x, body, depth + 1); });
}

/// Whether each iteration of `outer` runs this loop of its body once more than the one before did,
/// as the rows of a triangle do.
bool grows_by_one(const Op& inner, const Op& outer) {
  return inner.block == outer.regions[0] && !contains(*inner.regions[0], OpCode::for_loop) &&
         offset_from(Loop(outer).index(), Loop(inner).count()) >= 0;
}

/// Nothing unless the body is scalar code, and short loops that all iterations run equally often or
/// that make a triangle.
std::optional<Nest> nest_of(const Op& loop) {
  if (loop.code != OpCode::for_loop || !is_independent(loop) || is_threaded(loop))
    return std::nullopt;
  const Block& body = *loop.regions[0];
  Nest nest;
  bool fits = true;
  walk(body, [&](const Op& op) {
    if (op.code != OpCode::for_loop) {
      fits &= info(op).evaluate_scalar || is_access(op) || op.code == OpCode::index ||
              op.code == OpCode::reshape;
      nest.work += info(op).cost;
      return;
    }
    fits &= !is_threaded(op) && (!body.contains(Loop(op).count()->block) || grows_by_one(op, loop));
    if (contains(*op.regions[0], OpCode::for_loop)) return;
    fits &= estimate_work(*op.regions[0]) <= most_work_of_a_term;
    nest.innermost.push_back(&op);
  });
  return fits && !nest.innermost.empty() ? std::optional(nest) : std::nullopt;
}

/// The one loop in a body, or null.
const Op* only_loop(const Block& body) {
  const auto has_regions = [](const Op* op) { return !op->regions.empty(); };
  return std::ranges::count_if(body.ops, has_regions) == 1
             ? *std::ranges::find_if(body.ops, has_regions)
             : nullptr;
}

/// Whether the iterations of `outer` all load, or add to, the same vectors of `inner`'s lanes in
/// their sums.
bool share_vectors(const Op& outer, const Op& inner, const Nest& nest) {
  const LaneAnalysis lanes(inner);
  const auto is_shared = [&](const Op* op) {
    if (!is_access(*op) || lanes.access_stride(*op) == 0) return false;
    const bool is_in_a_sum = op->code == OpCode::acc_add || !op->block->owner->results.empty();
    const auto is_fixed = [&](const Value* x) { return is_invariant(x, *outer.regions[0]); };
    return is_in_a_sum && is_fixed(op->operands[0]) &&
           std::ranges::all_of(Access::of(*op).indices, is_fixed);
  };
  return std::ranges::all_of(nest.innermost, [&](const Op* loop) {
    return std::ranges::any_of(loop->regions[0]->ops, is_shared);
  });
}

/// The largest divisor of the count up to `most`, or 1.
int largest_divisor(const Op& loop, std::int64_t most) {
  const std::int64_t count = Loop(loop).constant_count().value_or(1);
  while (most > 1 && count % most != 0) --most;
  return static_cast<int>(std::max<std::int64_t>(most, 1));
}

/// Copies a loop's body for several iterations at once, op by op. They are independent, so that any
/// such order is right.
class Jam {
 public:
  Jam(Builder& builder, const Cloner& outside, const Op& loop, Expr first, int count)
      : b_(builder), loop_(loop) {
    const Values captures = free_values(*loop_.body());
    for (int k = 0; k < count; ++k) {
      Cloner& iteration = iterations_.emplace_back(builder);
      iteration.bind(captures, outside(captures));
      iteration.bind(loop_.index(), first + k);
    }
  }

  /// Gives the iterations' combined outputs.
  Values emit() {
    emit_ops(*loop_.body());
    Values totals;
    for (const Cloner& iteration : iterations_) {
      Values outputs = iteration(loop_.body()->yields);
      for (std::size_t k = 0; k < totals.size(); ++k)
        outputs[k] = b_.emit(combining_op(loop_.combine(k)), {totals[k], outputs[k]});
      totals = outputs;
    }
    return totals;
  }

 private:
  void emit_ops(const Block& block) {
    for (const Op* op : block.ops) {
      if (op->code == OpCode::for_loop) {
        emit_loop(*op);
        if (loop_.body()->contains(Loop(*op).count()->block)) emit_corner(*op);
        continue;
      }
      if (adds_to_a_shared_element(*op)) {
        emit_one_add(*op);
        continue;
      }
      for (Cloner& iteration : iterations_) iteration.copy_op(*op);
    }
  }

  bool adds_to_a_shared_element(const Op& op) const {
    const auto is_fixed = [&](const Value* x) { return is_invariant(x, *loop_.body()); };
    return op.code == OpCode::acc_add && !is_half(op.operands[0]->dtype()) &&
           is_fixed(op.operands[0]) && std::ranges::all_of(op.operands_from(2), is_fixed);
  }

  void emit_one_add(const Op& op) {
    const Cloner& first = iterations_.front();
    Value* total = first(op.operands[1]);
    for (const Cloner& iteration : std::views::drop(iterations_, 1))
      total = b_.add_fused(total, iteration(op.operands[1]));
    b_.write(OpCode::acc_add, first(op.operands[0]), total, first(op.operands_from(2)));
  }

  /// The steps that the rows of a triangle have beyond those of the first.
  void emit_corner(const Op& op) {
    const Loop loop(op);
    const Expr shared(b_, iterations_.front()(loop.count()));
    for (std::int64_t row = 1; row < std::ssize(iterations_); ++row) {
      Cloner& iteration = iterations_[row];
      for (std::int64_t step = 0; step < row; ++step) {
        const Values before = iteration(op.results);
        Values arguments = concat({shared + step}, before);
        arguments.resize(loop.state_count() + 1);
        Values after = iteration.splice(*loop.body(), arguments);
        for (std::size_t k = loop.state_count(); k < after.size(); ++k) {
          const Combine how = loop.combine(k - loop.state_count());
          after[k] = how == Combine::sum ? b_.add_fused(before[k], after[k])
                                         : b_.emit(combining_op(how), {before[k], after[k]});
        }
        iteration.bind(op.results, after);
      }
    }
  }

  /// One loop with the state of all iterations, and then the outputs of all.
  void emit_loop(const Op& op) {
    const Loop loop(op);
    const std::size_t states = loop.state_count();
    const auto for_each_result = [&](const auto& visit) {
      for (const auto& [first, end] : {std::pair(0UL, states), {states, op.results.size()}}) {
        for (Cloner& iteration : iterations_) {
          for (std::size_t k = first; k < end; ++k) visit(iteration, k);
        }
      }
    };
    auto attributes = op.as<LoopAttributes>();
    attributes.outputs.clear();
    Values operands = {iterations_.front()(loop.count())};
    for_each_result([&](const Cloner& iteration, std::size_t k) {
      if (k < states) operands.push_back(iteration(loop.initial(k)));
      if (k >= states) attributes.outputs.push_back(loop.combine(k - states));
    });
    Block* body = b_.region(types_of(operands), [&](const Values& arguments) {
      auto state = arguments.begin() + 1;
      for (Cloner& iteration : iterations_) {
        iteration.bind(loop.index(), arguments[0]);
        for (std::size_t k = 0; k < states; ++k) iteration.bind(loop.state(k), *state++);
      }
      emit_ops(*loop.body());
      Values yields;
      for_each_result([&](const Cloner& iteration, std::size_t k) {
        yields.push_back(iteration(loop.body()->yields[k]));
      });
      return yields;
    });
    const Values results = b_.create(OpCode::for_loop, operands, attributes, {}, {body});
    auto result = results.begin();
    for_each_result(
        [&](Cloner& iteration, std::size_t k) { iteration.bind(op.results[k], *result++); });
  }

  Builder& b_;
  Loop loop_;
  std::deque<Cloner> iterations_;
};

class Jammer : public LanesCloner {
 public:
  using LanesCloner::LanesCloner;

 protected:
  Values rewrite_in_lanes(const Op& op) override {
    const std::optional<Nest> nest = nest_of(op);
    const auto is_own_sweep = [&](const Op* inner) {
      return inner->block == op.regions[0] && Loop(*inner).is_tabulate();
    };
    if (!nest || !std::ranges::all_of(nest->innermost, is_own_sweep) ||
        nest->innermost[0]->results.empty())
      return copy(op);
    const bool is_triangle = std::ranges::any_of(
        nest->innermost, [&](const Op* inner) { return grows_by_one(*inner, op); });
    const int limit = is_triangle ? most_rows_of_a_triangle : most_iterations_in_lanes;
    // The running sums must leave registers for their terms.
    const std::int64_t most = most_iterations(*nest, vectors(), machine().vector_registers / 2);
    return jammed(op, largest_divisor(op, std::min<std::int64_t>(most, limit)));
  }

  Values rewrite_outside(const Op& op) override {
    const Op* inner = op.code == OpCode::for_loop ? only_loop(*op.regions[0]) : nullptr;
    if (!inner || lanes_of(*inner) == 0 || !takes_outer_iterations(*inner)) return copy(op);
    const std::int64_t most =
        std::min({most_iterations(nest_of(op).value(), vectors_of(*inner, machine()),
                                  machine().vector_registers * 3 / 4),
                  Ranges().of(Loop(op).count()).high, std::int64_t{most_rows}});
    const int divisor = largest_divisor(op, most);
    return jammed(op, 2 * divisor >= most && divisor > 1 ? divisor : static_cast<int>(most));
  }

 private:
  static std::int64_t most_iterations(const Nest& nest, int vectors, int registers) {
    return std::min(registers / (nest.most_sums() * vectors),
                    static_cast<std::int64_t>(most_jammed_work / (vectors * (1 + nest.work))));
  }

  Values jammed(const Op& op, int factor) {
    if (factor <= 1) return copy(op);
    Builder& b = builder();
    const Loop loop(op);
    const auto groups_of = [&](int size, Expr first, Value* count) {
      Block* body = b.region({{DType::i64}}, [&](const Values& group) {
        return Jam(b, *this, op, first.wrap(group[0]) * size + first, size).emit();
      });
      return b.create(OpCode::for_loop, {count}, op.attributes, {}, {body});
    };
    const Expr count = Expr(b, (*this)(loop.count())).apply(OpCode::max, 0);
    const Expr groups = count / factor;
    const Expr covered = groups * factor;
    Values totals = groups_of(factor, count.like(0), groups);
    if (covered.value() == count.value()) return totals;
    const Values rest = groups_of(1, covered, count - covered);
    for (std::size_t k = 0; k < totals.size(); ++k)
      totals[k] = b.emit(combining_op(loop.combine(k)), {totals[k], rest[k]});
    return totals;
  }
};

}  // namespace

bool takes_outer_iterations(const Op& loop) {
  const Op* outer = loop.block->owner;
  if (!outer || only_loop(*loop.block) != &loop) return false;
  const std::optional<Nest> nest = nest_of(*outer);
  return nest && estimate_work(*outer) * expected_runs(*outer) >= least_work_around_lanes &&
         share_vectors(*outer, loop, *nest);
}

Function unroll_and_jam(const Function& function, const Machine& machine) {
  return rewrite_with<Jammer>(function, machine);
}

}  // namespace adjoin::loops

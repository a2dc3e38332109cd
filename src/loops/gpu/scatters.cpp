#include "loops/gpu/scatters.h"

#include <algorithm>

#include "ir/analysis/flow.h"
#include "ir/analysis/liveness.h"
#include "ir/analysis/queries.h"
#include "ir/op_info.h"
#include "loops/buffers/access.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/gpu/kernel_writer.h"
#include "loops/schedule/find_independent.h"

namespace adjoin::gpu {
namespace {

using namespace ir;

/// An update on one thread waits for memory, which many threads do side by side.
constexpr double cost_of_an_update_alone = 200;
constexpr double cost_of_an_update_in_a_round = 50;
/// The host also waits for each round, to learn whether it was the last.
constexpr double launches_in_a_round = 8;
constexpr double fewest_rounds = 8;
constexpr double most_rounds = 4096;
/// The places of a larger array share slots, which delays some iterations but keeps their order.
constexpr std::int64_t most_slots_for_each_iteration = 8;
constexpr std::int64_t has_run = -1;

/// An index that all the accesses to an array have along one axis.
struct Key {
  Value* index;
  Dim size;
};

struct Scatter {
  Nest nest;
  /// The values that are known without running any iteration.
  ValueSet early;
  /// Iterations that differ in one of these touch different elements.
  std::vector<Key> keys;
  /// Where they are all known. An iteration that does not get there depends on no other.
  const Block* keyed = nullptr;
  std::int64_t rounds = 0;
};

bool is_available(const Value* value, const Scatter& scatter) {
  return !scatter.nest.outermost().contains(value->block) || scatter.early.contains(value);
}

bool is_early(const Op& op, const Scatter& scatter) {
  return std::ranges::all_of(free_values(op),
                             [&](const Value* x) { return is_available(x, scatter); }) &&
         can_repeat(op, scatter.nest.outermost());
}

void find_early_values(const Block& block, Scatter& scatter) {
  const bool is_innermost = scatter.nest.innermost().contains(&block);
  for (const Op* op : block.ops) {
    if (op->regions.empty()) {
      if (is_early(*op, scatter)) scatter.early.insert(op->results.begin(), op->results.end());
    } else if (!is_innermost ||
               (op->code == OpCode::branch && is_available(op->operands[0], scatter))) {
      for (const Block* region : op->regions) find_early_values(*region, scatter);
    }
  }
}

/// None if the accesses see the array through different reshapes.
std::vector<Key> keys_of(const Value* root, const Scatter& scatter) {
  const Block& body = scatter.nest.outermost();
  std::vector<loops::Access> accesses;
  walk(body, [&](const Op& op) {
    if (loops::is_access(op) && loops::root_of(op.operands[0]) == root)
      accesses.push_back(loops::Access::of(op, body).through_rows());
  });
  std::vector<Key> keys;
  const auto& [array, indices] = accesses.front();
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    const auto agrees = [&](const loops::Access& other) {
      return other.array == array && axis < other.indices.size() &&
             other.indices[axis] == indices[axis];
    };
    if (scatter.early.contains(indices[axis]) && std::ranges::all_of(accesses, agrees))
      keys.push_back({indices[axis], array->type.dims[axis]});
  }
  return keys;
}

/// The keys that serve every array on which the iterations may depend.
std::vector<Key> common_keys(const Scatter& scatter) {
  std::optional<std::vector<Key>> common;
  for (const Loop& level : scatter.nest.levels) {
    if (is_independent(*level.body()->owner)) continue;
    for (const Value* root : loops::arrays_with_dependences(level)) {
      const std::vector<Key> own = keys_of(root, scatter);
      if (!common) common = own;
      std::erase_if(*common, [&](const Key& key) {
        return std::ranges::count(own, key.index, &Key::index) == 0;
      });
    }
  }
  return common.value_or(std::vector<Key>());
}

bool is_in_a_loop(const Op& op) {
  const Op* owner = op.block->owner;
  return owner && (is_loop(*owner) || is_in_a_loop(*owner));
}

/// How many rounds take as long as the nest does in order.
double affordable_rounds(const Nest& nest, const Tuning& tuning) {
  double in_order = 1;
  for (const Loop& level : nest.levels) {
    const Op& loop = *level.body()->owner;
    // A short loop of unknown length must not make the host run the loops around it.
    if (!level.constant_count() && is_in_a_loop(*nest.outermost().owner)) return 0;
    if (!is_independent(loop)) in_order *= Mapping::expected_count(level);
  }
  const double round =
      (launches_in_a_round * tuning.launch_cost) +
      (cost_of_an_update_in_a_round * Mapping::expected_count(nest) / tuning.saturating_threads);
  return std::min(most_rounds, cost_of_an_update_alone * in_order / std::max(1.0, round));
}

std::optional<Scatter> as_scatter(const Op& op, const Tuning& tuning) {
  if (op.code != OpCode::for_loop || !Loop(op).is_tabulate()) return std::nullopt;
  Scatter scatter{Nest::of_any_order(op)};
  std::vector<Loop>& levels = scatter.nest.levels;
  while (!levels.empty() && is_independent(*levels.back().body()->owner)) levels.pop_back();
  if (levels.empty()) return std::nullopt;
  const double rounds = affordable_rounds(scatter.nest, tuning);
  if (rounds < fewest_rounds || !loops::has_only_plain_ops(*op.regions[0]) ||
      has_ordered_effects(op))
    return std::nullopt;
  scatter.rounds = static_cast<std::int64_t>(rounds);
  for (const Loop& level : levels) scatter.early.insert(level.index());
  find_early_values(*op.regions[0], scatter);
  scatter.keys = common_keys(scatter);
  scatter.keyed = &scatter.nest.innermost();
  bool changes_in_each_iteration = false;
  for (const Key& key : scatter.keys) {
    if (scatter.keyed->contains(key.index->block)) scatter.keyed = key.index->block;
    changes_in_each_iteration |= scatter.nest.innermost().contains(key.index->block);
  }
  return changes_in_each_iteration ? std::optional(std::move(scatter)) : std::nullopt;
}

Expr is_waiting(Expr slot) { return ~equal(slot, has_run); }

/// Writes the rounds of one scatter.
class Rounds {
 public:
  Rounds(Cloner& cloner, Builder& builder, const Scatter& scatter)
      : cloner_(cloner), b_(builder), scatter_(scatter), nest_(scatter.nest) {
    Values counts;
    for (const Loop& level : nest_.levels) counts.push_back(length_of(b_, cloner_(level.count())));
    iterations_ = product(b_, counts);
    Values sizes;
    for (const Key& key : scatter.keys) sizes.push_back(size_of(key));
    const Expr most = (Expr(b_, iterations_) * most_slots_for_each_iteration) + 1;
    shared_slots_ = most.apply(OpCode::min, product(b_, sizes)).apply(OpCode::max, 1);
  }

  Values emit() {
    Value* slot_count = Expr(b_, shared_slots_) + iterations_;
    slots_ = b_.emit(OpCode::alloc, {}, {}, {Type{DType::i64, {iterations_}}});
    claims_ = b_.emit(OpCode::alloc, {}, {}, {Type{DType::i64, {slot_count}}});
    loops::for_each_independent(b_, {slot_count}, [&](const Values& at) {
      b_.write(OpCode::store, claims_, b_.integer(0), at);
    });
    for_each_iteration(Order::any, {}, [&](Value* i) {
      b_.write(OpCode::store, slots_, slot_of(nest_.innermost(), i), {i});
      return Values{};
    });
    Value* yes = b_.constant(DType::boolean, 1);
    const Values first = concat({yes, yes}, identities());
    Block* round = b_.region(types_of(concat({b_.integer(0)}, first)), [&](const Values& state) {
      const Values gained = emit_round(state[0]);
      const Expr remains = ~equal(Expr(b_, gained.back()), 0);
      const Expr goes_on = remains & (Expr(b_, state[0]) + 1 < scatter_.rounds);
      return concat({goes_on, remains}, combined({state.begin() + 3, state.end()}, gained));
    });
    const Values last = b_.create(OpCode::while_loop, first, LoopAttributes{}, {}, {round});
    const Values rest =
        b_.branch(last[1], [&] { return emit_rest(); }, [&] { return identities(); });
    b_.create(OpCode::release, {claims_});
    b_.create(OpCode::release, {slots_});
    return combined({last.begin() + 2, last.end()}, rest);
  }

 private:
  enum class Order : std::uint8_t { any, as_written };

  /// Gives the loop's outputs, and then the number of iterations that lost.
  Values emit_round(Value* round) {
    // Each round's claims beat all earlier ones, so they need no clearing.
    const auto claim_of = [&](Value* i) { return ((Expr(b_, round) + 1) * iterations_) - i; };
    loops::for_each_independent(b_, {iterations_}, [&](const Values& i) {
      const Expr slot(b_, b_.index(slots_, i));
      const auto claim = [&] {
        return b_.create(OpCode::acc_add, {claims_, claim_of(i[0]), slot},
                         AccAddAttributes{.atomic = true, .keeps_max = true});
      };
      b_.branch(is_waiting(slot), claim, [] { return Values{}; });
    });
    std::vector<Combine> all = outputs();
    all.push_back(Combine::sum);
    return for_each_iteration(Order::any, all, [&](Value* i) {
      const Expr slot(b_, b_.index(slots_, {i}));
      const Expr waits = is_waiting(slot);
      const Expr best(b_, b_.index(claims_, {slot.apply(OpCode::max, 0)}));
      Value* wins = waits & equal(best, claim_of(i));
      const auto run = [&] {
        b_.write(OpCode::store, slots_, b_.integer(has_run), {i});
        return concat(run_body(), {b_.integer(0)});
      };
      return b_.branch(wins, run, [&] { return concat(identities(), {waits.cast(DType::i64)}); });
    });
  }

  Values emit_rest() {
    return for_each_iteration(Order::as_written, outputs(), [&](Value* i) {
      return b_.branch(
          is_waiting(Expr(b_, b_.index(slots_, {i}))), [&] { return run_body(); },
          [&] { return identities(); });
    });
  }

  /// Repeats the nest around `body`, which gets the number of the iteration.
  Values for_each_iteration(Order order, const std::vector<Combine>& outputs,
                            const std::function<Values(Value*)>& body, std::size_t depth = 0,
                            Value* before = nullptr) {
    const Loop& level = nest_.levels[depth];
    Value* count = cloner_(level.count());
    Block* block = b_.region({{DType::i64}}, [&](const Values& at) {
      cloner_.bind(level.index(), at[0]);
      Value* i = before ? (Expr(b_, before) * count) + at[0] : at[0];
      if (depth + 1 == nest_.levels.size()) return body(i);
      const std::vector<Op*>& ops = level.body()->ops;
      for (const Op* op : std::span(ops).first(ops.size() - 1)) cloner_.copy_op(*op);
      return for_each_iteration(order, outputs, body, depth + 1, i);
    });
    const bool independent = order == Order::any || is_independent(*level.body()->owner);
    return b_.create(OpCode::for_loop, {count},
                     LoopAttributes{.outputs = outputs, .independent = independent}, {}, {block});
  }

  Values run_body() {
    return cloner_.splice(nest_.innermost(), {cloner_(nest_.levels.back().index())});
  }

  /// Follows the branches from `block` to the keys.
  Value* slot_of(const Block& block, Value* iteration) {
    if (!block.contains(scatter_.keyed)) return Expr(b_, shared_slots_) + iteration;
    for (const Op* op : block.ops) {
      const auto leads_on = [&](const Block* side) { return side->contains(scatter_.keyed); };
      if (std::ranges::any_of(op->regions, leads_on)) {
        return b_.branch(
            cloner_(op->operands[0]), [&] { return Values{slot_of(*op->regions[0], iteration)}; },
            [&] { return Values{slot_of(*op->regions[1], iteration)}; })[0];
      }
      if (!op->results.empty() && scatter_.early.contains(op->results[0])) cloner_.copy_op(*op);
    }
    Expr place(b_, b_.integer(0));
    for (const Key& key : scatter_.keys) place = (place * size_of(key)) + cloner_(key.index);
    // Without a sign, since an index that a branch goes on to reject may be negative.
    const Expr slots = Expr(b_, shared_slots_).cast(DType::u64);
    return place.cast(DType::u64).apply(OpCode::rem, slots).cast(DType::i64);
  }

  Value* size_of(const Key& key) const {
    return key.size.is_constant() ? b_.size(key.size) : length_of(b_, cloner_(key.size.value()));
  }

  const std::vector<Combine>& outputs() const {
    return nest_.outermost().owner->as<LoopAttributes>().outputs;
  }

  Values identities() const {
    Values values;
    for (std::size_t k = 0; k < outputs().size(); ++k)
      values.push_back(b_.constant(identity(outputs()[k], nest_.innermost().yields[k]->dtype())));
    return values;
  }

  Values combined(Values totals, const Values& more) const {
    for (std::size_t k = 0; k < totals.size(); ++k)
      totals[k] = b_.emit(combining_op(outputs()[k]), {totals[k], more[k]});
    return totals;
  }

  Cloner& cloner_;
  Builder& b_;
  const Scatter& scatter_;
  const Nest& nest_;
  Value* iterations_ = nullptr;
  /// After these, each iteration has a slot of its own, in case it touches nothing shared.
  Value* shared_slots_ = nullptr;
  /// Each iteration's slot, and each slot's best claim.
  Value* slots_ = nullptr;
  Value* claims_ = nullptr;
};

class ScatterFinder : public Cloner {
 public:
  ScatterFinder(Builder& builder, const Tuning& tuning) : Cloner(builder), tuning_(tuning) {}

 protected:
  Values rewrite(const Op& op) override {
    if (is_in_a_kernel_ || !is_loop(op)) return copy(op);
    const std::optional<Scatter> scatter = as_scatter(op, tuning_);
    is_in_a_kernel_ = scatter || is_independent(op);
    Values results = scatter ? Rounds(*this, builder(), *scatter).emit() : copy(op);
    is_in_a_kernel_ = false;
    return results;
  }

 private:
  const Tuning& tuning_;
  bool is_in_a_kernel_ = false;
};

}  // namespace

Function scatter_in_rounds(const Function& function, const Tuning& tuning) {
  return rewrite_with<ScatterFinder>(function, tuning);
}

}  // namespace adjoin::gpu

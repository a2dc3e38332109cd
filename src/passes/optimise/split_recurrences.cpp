#include "passes/optimise/split_recurrences.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "ir/analysis/flow.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "support/machine.h"

namespace adjoin::passes {
namespace {

using namespace ir;

constexpr std::int64_t shortest_split_loop = 32;
/// A longer loop that walks along no array would need far more memory than it did.
constexpr std::int64_t longest_loop_without_arrays = 1 << 18;
constexpr std::int64_t largest_passed_array = 16;
/// A batch of fewer leaves most lanes idle.
constexpr std::int64_t smallest_batch = 4;
/// The estimates are rough, and the split takes longer to compile.
constexpr double most_remaining_share = 0.8;

enum Part : std::uint8_t { before, recurrence, after, totals };
constexpr std::array all_parts = {before, recurrence, after, totals};

struct Fission {
  /// The part that runs each op of the body. An op that is not listed is repeated in every part.
  FlatMap<const Op*, Part> op_parts;
  /// The part that computes each state, and each result of a listed op.
  FlatMap<const Value*, Part> parts;
  /// For each part, its values that later ones need.
  std::array<Values, all_parts.size()> passed;

  /// The part whose loop has this result.
  Part of_result(const Loop& loop, std::size_t k) const {
    if (k < loop.state_count()) return parts.at(loop.state(k));
    const auto found = parts.find(loop.body()->yields[k]);
    return found == parts.end() ? recurrence : found->second;
  }
};

bool is_passable(const Value* value) {
  return !value->type.is_reference() &&
         value->type.constant_size().value_or(largest_passed_array + 1) <= largest_passed_array;
}

/// Whether it reads an input, or works out where to.
bool is_cheap_to_repeat(const Op& op, const Fission& fission) {
  const bool is_position =
      op.results.size() == 1 && op.result()->type == Type{DType::i64} && info(op).cost <= 2;
  return op.regions.empty() && (op.code == OpCode::index || is_position) &&
         std::ranges::none_of(op.operands,
                              [&](const Value* x) { return fission.parts.contains(x); });
}

/// Whether the state is used only to add a term to it.
bool is_total(const Loop& loop, std::size_t k, const FlatMap<const Value*, int>& uses) {
  const Op* step = loop.next(k)->op;
  return step && step->block == loop.body() && loop.state(k)->type.is_scalar() &&
         (step->code == OpCode::add || step->code == OpCode::sub || step->code == OpCode::fma) &&
         std::ranges::count(step->operands, loop.state(k)) == 1 && uses.at(loop.state(k)) == 1 &&
         uses.at(loop.next(k)) == 1;
}

Fission assign_parts(const Loop& loop, const FlatMap<const Op*, Values>& inputs) {
  const Block& body = *loop.body();
  FlatMap<const Value*, int> uses;
  for (const auto& [op, values] : inputs) {
    for (const Value* value : values) ++uses[value];
  }
  for (const Value* value : body.yields) ++uses[value];
  Fission fission;
  ValueSet needed;
  for (std::size_t k = 0; k < loop.state_count(); ++k) {
    const bool only_adds = is_total(loop, k, uses);
    fission.parts[loop.state(k)] = only_adds ? totals : recurrence;
    if (!only_adds) needed.insert(loop.next(k));
  }
  const auto cannot_be_passed = [&](const Value* x) {
    const bool is_row_of_an_input =
        x->defined_by(OpCode::index) && x->op->operands[0]->block != &body;
    return x->block == &body && !is_row_of_an_input && !is_passable(x);
  };
  const auto stays = [&](const Op* op) {
    return std::ranges::any_of(concat(inputs.at(op), op->results), cannot_be_passed);
  };
  for (const Op* op : std::views::reverse(body.ops)) {
    if (!stays(op) &&
        std::ranges::none_of(op->results, [&](const Value* x) { return needed.contains(x); }))
      continue;
    fission.op_parts[op] = recurrence;
    needed.insert(inputs.at(op).begin(), inputs.at(op).end());
  }
  for (const Op* op : body.ops) {
    Part latest = is_pure(*op) && !stays(op) ? before : recurrence;
    for (const Value* input : inputs.at(op)) {
      if (const auto found = fission.parts.find(input); found != fission.parts.end())
        latest = std::max(latest, found->second);
    }
    // Each part does these for itself.
    if (latest == before && is_cheap_to_repeat(*op, fission)) {
      fission.op_parts.erase(op);
      continue;
    }
    const Part part = latest == recurrence && !fission.op_parts.contains(op) ? after : latest;
    fission.op_parts[op] = part;
    for (const Value* result : op->results) fission.parts[result] = part;
  }
  return fission;
}

/// False if one of the values is too large.
bool find_passed_values(const Loop& loop, const FlatMap<const Op*, Values>& inputs,
                        Fission& fission) {
  ValueSet seen;
  bool are_small = true;
  const auto use = [&](Value* value, Part user) {
    const auto maker = fission.parts.find(value);
    if (maker == fission.parts.end() || maker->second == user || !seen.insert(value).second) return;
    fission.passed.at(maker->second).push_back(value);
    are_small &= is_passable(value);
  };
  for (const auto& [op, part] : fission.op_parts) {
    for (Value* input : inputs.at(op)) use(input, part);
  }
  for (std::size_t k = 0; k < loop.state_count(); ++k)
    use(loop.next(k), fission.of_result(loop, k));
  return are_small;
}

bool pays(const Loop& loop, const FlatMap<const Op*, Values>& inputs, const Fission& fission) {
  constexpr Machine::Costs costs = any_machine.costs;
  std::array<double, all_parts.size()> work{};
  FlatMap<const Value*, double> ready;
  double chain = 0;
  for (const Op* op : loop.body()->ops) {
    if (!fission.op_parts.contains(op)) continue;
    const Part part = fission.op_parts.at(op);
    // A long inner loop has lanes already, wherever it stands.
    const bool has_lanes =
        op->code == OpCode::dot ||
        (op->code == OpCode::for_loop && Loop(*op).is_tabulate() &&
         Loop(*op).constant_count().value_or(largest_passed_array) >= largest_passed_array);
    work.at(has_lanes ? recurrence : part) +=
        estimate_work(*op) * (has_lanes ? costs.in_lanes / costs.in_scalar_code : 1);
    if (part != recurrence) continue;
    double start = 0;
    for (const Value* input : inputs.at(op)) start = std::max(start, ready[input]);
    const double end = start + (info(*op).has(elementwise) ? costs.in_a_chain * info(*op).cost : 0);
    for (const Value* result : op->results) ready[result] = end;
    chain = std::max(chain, end);
  }
  double passing = 0;
  for (const Values& values : fission.passed) {
    for (const Value* value : values) passing += costs.cached_element * estimate_size(value->type);
  }
  const double moved = work[before] + work[after];
  const double whole =
      std::max(chain, costs.in_scalar_code * (work[recurrence] + work[totals] + moved));
  const double split = std::max(chain, costs.in_scalar_code * work[recurrence]) +
                       (costs.in_lanes * moved) + passing +
                       (work[totals] > 0 ? costs.in_a_chain : 0);
  return split < most_remaining_share * whole;
}

bool walks_along_an_array(const Loop& loop) {
  return std::ranges::count(loop.body()->owner->as<LoopAttributes>().outputs, Combine::stack) > 0 ||
         std::ranges::any_of(free_values(*loop.body()), [&](const Value* x) {
           return x->type.is_array() && x->type.dims[0] == Dim(loop.count());
         });
}

bool is_in_a_batch(const Op& op) {
  for (const Op* outer = op.block->owner; outer; outer = outer->block->owner) {
    if (is_loop(*outer) && Loop(*outer).is_tabulate() &&
        Loop(*outer).constant_count().value_or(smallest_batch) >= smallest_batch)
      return true;
  }
  return false;
}

std::optional<Fission> plan_fission(const Op& op) {
  if (op.code != OpCode::for_loop || Loop(op).is_tabulate() || is_in_a_batch(op))
    return std::nullopt;
  const Loop loop(op);
  const std::optional<std::int64_t> count = loop.constant_count();
  if (count.value_or(shortest_split_loop) < shortest_split_loop || has_ordered_effects(op) ||
      ((!count || *count > longest_loop_without_arrays) && !walks_along_an_array(loop)))
    return std::nullopt;
  // A tape, or an accumulator whose order is fixed, must be written in order.
  if (std::ranges::any_of(free_values(op), [](const Value* x) {
        return x->type.kind == Kind::tape ||
               (x->type.is_reference() && x->op && is_reproducible(x->op->attributes));
      }))
    return std::nullopt;
  FlatMap<const Op*, Values> inputs;
  for (const Op* inner : loop.body()->ops) inputs[inner] = free_values(*inner);
  Fission fission = assign_parts(loop, inputs);
  if (!find_passed_values(loop, inputs, fission) || !pays(loop, inputs, fission))
    return std::nullopt;
  return fission;
}

class RecurrenceSplitter : public Cloner {
 public:
  RecurrenceSplitter(Builder& builder, const FlatMap<const Op*, Fission>& plans)
      : Cloner(builder), plans_(plans) {}

 protected:
  Values rewrite(const Op& op) override {
    const auto plan = plans_.find(&op);
    if (plan == plans_.end()) return copy(op);
    Values results(op.results.size());
    FlatMap<const Value*, Value*> stacked;
    for (const Part part : all_parts) emit_part(Loop(op), plan->second, part, stacked, results);
    return results;
  }

 private:
  void emit_part(const Loop& loop, const Fission& fission, Part part,
                 FlatMap<const Value*, Value*>& stacked, Values& results) {
    std::vector<std::size_t> own;
    Values initial;
    Values yields;
    std::vector<Combine> outputs;
    for (std::size_t k = 0; k < results.size(); ++k) {
      if (fission.of_result(loop, k) != part) continue;
      own.push_back(k);
      yields.push_back(loop.body()->yields[k]);
      if (k < loop.state_count()) {
        initial.push_back((*this)(loop.initial(k)));
      } else {
        outputs.push_back(loop.combine(k - loop.state_count()));
      }
    }
    const Values& passed = fission.passed.at(part);
    outputs.insert(outputs.end(), passed.size(), Combine::stack);
    const Values made = builder().for_loop(
        (*this)(loop.count()), initial, outputs, [&](Value* i, const Values& state) {
          bind(loop.index(), i);
          for (const auto& [value, array] : stacked) bind(value, builder().index(array, {i}));
          for (std::size_t k = 0; k < state.size(); ++k) bind(loop.state(own[k]), state[k]);
          for (const Op* op : loop.body()->ops) {
            if (!fission.op_parts.contains(op) || fission.op_parts.at(op) == part) copy_op(*op);
          }
          return (*this)(concat(yields, passed));
        });
    for (std::size_t k = 0; k < own.size(); ++k) results[own[k]] = made[k];
    for (std::size_t k = 0; k < passed.size(); ++k) stacked[passed[k]] = made[own.size() + k];
  }

  const FlatMap<const Op*, Fission>& plans_;
};

}  // namespace

bool split_recurrences(Function& function) {
  FlatMap<const Op*, Fission> plans;
  walk(*function.body(), [&](const Op& op) {
    if (std::optional<Fission> fission = plan_fission(op)) plans[&op] = std::move(*fission);
  });
  if (!plans.empty()) function = rewrite_with<RecurrenceSplitter>(function, plans);
  return !plans.empty();
}

}  // namespace adjoin::passes

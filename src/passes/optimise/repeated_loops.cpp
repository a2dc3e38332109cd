#include "passes/optimise/repeated_loops.h"

#include <algorithm>
#include <map>

#include "ir/analysis/queries.h"
#include "ir/builder.h"
#include "ir/flat_map.h"
#include "ir/loop.h"
#include "ir/op_info.h"

namespace adjoin::passes {
namespace {

using namespace ir;
using Key = std::vector<std::int64_t>;

/// Value numbering: two values get one number if equal ops compute them from equal numbers.
class Numbering {
 public:
  /// A read of what the loop `stacker` has stacked gets the number of the value that it stacked.
  explicit Numbering(const Op* stacker = nullptr) : stacker_(stacker) {}

  /// A value that was never numbered equals only itself.
  std::int64_t of(const Value* value) {
    const auto [found, is_new] = numbers_.try_emplace(value, next_);
    if (is_new) ++next_;
    return found->second;
  }

  void set(const Value* value, const Key& key) {
    const auto [found, is_new] = keys_.try_emplace(key, next_);
    if (is_new) ++next_;
    numbers_[value] = found->second;
  }

  void add(const Block& block, std::int64_t depth) {
    for (const Op* op : block.ops) add(*op, depth);
  }

  void add(const Op& op, std::int64_t depth) {
    for (const Block* region : op.regions) {
      for (std::int64_t k = 0; k < std::ssize(region->arguments); ++k)
        set(region->arguments[k], {argument_tag, depth, k});
      add(*region, depth + 1);
    }
    const auto is_reference = [](const Value* value) { return value->type.is_reference(); };
    if ((op.regions.empty() && !is_pure(op)) ||
        std::ranges::any_of(concat(op.operands, op.results), is_reference))
      return;
    if (const Value* stacked = stacked_value(op)) {
      const std::int64_t number = of(stacked);
      numbers_[op.result()] = number;
      return;
    }
    const Key shared = describe(op);
    for (std::size_t k = 0; k < op.results.size(); ++k)
      set(op.results[k], describe_result(op, k, shared));
  }

  static constexpr std::int64_t argument_tag = -1;
  static constexpr std::int64_t state_tag = -2;

 private:
  /// A linear search will do, since a loop has few distinct attributes.
  std::int64_t of(const Attributes& attributes) {
    const std::int64_t position = std::ranges::find(attributes_, attributes) - attributes_.begin();
    if (position == std::ssize(attributes_)) attributes_.push_back(attributes);
    return position;
  }

  /// Null unless the op reads at the indices of the loops that stacked the array.
  const Value* stacked_value(const Op& op) {
    if (op.code != OpCode::index || !stacker_ || op.operands[0]->op != stacker_) return nullptr;
    const Value* value = op.operands[0];
    for (const Value* index : op.operands_from(1)) {
      if (!value->defined_by(OpCode::for_loop)) return nullptr;
      const Loop loop(*value->op);
      const bool is_in_step =
          value->op == stacker_
              ? value->position() >= loop.state_count()
              : loop.is_tabulate() && stacker_->regions[0]->contains(value->block);
      if (!is_in_step || of(index) != of(loop.index())) return nullptr;
      value = loop.body()->yields[value->position()];
    }
    return value;
  }

  Key describe(const Op& op) {
    // A loop's attributes list its outputs. They are left out, so that loops which share only some
    // outputs can match.
    Key key = {static_cast<std::int64_t>(op.code), is_loop(op) ? 0 : of(op.attributes),
               std::ssize(op.operands)};
    for (const Value* operand : op.operands) key.push_back(of(operand));
    for (std::size_t k = 0; is_loop(op) && k < Loop(op).state_count(); ++k)
      key.push_back(of(Loop(op).next(k)));
    return key;
  }

  /// A loop's output or a branch's result is identified by what is yielded, and not by its
  /// position.
  Key describe_result(const Op& op, std::size_t k, Key key) {
    const std::size_t states = is_loop(op) ? Loop(op).state_count() : 0;
    if (op.regions.empty() || k < states) {
      key.push_back(static_cast<std::int64_t>(k));
    } else if (is_loop(op)) {
      key.push_back(-1 - static_cast<std::int64_t>(Loop(op).combine(k - states)));
    }
    for (const Block* region : op.regions) key.push_back(of(region->yields[k]));
    key.push_back(static_cast<std::int64_t>(op.results[k]->dtype()));
    for (const Dim& dim : op.results[k]->type.dims)
      key.push_back(dim.is_constant() ? dim.constant() : -1 - of(dim.value()));
    return key;
  }

  const Op* stacker_;
  std::unordered_map<const Value*, std::int64_t> numbers_;
  std::map<Key, std::int64_t> keys_;
  std::vector<Attributes> attributes_;
  std::int64_t next_ = 0;
};

/// The states of both loops in one list, each with its initial and next values.
struct State {
  const Value* initial;
  const Value* inside;
  const Value* next;
};

/// Numbers in order of first appearance, so that equal partitions are equal lists.
Key renumbered(const std::vector<Key>& keys) {
  std::map<Key, std::int64_t> numbers;
  Key classes;
  for (const Key& key : keys)
    classes.push_back(numbers.try_emplace(key, std::ssize(numbers)).first->second);
  return classes;
}

Key classes_by_initial_value(const std::vector<State>& states) {
  Numbering numbering;
  std::vector<Key> keys;
  for (const State& state : states) {
    // Cheap arrays are built anew for each loop that overwrites them.
    if (state.initial->op && state.initial->type.is_array()) numbering.add(*state.initial->op, 0);
  }
  keys.reserve(states.size());
  for (const State& state : states) keys.push_back({numbering.of(state.initial)});
  return renumbered(keys);
}

/// An array that a loop makes is as cheap to make again as to keep, and may then fuse or be updated
/// in place.
bool is_worth_sharing(const Value* result) {
  const Op& op = *result->op;
  if (op.code == OpCode::for_loop)
    return Loop(op).is_tabulate() && result->type.is_scalar() && is_float(result->dtype());
  return info(op).has(bilinear) || op.code == OpCode::routine;
}

void find_repeats(const Block& block, FlatMap<const Value*, Value*>& firsts) {
  Values results;
  for (const Op* op : block.ops) {
    std::ranges::copy_if(op->results, std::back_inserter(results), is_worth_sharing);
    for (const Block* region : op->regions) find_repeats(*region, firsts);
  }
  if (results.size() < 2) return;
  Numbering numbering;
  numbering.add(block, 0);
  FlatMap<std::int64_t, Value*> first_with_number;
  for (Value* result : results) {
    Value* first = first_with_number.try_emplace(numbering.of(result), result).first->second;
    if (first->op != result->op && first->type == result->type) firsts[result] = first;
  }
}

}  // namespace

bool share_repeats(Function& function) {
  FlatMap<const Value*, Value*> firsts;
  find_repeats(*function.body(), firsts);
  if (firsts.empty()) return false;
  const auto replace = [&](Values& values) {
    for (Value*& value : values) {
      if (const auto first = firsts.find(value); first != firsts.end()) value = first->second;
    }
  };
  replace(function.body()->yields);
  walk(*function.body(), [&](Op& op) {
    replace(op.operands);
    for (Block* region : op.regions) replace(region->yields);
  });
  return true;
}

/// Partition refinement: it assumes that states which start out equal stay so, and splits the
/// classes until that holds.
Repeats find_repeated_state(const Op& earlier, const Op& later) {
  std::vector<State> states;
  for (const Loop& loop : {Loop(earlier), Loop(later)}) {
    for (std::size_t k = 0; k < loop.state_count(); ++k)
      states.push_back({loop.initial(k), loop.state(k), loop.next(k)});
  }
  for (Key classes = classes_by_initial_value(states);;) {
    const auto split = classes.begin() + std::ptrdiff_t(Loop(earlier).state_count());
    if (std::find_first_of(classes.begin(), split, split, classes.end()) == split) return {};
    if (!Loop(later).is_counted() && classes.front() != *split) return {};
    Numbering numbering(&earlier);
    for (std::size_t k = 0; k < states.size(); ++k)
      numbering.set(states[k].inside, {Numbering::state_tag, classes[k]});
    for (const Op* loop : {&earlier, &later}) {
      numbering.set(Loop(*loop).index(), {Numbering::state_tag});
      numbering.add(*loop->regions[0], 0);
    }
    std::vector<Key> keys;
    for (std::size_t k = 0; k < states.size(); ++k)
      keys.push_back({classes[k], numbering.of(states[k].next)});
    if (Key finer = renumbered(keys); finer != classes) {
      classes = std::move(finer);
      continue;
    }
    Repeats repeats;
    for (auto state = split; state != classes.end(); ++state) {
      const auto twin = std::find(classes.begin(), split, *state);
      repeats.push_back(twin == split ? std::nullopt
                                      : std::optional<std::size_t>(twin - classes.begin()));
    }
    return repeats;
  }
}

}  // namespace adjoin::passes

#include "passes/optimise/simplify.h"

#include <algorithm>

#include <map>
#include "ir/analysis/flow.h"
#include "ir/analysis/piecewise.h"
#include "ir/analysis/queries.h"
#include "ir/analysis/ranges.h"
#include "ir/cloner.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "passes/optimise/cse_and_licm.h"
#include "passes/optimise/dead_code.h"
#include "passes/optimise/producer.h"
#include "passes/optimise/simplify_rules.h"
#include "passes/optimise/unrolling.h"
#include "support/machine.h"
#include "support/origin.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// Each link of a chain of loops would move all the earlier ones again. Fusion joins the long ones.
constexpr std::size_t most_moved_ops = 100;

/// Each becomes a comparison and a select in every read.
constexpr int most_passed_updates = 3;

/// From this size on, computing an element again can be cheaper than storing and loading it.
constexpr std::int64_t smallest_uncached_array = any_machine.caches.l1_bytes / sizeof(double);

/// Whether the elements are long sums, and are read across their rows. The sums of a row share
/// their operands and run as a tile, beside which a transposition costs little.
bool would_reorder_long_sums(const Producer& steps, const Values& indices) {
  const Block* last = indices.back()->block;
  const auto changes_faster = [&](const Value* i) {
    return i->block && i->block != last && last->contains(i->block);
  };
  return steps.element_work >= least_work_of_long_loops && last &&
         std::ranges::any_of(indices, changes_faster);
}

class Simplifier : public Cloner {
 public:
  Simplifier(Builder& builder, const Function& source)
      : Cloner(builder), sweeps_(count_sweeps(source)) {}

 protected:
  Values rewrite(const Op& op) override {
    if (iteration_) builder().locate(in_iteration(builder().where(), *iteration_));
    if (is_effect(op)) cse_and_licm_.note_effect(builder().block());
    if (op.code == OpCode::recall) return {(*this)(op.operands[1])};
    for (Value* array : overwritten_arrays(op)) overwritten_.insert((*this)(array));
    if (is_loop(op)) return rewrite_loop(op);
    if (op.code == OpCode::branch) return rewrite_branch(op);
    const Values operands = (*this)(op.operands);
    if (op.code == OpCode::index) {
      const auto sweeps = sweeps_.find(op.operands[0]);
      const bool is_sweep = sweeps != sweeps_.end() && !would_unroll_a_batch(op, operands);
      return {
          read(operands[0], {operands.begin() + 1, operands.end()}, is_sweep ? sweeps->second : 0)};
    }
    if (Value* known = decide_by_ranges(builder(), ranges_, op.code, operands)) return {known};
    if (op.code == OpCode::check_index && operands[1]->is_constant()) {
      const std::int64_t size = operands[1]->scalar.as_int();
      const Piecewise form = forms_.of(operands[0]);
      if (form.lies_in(0, size)) return {operands[0]};
      if (form.lies_in(-size, size)) {
        Value* is_negative = make(OpCode::lt, {operands[0], builder().integer(0)})[0];
        return make(OpCode::select, {is_negative, make(OpCode::add, operands)[0], operands[0]});
      }
    }
    if (op.code == OpCode::require && op.as<RequireAttributes>().always_holds) {
      return {after_checks(operands[0], {operands.begin() + 2, operands.end()})};
    }
    if (op.code == OpCode::update) {
      if (Value* listed = update_listed(builder(), operands)) return {listed};
    }
    return make(op.code, operands, op.attributes, result_types(op));
  }

 private:
  Values make(OpCode code, const Values& operands, const Attributes& attributes = {},
              const Types& declared = {}) {
    const std::vector<Op*>& ops = builder().block()->ops;
    const std::size_t before = ops.size();
    Values results = builder().create(code, operands, attributes, declared);
    if (results.empty() || ops.size() == before || results[0]->op != ops.back()) return results;
    return settle(*ops.back());
  }

  Values settle(Op& op) {
    note_checks(op);
    if (auto constants = evaluate_if_constant(builder(), op)) return *constants;
    // An array that is cheap to build is better built in the place where it gets overwritten.
    const bool is_cheap_array =
        op.code == OpCode::stack || (op.results.size() == 1 && is_free(op.result()));
    return cse_and_licm_.settle(op, is_cheap_array);
  }

  const std::optional<Producer>& producer(Value* array) {
    const auto found = producers_.find(array);
    return found != producers_.end() ? found->second : producers_[array] = producer_of(array);
  }

  bool is_free(Value* array) {
    return array->type.is_array() && producer(array) && producer(array)->is_free;
  }

  /// Whether the read's loop is being unrolled, and each copy would get the long loops of a row.
  bool would_unroll_a_batch(const Op& read, const Values& operands) {
    if (operands.size() < 2 || read.operands[1]->is_constant() || !operands[1]->is_constant() ||
        operands[0]->type.dims[0] == Dim(1))
      return false;
    return producer(operands[0]) && producer(operands[0])->element_work >= least_work_of_long_loops;
  }

  /// Reading an array after its update would cost a copy of it.
  bool is_intact(const Value* array) const { return !overwritten_.contains(array); }

  /// Whether to compute the elements of an array wherever they are read, given its number of
  /// sweeps.
  bool pays_to_recompute(const Value* array, const Producer& steps, int sweeps) const {
    if (steps.is_free) return true;
    if (sweeps == 0 || !steps.has_light_rows || steps.levels.back().ops.size() > most_moved_ops)
      return false;
    const int repeats = sole_outputs_.contains(array) ? sweeps - 1 : sweeps;
    return repeats == 0 || (array->type.constant_size() >= smallest_uncached_array &&
                            repeats * steps.element_work <= any_machine.costs.uncached_element);
  }

  Value* read(Value* array, const Values& indices, int sweeps = 0) {
    if (indices.empty()) return array;
    if (const Op* row = array->defined_by(OpCode::index); row && is_intact(row->operands[0])) {
      return read(row->operands[0], concat(row->operands_from(1), indices));
    }
    if (const Op* update = array->defined_by(OpCode::update);
        update && update->operands[1]->type.is_scalar()) {
      if (update->operands_from(2) == indices) return after_checks(update->operands[1], indices);
    }
    if (const Op* stack = array->defined_by(OpCode::stack);
        stack && indices.size() == array->type.rank() &&
        std::ranges::count(stack->operands, stack->operands[0]) == std::ssize(stack->operands) &&
        is_intact(stack->operands[0]))
      return after_checks(read(stack->operands[0], {indices.begin() + 1, indices.end()}),
                          {indices[0]});
    if (indices.size() == array->type.rank() && is_nearly_free(array, indices[0]))
      return read_past_update(*array->op, indices);
    if (const Op* reshape = array->defined_by(OpCode::reshape);
        reshape && indices.size() == array->type.rank()) {
      Value* source = reshape->operands[0];
      if (source->type.rank() == 1 && is_free(source))
        return read(source, {flat_index(array->type, indices)});
      // A reshape that only splits the last axis is read through, so that loops over rows can fuse.
      if (source->type.rank() == 2 && indices.size() > 2 &&
          source->type.dims[0] == array->type.dims[0] && is_intact(source))
        return read(source, {indices[0], flat_index(array->type.inner(),
                                                    {indices.begin() + 1, indices.end()})});
    }
    if (indices.size() == array->type.rank() && producer(array)) {
      const Producer steps = *producer(array);
      const bool picks_one =
          steps.lists_free_elements && std::all_of(indices.begin() + std::ssize(steps.levels),
                                                   indices.end(), std::mem_fn(&Value::is_constant));
      if ((picks_one || pays_to_recompute(array, steps, sweeps)) &&
          !would_reorder_long_sums(steps, indices) &&
          std::ranges::all_of(steps.arrays, [&](Value* x) { return is_intact(x); })) {
        return follow(steps, indices);
      }
    }
    return make(OpCode::index, concat({array}, indices))[0];
  }

  /// Whether it is a few updates of a free array, and the read is no sweep over it.
  bool is_nearly_free(Value* array, const Value* row) {
    if (!array->defined_by(OpCode::update) || (row->block && !row->block->contains(array->block)))
      return false;
    for (int k = 0; k < most_passed_updates && array->defined_by(OpCode::update); ++k)
      array = array->op->operands[0];
    return is_free(array) && producer(array)->arrays.empty();
  }

  Value* read_past_update(const Op& update, const Values& indices) {
    const Values place = update.operands_from(2);
    Value* is_there = builder().constant(Scalar::from_bool(true));
    for (std::size_t k = 0; k < place.size(); ++k)
      is_there = make(OpCode::bit_and, {make(OpCode::eq, {indices[k], place[k]})[0], is_there})[0];
    Value* part = read(update.operands[1], {indices.begin() + std::ssize(place), indices.end()});
    return after_checks(
        make(OpCode::select, {is_there, part, read(update.operands[0], indices)})[0], indices);
  }

  Value* flat_index(const Type& type, const Values& indices) {
    Value* flat = indices[0];
    for (std::size_t axis = 1; axis < indices.size(); ++axis) {
      Value* row_start = make(OpCode::mul, {flat, builder().size(type.dims[axis])})[0];
      flat = make(OpCode::add, {row_start, indices[axis]})[0];
    }
    return flat;
  }

  Value* follow(const Producer& steps, const Values& indices) {
    auto index = indices.begin();
    Values unused;
    for (const Producer::Level& level : steps.levels) {
      if (!level.uses_index) unused.push_back(*index);
      bind(level.index, *index++);
      for (const Op* op : level.ops) copy_op(*op);
    }
    return after_checks(read((*this)(steps.element), {index, indices.end()}), unused);
  }

  /// Makes `value`, which was found without a read, depend on the bounds checks of the indices.
  /// They would otherwise be dead, and reading far outside an array of zeros would give zero.
  Value* after_checks(Value* value, const Values& indices) {
    for (Value* index : indices) {
      if (!checked_.contains(index)) continue;
      value = make(OpCode::require, {value, builder().constant(Scalar::from_bool(true)), index},
                   RequireAttributes{.always_holds = true})[0];
    }
    return value;
  }

  void note_checks(const Op& op) {
    if (op.results.size() != 1 || op.result()->type != Type{DType::i64}) return;
    const bool is_check = op.code == OpCode::check_index || op.code == OpCode::require;
    if (is_check ||
        std::ranges::any_of(op.operands, [&](Value* x) { return checked_.contains(x); })) {
      checked_.insert(op.result());
    }
  }

  Values rewrite_branch(const Op& op) {
    Value* condition = (*this)(op.operands[0]);
    if (condition->is_constant())
      return splice(*op.regions[condition->scalar.as_int() ? 0 : 1], {});
    if (is_better_as_select(op)) {
      Values results = splice(*op.regions[0], {});
      const Values others = splice(*op.regions[1], {});
      for (std::size_t k = 0; k < results.size(); ++k) {
        results[k] = make(OpCode::select, {condition, results[k], others[k]})[0];
      }
      return results;
    }
    std::vector<Block*> sides;
    for (const Block* side : op.regions) {
      const std::size_t mark = ranges_.assume(condition, sides.empty());
      sides.push_back(copy_region(*side));
      ranges_.forget(mark);
    }
    Values results = settle(*builder().append(OpCode::branch, {condition}, {}, {}, sides));
    std::map<std::pair<Value*, Value*>, Value*> first_results;
    for (std::size_t k = 0; k < results.size(); ++k) {
      const std::pair yields(sides[0]->yields[k], sides[1]->yields[k]);
      if (yields.first == yields.second) results[k] = yields.first;
      if (results[k]->type.is_scalar())
        results[k] = first_results.try_emplace(yields, results[k]).first->second;
    }
    return results;
  }

  Values rewrite_loop(const Op& op) {
    const Loop loop(op);
    const Values operands = (*this)(op.operands);
    const Values initial(operands.end() - std::ptrdiff_t(loop.state_count()), operands.end());
    if (loop.is_counted() && operands[0]->is_constant()) {
      const std::int64_t count = operands[0]->scalar.as_int();
      if (should_unroll(op, count)) return unroll(op, count, initial);
    }
    const bool surely_runs = loop.is_counted() ? ranges_.of(operands[0]).low > 0
                                               : operands[0]->scalar == Scalar::from_bool(true);
    Block* body =
        builder().region(types_of(concat({builder().integer(0)}, initial)), [&](Values arguments) {
          cse_and_licm_.note_loop(builder().block(), surely_runs);
          if (loop.is_counted()) ranges_.set_loop_count(arguments[0], operands[0]);
          for (std::size_t k = 0; k < loop.state_count(); ++k) {
            arguments[k + 1] =
                never_changes(loop, k) ? initial[k] : arguments[first_equal_state(loop, k) + 1];
          }
          return splice(*loop.body(), arguments);
        });
    Op& copy = *builder().append(op.code, operands, op.attributes, {}, {body});
    Values results = copy.results;
    const bool moved_adds = loop.is_counted() && surely_runs && sum_before_adding(builder(), copy);
    if (!moved_adds) results = settle(copy);
    for (std::size_t k = 0; k < loop.state_count(); ++k) {
      results[k] = never_changes(loop, k) ? initial[k] : results[first_equal_state(loop, k)];
    }
    for (std::size_t k = 0; k < loop.output_count(); ++k) {
      Value*& result = results[loop.state_count() + k];
      if (result->is_constant()) continue;
      result = equivalent_output(Loop(copy), k);
      if (copy.results.size() == 1 && result->op == &copy) sole_outputs_.insert(result);
    }
    return results;
  }

  static bool never_changes(const Loop& loop, std::size_t k) {
    return loop.next(k) == loop.state(k) || loop.next(k) == loop.initial(k);
  }

  static std::size_t first_equal_state(const Loop& loop, std::size_t k) {
    std::size_t first = 0;
    while (loop.next(first) != loop.next(k) || loop.initial(first) != loop.initial(k)) ++first;
    return first;
  }

  Values unroll(const Op& op, std::int64_t count, Values state) {
    const Loop loop(op);
    std::vector<Values> outputs(loop.output_count());
    const std::optional<std::int64_t> outer = iteration_;
    for (std::int64_t i = 0; i < count; ++i) {
      if (!loop.is_tabulate()) iteration_ = counts_down(op.where) ? count - 1 - i : i;
      state = splice(*loop.body(), concat({builder().integer(i)}, state));
      iteration_ = outer;
      for (std::size_t k = 0; k < outputs.size(); ++k) {
        outputs[k].push_back(state[loop.state_count() + k]);
      }
      state.resize(loop.state_count());
    }
    for (std::size_t k = 0; k < outputs.size(); ++k) {
      state.push_back(combine(loop.combine(k), outputs[k], (*this)(loop.combined(k)->type)));
    }
    return state;
  }

  Value* combine(Combine how, const Values& parts, const Type& type) {
    if (how == Combine::stack) return make(OpCode::stack, parts)[0];
    if (parts.empty()) return builder().constant(identity(how, type.dtype));
    Value* total = parts[0];
    for (std::size_t k = 1; k < parts.size(); ++k) {
      total = how == Combine::sum ? builder().add_fused(total, parts[k])
                                  : make(combining_op(how), {total, parts[k]})[0];
    }
    return total;
  }

  /// The current iteration of the innermost loop with state that is being unrolled.
  std::optional<std::int64_t> iteration_;
  Ranges ranges_;
  PiecewiseForms forms_{&ranges_};
  CseAndLicm cse_and_licm_;
  /// These counts are for values of the source function. The sets below hold values of the new one.
  ReadCounts sweeps_;
  ValueSet sole_outputs_;
  ValueSet overwritten_;
  /// Integers that are computed from the result of a check.
  ValueSet checked_;
  std::unordered_map<const Value*, std::optional<Producer>> producers_;
};

}  // namespace

Function simplify(const Function& function) {
  Function result = rewrite_with<Simplifier>(function, function);
  remove_dead_code(result);
  return result;
}

}  // namespace adjoin::passes

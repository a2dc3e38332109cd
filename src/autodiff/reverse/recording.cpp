#include "autodiff/reverse/recording.h"

#include <algorithm>
#include <unordered_set>

#include "autodiff/reverse/decisions.h"
#include "autodiff/reverse/in_place.h"
#include "ir/analysis/queries.h"
#include "ir/expr.h"
#include "ir/loop.h"
#include "ir/op_info.h"

namespace adjoin::autodiff {
namespace {

using namespace ir;

/// Above this many cycles for each element, storing and loading a value is cheaper than computing
/// it again.
constexpr double worth_saving = 15;
/// The same for a condition, with all the work that a replay would do only for it.
constexpr double worth_saving_a_condition = 100;

bool is_outside_of(const Op& root, const Value* value) {
  return std::ranges::none_of(root.regions,
                              [&](const Block* region) { return region->contains(value->block); });
}

bool has_fixed_length(const Op& op, const Op& root) {
  return op.code == OpCode::for_loop && is_outside_of(root, Loop(op).count());
}

class Recorder {
 public:
  Recorder(Builder& builder, Op& root, ValueSet& active)
      : builder_(builder), root_(root), active_(active) {}

  Recording run() {
    if (is_loop(root_)) count_trips();
    const ValueSet unsaved = is_loop(root_) ? arrays_updated_in_place(root_) : ValueSet();
    for (Value* value : values_that_cannot_be_recomputed(unsaved)) save(value);
    save_delicate_decisions();
    if (is_loop(root_)) {
      const Loop loop(root_);
      reuse_outputs(loop);
      if (loop.is_tabulate()) {
        save_costly_functions(loop);
      } else {
        save_costly_results(loop, unsaved);
      }
      // Last, since saving can add state of its own.
      for (std::size_t k = 0; k < loop.state_count(); ++k) {
        if (!unsaved.contains(loop.state(k))) save(loop.state(k));
      }
    }
    return std::move(recording_);
  }

 private:
  /// Counts the runs of a block: `position` is the number before this one, inside the block, and
  /// `total` the number of all, after the root.
  struct Counter {
    Value* position;
    Value* total;
  };

  bool is_outside(const Value* value) const { return is_outside_of(root_, value); }

  bool is_outside(const Type& type) const {
    return std::ranges::all_of(
        type.dims, [&](Dim dim) { return dim.is_constant() || is_outside(dim.value()); });
  }

  void count_trips() {
    const Loop loop(root_);
    recording_.trip_count = loop.is_counted() ? loop.count() : counter(loop.body()).total;
    counters_[loop.body()] = {loop.index(), recording_.trip_count};
  }

  Values values_that_cannot_be_recomputed(const ValueSet& unsaved) {
    std::vector<Op*> readers;
    for (const Block* region : root_.regions) {
      walk(*region, [&](Op& op) {
        if (reads_values(op)) readers.push_back(&op);
      });
    }
    Values values;
    for (Op* op : readers) {
      if (is_effect(*op)) {
        values = concat(std::move(values), op->results);
      } else if (op->code == OpCode::index) {
        if (unsaved.contains(op->operands[0])) values.push_back(op->result());
      } else {
        values = concat(std::move(values), stand_ins_for_unsaved_operands(*op, unsaved));
      }
    }
    return values;
  }

  /// What to save for an op that reads an array that is not saved. If the op has no derivative, its
  /// results are enough. Otherwise it needs a whole copy of each such operand.
  Values stand_ins_for_unsaved_operands(Op& op, const ValueSet& unsaved) {
    std::vector<std::size_t> needed;
    for (std::size_t k = 0; k < op.operands.size(); ++k) {
      const Function* callee = op.callee();
      const bool is_unread =
          callee && std::ranges::count(callee->properties().unread_parameters, k) > 0;
      if (op.operands[k]->type.is_array() && unsaved.contains(op.operands[k]) && !is_unread)
        needed.push_back(k);
    }
    Values values;
    const auto can_stand_in = [&](const Value* x) {
      return !active_.contains(x) && is_outside(x->type);
    };
    if (!needed.empty() && written_references(op).empty() &&
        std::ranges::all_of(op.results, can_stand_in)) {
      std::ranges::copy_if(op.results, std::back_inserter(values),
                           [&](const Value* result) { return !unsaved.contains(result); });
      return values;
    }
    for (const std::size_t k : needed)
      values.push_back(op.operands[k] = read_whole(op.operands[k], op));
    return values;
  }

  Value* read_whole(Value* array, Op& user) {
    const Builder::Scope scope(builder_, user.block, &user);
    Value* read = builder_.append(OpCode::index, {array})->result();
    if (active_.contains(array)) active_.insert(read);
    return read;
  }

  static bool is_costly(const Op& op) {
    double size = 0;
    for (const Value* result : op.results) size += estimate_size(result->type);
    return estimate_work(op) >= worth_saving * size;
  }

  /// A costly value that the loop stacks anyway is saved at no cost.
  void reuse_outputs(const Loop& loop) {
    for (std::size_t k = 0; k < loop.output_count(); ++k) {
      const Value* output = loop.output(k);
      if (loop.combine(k) == Combine::stack && output->type.is_scalar() && output->op &&
          output->block == loop.body() && is_costly(*output->op)) {
        recording_.saved.try_emplace(output, Saved{loop.combined(k), {loop.index()}});
      }
    }
  }

  /// A sum may be added up in another order when it is replayed, and a comparison of it could then
  /// send the derivative down a path that the value did not take.
  void save_delicate_decisions() {
    for (const Block* region : root_.regions) {
      Values sums;
      Values decisions;
      walk(*region, [&](const Op& op) {
        sums = concat(std::move(sums), sums_of(op));
        if (op.code == OpCode::call) sums = concat(std::move(sums), op.results);
        if (is_decision(op) && is_cheap_to_save(op, root_)) decisions.push_back(op.result());
      });
      if (sums.empty() || decisions.empty()) continue;
      const FlowGraph graph(*region, [](const Op& op, const Value* from, const Value*) {
        return is_float(from->dtype()) && (op.code != OpCode::recall || from == op.operands[1]);
      });
      const ValueSet delicate = graph.made_from(sums);
      for (Value* decision : decisions) {
        if (delicate.contains(decision)) save(decision, true);
      }
    }
  }

  /// Saves results such as exp(x[i]) in a loop along a vector. If the forward and reverse loops
  /// fuse, nothing is stored after all. If not, the results take no more memory than the vector
  /// does.
  void save_costly_functions(const Loop& loop) {
    const auto reads_a_vector = [&](const Op* op) {
      return op->code == OpCode::index && op->operands[0]->type.dims == Dims{loop.count()} &&
             op->operands.back() == loop.index();
    };
    if (std::ranges::none_of(loop.body()->ops, reads_a_vector)) return;
    for (const Op* op : loop.body()->ops) {
      if (info(*op).has(elementwise) && is_costly(*op)) save(op->result());
    }
  }

  /// Whether much work that has no derivative leads to it, as to a solver's verdict on a step.
  bool is_costly_condition(const Value* condition, const Block& body) const {
    std::vector<const Value*> pending = {condition};
    std::unordered_set<const Op*> seen;
    double work = 0;
    while (!pending.empty() && work < worth_saving_a_condition) {
      const Value* value = pending.back();
      pending.pop_back();
      if (!value->op || value->block != &body || active_.contains(value) || is_costly(*value->op) ||
          !seen.insert(value->op).second)
        continue;
      work += estimate_work(*value->op);
      pending.insert(pending.end(), value->op->operands.begin(), value->op->operands.end());
    }
    return work >= worth_saving_a_condition;
  }

  void save_costly_results(const Loop& loop, const ValueSet& unsaved) {
    Values values;
    for (const Op* op : loop.body()->ops) {
      if (op->code == OpCode::branch && op->operands[0]->op) values.push_back(op->operands[0]);
      if (op->code == OpCode::select && active_.contains(op->result()) &&
          is_costly_condition(op->operands[0], *loop.body()))
        values.push_back(op->operands[0]);
      if (is_costly(*op)) values = concat(std::move(values), op->results);
    }
    for (Value* value : values) {
      if (value->block == loop.body() && !value->type.is_reference() && !unsaved.contains(value) &&
          is_outside(value->type)) {
        save(value);
      }
    }
  }

  /// Stacks the value out through every loop whose length is known before the root starts. What
  /// remains of the nest, if anything, writes to a tape. With `through_branches`, a side that is
  /// not taken gives zeros instead.
  void save(Value* value, bool through_branches = false) {
    if (recording_.saved.contains(value)) return;
    if (!is_outside(value->type)) {
      fail(ErrorKind::trace, value->op ? value->op->where : root_.where,
           "reverse mode must save this array, but its size changes from one iteration to the "
           "next, which is not supported; give it a size that is fixed outside the loop");
    }
    Saved saved{.storage = value};
    Block* block = value->block;
    for (; block != root_.block; block = block->outer) {
      Op& owner = *block->owner;
      if (has_fixed_length(owner, root_)) {
        saved.storage = add_output(builder_.function(), owner, saved.storage, Combine::stack);
        saved.indices.insert(saved.indices.begin(), Loop(owner).index());
      } else if (through_branches && owner.code == OpCode::branch) {
        saved.storage = pass_out_of_branch(builder_, saved.storage, *block);
      } else {
        break;
      }
    }
    if (block != root_.block) write_to_tape(saved, block);
    recording_.saved[value] = std::move(saved);
  }

  void write_to_tape(Saved& saved, Block* block) {
    const Counter count = counter(block);
    Value* tape = nullptr;
    {
      const Builder::Scope scope(builder_, root_.block, &root_);
      tape = builder_.emit(OpCode::tape_open, {}, {}, {saved.storage->type});
    }
    {
      const Builder::Scope scope(builder_, block);
      builder_.write(OpCode::tape_write, tape, saved.storage, {count.position});
    }
    const std::vector<Op*>& ops = root_.block->ops;
    const auto following = std::ranges::find(ops, &root_) + 1;
    const Builder::Scope scope(builder_, root_.block,
                               following == ops.end() ? nullptr : *following);
    saved.storage = builder_.emit(OpCode::tape_close, {tape, count.total});
    saved.indices.insert(saved.indices.begin(), count.position);
  }

  Counter counter(Block* block) {
    if (const auto found = counters_.find(block); found != counters_.end()) return found->second;
    std::vector<Block*> path;
    for (Block* step = block; step != root_.block; step = step->outer) path.push_back(step);
    Counter result{};
    result.total = thread_count(path, builder_.integer(0), result.position);
    return counters_[block] = result;
  }

  /// Counts the runs of the first block of `path`, which lists it and the blocks around it. The
  /// count becomes state of each loop on the way, and a result of each branch.
  Value* thread_count(std::span<Block* const> path, Value* before, Value*& position) {
    Function& function = builder_.function();
    Block* block = path.back();
    Op& owner = *block->owner;
    const std::size_t k = is_loop(owner) ? add_state(function, owner, before) : 0;
    Value* entering = is_loop(owner) ? Loop(owner).state(k) : before;
    Value* leaving = nullptr;
    if (path.size() == 1) {
      position = entering;
      const Builder::Scope scope(builder_, block);
      leaving = Expr(builder_, entering) + 1;
    } else {
      leaving = thread_count(path.first(path.size() - 1), entering, position);
    }
    if (is_loop(owner)) {
      block->yields[k] = leaving;
      return Loop(owner).final(k);
    }
    return block == owner.regions[0] ? add_branch_result(function, owner, leaving, before)
                                     : add_branch_result(function, owner, before, leaving);
  }

  Builder& builder_;
  Op& root_;
  ValueSet& active_;
  Recording recording_;
  std::unordered_map<const Block*, Counter> counters_;
};

}  // namespace

/// A tape is written in order, which would stop an independent loop around it from using lanes or
/// threads.
bool is_cheap_to_save(const Op& op, const Op& root) {
  const Block* block = op.block;
  while (block != root.block &&
         (has_fixed_length(*block->owner, root) || block->owner->code == OpCode::branch)) {
    block = block->outer;
  }
  for (; block != root.block; block = block->outer) {
    if (is_loop(*block->owner) && Loop(*block->owner).is_tabulate()) return false;
  }
  return true;
}

Recording record(Builder& builder, Op& root, ValueSet& active) {
  return Recorder(builder, root, active).run();
}

}  // namespace adjoin::autodiff

#include "loops/buffers/assign_buffers.h"

#include <algorithm>

#include "ir/analysis/callbacks.h"
#include "ir/analysis/queries.h"
#include "ir/expr.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/buffers/epilogues.h"
#include "loops/buffers/storage.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// Whether two iterations may add to one element of an accumulator whose order is fixed.
bool must_add_in_order(const Op& loop, const Value* accumulator) {
  if (accumulator->type.kind != Kind::accumulator || !accumulator->op ||
      !is_reproducible(accumulator->op->attributes))
    return false;
  std::vector<bool> follows_loop(accumulator->type.rank(), true);
  walk(*loop.regions[0], [&](const Op& op) {
    if (std::ranges::count(op.operands, accumulator) == 0) return;
    for (std::size_t axis = 0; axis < follows_loop.size(); ++axis) {
      if (op.code != OpCode::acc_add || op.operands[axis + 2] != Loop(loop).index())
        follows_loop[axis] = false;
    }
  });
  return std::ranges::count(follows_loop, true) == 0;
}

bool has_independent_iterations(const Op& op) {
  // Even a pure callback runs on the calling thread alone.
  if (op.code != OpCode::for_loop || !Loop(op).is_tabulate() || has_ordered_effects(op) ||
      calls_the_host(op)) {
    return false;
  }
  // A tape is reallocated as it grows, so iterations that share one must run in order.
  return std::ranges::none_of(free_values(op), [&](const Value* x) {
    return x->type.kind == Kind::tape || must_add_in_order(op, x);
  });
}

/// The cloner maps each array to its buffer, or to a view of a parameter or constant.
class BufferAssigner : public Cloner {
 public:
  BufferAssigner(Builder& builder, const Function& source)
      : Cloner(builder),
        liveness_(source),
        storage_(builder, *this, liveness_),
        epilogues_(find_epilogues(source)) {}

  void run(const Function& source) {
    Function& target = builder().function();
    const std::vector<Overwrite>& overwrites = source.properties().overwrites;
    for (const Value* parameter : source.parameters()) {
      const Type type = (*this)(parameter->type);
      const bool is_written =
          type.kind == Kind::accumulator ||
          std::ranges::count(overwrites, target.parameters().size(), &Overwrite::parameter) > 0;
      bind(parameter,
           target.add_argument(target.body(), is_written ? type.with(Kind::buffer) : type));
    }
    std::vector<Slot*> slots;
    for (const Value* result : source.results()) {
      slots.push_back(result->type.is_scalar()
                          ? nullptr
                          : storage_.new_slot({.result = result, .result_number = slots.size()}));
    }
    for (const auto& [parameter, result] : overwrites) {
      Slot* slot = storage_.new_slot({.buffer = target.parameters()[parameter]});
      storage_.occupy(slot, source.parameters()[parameter]);
      if (result) slots[*result] = slot;
    }
    const Values scalars = emit_block(*source.body(), slots);
    auto scalar = scalars.begin();
    for (const Slot* slot : slots) target.body()->yields.push_back(slot ? slot->buffer : *scalar++);
  }

 protected:
  Values rewrite(const Op& op) override {
    if (const auto done = epilogues_.loops.find(&op); done != epilogues_.loops.end())
      return {storage_.occupy(storage_.slot_of(done->second), op.result())};
    switch (op.code) {
      case OpCode::for_loop:
      case OpCode::while_loop: return rewrite_loop(op);
      case OpCode::branch: return rewrite_branch(op);
      case OpCode::index:
      case OpCode::reshape: return is_view(op) ? Values{view(op)} : copy(op);
      case OpCode::update: return {update(op)};
      case OpCode::stack: return {stack(op)};
      case OpCode::dot: return {product(op, OpCode::dot_into)};
      case OpCode::convolve: return {product(op, OpCode::convolve_into)};
      case OpCode::routine: return into_new_buffers(op, OpCode::routine_into);
      case OpCode::collective: return into_new_buffers(op, OpCode::collective_into);
      case OpCode::call: return call(op);
      case OpCode::callback: return callback(op);
      case OpCode::acc_open:
      case OpCode::acc_close: return {take_over(op.operands[0], op.result(), op)};
      case OpCode::tape_open:
      case OpCode::tape_write:
      case OpCode::tape_close: return tape(op);
      default: break;
    }
    invariant(op.code != OpCode::ghost, "an array that was not saved is still needed");
    const auto is_scalar = [](const Value* value) { return value->type.is_scalar(); };
    if (op.code == OpCode::reduce || op.code == OpCode::view || op.code == OpCode::apply ||
        !std::ranges::all_of(op.results, is_scalar)) {
      fail(ErrorKind::value, op.where,
           "`{}` cannot be given buffers; run the pass 'optimise' first", info(op).name);
    }
    return copy(op);
  }

 private:
  /// Emits a block whose arguments are bound. Its arrays end up in `slots`, which has a null for
  /// each scalar; the scalars are returned.
  Values emit_block(const Block& block, const std::vector<Slot*>& slots) {
    storage_.open_block();
    std::vector<Storage::Move> moves;
    for (std::size_t k = 0; k < slots.size(); ++k) {
      if (!slots[k]) continue;
      if (block.yields[k]->block == &block) storage_.prefer(block.yields[k], slots[k]);
      moves.push_back({slots[k], block.yields[k]});
    }
    for (Slot* slot : slots) {
      if (slot && !block.owner && slot->result && slot->result->block == &block)
        storage_.prefer_pieces(slot);
    }
    const auto stacks = stacks_by_first_row(block, liveness_);
    for (const Op* op : block.ops) {
      const auto [first, end] = stacks.equal_range(op);
      for (auto stack = first; stack != end; ++stack) reserve_rows(*stack->second, *op);
      copy_op(*op);
    }
    storage_.move_all(moves);
    storage_.close_block();
    Values scalars;
    for (std::size_t k = 0; k < slots.size(); ++k) {
      if (!slots[k]) scalars.push_back((*this)(block.yields[k]));
    }
    return scalars;
  }

  Value* fresh(const Value* result, const Op& op) {
    return storage_.occupy(storage_.acquire(result, op), result);
  }

  Slot* slot_to_overwrite(const Value* array, const Op& op) const {
    return liveness_.uses_within(array, op) == 1 ? storage_.reusable(array, op) : nullptr;
  }

  /// A buffer for `result` that starts out with the elements of `array`.
  Value* take_over(Value* array, const Value* result, const Op& op) {
    if (Slot* slot = slot_to_overwrite(array, op)) return storage_.occupy(slot, result);
    Value* buffer = fresh(result, op);
    copy_into(builder(), buffer, (*this)(array));
    return buffer;
  }

  Value* view(const Op& op) {
    Value* part = copy(op)[0];
    if (!liveness_.must_copy(op)) {
      storage_.note_view(op);
      return part;
    }
    Value* buffer = fresh(op.result(), op);
    copy_into(builder(), buffer, part);
    return buffer;
  }

  Value* update(const Op& op) {
    Value* buffer = take_over(op.operands[0], op.result(), op);
    copy_into(builder(), buffer, (*this)(op.operands[1]), (*this)(op.operands_from(2)));
    return buffer;
  }

  Value* stack(const Op& op) {
    const auto rows = reserved_rows_.extract(&op);
    Value* buffer =
        rows ? storage_.occupy(storage_.slot_of(op.result()), op.result()) : fresh(op.result(), op);
    for (std::int64_t k = 0; k < std::ssize(op.operands); ++k) {
      if (rows && rows.mapped()[k] && storage_.slot_of(op.operands[k]) == rows.mapped()[k])
        continue;
      copy_into(builder(), buffer, (*this)(op.operands[k]), {builder().integer(k)});
    }
    return buffer;
  }

  /// Gives a `stack` its memory before `first` runs, so that its rows are built in their places.
  void reserve_rows(const Op& stack, const Op& first) {
    Value* buffer = fresh(stack.result(), first);
    std::vector<Slot*>& slots = reserved_rows_[&stack];
    for (const Value* row : stack.operands) {
      Slot* slot = nullptr;
      if (can_be_built_in_its_stack(row, stack, liveness_)) {
        slot = storage_.new_slot(
            {.buffer = builder().index(buffer, {builder().integer(std::ssize(slots))})});
        storage_.prefer_alone(row, slot);
      }
      slots.push_back(slot);
    }
  }

  Value* product(const Op& op, OpCode into) {
    Value* buffer = fresh(op.result(), op);
    Values operands = concat({buffer}, (*this)(op.operands));
    if (const auto bias = epilogues_.biases.find(&op); bias != epilogues_.biases.end())
      operands.push_back((*this)(bias->second));
    builder().create(into, operands, op.attributes);
    return buffer;
  }

  Values into_new_buffers(const Op& op, OpCode into) {
    invariant(!is_derivative_only(op.attributes),
              "an op that stands for a derivative is still needed");
    Values results;
    for (const Value* result : op.results) results.push_back(fresh(result, op));
    builder().create(into, concat(results, (*this)(op.operands)), op.attributes);
    for (Value*& result : results) result = builder().index(result, {});
    return results;
  }

  Values call(const Op& op) {
    invariant(!is_derivative_only(op.attributes),
              "a call that stands for a derivative is still needed");
    Values results(op.results.size());
    Values arguments = (*this)(op.operands);
    auto attributes = op.as<CallAttributes>();
    for (const auto& [k, result] : op.callee()->properties().overwrites) {
      if (result) {
        results[*result] = arguments[k] = take_over(op.operands[k], op.results[*result], op);
      } else if (!slot_to_overwrite(op.operands[k], op)) {
        attributes.preserved.push_back(k);
      }
    }
    Values buffers;
    Types scalars;
    for (std::size_t k = 0; k < results.size(); ++k) {
      if (op.results[k]->type.is_scalar()) {
        scalars.push_back(op.results[k]->type);
      } else {
        if (!results[k]) results[k] = fresh(op.results[k], op);
        buffers.push_back(results[k]);
      }
    }
    return fill_in(results, builder().create(OpCode::call_into, concat(buffers, arguments),
                                             attributes, scalars));
  }

  Values callback(const Op& op) {
    Values results;
    for (const Value* result : op.results) results.push_back(fresh(result, op));
    auto attributes = op.as<CallbackAttributes>();
    attributes.result_count = results.size();
    builder().create(OpCode::callback_into, concat(results, (*this)(op.operands)), attributes);
    for (Value*& result : results) result = builder().index(result, {});
    return results;
  }

  Values tape(const Op& op) {
    const Values x = (*this)(op.operands);
    if (op.code == OpCode::tape_close) return {builder().emit(OpCode::tape_reserve, x)};
    if (op.code == OpCode::tape_open) {
      Values opened = copy(op);
      storage_.release_with_block(opened[0]);
      return opened;
    }
    Value* entries = builder().emit(OpCode::tape_reserve, {x[0], Expr(builder(), x[2]) + 1});
    copy_into(builder(), entries, x[1], {x[2]});
    return {};
  }

  /// Fills the gaps in `results`, in order.
  static Values fill_in(Values results, const Values& scalars) {
    auto scalar = scalars.begin();
    for (Value*& result : results) {
      if (!result) result = *scalar++;
    }
    return results;
  }

  Values rewrite_loop(const Op& op) {
    const Loop loop(op);
    Values results(op.results.size());
    Values operands = loop.is_counted() ? Values{(*this)(loop.count())} : Values{};
    Types arguments = {{DType::i64}};
    for (std::size_t k = 0; k < loop.state_count(); ++k) {
      if (loop.state(k)->type.is_scalar()) {
        arguments.push_back(operands.emplace_back((*this)(loop.initial(k)))->type);
      } else {
        results[k] = take_over(loop.initial(k), loop.final(k), op);
      }
    }
    LoopAttributes attributes{.independent = has_independent_iterations(op)};
    for (std::size_t k = 0; k < loop.output_count(); ++k) {
      if (loop.combine(k) == Combine::stack) {
        results[loop.state_count() + k] =
            storage_.occupy(storage_.acquire_for_output(loop.combined(k), op), loop.combined(k));
      } else {
        attributes.outputs.push_back(loop.combine(k));
      }
    }
    Block* body = builder().region(
        arguments, [&](const Values& scalars) { return emit_iteration(loop, scalars, results); });
    return fill_in(results, builder().create(op.code, operands, attributes, {}, {body}));
  }

  Values emit_iteration(const Loop& loop, const Values& scalars, const Values& buffers) {
    const Storage::Trial trial(storage_);
    auto scalar = scalars.begin();
    Value* i = *scalar++;
    bind(loop.index(), i);
    std::vector<Slot*> slots(buffers.size());
    for (std::size_t k = 0; k < loop.state_count(); ++k) {
      if (buffers[k]) slots[k] = storage_.slot_of(loop.final(k));
      bind(loop.state(k), buffers[k] ? storage_.occupy(slots[k], loop.state(k)) : *scalar++);
    }
    for (std::size_t k = loop.state_count(); k < buffers.size(); ++k) {
      if (buffers[k] && buffers[k]->type.rank() > 1) {
        slots[k] = storage_.new_slot({.buffer = builder().index(buffers[k], {i})});
      }
    }
    save_state_first(loop, slots);
    const Values yielded = emit_block(*loop.body(), slots);
    Values yields;
    auto next = yielded.begin();
    for (std::size_t k = 0; k < buffers.size(); ++k) {
      if (!buffers[k]) yields.push_back(*next++);
      if (buffers[k] && !slots[k]) builder().write(OpCode::store, buffers[k], *next++, {i});
    }
    return yields;
  }

  /// If the loop also stacks a state as an output, the state is copied there first and then read
  /// from that copy. This frees its own buffer for the next state to be built in.
  void save_state_first(const Loop& loop, const std::vector<Slot*>& slots) {
    for (std::size_t k = loop.state_count(); k < slots.size(); ++k) {
      Value* state = loop.body()->yields[k];
      if (!slots[k] || state->op || state->block != loop.body() || !is_large(state)) continue;
      Slot* own = slots[state->position() - 1];
      if (own->occupant != state) continue;
      copy_into(builder(), slots[k]->buffer, (*this)(state));
      storage_.occupy(own, nullptr);
      bind(state, storage_.occupy(slots[k], state));
    }
  }

  Values rewrite_branch(const Op& op) {
    Values results(op.results.size());
    std::vector<Slot*> slots(op.results.size());
    std::vector<const Value*> passing(op.results.size());
    for (std::size_t k = 0; k < results.size(); ++k) {
      if (op.results[k]->type.is_scalar()) continue;
      for (const Block* side : op.regions) {
        const Value* root = update_root(side->yields[k], *side);
        if (slots[k] || root->block == side) continue;
        slots[k] = storage_.reusable(root, op);
        if (slots[k]) passing[k] = root;
      }
      if (!slots[k]) slots[k] = storage_.acquire(op.results[k], op);
      results[k] = storage_.occupy(slots[k], op.results[k]);
    }
    const auto emit_side = [&](const Block& side) {
      const Storage::Trial trial(storage_);
      for (std::size_t k = 0; k < slots.size(); ++k) {
        if (slots[k]) storage_.occupy(slots[k], passing[k]);
      }
      return emit_block(side, slots);
    };
    return fill_in(results, builder().branch((*this)(op.operands[0]),
                                             [&] { return emit_side(*op.regions[0]); },
                                             [&] { return emit_side(*op.regions[1]); }));
  }

  Liveness liveness_;
  Storage storage_;
  Epilogues epilogues_;
  std::unordered_map<const Op*, std::vector<Slot*>> reserved_rows_;
};

}  // namespace

Function assign_buffers(const Function& function) {
  Function result = empty_like(function);
  result.properties().rule = {};
  Builder builder(result, {});
  BufferAssigner(builder, function).run(function);
  return result;
}

}  // namespace adjoin::loops

#include "loops/gpu/offload.h"

#include <algorithm>

#include "ir/analysis/flow.h"
#include "ir/analysis/liveness.h"
#include "ir/analysis/queries.h"
#include "ir/op_info.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/gpu/rows.h"
#include "loops/gpu/spread.h"

namespace adjoin::gpu {
namespace {

using namespace ir;

/// Well within what a kernel can take as parameters.
constexpr std::size_t most_gathered_inputs = 150;

bool is_real(const Value* value) { return is_float(value->dtype()); }
bool is_tape(const Value* value) { return value->type.kind == Kind::tape; }

/// Puts a value of the source function into a cell, or combines it with what is there.
struct Move {
  Value* cell;
  Value* source;
  std::optional<Combine> how;
};
using Moves = std::vector<Move>;

/// How far the pass has come in a block that the host runs.
struct Cursor {
  explicit Cursor(const Block& block) : ops(block.ops) {
    for (std::size_t k = 0; k < ops.size(); ++k) {
      for (const Value* value : free_values(*ops[k])) last_use[value] = k;
    }
    for (const Value* value : block.yields) last_use[value] = ops.size();
  }

  bool is_needed_from(const Value* value, std::size_t from) const {
    const auto found = last_use.find(value);
    return found != last_use.end() && found->second >= from;
  }

  const std::vector<Op*>& ops;
  FlatMap<const Value*, std::size_t> last_use;
  std::size_t position = 0;
  /// The loops that fill a buffer with zeros, which are put off until an op needs those.
  std::vector<std::pair<Value*, const Op*>> clearings;
};

/// Small ops are gathered, and are flushed as one kernel before the next op that cannot join them.
/// A scalar that the GPU has computed is in `cells_`, and any other value has a copy on the host.
class Offloader : public Cloner {
 public:
  Offloader(Builder& builder, const Tuning& tuning, bool is_entry)
      : Cloner(builder), mapping_(tuning, is_entry) {}

  void run(const Function& source, const Resident* resident) {
    Function& target = builder().function();
    for (const Value* parameter : source.parameters()) {
      const Type type = (*this)(parameter->type);
      if (resident && std::ranges::count(*resident, target.parameters().size()) > 0) {
        cells_[parameter] = target.add_argument(target.body(), type.with(Kind::buffer));
      } else {
        bind(parameter, target.add_argument(target.body(), type));
      }
    }
    target.body()->yields = emit_block(
        *source.body(), [&] { return resident ? entry_results(source) : known(source.results()); });
    for (Value* cell : new_cells_) builder().create(OpCode::release, {cell});
  }

 private:
  Values entry_results(const Function& source) {
    Values results;
    Moves moves;
    for (Value* value : source.results()) {
      if (!value->type.is_scalar()) {
        results.push_back((*this)(value));
        continue;
      }
      Value* cell =
          builder().emit(OpCode::result, {}, ResultAttributes{results.size()}, {value->type});
      moves.push_back({results.emplace_back(cell), value});
    }
    flush_last(moves);
    return results;
  }

  /// `finish` comes before the releases that end the block, and gives what the new one yields.
  Values emit_block(const Block& block, const std::function<Values()>& finish) {
    Cursor cursor(block);
    Cursor* outer = std::exchange(cursor_, &cursor);
    std::size_t end = block.ops.size();
    while (end > 0 && block.ops[end - 1]->code == OpCode::release) --end;
    for (; cursor.position < end; ++cursor.position) place(*block.ops[cursor.position]);
    for (const auto& [buffer, loop] : std::exchange(cursor.clearings, {})) place_control(*loop, {});
    const std::size_t rest = std::exchange(cursor.position, block.ops.size());
    Values yields = finish();
    for (const Op* release : std::span(block.ops).subspan(rest)) copy_op(*release);
    cursor_ = outer;
    return yields;
  }

  void place(const Op& op) {
    if (op.where.file) builder().locate(op.where);
    const Values uncleared = clear_for(op);
    if (Value* buffer = cleared_buffer(op)) {
      cursor_->clearings.emplace_back(buffer, &op);
      return;
    }
    if (!op.regions.empty()) return place_control(op, uncleared);
    switch (op.code) {
      case OpCode::tape_open:
        if (gather_life_of_tape()) return;
        [[fallthrough]];
      case OpCode::alloc:
      case OpCode::result: return copy_to_host(op);
      case OpCode::release:
      case OpCode::tape_reserve:
      case OpCode::routine_into:
      case OpCode::dot_into: flush(); return copy_to_host(op);
      case OpCode::call_into:
      case OpCode::collective_into:
      case OpCode::callback_into: return call(op);
      default: break;
    }
    const auto suits_host = [&](const Value* x) { return !is_real(x) && !is_on_gpu(x); };
    const bool is_counting = info(op).evaluate_scalar && !is_real(op.result()) &&
                             std::ranges::all_of(op.operands, suits_host);
    if (is_view(op) || is_counting) return copy_to_host(op);
    if (inputs_.size() > most_gathered_inputs) flush();
    gather(op);
  }

  Place place_of(const Op& op) {
    return std::ranges::any_of(free_values(op), is_tape) ? Place::host : mapping_.place_of(op);
  }

  /// Places the clearings that the op needs. It gives the buffers for which that is left to
  /// `spread`, which may store their sums in place of adding them.
  Values clear_for(const Op& op) {
    if (cursor_->clearings.empty() || is_view(op)) return {};
    const Values inputs = free_values(op);
    const bool is_spread = is_independent_loop(op) && place_of(op) == Place::own_kernel;
    const Values contended = is_spread ? Contention::of(Nest::of(op)).accumulators : Values();
    Values uncleared;
    std::map<std::int64_t, Values> large;
    for (const auto& [buffer, loop] : std::exchange(cursor_->clearings, {})) {
      const auto uses = std::ranges::count_if(
          inputs, [&](const Value* x) { return !x->type.is_scalar() && may_overlap(x, buffer); });
      if (uses == 1 && std::ranges::count(contended, buffer) > 0) {
        uncleared.push_back(buffer);
      } else if (uses == 0 && op.code != OpCode::tape_open) {
        cursor_->clearings.emplace_back(buffer, loop);
      } else if (place_of(*loop) == Place::own_kernel) {
        large[*buffer->type.constant_size()].push_back((*this)(buffer));
      } else {
        place_control(*loop, {});
      }
    }
    if (!large.empty()) flush();
    for (const auto& [size, buffers] : large)
      clear(builder(), buffers, mapping_.has_aligned_arrays());
    return uncleared;
  }

  void place_control(const Op& op, const Values& uncleared) {
    const Values inputs = free_values(op);
    const Place place = place_of(op);
    if (place == Place::one_team) {
      if (inputs_.size() + inputs.size() > most_gathered_inputs) flush();
      return gather(op);
    }
    if (place == Place::host) {
      fetch_integers(inputs);
      return is_loop(op) ? loop_on_host(op) : branch_on_host(op);
    }
    flush();
    for (const Loop& level : Nest::of(op).levels) fetch_integers({level.count()});
    Values cells;
    for (const Value* result : op.results) cells.push_back(cells_[result] = new_cell(result));
    spread(
        builder(), mapping_, op, *this, [&](KernelWriter& to) { import(to, inputs); }, cells,
        uncleared);
  }

  void copy_to_host(const Op& op) {
    fetch_integers(free_values(op));
    copy_op(op);
  }

  void call(const Op& op) {
    flush();
    Values operands;
    if (op.code == OpCode::call_into) {
      operands = known(op.operands);
    } else {
      for (Value* x : op.operands) operands.push_back(is_on_gpu(x) ? cells_.at(x) : (*this)(x));
    }
    bind(op.results, builder().create(op.code, operands, op.attributes, result_types(op)));
  }

  void loop_on_host(const Op& op) {
    const Loop loop(op);
    Values operands = loop.is_counted() ? Values{(*this)(loop.count())} : Values{};
    Values arguments = {loop.index()};
    LoopAttributes attributes{.independent = is_batch_of_dots(op)};
    Moves first;
    Moves next;
    for (std::size_t k = 0; k < loop.state_count(); ++k) {
      if (is_real(loop.state(k))) {
        Value* cell = new_cell(loop.state(k));
        cells_[loop.state(k)] = cell;
        cells_[loop.final(k)] = cell;
        first.push_back({cell, loop.initial(k)});
        next.push_back({cell, loop.next(k)});
      } else {
        operands.push_back((*this)(loop.initial(k)));
        arguments.push_back(loop.state(k));
      }
    }
    for (std::size_t k = 0; k < loop.output_count(); ++k) {
      const Combine how = loop.combine(k);
      if (is_real(loop.output(k))) {
        Value* cell = cells_[loop.combined(k)] = new_cell(loop.output(k));
        first.push_back({cell, builder().constant(identity(how, cell->dtype()))});
        next.push_back({cell, loop.output(k), how});
      } else {
        attributes.outputs.push_back(how);
      }
    }
    flush(first);
    Block* body = builder().region(types_of(arguments), [&](const Values& copies) {
      bind(arguments, copies);
      return emit_region(*loop.body(), next);
    });
    bind(integers(op.results), builder().create(op.code, operands, attributes, {}, {body}));
  }

  void branch_on_host(const Op& op) {
    flush();
    for (const Value* result : op.results) {
      if (is_real(result)) cells_[result] = new_cell(result);
    }
    const auto side = [&](const Block& block) {
      Moves moves;
      for (std::size_t k = 0; k < op.results.size(); ++k) {
        if (is_real(op.results[k])) moves.push_back({cells_.at(op.results[k]), block.yields[k]});
      }
      return emit_region(block, moves);
    };
    bind(integers(op.results),
         builder().branch((*this)(op.operands[0]), [&] { return side(*op.regions[0]); },
                          [&] { return side(*op.regions[1]); }));
  }

  /// Emits a region that the host runs. Its float results stay on the GPU, where `moves` puts them
  /// in cells, and the other results are yielded.
  Values emit_region(const Block& block, const Moves& moves) {
    return emit_block(block, [&] {
      fetch_integers(block.yields);
      flush_last(moves);
      return (*this)(integers(block.yields));
    });
  }

  static Values integers(Values values) {
    std::erase_if(values, is_real);
    return values;
  }

  bool is_on_gpu(const Value* value) const {
    return cells_.contains(value) || gathered_values_.contains(value);
  }

  /// Loads those of the values that are integers on the GPU, so that the host has them from now on.
  void fetch_integers(const Values& values) {
    for (const Value* value : values) {
      if (is_real(value) || !is_on_gpu(value)) continue;
      if (gathered_values_.contains(value)) flush();
      bind(value, builder().index(cells_.at(value), {}));
      cells_.erase(value);
    }
  }

  Values known(const Values& values) {
    flush();
    fetch_integers(values);
    Values copies;
    for (Value* x : values)
      copies.push_back(is_on_gpu(x) ? builder().index(cells_.at(x), {}) : (*this)(x));
    return copies;
  }

  /// Cells last as long as the function, and so never upset the order of releases.
  Value* new_cell(const Value* like) {
    Block* body = builder().function().body();
    const Builder::Scope top(builder(), body, body->ops.empty() ? nullptr : body->ops.front());
    return new_cells_.emplace_back(builder().emit(OpCode::alloc, {}, {}, {like->type}));
  }

  void need(Value* value) {
    if (!value->is_constant() && !gathered_values_.contains(value) && needed_.insert(value).second)
      inputs_.push_back(value);
  }

  void gather(const Op& op) {
    for (Value* value : free_values(op)) need(value);
    gathered_.push_back(&op);
    gathered_values_.insert(op.results.begin(), op.results.end());
  }

  /// The ops from the current `tape_open` to its release, if one team can run them all.
  std::span<Op* const> life_of_tape() {
    const std::span ops = std::span(cursor_->ops).subspan(cursor_->position);
    ValueSet own;
    for (std::size_t k = 0; k < ops.size(); ++k) {
      const Op& op = *ops[k];
      const OpCode code = op.code;
      if (code == OpCode::release && op.operands[0] == ops[0]->result()) {
        const bool escapes = std::ranges::any_of(own, [&](const Value* x) {
          return !x->type.is_scalar() && cursor_->is_needed_from(x, cursor_->position + k + 1);
        });
        return ops.first(escapes ? 0 : k + 1);
      }
      const auto is_out_of_reach = [&](const Value* x) {
        return own.contains(x) ? code == OpCode::result : is_tape(x);
      };
      if (is_for_host(op) || (!op.regions.empty() && mapping_.place_of(op) != Place::one_team) ||
          std::ranges::any_of(free_values(op), is_out_of_reach))
        break;
      if (code != OpCode::result) own.insert(op.results.begin(), op.results.end());
    }
    return {};
  }

  /// If this gives false, the host owns the tape, and runs each loop that writes to it.
  bool gather_life_of_tape() {
    const std::span<Op* const> ops = life_of_tape();
    if (ops.empty()) return false;
    for (const Op* op : ops) {
      if (op->code == OpCode::result) copy_to_host(*op);
    }
    for (const Op* op : ops) {
      if (op->code != OpCode::result) gather(*op);
    }
    cursor_->position += ops.size() - 1;
    return true;
  }

  void import(KernelWriter& writer, const Values& inputs) const {
    for (Value* x : inputs) {
      const auto cell = cells_.find(x);
      writer.bind(x, cell == cells_.end() ? (*this)(x) : builder().index(cell->second, {}));
    }
  }

  /// Flushes at the end of a block, whose yields go straight to the cells of `moves`.
  void flush_last(const Moves& moves) {
    ++cursor_->position;
    flush(moves);
  }

  void flush(Moves moves = {}) {
    std::erase_if(moves, [&](const Move& move) {
      const auto cell = cells_.find(move.source);
      return !move.how && cell != cells_.end() && cell->second == move.cell;
    });
    if (gathered_.empty() && moves.empty()) return;
    for (const Move& move : moves) need(move.source);
    for (const Op* op : gathered_) {
      for (Value* result : op->results) {
        if (result->type.is_scalar() && cursor_->is_needed_from(result, cursor_->position))
          moves.push_back({cells_[result] = new_cell(result), result});
      }
    }
    Builder& b = builder();
    const int team = mapping_.team_for(gathered_);
    launch(b, b.integer(1), team, [&](Value*) {
      KernelWriter writer(b, mapping_, team);
      import(writer, inputs_);
      for (const Op* op : gathered_) writer.copy_op(*op);
      for (const auto& [cell, source, how] : moves) {
        Value* value = writer(source);
        if (how) value = b.emit(combining_op(*how), {b.index(cell, {}), value});
        b.write(OpCode::store, cell, value, {});
      }
    });
    gathered_.clear();
    gathered_values_.clear();
    inputs_.clear();
    needed_.clear();
  }

  Mapping mapping_;
  Cursor* cursor_ = nullptr;
  FlatMap<const Value*, Value*> cells_;
  Values new_cells_;
  std::vector<const Op*> gathered_;
  ValueSet gathered_values_;
  /// What the gathered ops use from outside, in order and as a set.
  Values inputs_;
  ValueSet needed_;
};

Function offload(const Function& function, const Resident* resident, const Tuning& tuning) {
  Function result = empty_like(function);
  Builder builder(result, {});
  Offloader(builder, tuning, resident != nullptr).run(function, resident);
  if (resident) keep_rows_in_registers(result);
  return result;
}

}  // namespace

Function offload_entry(const Function& function, const Resident& resident, const Tuning& tuning) {
  return offload(function, &resident, tuning);
}

Function offload_callee(const Function& function, const Tuning& tuning) {
  return offload(function, nullptr, tuning);
}

}  // namespace adjoin::gpu

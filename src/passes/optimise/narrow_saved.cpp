#include "passes/optimise/narrow_saved.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "ir/analysis/flow.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "passes/optimise/minimum_cut.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// A smaller gain is not worth more work in the first loop, which may have no lanes.
constexpr double most_remaining_bytes = 0.8;
/// Keeps the time for a cut bounded.
constexpr std::size_t most_vertices = 512;

/// How a loop with state fills an array.
struct Saving {
  /// What each run of `block` adds to it.
  Value* entry = nullptr;
  Block* block = nullptr;
  /// The loops that stack the entries, outermost first; or else the write to a tape.
  std::vector<Op*> loops;
  const Op* write = nullptr;
};

/// The reads, in one block and at one place, of arrays that are filled side by side.
struct Reads {
  Saving first;
  std::vector<Op*> ops;
};

/// Whether an op at the place of `user` could use the value.
bool is_available_at(const Value* value, const Op* user) {
  if (value->is_constant()) return true;
  while (user && user->block != value->block) user = user->block->owner;
  if (!user || !value->op) return user != nullptr;
  const std::vector<Op*>& ops = user->block->ops;
  return std::ranges::find(ops, value->op) < std::ranges::find(ops, user);
}

class Narrower {
 public:
  explicit Narrower(Function& function) : function_(function), builder_(function, {}) {}

  bool run() {
    std::vector<Op*> reads;
    walk(*function_.body(), [&](Op& op) {
      if (op.code == OpCode::index && op.result()->type.is_scalar()) reads.push_back(&op);
      for (const Value* reference : written_references(op)) writes_[reference].push_back(&op);
    });
    const std::vector<Reads> groups = grouped(reads);
    if (!groups.empty()) for_each_use(function_, [&](const Value* x) { ++uses_[x]; });
    bool changed = false;
    for (const Reads& group : groups) changed |= narrow(group);
    return changed;
  }

 private:
  std::optional<Saving> saving_of(Value* array) const {
    if (const Op* close = array->defined_by(OpCode::tape_close)) {
      const Value* tape = close->operands[0];
      const auto writes = writes_.find(tape);
      if (writes == writes_.end() || writes->second.size() != 1) return std::nullopt;
      const Op* write = writes->second[0];
      if (write->code != OpCode::tape_write) return std::nullopt;
      return Saving{.entry = write->operands[1], .block = write->block, .write = write};
    }
    Saving saving{.entry = array, .block = array->block};
    while (saving.entry->defined_by(OpCode::for_loop) && saving.entry->block == saving.block) {
      const Loop loop(*saving.entry->op);
      const std::size_t position = saving.entry->position();
      if (saving.entry->type.is_scalar() || position < loop.state_count()) break;
      saving.loops.push_back(saving.entry->op);
      saving.block = loop.body();
      saving.entry = loop.body()->yields[position];
    }
    // What a loop without state makes is better computed where it is read.
    if (saving.loops.empty() || Loop(*saving.loops[0]).is_tabulate()) return std::nullopt;
    return saving;
  }

  std::vector<Reads> grouped(const std::vector<Op*>& reads) const {
    std::vector<Reads> groups;
    std::map<std::tuple<const Block*, const Block*, const Value*, Values>, std::size_t> places;
    for (Op* read : reads) {
      const std::optional<Saving> saving = saving_of(read->operands[0]);
      if (!saving) continue;
      const Value* position = saving->write ? saving->write->operands[2] : nullptr;
      const auto [place, is_new] = places.try_emplace(
          {read->block, saving->block, position, read->operands_from(1)}, groups.size());
      if (is_new) groups.push_back({*saving});
      Reads& group = groups[place->second];
      if (is_new || group.ops[0]->operands[0]->type.dims == read->operands[0]->type.dims)
        group.ops.push_back(read);
    }
    return groups;
  }

  /// The reads, and then the element-wise ops on them that the first loop could run.
  struct Graph {
    Values values;
    std::vector<WeightedVertex> vertices;
  };

  Graph graph_of(const Reads& reads) const {
    Graph graph;
    FlatMap<const Value*, std::size_t> numbers;
    FlatMap<const Value*, int> uses_within;
    const auto add = [&](Value* value, WeightedVertex vertex) {
      numbers[value] = graph.values.size();
      graph.values.push_back(value);
      graph.vertices.push_back(std::move(vertex));
    };
    // An array that is read elsewhere is stored anyway.
    for (const Op* read : reads.ops)
      add(read->result(),
          {.weight = uses_.at(read->operands[0]) > 1 ? 0 : byte_size(read->result()->dtype())});
    const Op* writer = reads.first.write ? reads.first.write : reads.first.loops[0];
    for (const Op* op : reads.ops[0]->block->ops) {
      if (!info(*op).has(elementwise) || (traits_of(*op) & may_fail) ||
          !op->result()->type.is_scalar() || graph.values.size() == most_vertices)
        continue;
      WeightedVertex vertex{.weight = byte_size(op->result()->dtype())};
      for (const Value* operand : op->operands) {
        if (numbers.contains(operand)) vertex.inputs.push_back(numbers.at(operand));
      }
      if (vertex.inputs.empty() || !std::ranges::all_of(op->operands, [&](const Value* x) {
            return numbers.contains(x) || is_available_at(x, writer);
          }))
        continue;
      for (const Value* operand : op->operands) ++uses_within[operand];
      add(op->result(), std::move(vertex));
    }
    for (std::size_t k = 0; k < graph.values.size(); ++k) {
      const auto uses = uses_.find(graph.values[k]);
      graph.vertices[k].is_sink =
          uses != uses_.end() && uses->second > uses_within[graph.values[k]];
    }
    return graph;
  }

  bool narrow(const Reads& reads) {
    const Graph graph = graph_of(reads);
    const std::vector<bool> is_cut = minimum_cut(graph.vertices);
    double before = 0;
    double after = 0;
    for (std::size_t k = 0; k < is_cut.size(); ++k) {
      if (k < reads.ops.size()) before += static_cast<double>(graph.vertices[k].weight);
      if (is_cut[k]) after += static_cast<double>(graph.vertices[k].weight);
    }
    if (after >= most_remaining_bytes * before) return false;
    std::vector<std::pair<Op*, Value*>> arrays;
    for (std::size_t k = reads.ops.size(); k < is_cut.size(); ++k) {
      if (!is_cut[k]) continue;
      builder_.locate(graph.values[k]->op->where);
      arrays.emplace_back(graph.values[k]->op, saved(entry_for(graph, k, reads), reads));
    }
    for (const auto& [op, array] : arrays) {
      op->code = OpCode::index;
      op->attributes = NoAttributes();
      op->operands = concat({array}, reads.ops[0]->operands_from(1));
    }
    return !arrays.empty();
  }

  /// Computes a vertex at the end of the block that saves the entries.
  Value* entry_for(const Graph& graph, std::size_t vertex, const Reads& reads) {
    const Builder::Scope scope(builder_, reads.first.block);
    return builder_.tabulate(reads.first.entry->type.dims, [&](const Values& at) {
      Cloner copies(builder_);
      for (const Op* read : reads.ops)
        copies.bind(read->result(), builder_.index(saving_of(read->operands[0]).value().entry, at));
      for (std::size_t k = reads.ops.size(); k <= vertex; ++k) copies.copy_op(*graph.values[k]->op);
      return copies(graph.values[vertex]);
    });
  }

  /// The array of these entries, which is filled beside those that are read.
  Value* saved(Value* entry, const Reads& reads) {
    const Saving& like = reads.first;
    for (Op* loop : std::views::reverse(like.loops))
      entry = add_output(function_, *loop, entry, Combine::stack);
    if (!like.write) return entry;
    const auto before = [&](const Op& op, const auto& emit) {
      const Builder::Scope scope(builder_, op.block, &op);
      return emit();
    };
    Value* tape = before(*like.write->operands[0]->op,
                         [&] { return builder_.emit(OpCode::tape_open, {}, {}, {entry->type}); });
    {
      const Builder::Scope scope(builder_, like.block);
      builder_.write(OpCode::tape_write, tape, entry, like.write->operands_from(2));
    }
    const Op& close = *reads.ops[0]->operands[0]->op;
    return before(close,
                  [&] { return builder_.emit(OpCode::tape_close, {tape, close.operands[1]}); });
  }

  Function& function_;
  Builder builder_;
  FlatMap<const Value*, std::vector<const Op*>> writes_;
  FlatMap<const Value*, int> uses_;
};

}  // namespace

bool narrow_saved(Function& function) { return Narrower(function).run(); }

}  // namespace adjoin::passes

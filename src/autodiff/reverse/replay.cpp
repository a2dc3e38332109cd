#include "autodiff/reverse/replay.h"

#include <unordered_set>

#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "support/origin.h"

namespace adjoin::autodiff {
namespace {

using namespace ir;

class Replayer : public Cloner {
 public:
  Replayer(Builder& builder, const Recording& recording, ValueSet& active)
      : Cloner(builder), recording_(recording), active_(active) {}

  Replay run(const Block& region, Value* index) {
    Replay result;
    for (const Value* argument : region.arguments) {
      Value* value = result.arguments.empty() ? index : restore(argument);
      bind(argument, result.arguments.emplace_back(like(argument, value)));
    }
    const std::vector<Op*>& ops = builder().block()->ops;
    const auto first = std::ssize(ops);
    result.yields = splice(region, result.arguments);
    result.ops.assign(ops.begin() + first, ops.end());
    return result;
  }

 protected:
  /// Nothing is folded, so that each active value has a copy of its own.
  Values rewrite(const Op& op) override {
    builder().locate(as_replayed(builder().where()));
    Values results;
    // A collective is copied as an op that never runs, so that it can be transposed.
    if (is_effect(op) && op.code != OpCode::collective) {
      for (const Value* result : op.results) results.push_back(restore(result));
      return results;
    }
    std::vector<Block*> regions;
    for (const Block* region : op.regions) {
      const Block* copy = regions.emplace_back(copy_region(*region));
      for (std::size_t k = 0; k < copy->arguments.size(); ++k) {
        like(region->arguments[k], copy->arguments[k]);
      }
    }
    Op* copy =
        builder().append(op.code, (*this)(op.operands), op.attributes, result_types(op), regions);
    if (op.code == OpCode::collective) copy->as<CollectiveAttributes>().derivative_only = true;
    results = copy->results;
    for (std::size_t k = 0; k < results.size(); ++k) {
      const Value* original = op.results[k];
      like(original, results[k]);
      if (!recording_.saved.contains(original)) continue;
      results[k] = like(original, builder().emit(OpCode::recall, {results[k], restore(original)}));
    }
    return results;
  }

 private:
  Value* like(const Value* original, Value* copy) {
    if (active_.contains(original)) active_.insert(copy);
    return copy;
  }

  Value* restore(const Value* value) {
    const auto found = recording_.saved.find(value);
    if (found == recording_.saved.end()) {
      return builder().emit(OpCode::ghost, {}, {}, {value->type});
    }
    const Saved& saved = found->second;
    return builder()
        .append(OpCode::index, concat({saved.storage}, (*this)(saved.indices)))
        ->result();
  }

  const Recording& recording_;
  ValueSet& active_;
};

}  // namespace

Replay replay(Builder& builder, const Block& region, Value* index, const Recording& recording,
              ValueSet& active) {
  return Replayer(builder, recording, active).run(region, index);
}

void erase_outer_writes(Builder& builder, const Replay& replay) {
  const auto is_outer = [block = builder.block()](const Value* value) {
    return value->type.is_writable() && !block->contains(value->block);
  };
  std::vector<Op*> calls;
  std::unordered_set<const Op*> writes;
  std::vector<Block*> blocks;
  std::unordered_set<const Block*> seen;
  for (Op* top : replay.ops) {
    walk(*top, [&](Op& op) {
      if (is_call(op)) calls.push_back(&op);
      if (!is_write(op) || !is_outer(op.operands[0])) return;
      writes.insert(&op);
      if (seen.insert(op.block).second) blocks.push_back(op.block);
    });
  }
  for (Block* holder : blocks) {
    std::erase_if(holder->ops, [&](const Op* op) { return writes.contains(op); });
  }
  for (Op* call : calls) {
    const Builder::Scope scope(builder, call->block, call);
    for (Value*& operand : call->operands) {
      if (is_outer(operand)) operand = builder.emit(OpCode::ghost, {}, {}, {operand->type});
    }
  }
}

}  // namespace adjoin::autodiff

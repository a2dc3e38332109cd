#include "loops/schedule/usual_paths.h"

#include <algorithm>

#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/loop.h"
#include "ir/op_info.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// A copy of a longer body takes too long to compile.
constexpr std::size_t longest_copied_body = 600;
/// With fewer uses of the scale, there is too little to fold.
constexpr int fewest_uses = 8;

bool is_one(const Value* x) {
  return x->is_scalar_constant() && is_float(x->dtype()) && x->scalar.as_double() == 1;
}

/// Whether it is the branch that chooses a norm's scale. It is recognised by its form, since a
/// condition that comes back from a tape is not marked as nearly always true.
bool chooses_scale(const Op* op) {
  return op->code == OpCode::branch && op->regions[0]->ops.empty() &&
         std::ranges::any_of(op->regions[0]->yields, is_one);
}

int uses_of_units(const Block& body) {
  int uses = 0;
  walk(body, [&](const Op& op) {
    for (const Value* x : op.operands) {
      if (!x->op || x->block != &body || !chooses_scale(x->op)) continue;
      const auto k = std::ranges::find(x->op->results, x) - x->op->results.begin();
      uses += is_one(x->op->regions[0]->yields[k]) ? 1 : 0;
    }
  });
  return uses;
}

/// Only innermost bodies are copied, and none with lanes, which may each take their own side.
bool is_worth_copying(const Block& body) {
  if (!body.owner || !is_loop(*body.owner) || std::ranges::none_of(body.ops, chooses_scale))
    return false;
  for (const Block* block = &body; block->owner; block = block->outer) {
    if (lanes_of(*block->owner) > 0) return false;
  }
  bool is_plain =
      std::ranges::all_of(body.yields, [](const Value* x) { return x->type == Type{x->dtype()}; });
  walk(body, [&](const Op& op) { is_plain &= !is_loop(op) && op.code != OpCode::alloc; });
  return is_plain && count_ops(body) <= longest_copied_body && uses_of_units(body) >= fewest_uses;
}

class PathCopier : public Cloner {
 public:
  using Cloner::Cloner;

 protected:
  Block* copy_region(const Block& region) override {
    if (!is_worth_copying(region)) return Cloner::copy_region(region);
    Types types;
    for (const Value* argument : region.arguments) types.push_back((*this)(argument->type));
    return builder().region(types, [&](const Values& arguments) {
      bind(region.arguments, arguments);
      return fork(region);
    });
  }

 private:
  /// Duplicates the body from the first such branch on. Later ones whose conditions are known by
  /// then are decided by the same test.
  Values fork(const Block& body) {
    const std::vector<const Op*> ops(body.ops.begin(), body.ops.end());
    const auto first = std::ranges::find_if(ops, chooses_scale);
    const std::span rest(first, ops.end());
    for (const Op* op : std::span(ops.begin(), first)) copy_op(*op);
    std::vector<const Op*> settled;
    Value* is_usual = nullptr;
    for (const Op* op : rest) {
      if (!chooses_scale(op) || std::ranges::count(rest, op->operands[0]->op) > 0) continue;
      settled.push_back(op);
      Value* own = (*this)(op->operands[0]);
      is_usual = is_usual ? builder().emit(OpCode::bit_and, {is_usual, own}) : own;
    }
    const auto copy_rest = [&](const std::vector<const Op*>& skipped) {
      for (const Op* op : rest) {
        if (std::ranges::count(skipped, op) > 0) {
          bind(op->results, (*this)(op->regions[0]->yields));
        } else {
          copy_op(*op);
        }
      }
      return (*this)(body.yields);
    };
    return builder().branch(
        is_usual, [&] { return copy_rest(settled); }, [&] { return copy_rest({}); });
  }
};

}  // namespace

bool has_usual_paths(const Function& function) {
  bool found = false;
  walk(*function.body(),
       [&](const Op& op) { found = found || (is_loop(op) && is_worth_copying(*op.regions[0])); });
  return found;
}

Function copy_usual_paths(const Function& function) { return rewrite_with<PathCopier>(function); }

}  // namespace adjoin::loops

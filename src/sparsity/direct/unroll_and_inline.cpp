#include <algorithm>

#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/loop.h"
#include "sparsity/direct/direct.h"

namespace adjoin::sparsity {
namespace {

using namespace ir;

constexpr std::int64_t longest_unrolled = 16;
constexpr std::size_t most_ops = 4000;
constexpr int deepest_nest = 16;

bool is_short(const Op& op) {
  if (op.code != OpCode::for_loop) return false;
  const std::int64_t count = Loop(op).constant_count().value_or(0);
  // A chain of pairwise maxima would not share a tie's derivative equally.
  const auto can_chain = [](Combine how) { return how == Combine::stack || how == Combine::sum; };
  return count > 0 && count <= longest_unrolled &&
         std::ranges::all_of(op.as<LoopAttributes>().outputs, can_chain);
}

bool is_plain_call(const Op& op) {
  if (op.code != OpCode::call || is_derivative_only(op.attributes)) return false;
  const Properties& properties = op.callee()->properties();
  return !properties.may_recurse && !properties.rule.exists();
}

class UnrollAndInline : public Cloner {
 public:
  using Cloner::Cloner;

 protected:
  Values rewrite(const Op& op) override {
    if (is_short(op) && affords(op)) return unroll(Loop(op));
    if (is_plain_call(op) && op.as<CallAttributes>().types.empty() && affords(op))
      return splice(*op.callee()->body(), (*this)(op.operands));
    return copy(op);
  }

 private:
  /// The number of ops after unrolling and inlining, or any number past the limit.
  static std::size_t size_of(const Op& op, int depth = 0) {
    std::vector<Block*> blocks = op.regions;
    if (is_plain_call(op)) blocks.push_back(op.callee()->body());
    if (depth > deepest_nest) return most_ops + 1;
    std::size_t size = 1;
    for (const Block* block : blocks) {
      for (const Op* inner : block->ops) {
        size += size_of(*inner, depth + 1);
        if (size > most_ops) return size;
      }
    }
    return is_short(op) ? size * Loop(op).constant_count().value_or(1) : size;
  }

  static bool affords(const Op& op) { return size_of(op) <= most_ops; }

  Values unroll(const Loop& loop) {
    Values state;
    for (std::size_t k = 0; k < loop.state_count(); ++k) state.push_back((*this)(loop.initial(k)));
    std::vector<Values> outputs(loop.output_count());
    for (std::int64_t i = 0; i < loop.constant_count(); ++i) {
      state = splice(*loop.body(), concat({builder().integer(i)}, state));
      for (std::size_t k = 0; k < outputs.size(); ++k)
        outputs[k].push_back(state[loop.state_count() + k]);
      state.resize(loop.state_count());
    }
    for (std::size_t k = 0; k < outputs.size(); ++k) {
      const bool is_stacked = loop.combine(k) == Combine::stack;
      state.push_back(is_stacked ? builder().emit(OpCode::stack, outputs[k]) : sum(outputs[k]));
    }
    return state;
  }

  Value* sum(const Values& terms) const {
    Value* total = terms[0];
    for (std::size_t k = 1; k < terms.size(); ++k) total = builder().add_fused(total, terms[k]);
    return total;
  }
};

}  // namespace

Function unroll_and_inline(const Function& function) {
  return rewrite_with<UnrollAndInline>(function);
}

}  // namespace adjoin::sparsity

#include "passes/optimise/split_rows.h"

#include <algorithm>

#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/loop.h"
#include "passes/optimise/dead_code.h"
#include "passes/optimise/producer.h"
#include "passes/optimise/simplify_rules.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// Each is loaded again for every element.
constexpr std::size_t most_shared_scalars = 6;

/// Whether its first index changes faster than its second.
bool is_transposed_read(const Op& op) {
  if (op.code != OpCode::index || op.operands.size() != 3 || !op.result()->type.is_scalar())
    return false;
  const Value* first = op.operands[1];
  const Value* second = op.operands[2];
  return !first->op && !second->op && !second->is_constant() && first->block != second->block &&
         second->block->contains(first->block);
}

/// What the loop that makes a row needs from the rest of the outer loop's body.
Values shared_by_row(const Op& loop) {
  Values shared = free_values(*Loop(loop).output(0)->op);
  std::erase_if(shared, [&](const Value* x) { return x->block != loop.regions[0] || !x->op; });
  return shared;
}

bool shares_only_scalars(Value* matrix) {
  const Op* loop = matrix->defined_by(OpCode::for_loop);
  const auto producer =
      loop && loop->results.size() == 1 && is_pure(*loop) ? producer_of(matrix) : std::nullopt;
  if (!producer || producer->has_light_rows || producer->levels.size() != 2) return false;
  const Values shared = shared_by_row(*loop);
  return shared.size() <= most_shared_scalars &&
         std::ranges::all_of(shared, [](const Value* x) { return x->type.is_scalar(); });
}

class RowSplitter : public Cloner {
 public:
  RowSplitter(Builder& builder, const Values& matrices) : Cloner(builder) {
    for (const Value* matrix : matrices) stacked_[matrix->op];
  }

 protected:
  Values rewrite(const Op& op) override {
    if (op.code == OpCode::index && stacked_.contains(op.operands[0]->op)) return {element(op)};
    if (!stacked_.contains(&op)) return copy(op);
    const Values shared = shared_by_row(op);
    const Values scalars =
        builder().for_loop((*this)(op.operands[0]), {}, std::vector(shared.size(), Combine::stack),
                           [&](Value* i, const Values& /*state*/) {
                             splice(*op.regions[0], {i});
                             return (*this)(shared);
                           });
    stacked_[&op] = scalars;
    // Only `element` looks at it.
    return op.results;
  }

 private:
  Value* element(const Op& read) {
    const Op& loop = *read.operands[0]->op;
    const Values at = (*this)(read.operands_from(1));
    const Values shared = shared_by_row(loop);
    bind(Loop(loop).index(), at[0]);
    for (std::size_t k = 0; k < shared.size(); ++k)
      bind(shared[k], builder().index(stacked_.at(&loop)[k], {at[0]}));
    const Value* row = Loop(loop).output(0);
    return splice(*row->op->regions[0], {at[1]})[row->position()];
  }

  FlatMap<const Op*, Values> stacked_;
};

}  // namespace

bool split_rows(Function& function) {
  Values matrices;
  walk(*function.body(), [&](const Op& op) {
    if (is_transposed_read(op) && shares_only_scalars(op.operands[0]))
      matrices.push_back(op.operands[0]);
  });
  if (matrices.empty()) return false;
  ReadCounts sweeps = count_sweeps(function);
  std::erase_if(matrices, [&](const Value* matrix) { return sweeps[matrix] != 1; });
  if (matrices.empty()) return false;
  function = rewrite_with<RowSplitter>(function, matrices);
  remove_dead_code(function);
  return true;
}

}  // namespace adjoin::passes

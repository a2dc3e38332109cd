#include "loops/schedule/branch_on_guards.h"

#include <algorithm>
#include <ranges>

#include "ir/analysis/flow.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/expr.h"
#include "ir/loop.h"
#include "support/non_finite.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// A longer body has other work to do while it waits.
constexpr std::size_t longest_latency_bound_body = 60;

/// For each product to change, which of its operands is guarded.
using Products = FlatMap<const Op*, std::size_t>;

void find_in_loop(const Loop& loop, Products& products) {
  const Block& body = *loop.body();
  ValueSet from_state(body.arguments.begin() + 1, body.arguments.end());
  const auto is_from_state = [&](const Value* x) { return from_state.contains(x); };
  for (const Op* op : body.ops) {
    if (std::ranges::any_of(op->operands, is_from_state))
      from_state.insert(op->results.begin(), op->results.end());
  }
  ValueSet to_state(body.yields.begin(),
                    body.yields.begin() + static_cast<std::ptrdiff_t>(loop.state_count()));
  for (const Op* op : std::views::reverse(body.ops)) {
    if (op->results.size() != 1 || !to_state.contains(op->result())) continue;
    to_state.insert(op->operands.begin(), op->operands.end());
    if (op->code != OpCode::guarded_mul) continue;
    const Guards guards = guards_of(op->attributes);
    const std::size_t side = guards[0] ? 0 : 1;
    if (!guards[1 - side] && is_from_state(op->operands[side]) &&
        !is_from_state(op->operands[1 - side]))
      products[op] = side;
  }
}

void find_in(const Block& block, Products& products) {
  for (const Op* op : block.ops) {
    if (lanes_of(*op) > 0) continue;
    if (is_loop(*op) && Loop(*op).state_count() > 0 &&
        count_ops(*op->regions[0]) <= longest_latency_bound_body)
      find_in_loop(Loop(*op), products);
    for (const Block* region : op->regions) find_in(*region, products);
  }
}

class GuardBrancher : public Cloner {
 public:
  GuardBrancher(Builder& builder, const Function& source) : Cloner(builder) {
    find_in(*source.body(), products_);
  }

 protected:
  Values rewrite(const Op& op) override {
    Builder& b = builder();
    const auto is_changed = [&](const Value* x) { return products_.contains(x->op); };
    if (op.code == OpCode::add && std::ranges::any_of(op.operands, is_changed))
      return {b.add_fused((*this)(op.operands[0]), (*this)(op.operands[1]))};
    if (!products_.contains(&op)) return copy(op);
    const Expr guarded(b, (*this)(op.operands[products_.at(&op)]));
    const Expr other(b, (*this)(op.operands[1 - products_.at(&op)]));
    Value* is_finite = b.emit(OpCode::lt, {other.apply(OpCode::abs), other.like(infinity)},
                              ConditionAttributes{.nearly_always = true});
    const auto rarely = [&] { return Values{select(equal(guarded, 0.0), other.like(0), other)}; };
    return {guarded * b.branch(is_finite, [&] { return Values{other}; }, rarely)[0]};
  }

 private:
  Products products_;
};

}  // namespace

bool has_guards_in_recurrences(const Function& function) {
  Products products;
  find_in(*function.body(), products);
  return !products.empty();
}

Function branch_on_guards(const Function& function) {
  return rewrite_with<GuardBrancher>(function, function);
}

}  // namespace adjoin::loops

#include "passes/batch/batch.h"

#include <algorithm>

#include "ir/analysis/queries.h"
#include "ir/analysis/ranges.h"
#include "ir/loop.h"
#include "passes/batch/distribute.h"
#include "passes/batch/outer_products.h"
#include "passes/batch/strip_mine.h"
#include "passes/optimise/split_invariants.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// What the values that are stacked for one loop may take. It is generous, since reverse mode
/// computes the products of a strip again, whereas it saves those of a whole batch.
constexpr double most_stacked_bytes = 128 << 20;

/// A loop with state cannot go in strips. But one with summed products is a reverse loop, whose
/// forward run has saved its state at each step, so it may stack a few times as much however long
/// it is.
constexpr double most_bytes_for_each_of_state = 8;

/// What is to be done with one loop. A `strip_length` comes first, and the rest in the next run.
struct Choice {
  std::optional<DistributionPlan> plan;
  std::vector<SummedProduct> summed;
  std::int64_t strip_length = 0;
};

/// A length that divides a constant count if one nearly as long does, so that there is no rest.
std::int64_t strip_length(const Loop& loop, std::int64_t longest) {
  const std::int64_t count = loop.constant_count().value_or(1);
  for (std::int64_t length = longest; length >= std::max(longest / 4, rows_of_a_large_product);
       --length) {
    if (count % length == 0) return length;
  }
  return longest;
}

double bytes_of_state(const Loop& loop) {
  double bytes = 0;
  for (std::size_t k = 0; k < loop.state_count(); ++k) bytes += estimate_bytes(loop.state(k)->type);
  return bytes;
}

/// Like `has_products`, but for those in inner loops without state.
bool has_own_products(const Block& block) {
  return std::ranges::any_of(block.ops, [](const Op* op) {
    if (op->code == OpCode::for_loop)
      return !Loop(*op).is_tabulate() && has_own_products(*op->regions[0]);
    return op->code == OpCode::dot || op->code == OpCode::routine;
  });
}

std::optional<Choice> choose(const Op& op) {
  const Loop loop(op);
  const std::int64_t most_iterations = Ranges().of(loop.count()).high;
  if (most_iterations < 2) return std::nullopt;
  Choice choice{.plan = loop.is_tabulate() ? DistributionPlan::of(op) : std::nullopt};
  if (!choice.plan) choice.summed = find_summed_products(op);
  if (!choice.plan && choice.summed.empty()) return std::nullopt;

  const double bytes =
      choice.plan ? choice.plan->bytes_for_each_instance() : bytes_of_factors(choice.summed);
  const auto fitting =
      std::max(static_cast<std::int64_t>(most_stacked_bytes / std::max(bytes, 1.0)),
               2 * rows_of_a_large_product);
  if (most_iterations <= fitting || bytes < most_bytes_for_each_of_state * bytes_of_state(loop))
    return choice;
  // A loop over strips has its products in an inner batch, and cutting it again would never end.
  if (!can_strip_mine(op) || !has_own_products(*loop.body())) return std::nullopt;
  // Half of what fits, so that a strip still fits if its estimate changes.
  choice.strip_length = strip_length(loop, fitting / 2);
  return choice;
}

using Choices = std::unordered_map<const Op*, Choice>;

/// Takes the innermost loops for which there is a choice, and says whether there are any.
/// Distribution comes before the moving of summed products, which would stack more if it came
/// first.
bool choose_within(const Block& block, bool takes_summed_products, Choices& choices) {
  bool found = false;
  for (const Op* op : block.ops) {
    bool is_within = false;
    for (const Block* region : op->regions)
      is_within |= choose_within(*region, takes_summed_products, choices);
    if (!is_within && op->code == OpCode::for_loop && has_products(*op->regions[0])) {
      std::optional<Choice> choice = choose(*op);
      is_within = choice && (choice->plan || takes_summed_products);
      if (is_within) choices.emplace(op, std::move(*choice));
    }
    found |= is_within;
  }
  return found;
}

class Batcher : public Cloner {
 public:
  Batcher(Builder& builder, const Choices& choices) : Cloner(builder), choices_(choices) {}

 protected:
  Values rewrite(const Op& op) override {
    const auto found = choices_.find(&op);
    if (found == choices_.end()) return copy(op);
    const Choice& choice = found->second;
    if (choice.strip_length > 0) return strip_mine(builder(), *this, op, choice.strip_length);
    return choice.plan ? distribute(builder(), *this, op, *choice.plan)
                       : sum_after_loop(builder(), *this, op, choice.summed);
  }

 private:
  const Choices& choices_;
};

}  // namespace

bool has_products_in_loops(const Function& function) {
  bool found = false;
  walk(*function.body(),
       [&](const Op& op) { found |= op.code == OpCode::for_loop && has_products(*op.regions[0]); });
  return found;
}

bool batch_products(Function& function) {
  split_invariants_for_products(function);
  Choices choices;
  if (!choose_within(*function.body(), false, choices) &&
      !choose_within(*function.body(), true, choices))
    return false;
  function = rewrite_with<Batcher>(function, choices);
  return true;
}

}  // namespace adjoin::passes

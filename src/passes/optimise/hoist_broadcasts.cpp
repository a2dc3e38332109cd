#include "passes/optimise/hoist_broadcasts.h"

#include <algorithm>

#include "ir/analysis/flow.h"
#include "ir/analysis/nest.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/loop.h"
#include "passes/optimise/producer.h"
#include "support/machine.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// A smaller array stays in the L1 cache.
constexpr std::int64_t smallest_hoisted_broadcast = any_machine.caches.l1_bytes / sizeof(double);
constexpr double fewest_repeats = 4;

Value* stacked_row(const Value* array) { return Loop(*array->op).output(array->position()); }

/// What the row is made from within its loop, other than the loop's index.
Values sources_of(const Value* row) {
  Values sources = free_values(*row->op);
  std::erase_if(sources, [&](const Value* x) { return x->block != row->block || !x->op; });
  return sources;
}

bool repeats_what_its_loop_computes(Value* array) {
  if (!is_tabulated(array) || array->type.constant_size() < smallest_hoisted_broadcast)
    return false;
  Value* row = stacked_row(array);
  // The row's loop is copied whole, so it must not also add to an accumulator.
  if (row->block != array->op->regions[0] || !is_tabulated(row) || !is_pure(*row->op)) return false;
  double size = 0;
  for (const Value* source : sources_of(row)) {
    if (source->type.is_reference() || !is_float(source->dtype()) || !source->type.constant_size())
      return false;
    size += estimate_size(source->type);
  }
  if (size == 0 || fewest_repeats * size > estimate_size(row->type)) return false;
  const std::optional<Producer> of_row = producer_of(row);
  const std::optional<Producer> whole = producer_of(array);
  return of_row && of_row->is_free && !(whole && whole->has_light_rows);
}

class BroadcastHoister : public Cloner {
 public:
  BroadcastHoister(Builder& builder, const ValueSet& arrays) : Cloner(builder), arrays_(arrays) {}

 protected:
  Values rewrite(const Op& op) override {
    Values results = copy(op);
    for (std::size_t k = 0; k < results.size(); ++k) {
      if (arrays_.contains(op.results[k]) && repeats_what_its_loop_computes(results[k]))
        results[k] = hoisted(results[k]);
    }
    return results;
  }

 private:
  Value* hoisted(const Value* array) {
    Builder& b = builder();
    const Loop loop(*array->op);
    Value* row = stacked_row(array);
    const Values sources = sources_of(row);
    Values stacks;
    for (Value* source : sources)
      stacks.push_back(add_output(b.function(), *array->op, source, Combine::stack));
    return b.tabulate({loop.count()}, [&](const Values& i) {
      Cloner outside(b);
      outside.bind(loop.index(), i[0]);
      for (std::size_t k = 0; k < sources.size(); ++k)
        outside.bind(sources[k], b.index(stacks[k], i));
      outside.copy_op(*row->op);
      return outside(row);
    });
  }

  const ValueSet& arrays_;
};

}  // namespace

bool hoist_broadcasts(Function& function) {
  ValueSet arrays;
  walk(*function.body(), [&](const Op& op) {
    for (Value* result : op.results) {
      if (repeats_what_its_loop_computes(result)) arrays.insert(result);
    }
  });
  if (arrays.empty()) return false;
  // Any other use needs the whole array.
  const auto drop = [&](const Value* x) { arrays.erase(x); };
  std::ranges::for_each(function.results(), drop);
  walk(*function.body(), [&](const Op& op) {
    if (op.code != OpCode::index || !op.result()->type.is_scalar())
      std::ranges::for_each(op.operands, drop);
    for (const Block* region : op.regions) std::ranges::for_each(region->yields, drop);
  });
  if (arrays.empty()) return false;
  function = rewrite_with<BroadcastHoister>(function, arrays);
  return true;
}

}  // namespace adjoin::passes

#include "sparsity/direct/terms.h"

#include <algorithm>

#include "ir/expr.h"
#include "runtime/interrupt.h"

namespace adjoin::sparsity {
namespace {

using namespace ir;

constexpr std::size_t most_reads = 4 * most_terms;
constexpr std::size_t most_stores = 4096;

/// One read of a store, in all runs.
struct Read {
  Numbers columns;
  Numbers runs;
};

}  // namespace

void SweepState::spend(std::size_t elements) {
  runtime::poll_for_interrupt();
  budget -= static_cast<std::int64_t>(elements);
  if (budget < 0) throw NotApplicable();
}

std::vector<Numbers> split_by_axes(const Numbers& runs, const Dims& dims) {
  std::vector<Numbers> indices(dims.size(), runs);
  std::int32_t stride = 1;
  for (std::size_t axis = dims.size(); axis-- > 0;) {
    const auto size = static_cast<std::int32_t>(dims[axis].constant());
    for (std::int32_t& index : indices[axis]) {
      if (index != absent) index = (index / stride) % size;
    }
    stride *= size;
  }
  return indices;
}

Columns Scope::merged(const Columns& a, const Columns& b) {
  if (a == b) return a;
  const auto [entry, is_new] = merges_.try_emplace({a, b});
  const auto agree = [](std::int32_t x, std::int32_t y) {
    return x == y || x == absent || y == absent;
  };
  if (!is_new || !std::ranges::equal(*a, *b, agree)) return entry->second;
  sweep_state_.spend(a->size());
  Numbers both(a->size());
  std::ranges::transform(*a, *b, both.begin(), std::ranges::max);
  if (both == *a) return entry->second = a;
  if (both == *b) return entry->second = b;
  return entry->second = std::make_shared<const Numbers>(std::move(both));
}

void Scope::add(Terms& terms, const Term& term) {
  if (term.slope->is_constant() && term.slope->scalar.as_double() == 0) return;
  for (Term& other : terms) {
    if (Columns both = merged(other.columns, term.columns)) {
      other = {std::move(both), sweep_state_.arithmetic.sum(other.slope, term.slope)};
      return;
    }
  }
  if (terms.size() == most_terms) throw NotApplicable();
  terms.push_back(term);
}

Terms Scope::load(const Slopes& slopes) {
  // Keyed by the store, and by how many of this element's earlier slopes use the same store.
  std::map<std::pair<std::int32_t, std::ptrdiff_t>, Read> reads;
  const std::int32_t runs_for_each = space_.size() / slopes.size();
  for (std::int32_t run = 0; run < space_.size(); ++run) {
    if (!space_.is_live(run)) continue;
    const std::span<const Slope> own = slopes.of(run / runs_for_each);
    for (std::size_t k = 0; k < own.size(); ++k) {
      Read& read =
          reads[{own[k].store, std::ranges::count(own.first(k), own[k].store, &Slope::store)}];
      if (read.runs.empty()) {
        if (reads.size() > most_reads) throw NotApplicable();
        sweep_state_.spend(space_.size());
        read.columns = read.runs = Numbers(space_.size(), absent);
      }
      read.columns[run] = own[k].column;
      read.runs[run] = own[k].run;
    }
  }
  Terms loaded;
  for (auto& [key, each] : reads) {
    Value* slope = read(sweep_state_.stores[key.first], each.runs);
    add(loaded, {std::make_shared<const Numbers>(std::move(each.columns)), slope});
  }
  return loaded;
}

Value* Scope::read(const Store& store, const Numbers& runs) {
  Builder& b = sweep_state_.builder;
  Values indices;
  // A table gives a valid index in every run, but an affine formula may overrun where the slope is
  // absent.
  bool can_overrun = false;
  for (const Numbers& along_axis : split_by_axes(runs, store.value->type.dims)) {
    Value* formula = space_.emit_affine(b, along_axis);
    can_overrun |= formula != nullptr;
    indices.push_back(formula ? formula : space_.emit_lookup(b, along_axis));
  }
  if (space_.is_complete(runs)) {
    Value* slope = b.index(store.value, indices);
    if (store.counts) sweep_state_.arithmetic.mark_counting(slope);
    return slope;
  }
  const Expr is_present(b, space_.emit_presence(b, runs));
  Value* zero = b.constant(store.value->dtype(), 0);
  if (!can_overrun) return select(is_present, b.index(store.value, indices), zero);
  return b.branch(
      is_present, [&] { return Values{b.index(store.value, indices)}; },
      [&] { return Values{zero}; })[0];
}

std::int32_t Scope::store_for(Value* slope, bool counts) {
  const auto [entry, is_new] = store_numbers_.try_emplace(slope, sweep_state_.stores.size());
  if (is_new) {
    if (sweep_state_.stores.size() == most_stores) throw NotApplicable();
    sweep_state_.stores.push_back({slope, counts});
    own_stores_.push_back(entry->second);
  }
  return entry->second;
}

Slopes Scope::keep(const Terms& terms) {
  sweep_state_.spend(space_.size() * (terms.size() + 1));
  std::vector<std::int32_t> stores;
  for (const Term& term : terms)
    stores.push_back(store_for(term.slope, sweep_state_.arithmetic.counts_everywhere(term.slope)));
  Slopes slopes;
  for (std::int32_t run = 0; run < space_.size(); ++run) {
    for (std::size_t k = 0; k < terms.size(); ++k) {
      const std::int32_t column = (*terms[k].columns)[run];
      if (column != absent) slopes.all.push_back({column, stores[k], run});
    }
    slopes.end_element();
  }
  return slopes;
}

}  // namespace adjoin::sparsity

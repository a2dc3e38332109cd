#include "sparsity/direct/sweep.h"

#include <algorithm>

#include "autodiff/activity.h"
#include "ir/analysis/queries.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "sparsity/direct/assembly.h"

namespace adjoin::sparsity {
namespace {

using namespace ir;

// The limit on the elements of all compile-time tables: a base, more for each entry, row and
// column, and a cap.
constexpr std::int64_t least_budget = 1 << 22;
constexpr std::int64_t budget_for_each = 64;
constexpr std::int64_t most_budget = 1 << 27;

/// Sums each `count` consecutive elements into one.
Slopes summed(const Slopes& terms, std::int64_t count) {
  Slopes sums{.all = terms.all};
  for (std::int64_t end = count; end <= terms.size(); end += count)
    sums.offsets.push_back(terms.offsets[end]);
  return sums;
}

/// Each element has the slopes of both. Either may be null, for zeros.
Slopes joined(const Slopes* a, const Slopes* b, std::int64_t size) {
  Slopes both;
  for (std::int64_t element = 0; element < size; ++element) {
    for (const Slopes* part : {a, b}) {
      if (part) std::ranges::copy(part->of(element), std::back_inserter(both.all));
    }
    both.end_element();
  }
  return both;
}

Value* times(SweepState& sweep_state, Value* slope, Value* partial) {
  if (!sweep_state.arithmetic.counts_everywhere(slope))
    return sweep_state.builder.emit(OpCode::guarded_mul, {slope, partial},
                                    GuardedMulAttributes{{true, false}});
  Value* product = sweep_state.builder.emit(OpCode::mul, {slope, partial});
  sweep_state.arithmetic.mark_counting(product);
  return product;
}

}  // namespace

std::int64_t size_of(const Type& type) {
  const std::int64_t size = type.constant_size().value_or(most_elements + 1);
  if (size > most_elements) throw NotApplicable();
  return size;
}

DirectSweep::DirectSweep(Builder& builder, const Function& source, std::int64_t budget)
    : Cloner(builder),
      source_(source),
      active_(autodiff::active_values(source, {.parameters = {0}, .results = {0}})),
      sweep_state_{builder, autodiff::Tangents(builder, autodiff::Tangents::Mode::forward), budget},
      outermost_(sweep_state_, Space()) {}

SharedSlopes DirectSweep::run(const Values& arguments) {
  const Value* input = source_.parameters()[0];
  const std::int32_t one = scope_->store_for(builder().constant(input->dtype(), 1), true);
  Slopes identity;
  for (std::int32_t column = 0; column < size_of(input->type); ++column) {
    identity.all.push_back({column, one});
    identity.end_element();
  }
  define(input, std::move(identity));
  splice(*source_.body(), arguments);
  return slopes_of(source_.results()[0]);
}

bool DirectSweep::is_active(const Op& op) const {
  const auto is_among = [&](const Values& values) {
    return std::ranges::any_of(values, [&](const Value* x) { return active_.contains(x); });
  };
  const auto has_active_op = [&](const Block* region) {
    return std::ranges::any_of(region->ops, [&](const Op* inner) { return is_active(*inner); });
  };
  return is_among(op.results) || is_among(written_references(op)) ||
         std::ranges::any_of(op.regions, has_active_op);
}

Values DirectSweep::rewrite(const Op& op) {
  if (!is_active(op)) return copy(op);
  if (op.code == OpCode::for_loop) return rewrite_loop(op);
  if (op.code == OpCode::branch) return rewrite_branch(op);
  if (!op.regions.empty()) throw NotApplicable();
  Values results = copy(op);
  if (info(op).partial && op.result()->type.is_scalar()) {
    differentiate_scalar(op, results[0]);
  } else if (op.code == OpCode::call) {
    differentiate_by_rule(op);
  } else {
    move_elements(op);
  }
  return results;
}

void DirectSweep::define(const Value* value, SharedSlopes slopes) {
  if (slopes) tangents_[value] = {scope_, std::move(slopes)};
}

void DirectSweep::define(const Value* value, Slopes slopes) {
  sweep_state_.spend(slopes.all.size() + slopes.offsets.size());
  define(value, std::make_shared<const Slopes>(std::move(slopes)));
}

SharedSlopes DirectSweep::slopes_of(const Value* value) {
  const auto found = tangents_.find(value);
  if (found == tangents_.end()) return nullptr;
  auto& [scope, slopes] = found->second;
  if (!slopes) slopes = std::make_shared<const Slopes>(scope->keep(scope->terms.at(value)));
  return slopes;
}

Terms DirectSweep::terms_of(const Value* value) {
  if (const auto found = scope_->terms.find(value); found != scope_->terms.end())
    return found->second;
  const SharedSlopes slopes = slopes_of(value);
  return slopes ? scope_->terms[value] = scope_->load(*slopes) : Terms();
}

void DirectSweep::differentiate_scalar(const Op& op, Value* result) {
  const auto is_long = [&](const Value* operand) {
    const auto found = tangents_.find(operand);
    return found != tangents_.end() && found->second.slopes &&
           found->second.slopes->all.size() > most_terms;
  };
  if (scope_ == &outermost_ && std::ranges::any_of(op.operands, is_long)) {
    differentiate_long_sum(op, result);
    return;
  }
  const Values operands = (*this)(op.operands);
  Terms terms;
  for (std::size_t k = 0; k < operands.size(); ++k) {
    const auto through = [&](Value* slope) {
      return sweep_state_.arithmetic.through(op, k, slope, result->dtype(), operands, result);
    };
    const Terms given = terms_of(op.operands[k]);
    // A costly op's rule may divide, so compute its partial derivative once and share it among the
    // terms.
    const bool is_costly = info(op).cost >= info(OpCode::div).cost && !info(op).has(selects);
    Value* partial =
        is_costly && given.size() > 1 ? through(builder().constant(result->dtype(), 1)) : nullptr;
    for (const Term& term : given) {
      Value* slope = partial ? times(sweep_state_, term.slope, partial) : through(term.slope);
      if (slope) scope_->add(terms, {term.columns, slope});
    }
  }
  scope_->terms[op.result()] = std::move(terms);
  tangents_[op.result()] = {scope_};
}

/// For a custom forward rule on scalars, of which only one varies: a tangent of 1 gives the partial
/// derivatives. The special functions and activations have such rules.
void DirectSweep::differentiate_by_rule(const Op& call) {
  const CustomRule& rule = call.callee()->properties().rule;
  const auto is_float_scalar = [](const Value* x) {
    return x->type.is_scalar() && is_float(x->dtype());
  };
  const auto varies = [&](const Value* x) { return active_.contains(x); };
  if (!rule.jvp || rule.first_covered > 0 || std::ranges::count_if(call.operands, varies) != 1 ||
      !std::ranges::all_of(concat(call.operands, call.results), is_float_scalar)) {
    throw NotApplicable();
  }
  Values arguments = (*this)(call.operands);
  for (const Value* operand : call.operands)
    arguments.push_back(builder().constant(operand->dtype(), varies(operand) ? 1 : 0));
  const Values partials = builder().call(*rule.jvp, arguments, call.as<CallAttributes>().types);
  const Terms given = terms_of(*std::ranges::find_if(call.operands, varies));
  for (std::size_t k = 0; k < call.results.size(); ++k) {
    Value* partial = partials[call.results.size() + k];
    Terms terms;
    for (const Term& term : given) {
      Value* slope = times(sweep_state_, builder().cast(term.slope, partial->dtype()), partial);
      scope_->add(terms, {term.columns, slope});
    }
    scope_->terms[call.results[k]] = std::move(terms);
    tangents_[call.results[k]] = {scope_};
  }
}

/// For a scalar that is computed once and depends on many columns, such as a total. It scales whole
/// stores in loops, in place of emitting a term for each column.
void DirectSweep::differentiate_long_sum(const Op& op, Value* result) {
  const Values operands = (*this)(op.operands);
  const auto scaled = [&](std::size_t k, const Store& store) {
    bool counts = false;
    Value* all = builder().tabulate(store.value->type.dims, [&](const Values& indices) {
      autodiff::Tangents& arithmetic = sweep_state_.arithmetic;
      Value* slope = builder().index(store.value, indices);
      if (store.counts) arithmetic.mark_counting(slope);
      slope = arithmetic.through(op, k, slope, result->dtype(), operands, result);
      counts = slope && arithmetic.counts_everywhere(slope);
      return arithmetic.or_zeros(slope, result->type);
    });
    return scope_->store_for(all, counts);
  };
  Slopes total;
  for (std::size_t k = 0; k < operands.size(); ++k) {
    const SharedSlopes slopes = slopes_of(op.operands[k]);
    if (!slopes) continue;
    FlatMap<std::int32_t, std::int32_t> new_stores;
    for (const Slope& slope : slopes->all) {
      const auto [entry, is_new] = new_stores.try_emplace(slope.store);
      if (is_new) entry->second = scaled(k, Store(sweep_state_.stores[slope.store]));
      total.all.push_back({slope.column, entry->second, slope.run});
    }
  }
  total.end_element();
  define(op.result(), std::move(total));
}

Values DirectSweep::rewrite_loop(const Op& op) {
  const Loop loop(op);
  const std::int64_t count = loop.constant_count().value_or(0);
  for (std::size_t k = 0; k < loop.state_count(); ++k) {
    if (active_.contains(loop.state(k)) || active_.contains(loop.final(k))) throw NotApplicable();
  }
  const Values operands = (*this)(op.operands);
  std::vector<SharedSlopes> outputs(loop.output_count());
  std::vector<std::int32_t> stores;
  Block* body = builder().region(types_of(operands), [&](const Values& arguments) {
    Scope inner(sweep_state_, scope_->space().in_loop(arguments[0], count));
    Scope* const outer = std::exchange(scope_, &inner);
    sweep_state_.spend(inner.space().size());
    Values yields = splice(*loop.body(), arguments);
    for (std::size_t k = 0; k < outputs.size(); ++k) {
      if (active_.contains(loop.combined(k))) outputs[k] = slopes_in_each_run(loop.output(k));
    }
    stores = inner.stores();
    scope_ = outer;
    return yields;
  });
  Op& copy = *builder().append(op.code, operands, op.attributes, {}, {body});
  Values results = copy.results;
  for (const std::int32_t number : stores) {
    Value*& value = sweep_state_.stores[number].value;
    // A constant needs no stacking, unless an enclosing branch may still zero it in some runs.
    if (value->is_constant() && uncertain_depth_ == 0) continue;
    value = add_output(builder().function(), copy, value, Combine::stack);
    scope_->stores().push_back(number);
  }
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    if (!outputs[k]) continue;
    if (loop.combine(k) == Combine::stack) {
      define(loop.combined(k), outputs[k]);
    } else {
      if (loop.combine(k) != Combine::sum) throw NotApplicable();
      define(loop.combined(k), summed(*outputs[k], count));
    }
  }
  return results;
}

/// If the condition is known, each run has the slopes of its side. Otherwise it has those of both,
/// and the stores of the side that is not taken hold zero.
Values DirectSweep::rewrite_branch(const Op& op) {
  Value* condition = (*this)(op.operands[0]);
  const Space::Integers* known = scope_->space().known(condition);
  std::array<std::vector<SharedSlopes>, 2> yielded;
  std::array<std::vector<std::int32_t>, 2> stores;
  std::vector<Block*> sides;
  uncertain_depth_ += known ? 0 : 1;
  for (const std::size_t side : {0, 1}) {
    sides.push_back(builder().region({}, [&](const Values& /*arguments*/) {
      Scope inner(sweep_state_, scope_->space().on_side(known, side == 0));
      Scope* const outer = std::exchange(scope_, &inner);
      Values yields = splice(*op.regions[side], {});
      for (const Value* value : op.regions[side]->yields)
        yielded[side].push_back(known ? slopes_in_each_run(value) : slopes_from_here(value));
      stores[side] = inner.stores();
      scope_ = outer;
      return yields;
    }));
  }
  uncertain_depth_ -= known ? 0 : 1;
  Values results = builder().append(OpCode::branch, {condition}, {}, {}, sides)->results;
  for (const std::size_t side : {0, 1}) {
    for (const std::int32_t number : stores[side]) {
      Store& store = sweep_state_.stores[number];
      if (!known || !store.value->is_constant())
        store.value = pass_out_of_branch(builder(), store.value, *sides[side]);
      store.counts &= known != nullptr;
      scope_->stores().push_back(number);
    }
  }
  for (std::size_t k = 0; k < results.size(); ++k) {
    if (!yielded[0][k] && !yielded[1][k]) continue;
    const std::int64_t size = scope_->space().size() * size_of(op.results[k]->type);
    define(op.results[k], joined(yielded[0][k].get(), yielded[1][k].get(), size));
  }
  return results;
}

std::optional<Function> differentiate_directly(const Function& function,
                                               const Destinations& destinations, Location where) {
  const Pattern& pattern = destinations.pattern;
  const std::int64_t count = std::ssize(pattern.indices);
  const std::int64_t budget =
      least_budget + (budget_for_each * (count + pattern.rows() + pattern.columns));
  Function result;
  Builder builder(result, where);
  for (const Value* parameter : function.parameters())
    result.add_argument(result.body(), parameter->type);
  // Open the accumulator first, so that no op stands between the loops that are to fuse.
  Value* entries =
      builder.emit(OpCode::acc_open, {builder.zeros({function.results()[0]->dtype(), {count}})});
  try {
    DirectSweep sweep(builder, function, std::min(budget, most_budget));
    const SharedSlopes slopes = sweep.run(result.parameters());
    builder.locate(where);
    if (slopes) assemble(builder, entries, *slopes, sweep.stores(), destinations);
  } catch (const NotApplicable&) {
    return std::nullopt;
  }
  result.body()->yields.push_back(builder.emit(OpCode::acc_close, {entries}));
  return result;
}

}  // namespace adjoin::sparsity

#include "ir/analysis/queries.h"

#include <algorithm>
#include <unordered_set>

#include "ir/analysis/callbacks.h"
#include "ir/analysis/flow.h"
#include "ir/loop.h"
#include "ir/op_info.h"

namespace adjoin::ir {
namespace {

/// Gathers the values that some code uses and does not define.
class FreeValues {
 public:
  void add(const Block& block) {
    seen_.insert(block.arguments.begin(), block.arguments.end());
    for (const Value* argument : block.arguments) use(argument->type);
    for (const Op* op : block.ops) add(*op);
    for (Value* value : block.yields) use(value);
  }

  void add(const Op& op) {
    for (Value* operand : op.operands) use(operand);
    for (const Block* region : op.regions) add(*region);
    for (const Value* result : op.results) {
      use(result->type);
      seen_.insert(result);
    }
  }

  Values take() { return std::move(found_); }

 private:
  void use(const Type& type) {
    if (!type.dims.empty() || type.is_closure())
      for_each_size(type, [&](Value* size) { use(size); });
  }

  void use(Value* value) {
    if (value->is_constant() || !seen_.insert(value).second) return;
    use(value->type);
    found_.push_back(value);
  }

  FlatSet<const Value*> seen_;
  Values found_;
};

/// Nothing is known yet of a callee that is still being made, as in recursion. It is assumed to
/// make each array result by updating an argument of the same type.
std::vector<Overwrite> overwrites_of(const Op& call) {
  const Function& callee = *call.callee();
  if (callee.is_defined() || callee.properties().is_replay) return callee.properties().overwrites;
  std::vector<Overwrite> guesses;
  Values candidates = call.operands;
  for (const Value* result : call.results) {
    const auto match = std::ranges::find_if(
        candidates, [&](const Value* operand) { return operand && operand->type == result->type; });
    if (!result->type.is_array() || match == candidates.end()) continue;
    guesses.push_back({static_cast<std::size_t>(match - candidates.begin()), result->position()});
    *match = nullptr;
  }
  return guesses;
}

unsigned own_traits(const Op& op) {
  unsigned traits = info(op).traits;
  if (is_derivative_only(op.attributes) || is_pure_callback(op)) return traits & ~stateful;
  if (is_call(op)) {
    if (op.callee() && op.callee()->properties().is_pure) traits &= ~stateful;
    if (!written_references(op).empty()) traits |= touches_reference;
    if (op.callee() && meets_reverse_rule(*op.callee())) traits |= reverse_rule;
  }
  if ((op.code == OpCode::div || op.code == OpCode::rem) && !is_float(op.result()->dtype())) {
    const Value* divisor = op.operands[1];
    if (!divisor->is_scalar_constant() || divisor->scalar.as_int() == 0) traits |= may_fail;
  }
  if (op.code == OpCode::require && op.as<RequireAttributes>().is_assertion) traits |= stateful;
  if (op.code == OpCode::index && op.operands[0]->type.is_reference()) traits |= touches_reference;
  return traits;
}

double estimate_size(const Dim& dim) {
  return dim.is_constant() ? static_cast<double>(std::max<std::int64_t>(0, dim.constant()))
                           : assumed_trip_count;
}

double estimate_dot(const Op& op, std::size_t first_operand) {
  const Type& b = op.operands[first_operand + 1]->type;
  const double columns = estimate_size(b.dims[op.as<DotAttributes>().transposed[1] ? 0 : 1]);
  return estimate_size(op.operands[first_operand]->type) * columns;
}

double estimate_convolution(const Op& op, const Values& arrays) {
  const auto [input, weight, output] =
      op.as<ConvolutionAttributes>().arrange(arrays[0], arrays[1], arrays[2]);
  return estimate_size(output->type) * estimate_size(weight->type.inner());
}

}  // namespace

void walk(const Block& block, const std::function<void(Op&)>& visit) {
  for (Op* op : block.ops) walk(*op, visit);
}

bool contains(const Block& block, OpCode code) {
  return std::ranges::any_of(block.ops, [&](const Op* op) {
    const auto has_it = [&](const Block* region) { return contains(*region, code); };
    return op->code == code || std::ranges::any_of(op->regions, has_it);
  });
}

bool leads_to(const Function& function, const std::function<bool(const Op&)>& is_sought) {
  std::vector<const Function*> pending = {&function};
  std::unordered_set<const Function*> seen = {&function};
  bool found = false;
  for (std::size_t k = 0; k < pending.size() && !found; ++k) {
    walk(*pending[k]->body(), [&](const Op& op) {
      found = found || is_sought(op);
      if (op.callee() && seen.insert(op.callee()).second) pending.push_back(op.callee());
    });
  }
  return found;
}

void for_each_use(const Function& function, const std::function<void(Value*)>& visit) {
  std::ranges::for_each(function.results(), visit);
  walk(*function.body(), [&](const Op& op) {
    std::ranges::for_each(op.operands, visit);
    for (const Block* region : op.regions) std::ranges::for_each(region->yields, visit);
  });
}

void walk(Op& op, const std::function<void(Op&)>& visit) {
  visit(op);
  for (const Block* region : op.regions) walk(*region, visit);
}

std::size_t count_ops(const Block& block) {
  std::size_t count = 0;
  walk(block, [&](const Op&) { ++count; });
  return count;
}

void for_each_size(const Type& type, const std::function<void(Value*)>& visit) {
  for (const Dim& dim : type.dims) {
    if (!dim.is_constant()) visit(dim.value());
  }
  if (!type.is_closure()) return;
  for (const Type& parameter : type.signature->parameters) for_each_size(parameter, visit);
  for (const Type& result : type.signature->results) for_each_size(result, visit);
}

Location first_line(const Function& function) {
  const std::vector<Op*>& ops = function.body()->ops;
  const auto first = std::ranges::find_if(ops, [](const Op* op) { return op->where.file; });
  return first == ops.end() ? Location() : (*first)->where;
}

bool is_call(const Op& op) {
  return op.code == OpCode::call || op.code == OpCode::call_into || op.code == OpCode::apply;
}

Values written_references(const Op& op) {
  if (is_write(op)) return {op.operands[0]};
  Values references;
  if (!is_call(op)) return references;
  std::ranges::copy_if(op.operands, std::back_inserter(references),
                       [](const Value* operand) { return operand->type.is_writable(); });
  return references;
}

std::vector<const Function*> callees(const Function& function) {
  std::vector<const Function*> found;
  std::unordered_set<const Function*> seen;
  const auto add = [&](const Function* callee) {
    if (callee && seen.insert(callee).second) found.push_back(callee);
  };
  walk(*function.body(), [&](const Op& op) { add(op.callee()); });
  const CustomRule& rule = function.properties().rule;
  for (const Function* part : {rule.jvp, rule.forward, rule.backward}) add(part);
  return found;
}

std::vector<const Function*> reachable_functions(const Function& root) {
  std::vector<const Function*> found = {&root};
  std::unordered_set<const Function*> seen = {&root};
  for (std::size_t k = 0; k < found.size(); ++k) {
    for (const Function* callee : callees(*found[k])) {
      if (seen.insert(callee).second) found.push_back(callee);
    }
  }
  return found;
}

Values free_values(const Block& block) {
  FreeValues values;
  values.add(block);
  return values.take();
}

Values free_values(const Op& op) {
  FreeValues values;
  values.add(op);
  return values.take();
}

unsigned traits_of(const Op& op) {
  unsigned traits = own_traits(op);
  for (const Block* region : op.regions) {
    walk(*region, [&](const Op& inner) {
      const unsigned own = own_traits(inner);
      traits |= own & (stateful | may_fail | reverse_rule);
      if (!(own & touches_reference)) return;
      for (const Value* operand : inner.operands) {
        if (operand->type.is_writable() && !region->contains(operand->block))
          traits |= touches_reference;
      }
    });
  }
  return traits;
}

bool meets_reverse_rule(const Function& function) {
  return function.properties().rule.backward || function.properties().leads_to_reverse_rule;
}

bool is_effect(const Op& op) { return (own_traits(op) & stateful) != 0; }

bool has_effects(const Block& block) {
  return std::ranges::any_of(block.ops,
                             [](const Op* op) { return (traits_of(*op) & stateful) != 0; });
}

bool has_ordered_effects(const Op& op) {
  if (op.regions.empty()) {
    if (!is_effect(op) || op.code == OpCode::require) return false;
    return !op.callee() || has_ordered_effects(*op.callee());
  }
  return std::ranges::any_of(op.regions, [](const Block* region) {
    return std::ranges::any_of(region->ops,
                               [](const Op* inner) { return has_ordered_effects(*inner); });
  });
}

bool has_ordered_effects(const Function& function) {
  return !function.properties().is_pure && leads_to(function, [](const Op& op) {
    return is_effect(op) && op.code != OpCode::require &&
           !(op.callee() && op.callee()->is_defined());
  });
}

bool is_pure(const Op& op) {
  return (traits_of(op) & (stateful | touches_reference | reverse_rule)) == 0;
}

Value* updated_array(const Value* result) {
  const Op& op = *result->op;
  if (op.code == OpCode::update || op.code == OpCode::acc_open || op.code == OpCode::acc_close ||
      op.code == OpCode::recall) {
    return op.operands[0];
  }
  const std::size_t k = result->position();
  if (op.code == OpCode::call) {
    for (const Overwrite& overwrite : overwrites_of(op)) {
      if (overwrite.result == k) return op.operands[overwrite.parameter];
    }
  }
  return is_loop(op) && k < Loop(op).state_count() ? Loop(op).initial(k) : nullptr;
}

Value* update_root(Value* value, const Block& block) {
  while (value->op && value->block == &block) {
    const Op& op = *value->op;
    Value* earlier = updated_array(value);
    if (op.code == OpCode::branch) {
      for (const Block* side : op.regions) {
        Value* root = update_root(side->yields[value->position()], *side);
        if (root->block != side && (!earlier || earlier->block != &block)) earlier = root;
      }
    }
    if (!earlier) break;
    value = earlier;
  }
  return value;
}

Values overwritten_arrays(const Op& op) {
  Values arrays;
  const auto add = [&](Value* value) {
    if (!value->type.is_array() || value->is_constant()) return;
    if (std::ranges::find(arrays, value) == arrays.end()) arrays.push_back(value);
  };
  if (op.code == OpCode::update || op.code == OpCode::acc_open) add(op.operands[0]);
  if (is_loop(op)) std::ranges::for_each(op.operands, add);
  if (op.code == OpCode::call) {
    for (const Overwrite& overwrite : overwrites_of(op)) add(op.operands[overwrite.parameter]);
  }
  if (op.code != OpCode::branch) return arrays;
  for (const Block* side : op.regions) {
    for (Value* value : side->yields) {
      Value* root = update_root(value, *side);
      if (root->block != side) add(root);
    }
  }
  return arrays;
}

std::vector<Overwrite> find_overwrites(const Function& function) {
  const Block& body = *function.body();
  std::vector<Overwrite> overwrites;
  const auto add = [&](const Value* array, std::optional<std::size_t> result) {
    if (array->op || array->block != &body || !array->type.is_array()) return;
    if (std::ranges::count(overwrites, array->position(), &Overwrite::parameter) == 0)
      overwrites.push_back({array->position(), result});
  };
  for (std::size_t k = 0; k < body.yields.size(); ++k) {
    if (body.yields[k]->type.is_array()) add(update_root(body.yields[k], body), k);
  }
  walk(body, [&](const Op& op) {
    if (op.code == OpCode::call && !op.callee()->is_defined()) return;
    for (const Value* array : overwritten_arrays(op)) add(array, std::nullopt);
  });
  return overwrites;
}

std::span<Block* const> usual_regions(const Op& op) {
  const Op* test = op.code == OpCode::branch ? op.operands[0]->op : nullptr;
  const auto* condition = test ? test->find<ConditionAttributes>() : nullptr;
  const bool has_rare_side = condition && condition->nearly_always;
  return std::span(op.regions).first(op.regions.size() - (has_rare_side ? 1 : 0));
}

double estimate_size(const Type& type) {
  double size = 1;
  for (const Dim& dim : type.dims) size *= estimate_size(dim);
  return size;
}

double estimate_work(const Op& op) {
  const double cost = info(op).cost;
  switch (op.code) {
    case OpCode::for_loop:
      return estimate_size(Dim(op.operands[0])) * (1 + estimate_work(*op.regions[0]));
    case OpCode::while_loop: return assumed_trip_count * (1 + estimate_work(*op.regions[0]));
    case OpCode::branch:
      return 1 + std::max(estimate_work(*op.regions[0]), estimate_work(*usual_regions(op).back()));
    case OpCode::call:
    case OpCode::call_into: return op.callee()->properties().work;
    case OpCode::dot: return estimate_dot(op, 0);
    case OpCode::dot_into: return estimate_dot(op, 1);
    case OpCode::convolve: return estimate_convolution(op, concat(op.results, op.operands));
    case OpCode::convolve_into: return estimate_convolution(op, op.operands);
    case OpCode::normalise: return cost * estimate_size(op.operands[0]->type);
    case OpCode::routine:
    case OpCode::routine_into: return cost * estimate_size(op.operands.back()->type);
    case OpCode::reduce: return estimate_size(op.operands[0]->type);
    case OpCode::view:
      return op.result()->type.is_reference() ? 0 : estimate_size(op.result()->type);
    case OpCode::stack: return estimate_size(op.result()->type);
    case OpCode::update:
    case OpCode::acc_add:
    case OpCode::tape_write: return cost * estimate_size(op.operands[1]->type);
    default: return info(op).has(elementwise) ? cost * estimate_size(op.result()->type) : cost;
  }
}

double estimate_work(const Block& block) {
  double work = 0;
  for (const Op* op : block.ops) work += estimate_work(*op);
  return work;
}

}  // namespace adjoin::ir

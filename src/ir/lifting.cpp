#include "ir/lifting.h"

#include <algorithm>
#include <unordered_set>

#include "ir/analysis/flow.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/op_info.h"

namespace adjoin::ir {
namespace {

std::vector<const Function*> rules_of(const Function& function) {
  const CustomRule& rule = function.properties().rule;
  std::vector<const Function*> rules = {rule.jvp, rule.forward, rule.backward};
  std::erase(rules, nullptr);
  return rules;
}

/// Says whether anything was new.
bool add_missing(Values& values, const Values& more) {
  ValueSet known(values.begin(), values.end());
  const std::size_t before = values.size();
  for (Value* value : more) {
    if (known.insert(value).second) values.push_back(value);
  }
  return values.size() > before;
}

}  // namespace

Function& Lifter::begin(const std::string& name, const Properties& properties) {
  return *pending_.emplace_back(Pending{&module_.declare(name, properties)}).function;
}

std::size_t Lifter::position_of(const Function& function) const {
  std::size_t position = pending_.size();
  while (position > 0 && pending_[position - 1].function != &function) --position;
  invariant(position > 0, "a function was ended without being begun");
  return position - 1;
}

std::vector<const Function*> Lifter::abandon(Function& function) {
  const std::size_t first = position_of(function);
  std::vector<const Function*> lost;
  for (; pending_.size() > first; pending_.pop_back()) lost.push_back(pending_.back().function);
  return lost;
}

bool Lifter::leads_to_open_function(std::size_t first) const {
  std::unordered_set<const Function*> group;
  for (std::size_t k = first; k < pending_.size(); ++k) group.insert(pending_[k].function);
  bool leads = false;
  for (std::size_t k = first; k < pending_.size(); ++k) {
    walk(*pending_[k].body, [&](const Op& op) {
      const Function* callee = op.callee();
      leads |= callee && !callee->is_defined() && !group.contains(callee);
    });
  }
  const auto has_this_rule = [&](const Pending& earlier) {
    return std::ranges::count(rules_of(*earlier.function), pending_[first].function) > 0;
  };
  return leads ||
         std::any_of(pending_.begin(), pending_.begin() + std::ptrdiff_t(first), has_this_rule);
}

void Lifter::end(Function& function, Block* body) {
  const std::size_t first = position_of(function);
  pending_[first].body = body;
  if (leads_to_open_function(first)) {
    // From now on each call passes the captures, so that a copy of the call gets the copies of
    // them.
    Values& known = captures_[&function] = free_values(*body);
    for (const Function* rule : rules_of(function)) add_missing(known, captures_[rule]);
    return;
  }
  const std::vector<Pending> group(pending_.begin() + std::ptrdiff_t(first), pending_.end());
  pending_.resize(first);
  settle_captures(group);

  for (const Pending& member : group) member.function->properties().is_pure = true;
  for (bool changed = true; std::exchange(changed, false);) {
    for (const Pending& member : group) {
      bool& is_pure = member.function->properties().is_pure;
      if (is_pure && has_effects(*member.body)) changed = std::exchange(is_pure, false);
      bool& leads_to_rule = member.function->properties().leads_to_reverse_rule;
      const auto meets_a_rule = [](const Op* op) { return (traits_of(*op) & reverse_rule) != 0; };
      if (!leads_to_rule && std::ranges::any_of(member.body->ops, meets_a_rule))
        changed = leads_to_rule = true;
    }
  }
  // Every body is copied before any is defined, so that no call is checked against a callee whose
  // own calls lack their captures.
  std::vector<Function> bodies;
  bodies.reserve(group.size());
  for (const Pending& member : group) {
    bodies.push_back(extract_function(*member.body, captures(*member.function)).function);
  }
  for (std::size_t k = 0; k < group.size(); ++k) {
    CustomRule& rule = group[k].function->properties().rule;
    if (rule.exists()) rule.first_covered += captures(*group[k].function).size();
    Module::define(*group[k].function, std::move(bodies[k]));
  }
}

/// Passing a callee its captures can make them the caller's too, so this goes on until none is new.
void Lifter::settle_captures(const std::vector<Pending>& group) {
  std::vector<Op*> calls;
  std::unordered_map<const Function*, std::size_t> argument_counts;
  for (const Pending& member : group) {
    argument_counts[member.function] = member.body->arguments.size();
    walk(*member.body, [&](Op& op) {
      if (op.callee() && !op.callee()->is_defined()) calls.push_back(&op);
    });
  }
  for (bool changed = true; std::exchange(changed, false);) {
    for (const Pending& member : group) {
      Values& own = captures_[member.function];
      changed |= add_missing(own, free_values(*member.body));
      for (const Function* rule : rules_of(*member.function))
        changed |= add_missing(own, captures_[rule]);
      for (const Function* rule : rules_of(*member.function)) captures_[rule] = own;
    }
    for (Op* call : calls) {
      const Values& needed = captures_[call->callee()];
      const auto passed =
          std::ssize(call->operands) - std::ptrdiff_t(argument_counts.at(call->callee()));
      call->operands.insert(call->operands.begin() + passed, needed.begin() + passed, needed.end());
    }
  }
}

Values Lifter::call(Builder& builder, const Function& function, const Values& arguments,
                    const Types& results, const Substitution& types) const {
  if (function.is_defined())
    return builder.call(function, concat(captures(function), arguments), types);
  const auto known = captures_.find(&function);
  return builder.create(OpCode::call,
                        known == captures_.end() ? arguments : concat(known->second, arguments),
                        CallAttributes{.callee = &function, .types = types}, results);
}

}  // namespace adjoin::ir

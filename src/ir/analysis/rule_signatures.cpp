#include "ir/analysis/rule_signatures.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "ir/builder.h"

namespace adjoin::ir {
namespace {

using Fault = std::optional<std::string>;

Values floats_among(std::span<Value* const> values) {
  Values floats;
  std::ranges::copy_if(values, std::back_inserter(floats),
                       [](const Value* value) { return is_float(value->dtype()); });
  return floats;
}

Values first(const Values& values, std::size_t count) {
  return {values.begin(), values.begin() + std::ptrdiff_t(std::min(count, values.size()))};
}

Values covered_parameters(const Function& function, std::size_t first_covered) {
  return floats_among(std::span(function.parameters()).subspan(first_covered));
}

/// Checks that `part`, called with `arguments`, would give the types of `results`. Those values
/// belong to another function.
Fault compare(const Function& part, const Values& arguments, const Values& results,
              bool may_give_more = false) {
  std::unordered_map<const Value*, Value*> given;
  for (std::size_t k = 0; k < std::min(arguments.size(), part.parameters().size()); ++k)
    given[part.parameters()[k]] = arguments[k];
  const auto size = [&](Value* named) { return Dim(given.contains(named) ? given[named] : named); };
  const auto differ = [&](std::string_view verb, const Values& own, const Values& wanted) -> Fault {
    Types types;
    for (const Value* value : own) types.push_back(substitute(value->type, {}, size));
    if (types == types_of(wanted)) return std::nullopt;
    return fmt::format("its rule @{} should {} ({}) in the function's own sizes, not ({})",
                       part.name(), verb, fmt::join(types_of(wanted), ", "),
                       fmt::join(types, ", "));
  };
  if (Fault fault = differ("take", part.parameters(), arguments)) return fault;
  return differ("return", may_give_more ? first(part.results(), results.size()) : part.results(),
                results);
}

Fault compare_reverse_pair(const Function& function) {
  const CustomRule& rule = function.properties().rule;
  const Function& forward = *rule.forward;
  if (Fault fault = compare(forward, function.parameters(), function.results(), true)) return fault;
  const std::span<Value* const> yields = forward.results();
  const std::size_t result_count = function.results().size();
  Values arguments = first(forward.parameters(), rule.first_covered);
  std::ranges::copy(yields.subspan(result_count), std::back_inserter(arguments));
  return compare(*rule.backward, concat(arguments, floats_among(yields.first(result_count))),
                 covered_parameters(forward, rule.first_covered));
}

}  // namespace

Fault find_fault_in_rule(const Function& function) {
  const CustomRule& rule = function.properties().rule;
  if ((rule.forward == nullptr) != (rule.backward == nullptr))
    return "its rule needs both `forward` and `backward`, or neither";
  if (rule.first_covered > function.parameters().size())
    return "`first_covered` lies beyond its parameters";
  for (const Function* part : {rule.jvp, rule.forward, rule.backward}) {
    if (!part) continue;
    if (!part->is_defined()) return std::nullopt;
    if (part->properties().type_parameters != function.properties().type_parameters)
      return fmt::format("its rule @{} has a different number of type parameters", part->name());
  }
  if (rule.jvp) {
    const Values covered = covered_parameters(function, rule.first_covered);
    const Values& results = function.results();
    if (Fault fault = compare(*rule.jvp, concat(function.parameters(), covered),
                              concat(results, floats_among(results)))) {
      return fault;
    }
  }
  return rule.forward ? compare_reverse_pair(function) : std::nullopt;
}

}  // namespace adjoin::ir

#include "autodiff/shadowing.h"

#include "ir/loop.h"

namespace adjoin::autodiff {

using namespace ir;

Value* ShadowingCloner::shadow_of(const Value* value) const {
  const auto found = shadows_.find(value);
  return found == shadows_.end() ? nullptr : found->second;
}

Value* ShadowingCloner::shadow_or_default(const Value* value) {
  Value* shadow = shadow_of(value);
  return shadow ? shadow : default_shadow(value);
}

Positions ShadowingCloner::chosen_results(const Op& op, std::size_t first, std::size_t last) const {
  Positions positions;
  for (std::size_t k = first; k < last; ++k) {
    const bool is_state = is_loop(op) && k < Loop(op).state_count();
    if (is_chosen(op.results[k]) || (is_state && is_chosen(Loop(op).state(k))))
      positions.push_back(k);
  }
  return positions;
}

Values ShadowingCloner::apply_to_shadows(const Op& op) {
  Values operands;
  for (Value* operand : op.operands)
    operands.push_back(is_float(operand->dtype()) ? shadow_or_default(operand) : (*this)(operand));
  Types types = result_types(op);
  for (Type& type : types) type = shadow_type(type);
  return builder().create(op.code, operands, op.attributes, types);
}

/// The new loop has the state, the state's shadows, the outputs and the outputs' shadows.
Values ShadowingCloner::rewrite_loop(const Op& op) {
  const Loop loop(op);
  const auto count = static_cast<std::ptrdiff_t>(loop.state_count());
  const Positions states = chosen_results(op, 0, loop.state_count());
  const Positions outputs = chosen_results(op, loop.state_count(), op.results.size());
  Values operands = (*this)(op.operands);
  Types arguments;
  for (const Value* argument : loop.body()->arguments) arguments.push_back((*this)(argument->type));
  for (const std::size_t k : states)
    arguments.push_back(operands.emplace_back(shadow_or_default(loop.initial(k)))->type);
  auto attributes = op.as<LoopAttributes>();
  for (const std::size_t k : outputs) attributes.outputs.push_back(loop.combine(k - count));

  Block* body = builder().region(arguments, [&](const Values& values) {
    auto next_shadow = values.begin() + count + 1;
    const Values own_arguments(values.begin(), next_shadow);
    for (const std::size_t k : states) set_shadow(loop.state(k), *next_shadow++);
    Values yields = splice(*loop.body(), own_arguments);
    const Values state_shadows = yielded_shadows(*loop.body(), states);
    yields.insert(yields.begin() + count, state_shadows.begin(), state_shadows.end());
    return concat(yields, yielded_shadows(*loop.body(), outputs));
  });
  const Op* copy = builder().append(op.code, operands, attributes, {}, {body});
  note_loop(*copy);

  Values results = copy->results;
  take_shadows(op, outputs, results, results.size() - outputs.size());
  take_shadows(op, states, results, loop.state_count());
  return results;
}

Values ShadowingCloner::rewrite_branch(const Op& op) {
  const Positions positions = chosen_results(op, 0, op.results.size());
  const auto side = [&](const Block& block) {
    Values yields = splice(block, {});
    return concat(std::move(yields), yielded_shadows(block, positions));
  };
  Values results = builder().branch((*this)(op.operands[0]), [&] { return side(*op.regions[0]); },
                                    [&] { return side(*op.regions[1]); });
  take_shadows(op, positions, results, op.results.size());
  return results;
}

Values ShadowingCloner::yielded_shadows(const Block& block, const Positions& positions) {
  Values shadows;
  for (const std::size_t k : positions) shadows.push_back(shadow_or_default(block.yields[k]));
  return shadows;
}

void ShadowingCloner::take_shadows(const Op& op, const Positions& positions, Values& results,
                                   std::size_t first) {
  const auto begin = results.begin() + static_cast<std::ptrdiff_t>(first);
  auto end = begin;
  for (const std::size_t k : positions) set_shadow(op.results[k], *end++);
  results.erase(begin, end);
}

}  // namespace adjoin::autodiff

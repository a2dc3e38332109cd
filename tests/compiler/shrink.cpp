#include "compiler/shrink.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "ir/analysis/flow.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/op_info.h"

namespace adjoin::testing {
namespace {

using namespace ir;
using Callees = std::unordered_map<const Function*, const Function*>;

/// Replaces an op's results by operands of the same types, from the `choice`th on, or else by
/// constants. A branch can be replaced by its side number `choice - 1`.
struct Cut {
  const Op* op = nullptr;
  std::size_t choice = 0;
};

Value* operand_like(const Op& op, const Value* result, std::size_t first) {
  const Values candidates = op.operands_from(std::min(first, op.operands.size()));
  const auto found = std::ranges::find(candidates, result->type, &Value::type);
  return found == candidates.end() ? nullptr : *found;
}

/// Integers and conditions stay, since indices, sizes and the ends of loops rely on them.
std::size_t count_choices(const Op& op) {
  if (op.code == OpCode::branch) return 3;
  if (op.code == OpCode::acc_close) return 0;
  const auto can_replace = [&](const Value* result) {
    if (result->type.is_closure()) return operand_like(op, result, 0) != nullptr;
    return !result->type.is_reference() && (is_float(result->dtype()) || !op.regions.empty());
  };
  if (!std::ranges::all_of(op.results, can_replace)) return 0;
  return op.results.size() == 1 && !op.result()->type.is_closure() ? op.operands.size() + 1 : 1;
}

/// Which ops an effect or a result depends on. The optimiser is under test, so it is not asked.
void mark_live(const Block& block, ValueSet& live, std::unordered_set<const Op*>& kept) {
  live.insert(block.yields.begin(), block.yields.end());
  for (const Op* op : std::views::reverse(block.ops)) {
    const auto is_live = [&](const Value* result) { return live.contains(result); };
    if (is_pure(*op) && std::ranges::none_of(op->results, is_live)) continue;
    kept.insert(op);
    for (const Value* used : free_values(*op)) live.insert(used);
    for (const Block* region : op->regions) mark_live(*region, live, kept);
  }
}

void remove_unused(Block& block, const std::unordered_set<const Op*>& kept) {
  std::erase_if(block.ops, [&](const Op* op) { return !kept.contains(op); });
  for (const Op* op : block.ops) {
    for (Block* region : op->regions) remove_unused(*region, kept);
  }
}

class Cutter : public Cloner {
 public:
  Cutter(Builder& builder, const Callees& callees, Cut cut)
      : Cloner(builder), callees_(callees), cut_(cut) {}

 private:
  Values rewrite(const Op& op) override {
    if (&op == cut_.op) return replace(op);
    if (!op.callee()) return copy(op);
    auto attributes = std::get<CallAttributes>(attributes_of(op));
    attributes.callee = callees_.at(attributes.callee);
    return builder().create(op.code, (*this)(op.operands), attributes, result_types(op));
  }

  Values replace(const Op& op) {
    const auto is_closure = [](const Value* value) { return value->type.is_closure(); };
    if (op.code == OpCode::branch &&
        (cut_.choice > 0 || std::ranges::any_of(op.results, is_closure)))
      return splice(*op.regions[cut_.choice / 2], {});
    Values values;
    for (const Value* result : op.results) {
      Value* operand = operand_like(op, result, cut_.choice);
      const Type type = (*this)(result->type);
      const auto fill = [&](const Values&) { return builder().constant(type.dtype, 0.75); };
      values.push_back(operand ? (*this)(operand) : builder().tabulate(type.dims, fill));
    }
    return values;
  }

  const Callees& callees_;
  Cut cut_;
};

Function with_cut(const Function& source, const Callees& callees, Cut cut) {
  Function function = rewrite_with<Cutter>(source, callees, cut);
  ValueSet live;
  std::unordered_set<const Op*> kept;
  mark_live(*function.body(), live, kept);
  remove_unused(*function.body(), kept);
  return function;
}

RandomProgram with_cut(const RandomProgram& program, Cut cut) {
  RandomProgram smaller = {
      .arguments = program.arguments, .effects = program.effects, .is_coarse = program.is_coarse};
  std::vector<const Function*> sources = reachable_functions(program.function);
  sources.erase(sources.begin());
  Callees callees;
  for (const Function* source : sources)
    callees[source] = &smaller.module->declare(source->name(), source->properties());
  smaller.function = with_cut(program.function, callees, cut);
  for (std::size_t k = 0; k < sources.size(); ++k)
    Module::define(smaller.module->functions()[k], with_cut(*sources[k], callees, cut));
  return smaller;
}

/// Outer ops come before those in their regions, since they cut more.
std::vector<Cut> possible_cuts(const RandomProgram& program) {
  std::vector<Cut> cuts;
  for (const Function* function : reachable_functions(program.function)) {
    walk(*function->body(), [&](const Op& op) {
      for (std::size_t choice = 0; choice < count_choices(op); ++choice)
        cuts.push_back({&op, choice});
    });
  }
  return cuts;
}

}  // namespace

RandomProgram shrink(RandomProgram program, const std::function<bool(const RandomProgram&)>& fails,
                     int max_trials) {
  for (bool has_shrunk = true; std::exchange(has_shrunk, false);) {
    std::vector<Cut> cuts = possible_cuts(program);
    for (std::size_t k = 0; k < cuts.size() && max_trials > 0;) {
      RandomProgram smaller = with_cut(program, cuts[k]);
      const bool is_smaller = count_all_ops(smaller) < count_all_ops(program);
      if (is_smaller) --max_trials;
      if (is_smaller && fails(smaller)) {
        program = std::move(smaller);
        cuts = possible_cuts(program);
        has_shrunk = true;
      } else {
        ++k;
      }
    }
  }
  return program;
}

}  // namespace adjoin::testing

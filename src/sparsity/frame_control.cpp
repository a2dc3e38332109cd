// Branches, loops and calls, whose control flow may vary from run to run.
#include "ir/loop.h"
#include "runtime/stack.h"
#include "sparsity/frame.h"

namespace adjoin::sparsity {
namespace {

using ir::Combine;

/// A stencil's dependence spreads by one element in each round. After this many rounds, all the
/// elements are joined at once.
constexpr int most_exact_rounds = 64;

/// While it lives, the ops that are analysed may or may not run, depending on `inputs`.
class UncertainScope {
 public:
  UncertainScope(Analysis& analysis, IndexSet inputs)
      : analysis_(analysis), outer_(analysis.control) {
    analysis.control = {outer_.uncertain_depth + 1,
                        analysis.facts.sets().unite(outer_.inputs, inputs)};
  }
  UncertainScope(const UncertainScope&) = delete;
  UncertainScope& operator=(const UncertainScope&) = delete;
  UncertainScope(UncertainScope&&) = delete;
  UncertainScope& operator=(UncertainScope&&) = delete;
  ~UncertainScope() { analysis_.control = outer_; }

 private:
  Analysis& analysis_;
  Analysis::Control outer_;
};

void pick_by(Facts& facts, Data& data, IndexSet inputs) {
  if (inputs == empty_set) return;
  for (Datum& datum : data) datum.widen_all(facts, Fact::varying(inputs));
}

}  // namespace

void Frame::run_branch(const Step& step) {
  const Fact condition = values_[step.operands[0]].scalar;
  if (condition.is_constant()) {
    const Steps& side = step.regions[condition.bits != 0 ? 0 : 1];
    run(side);
    for (std::size_t k = 0; k < step.results.size(); ++k)
      values_[step.results[k]] = values_[side.yields[k]];
    return;
  }
  const UncertainScope uncertain(analysis_, condition.inputs);
  run(step.regions[0]);
  Data results = get(step.regions[0].yields);
  run(step.regions[1]);
  for (std::size_t k = 0; k < results.size(); ++k)
    results[k].widen(facts_, values_[step.regions[1].yields[k]]);
  pick_by(facts_, results, condition.inputs);
  set(step.results, std::move(results));
}

void Frame::run_loop(const Step& step) {
  const ir::Loop loop(*step.op);
  Data state = get(step.operands);
  if (loop.is_counted()) state.erase(state.begin());
  Data outputs;
  for (std::size_t k = 0; k < loop.output_count(); ++k) {
    const ir::Type& type = loop.combined(k)->type;
    outputs.push_back(loop.combine(k) == Combine::stack
                          ? Datum::filled(facts_, shape_of(type), {})
                          : Datum{Fact::of(ir::identity(loop.combine(k), type.dtype))});
  }
  for (std::int64_t i = 0;; ++i) {
    const Fact course = loop.is_counted() ? values_[step.operands[0]].scalar : state[0].scalar;
    if (!course.is_constant()) {
      run_to_fixed_point(step, state, outputs);
      break;
    }
    if (loop.is_counted() ? i >= course.bits : course.bits == 0) break;
    run_iteration(step, integer_fact(i), state, outputs, true);
  }
  state.insert(state.end(), outputs.begin(), outputs.end());
  set(step.results, std::move(state));
}

void Frame::run_iteration(const Step& step, const Fact& index, Data& state, Data& outputs,
                          bool is_sure) {
  const Steps& body = step.regions[0];
  values_[body.arguments[0]].scalar = index;
  for (std::size_t k = 0; k < state.size(); ++k)
    values_[body.arguments[k + 1]] = std::move(state[k]);
  run(body);
  for (std::size_t k = 0; k < state.size(); ++k) state[k] = values_[body.yields[k]];
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    const Datum& output = values_[body.yields[state.size() + k]];
    const Combine how = step.op->as<ir::LoopAttributes>().outputs[k];
    if (how == Combine::stack) {
      outputs[k].array->write(facts_, {&index, 1}, output, Write::replace);
    } else {
      Fact& total = outputs[k].scalar;
      const Fact next = facts_.combine(how, total, output.scalar);
      total = is_sure ? next : facts_.join(total, next);
    }
  }
}

void Frame::run_to_fixed_point(const Step& step, Data& state, Data& outputs) {
  const bool is_counted = ir::Loop(*step.op).is_counted();
  const auto course = [&] {
    return (is_counted ? values_[step.operands[0]] : state[0]).scalar.inputs;
  };
  bool has_changed = true;
  for (int round = 0; has_changed; ++round) {
    const UncertainScope uncertain(analysis_, course());
    Data next = state;
    run_iteration(step, Fact::varying(course()), next, outputs, false);
    has_changed = false;
    for (std::size_t k = 0; k < state.size(); ++k) {
      if (!state[k].widen(facts_, next[k])) continue;
      has_changed = true;
      if (round >= most_exact_rounds) state[k].widen_all(facts_, state[k].summary(facts_));
    }
  }
  const IndexSet inputs = course();
  pick_by(facts_, state, inputs);
  pick_by(facts_, outputs, inputs);
}

void Frame::run_call(const Step& step) {
  const auto& attributes = step.op->as<ir::CallAttributes>();
  if (attributes.derivative_only || runtime::is_stack_low()) {
    run_opaque(step);
    return;
  }
  const NumberedFunction& callee = analysis_.numbered(*attributes.callee, attributes.types);
  const auto [entry, is_outermost] =
      analysis_.running.try_emplace(&callee, analysis_.control.uncertain_depth);
  // A recursion whose depth varies would never end, so treat the call as opaque.
  if (entry->second < analysis_.control.uncertain_depth) {
    run_opaque(step);
    return;
  }
  set(step.results, call(analysis_, callee, get(step.operands)));
  if (is_outermost) analysis_.running.erase(entry);
}

}  // namespace adjoin::sparsity

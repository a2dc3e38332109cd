#include "autodiff/masks.h"

#include <algorithm>
#include <map>

#include "autodiff/activity.h"
#include "autodiff/shadowing.h"
#include "ir/analysis/queries.h"
#include "ir/derivations.h"
#include "ir/expr.h"
#include "ir/loop.h"
#include "ir/op_info.h"

namespace adjoin::autodiff {
namespace {

using namespace ir;

/// Whether a masked zero in operand k can make the result a masked zero. `MaskFlow` handles calls.
bool passes_mask(const Op& op, std::size_t k) {
  const auto is_constant = [&](std::size_t other) { return op.operands[other]->is_constant(); };
  if (!is_float(op.operands[k]->dtype())) return false;
  switch (op.code) {
    case OpCode::add:
    case OpCode::sub:
    case OpCode::neg:
    case OpCode::cast:
    case OpCode::select:
    case OpCode::singular: return true;
    case OpCode::div:
    case OpCode::guarded_div:
    case OpCode::require: return k == 0;
    case OpCode::mul:
    case OpCode::fma: return k == 2 || (is_constant(1 - k) && !is_constant(k));
    case OpCode::guarded_mul:
    case OpCode::dot:
    case OpCode::convolve: return guards_of(op.attributes)[k];
    case OpCode::routine: return op.as<RoutineAttributes>().guarded && k + 1 == op.operands.size();
    default: return info(op).has(linear) && op.code != OpCode::collective;
  }
}

/// Finds the values that need a shadow. Here a request's `parameters` are the references whose
/// shadows the callee must write for its caller.
class MaskFlow {
 public:
  ValueSet needed(const Function& function, const DerivativeRequest& request, bool is_coarse) {
    Values sinks = concat(pick(function.parameters(), request.parameters),
                          pick(function.results(), request.results));
    walk(*function.body(), [&](const Op& op) {
      if (op.code == OpCode::counts) sinks.push_back(op.operands[0]);
      if (op.code != OpCode::call || !asks(*op.callee())) return;
      for (std::size_t k = 0; k < op.operands.size(); ++k) {
        if (!op.operands[k]->type.is_writable() && passes(op, k, {}, is_coarse))
          sinks.push_back(op.operands[k]);
      }
    });
    const FlowGraph graph(*function.body(), [&](const Op& op, const Value* from, const Value* to) {
      if (!is_float(from->dtype()) || !is_float(to->dtype())) return false;
      if (!op.regions.empty()) return true;
      for (std::size_t k = 0; k < op.operands.size(); ++k) {
        if (op.operands[k] != from) continue;
        if (op.code == OpCode::call ? passes(op, k, request_for(op, to), is_coarse)
                                    : passes_mask(op, k))
          return true;
      }
      return false;
    });
    return graph.feeding(sinks);
  }

  /// The parameters whose shadows a callee takes. To bound the search, the calls within that callee
  /// are assumed to need the shadows of all their arguments.
  const Positions& parameters(const Function& callee, const DerivativeRequest& request) {
    const auto [found, is_new] = parameters_.try_emplace({&callee, derivative_key("", request)});
    if (!is_new) return found->second;
    const ValueSet values = needed(callee, request, true);
    for (const Value* parameter : callee.parameters()) {
      const bool is_written = std::ranges::count(request.parameters, parameter->position()) > 0;
      if (parameter->type.is_writable() ? is_written : values.contains(parameter))
        found->second.push_back(parameter->position());
    }
    return found->second;
  }

  /// Whether the callee leads to a `counts` that can be answered. A function with a custom rule
  /// cannot be replaced by a copy with shadows, so those in it cannot.
  bool asks(const Function& callee) {
    const auto [found, is_new] = asks_.try_emplace(&callee);
    if (is_new) found->second = !callee.properties().rule.exists() && asks_for_masks(callee);
    return found->second;
  }

  /// The derivative of a function with a forward rule may have nothing to do with its body.
  static bool is_opaque(const Op& call) { return call.callee()->properties().rule.jvp; }

 private:
  static DerivativeRequest request_for(const Op& call, const Value* target) {
    if (target->op == &call) return {.results = {target->position()}};
    const auto place = std::ranges::find(call.operands, target) - call.operands.begin();
    return {.parameters = {static_cast<std::size_t>(place)}};
  }

  bool passes(const Op& call, std::size_t k, const DerivativeRequest& request, bool is_coarse) {
    if (is_opaque(call) || !is_float(call.operands[k]->dtype())) return false;
    return is_coarse || std::ranges::count(parameters(*call.callee(), request), k) > 0;
  }

  std::map<std::pair<const Function*, std::string>, Positions> parameters_;
  std::map<const Function*, bool> asks_;
};

/// A shadow is zero where its value is masked, and otherwise positive. A value with no shadow is
/// taken to have 1.
class MaskSweep : public ShadowingCloner {
 public:
  MaskSweep(Builder& builder, ValueSet needed, MaskFlow& flow, Derivations& derivations)
      : ShadowingCloner(builder, std::move(needed)), flow_(flow), derivations_(derivations) {}

  /// (parameters..., shadows of `flow.parameters`...) -> (results..., shadows of those requested)
  static Function make(const Function& source, const DerivativeRequest& request,
                       const Positions& given, const Positions& seeds, MaskFlow& flow,
                       Derivations& derivations) {
    Function result = empty_like(source);
    Builder builder(result, {});
    MaskSweep sweep(builder, flow.needed(source, request, false), flow, derivations);
    for (const Value* parameter : source.parameters())
      sweep.bind(parameter, result.add_argument(result.body(), sweep(parameter->type)));
    for (const Value* parameter : pick(source.parameters(), given))
      sweep.set_shadow(parameter, result.add_argument(result.body(), sweep(parameter->type)));
    for (Value* seed : pick(source.parameters(), seeds))
      sweep.set_shadow(seed, sweep.where_nonzero(sweep(seed)));
    Values yields = sweep.splice(*source.body(), sweep(source.parameters()));
    for (const Value* value : pick(source.results(), request.results))
      yields.push_back(sweep.shadow_or_default(value));
    result.body()->yields = std::move(yields);
    return result;
  }

 protected:
  Type shadow_type(const Type& type) const override { return type; }

  Value* default_shadow(const Value* value) override {
    if (value->is_scalar_constant())
      return builder().constant(value->dtype(), value->scalar.as_double() == 0 ? 0 : 1);
    if (value->is_constant()) return where_nonzero(builder().function().constant(*value->tensor));
    return ones((*this)(value->type));
  }

  Values rewrite(const Op& op) override {
    if (is_loop(op)) return rewrite_loop(op);
    if (op.code == OpCode::branch) return rewrite_branch(op);
    if (op.code == OpCode::call) return rewrite_call(op);
    if (op.code == OpCode::counts) return {is_nonzero(shadow_or_default(op.operands[0]))};
    Values results = copy(op);
    if (is_write(op)) {
      if (shadow_of(op.operands[0])) apply_to_shadows(op);
    } else if (results.size() == 1 && is_chosen(op.result())) {
      set_shadow(op.result(), result_shadow(op, results[0]->type));
    }
    return results;
  }

 private:
  Expr is_nonzero(Value* x) const {
    return {builder(), builder().emit(OpCode::ne, {x, builder().constant(x->dtype(), 0)},
                                      ConditionAttributes{.at_a_kink = true})};
  }

  Value* where_nonzero(Value* x) const {
    return builder().tabulate(x->type.dims, [&](const Values& at) -> Value* {
      return is_nonzero(builder().index(x, at)).cast(x->dtype());
    });
  }

  Value* ones(const Type& type) const {
    return builder().tabulate(type.dims,
                              [&](const Values&) { return builder().constant(type.dtype, 1); });
  }

  Value* operand_shadow(const Op& op, std::size_t k) {
    return passes_mask(op, k) ? shadow_or_default(op.operands[k])
                              : ones((*this)(op.operands[k]->type));
  }

  Value* result_shadow(const Op& op, const Type& type) {
    Builder& b = builder();
    const auto of = [&](std::size_t k) { return Expr(b, operand_shadow(op, k)); };
    switch (op.code) {
      case OpCode::add:
      case OpCode::sub: return of(0).apply(OpCode::max, of(1));
      case OpCode::mul:
      case OpCode::guarded_mul: return of(0).apply(OpCode::min, of(1));
      case OpCode::fma: return of(0).apply(OpCode::min, of(1)).apply(OpCode::max, of(2));
      case OpCode::select: return b.emit(op.code, {(*this)(op.operands[0]), of(1), of(2)});
      case OpCode::convolve:
        return b.emit(op.code, {of(0), of(1)},
                      ConvolutionAttributes{Convolution(op.as<ConvolutionAttributes>())}, {type});
      case OpCode::dot: return dot_shadow(op, type);
      case OpCode::routine: return solution_shadow(op, type);
      default: break;
    }
    if (info(op).has(linear) && op.code != OpCode::collective) return apply_to_shadows(op)[0];
    return !op.operands.empty() && passes_mask(op, 0) ? of(0).cast(type.dtype).value() : nullptr;
  }

  /// For each row of a matrix, or each column, the sum of its shadows.
  Value* line_sums(Value* shadow, bool of_rows) const {
    Builder& b = builder();
    const Dims& dims = shadow->type.dims;
    return b.tabulate({dims[of_rows ? 0 : 1]}, [&](const Values& line) {
      const auto element = [&](const Values& k) {
        return b.index(shadow, of_rows ? concat(line, k) : concat(k, line));
      };
      return b.tabulate({dims[of_rows ? 1 : 0]}, element, Combine::sum);
    });
  }

  Value* dot_shadow(const Op& op, const Type& type) {
    Builder& b = builder();
    Values lines;
    for (const std::size_t k : {0, 1}) {
      const bool of_rows = op.as<DotAttributes>().transposed[k] == (k == 1);
      lines.push_back(passes_mask(op, k) ? line_sums(shadow_or_default(op.operands[k]), of_rows)
                                         : ones({type.dtype, {type.dims[k]}}));
    }
    return b.tabulate(type.dims, [&](const Values& at) {
      return b.emit(OpCode::min, {b.index(lines[0], {at[0]}), b.index(lines[1], {at[1]})});
    });
  }

  Value* solution_shadow(const Op& op, const Type& type) {
    if (!passes_mask(op, op.operands.size() - 1)) return nullptr;
    Value* systems = line_sums(shadow_or_default(op.operands.back()), true);
    return builder().tabulate(type.dims,
                              [&](const Values& at) { return builder().index(systems, {at[0]}); });
  }

  Values rewrite_call(const Op& op) {
    const Function& callee = *op.callee();
    DerivativeRequest request{.results = chosen_results(op, 0, op.results.size())};
    for (std::size_t k = 0; k < op.operands.size(); ++k) {
      if (op.operands[k]->type.is_writable() && shadow_of(op.operands[k]))
        request.parameters.push_back(k);
    }
    const bool is_needed =
        !request.results.empty() || !request.parameters.empty() || flow_.asks(callee);
    if (!is_needed || MaskFlow::is_opaque(op)) return copy(op);

    const Positions& given = flow_.parameters(callee, request);
    const auto make_variant = [&callee, request, given, &flow = flow_, &all = derivations_] {
      return make(callee, request, given, {}, flow, all);
    };
    const Function& variant = derivations_.request(callee, derivative_key("masks", request),
                                                   derived_properties(callee), make_variant);
    Values arguments = (*this)(op.operands);
    for (const Value* operand : pick(op.operands, given))
      arguments.push_back(shadow_or_default(operand));
    Types types = result_types(op);
    for (const std::size_t k : request.results) types.push_back((*this)(op.results[k]->type));
    Values results = builder().create(
        op.code, arguments,
        CallAttributes{.callee = &variant, .types = op.as<CallAttributes>().types}, types);
    take_shadows(op, request.results, results, op.results.size());
    return callee.properties().rule.exists() ? copy(op) : results;
  }

  MaskFlow& flow_;
  Derivations& derivations_;
};

}  // namespace

bool asks_for_masks(const Function& function) {
  return leads_to(function, [](const Op& op) { return op.code == OpCode::counts; });
}

bool needs_masks_now(const Function& function) {
  return leads_to(function, [](const Op& op) {
    return op.code == OpCode::counts && !op.as<CountsAttributes>().for_higher_orders;
  });
}

Function resolve_masks(const Function& function, const Positions& seeds) {
  MaskFlow flow;
  Derivations derivations;
  Function result = MaskSweep::make(function, {}, {}, seeds, flow, derivations);
  derivations.finish();
  return result;
}

}  // namespace adjoin::autodiff

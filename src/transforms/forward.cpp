#include "transforms/forward.h"

#include <algorithm>

#include "ir/cloner.h"
#include "ir/collective.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "support/origin.h"
#include "transforms/activity.h"
#include "transforms/custom_rules.h"
#include "transforms/derived_functions.h"
#include "transforms/extrema.h"
#include "transforms/tangents.h"

namespace adjoin::transforms {
namespace {

using namespace ir;

/// Copies each op and follows it with its tangent. A missing tangent is zero.
class ForwardSweep : public Cloner {
 public:
  ForwardSweep(Builder& builder, ValueSet active, Derivations& derivations)
      : Cloner(builder),
        active_(std::move(active)),
        arithmetic_(builder),
        derivations_(derivations) {}

  void seed(const Value* parameter, Value* tangent, bool is_nonzero) {
    tangents_[parameter] = arithmetic_.sum(tangent_of(parameter), tangent);
    if (is_nonzero) arithmetic_.mark_counting(tangent);
  }

  Value* tangent_or_zeros(const Value* value) {
    return arithmetic_.or_zeros(tangent_of(value), (*this)(value->type));
  }

 protected:
  Values rewrite(const Op& op) override {
    if (is_loop(op)) return rewrite_loop(op);
    if (op.code == OpCode::branch) return rewrite_branch(op);
    if (op.code == OpCode::call) return rewrite_call(op);
    Values results = copy(op);
    builder().locate(in_phase(builder().where(), Phase::tangent));
    if (is_write(op)) {
      write_tangent(op);
    } else if (op.code == OpCode::collective) {
      send_tangents(op);
    } else if (!results.empty() && active_.contains(op.result())) {
      tangents_[op.result()] = result_tangent(op, results[0]);
    }
    return results;
  }

 private:
  Value* tangent_of(const Value* value) const {
    const auto found = tangents_.find(value);
    return found == tangents_.end() ? nullptr : found->second;
  }

  Value* result_tangent(const Op& op, Value* result) {
    if (op.code == OpCode::recall) return tangent_of(op.operands[0]);
    if (info(op).has(linear)) return apply_to_tangents(op)[0];
    const Values operands = (*this)(op.operands);
    Value* total = nullptr;
    for (std::size_t k = 0; k < operands.size(); ++k) {
      Value* tangent = tangent_of(op.operands[k]);
      if (!tangent) continue;
      if (info(op).has(bilinear)) {
        Values factors = operands;
        factors[k] = tangent;
        total =
            arithmetic_.sum(total, builder().emit(op.code, factors, op.attributes, {result->type}));
      } else {
        invariant(info(op).partial && result->type.is_scalar(), "an op has no derivative rule");
        total = arithmetic_.sum(
            total, arithmetic_.through(op, k, tangent, result->dtype(), operands, result));
      }
    }
    return total;
  }

  Values apply_to_tangents(const Op& op) {
    Values operands;
    for (Value* operand : op.operands) {
      operands.push_back(is_float(operand->dtype()) ? tangent_or_zeros(operand) : (*this)(operand));
    }
    return builder().create(op.code, operands, op.attributes, result_types(op));
  }

  void write_tangent(const Op& op) {
    const bool adds_nothing = op.code == OpCode::acc_add && !tangent_of(op.operands[1]);
    if (active_.contains(op.operands[0]) && !adds_nothing) apply_to_tangents(op);
  }

  /// Zeros too, since another rank's may not be (communication.h).
  void send_tangents(const Op& op) {
    Values tangents;
    for (const Value* operand : op.operands) {
      if (is_float(operand->dtype())) tangents.push_back(tangent_or_zeros(operand));
    }
    if (tangents.empty()) return;
    tangents = builder().create(op.code, tangents,
                                attributes_for(collective_of(op.attributes)->tangent()));
    auto next = tangents.begin();
    for (const Value* result : op.results) {
      Value* tangent = is_float(result->dtype()) ? *next++ : nullptr;
      if (active_.contains(result)) tangents_[result] = tangent;
    }
  }

  /// The positions among an op's results that need a tangent.
  std::vector<std::size_t> active_results(const Op& op, std::size_t first, std::size_t last) const {
    std::vector<std::size_t> positions;
    for (std::size_t k = first; k < last; ++k) {
      const bool is_state = is_loop(op) && k < Loop(op).state_count();
      if (active_.contains(op.results[k]) || (is_state && active_.contains(Loop(op).state(k)))) {
        positions.push_back(k);
      }
    }
    return positions;
  }

  /// The new loop has the state, the state's tangents, the outputs and the outputs' tangents.
  Values rewrite_loop(const Op& op) {
    const Loop loop(op);
    const auto count = static_cast<std::ptrdiff_t>(loop.state_count());
    const auto states = active_results(op, 0, loop.state_count());
    const auto outputs = active_results(op, loop.state_count(), op.results.size());
    Values operands = (*this)(op.operands);
    Types arguments;
    for (const Value* argument : loop.body()->arguments)
      arguments.push_back((*this)(argument->type));
    for (const std::size_t k : states) {
      arguments.push_back(operands.emplace_back(tangent_or_zeros(loop.initial(k)))->type);
    }
    Attributes attributes = op.attributes;
    for (const std::size_t k : outputs) attributes.outputs.push_back(loop.combine(k - count));

    Block* body = builder().region(arguments, [&](const Values& values) {
      auto next_tangent = values.begin() + count + 1;
      const Values primal_arguments(values.begin(), next_tangent);
      for (const std::size_t k : states) tangents_[loop.state(k)] = *next_tangent++;
      Values yields = splice(*loop.body(), primal_arguments);
      const Values state_tangents = yielded_tangents(*loop.body(), states);
      yields.insert(yields.begin() + count, state_tangents.begin(), state_tangents.end());
      return concat(yields, yielded_tangents(*loop.body(), outputs));
    });
    const Op* copy = builder().append(op.code, operands, attributes, {}, {body});
    arithmetic_.mark_outputs(*copy);

    Values results = copy->results;
    take_tangents(op, outputs, results, results.size() - outputs.size());
    take_tangents(op, states, results, loop.state_count());
    return results;
  }

  Values rewrite_branch(const Op& op) {
    const auto positions = active_results(op, 0, op.results.size());
    const auto side = [&](const Block& block) {
      Values yields = splice(block, {});
      return concat(std::move(yields), yielded_tangents(block, positions));
    };
    Values results = builder().branch((*this)(op.operands[0]), [&] { return side(*op.regions[0]); },
                                      [&] { return side(*op.regions[1]); });
    take_tangents(op, positions, results, op.results.size());
    return results;
  }

  Values rewrite_call(const Op& op) {
    DerivativeRequest request{.results = active_results(op, 0, op.results.size())};
    Values tangents;
    for (std::size_t k = 0; k < op.operands.size(); ++k) {
      if (!tangent_of(op.operands[k])) continue;
      request.parameters.push_back(k);
      tangents.push_back(tangent_of(op.operands[k]));
    }
    const bool writes =
        std::ranges::any_of(tangents, [](Value* x) { return x->type.is_writable(); });
    const bool is_inactive = tangents.empty() || (request.results.empty() && !writes);
    if (is_inactive && !is_communication(op)) return copy(op);

    const Function& callee = *op.attributes.callee;
    const CustomRule& rule = callee.properties().rule;
    if (rule.exists()) check_rule(op, request);
    const auto call = [&](const Function& function, const Values& arguments, const Types& types) {
      return builder().create(OpCode::call, arguments,
                              {.callee = &function, .types = op.attributes.types}, types);
    };
    Values arguments = (*this)(op.operands);
    Types types = result_types(op);
    Types tangent_types;
    for (const std::size_t k : request.results) tangent_types.push_back(types[k]);
    Values results;
    if (rule.backward && !rule.jvp) {
      require_linear_rule(op);
      results = call(*rule.forward, arguments, {});
      const Values given = concat(thunk_arguments(callee, arguments, results), tangents);
      results =
          concat(results, call(forward_thunk(derivations_, callee, request), given, tangent_types));
    } else if (rule.jvp && !has_linear_jvp_rule(callee)) {
      // It may be linear all the same, as an iterative solver is, so it is simply run.
      const DerivativeRequest inner =
          in_terms_of_jvp_rule(builder(), callee, request, arguments, 0);
      for (std::size_t k = 0; k < tangents.size(); ++k)
        arguments[inner.parameters[k]] = tangents[k];
      results = call(*rule.jvp, arguments, {});
      results = concat(results, pick(results, inner.results));
    } else {
      DerivativeRequest inner = request;
      if (rule.jvp) {
        inner = in_terms_of_jvp_rule(builder(), callee, request, arguments);
        types = info(op).infer({.code = op.code,
                                .operands = arguments,
                                .attributes = {.callee = rule.jvp, .types = op.attributes.types}},
                               {});
      }
      types.insert(types.end(), tangent_types.begin(), tangent_types.end());
      results = call(forward_function(derivations_, rule.jvp ? *rule.jvp : callee, inner),
                     concat(arguments, tangents), types);
    }
    take_tangents(op, request.results, results, results.size() - request.results.size());
    results.resize(op.results.size());
    return results;
  }

  Values yielded_tangents(const Block& block, const std::vector<std::size_t>& positions) {
    Values tangents;
    for (const std::size_t k : positions) tangents.push_back(tangent_or_zeros(block.yields[k]));
    return tangents;
  }

  /// Removes the tangents that start at `first` from `results`, and gives them to their values.
  void take_tangents(const Op& op, const std::vector<std::size_t>& positions, Values& results,
                     std::size_t first) {
    const auto begin = results.begin() + static_cast<std::ptrdiff_t>(first);
    auto end = begin;
    for (const std::size_t k : positions) tangents_[op.results[k]] = *end++;
    results.erase(begin, end);
  }

  ValueSet active_;
  Tangents arithmetic_;
  Derivations& derivations_;
  std::unordered_map<const Value*, Value*> tangents_;
};

Function differentiate(const Function& function, const DerivativeRequest& request,
                       Derivations& derivations) {
  const Function source = expand_extrema(function);
  Function result = empty_like(source);
  Builder builder(result, {});
  ForwardSweep sweep(builder, active_values(source, request), derivations);
  const auto add_parameter = [&](const Value* like) {
    return result.add_argument(result.body(), sweep(like->type));
  };
  for (const Value* parameter : source.parameters())
    sweep.bind(parameter, add_parameter(parameter));
  for (const Value* parameter : pick(source.parameters(), request.parameters)) {
    sweep.seed(parameter, add_parameter(parameter), request.seeds_are_nonzero);
  }
  Values yields = sweep.splice(*source.body(), sweep(source.parameters()));
  for (const Value* value : pick(source.results(), request.results)) {
    yields.push_back(sweep.tangent_or_zeros(value));
  }
  result.body()->yields = std::move(yields);
  return result;
}

}  // namespace

const Function& forward_function(Derivations& derivations, const Function& callee,
                                 const DerivativeRequest& request) {
  return derivations.request(
      callee, derivative_key("jvp", request), derived_properties(callee),
      [&callee, request, &derivations] { return differentiate(callee, request, derivations); });
}

Function forward_derivative(const Function& function, const DerivativeRequest& request) {
  Derivations derivations;
  Function result = differentiate(function, request, derivations);
  derivations.finish();
  return result;
}

}  // namespace adjoin::transforms

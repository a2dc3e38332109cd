#include "autodiff/custom_rules.h"

#include <algorithm>

#include "autodiff/activity.h"
#include "autodiff/derived_functions.h"
#include "autodiff/reverse/reverse.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/loop.h"
#include "ir/op_info.h"

namespace adjoin::autodiff {
namespace {

using namespace ir;

/// The place of each of `positions` among the floats from `first` on, plus `offset`.
Positions among_floats(const Values& values, std::size_t first, const Positions& positions,
                       std::size_t offset) {
  Positions places;
  for (const std::size_t position : positions) {
    const auto begin = values.begin();
    places.push_back(offset +
                     std::count_if(begin + std::ptrdiff_t(first), begin + std::ptrdiff_t(position),
                                   [](const Value* value) { return is_float(value->dtype()); }));
  }
  return places;
}

/// An argument at which to differentiate a linear rule. Its derivative is the same everywhere, but
/// rules often treat zero specially to avoid 0 * inf, so the default is 1.
Value* filled(Builder& builder, const Type& type, double number = 1) {
  return builder.tabulate(type.dims,
                          [&](const Values&) { return builder.constant(type.dtype, number); });
}

bool is_linear_use(const Op& op, const ValueSet& varying) {
  const auto varies = [&](std::size_t k) { return varying.contains(op.operands[k]); };
  const auto is_zero = [](const Value* x) {
    return x->is_scalar_constant() && x->scalar.as_double() == 0;
  };
  for (std::size_t k = 0; is_loop(op) && k < Loop(op).output_count(); ++k) {
    const bool is_extremum =
        Loop(op).combine(k) == Combine::max || Loop(op).combine(k) == Combine::min;
    if (is_extremum && varying.contains(Loop(op).output(k))) return false;
  }
  if (std::ranges::none_of(op.operands, [&](const Value* x) { return varying.contains(x); }))
    return true;
  switch (op.code) {
    case OpCode::add:
    case OpCode::sub:
    case OpCode::neg:
    case OpCode::singular:
    case OpCode::counts:
    case OpCode::select: return true;
    case OpCode::cast: return is_float(op.result()->dtype());
    case OpCode::mul:
    case OpCode::fma:
    case OpCode::guarded_mul:
    case OpCode::convolve:
    case OpCode::dot: return !varies(0) || !varies(1);
    case OpCode::div:
    case OpCode::guarded_div: return !varies(1);
    case OpCode::eq:
    case OpCode::ne: return std::ranges::any_of(op.operands, is_zero);
    // A call is assumed to be linear, since rules often apply a solver to a tangent.
    default: return !info(op).has(elementwise);
  }
}

/// Which floats depend on which, through calls too: a derivative's call gives the function's own
/// results beside the tangents, and those do not depend on the tangents that it takes.
class FloatFlow {
 public:
  ValueSet made_from(const Function& function, const Values& sources) {
    const auto passes = [this](const Op& op, const Value* from, const Value* to) {
      if (!is_float(to->dtype())) return false;
      if (op.code != OpCode::call || to->op != &op || !op.callee()->is_defined()) return true;
      for (std::size_t k = 0; k < op.operands.size(); ++k) {
        if (op.operands[k] == from && reaches(*op.callee(), k, to->position())) return true;
      }
      return false;
    };
    return FlowGraph(*function.body(), passes).made_from(sources);
  }

 private:
  /// A recursive call adds nothing to what its other paths show.
  bool reaches(const Function& callee, std::size_t parameter, std::size_t result) {
    Value* source = callee.parameters()[parameter];
    if (known_.try_emplace(source).second)
      known_.insert_or_assign(source, made_from(callee, {source}));
    return known_[source].contains(callee.results()[result]);
  }

  std::unordered_map<const Value*, ValueSet> known_;
};

bool is_linear_in_last(const Function& rule, std::size_t count) {
  const ValueSet varying = FloatFlow().made_from(
      rule, {rule.parameters().end() - std::ptrdiff_t(count), rule.parameters().end()});
  bool is_linear = true;
  walk(*rule.body(), [&](const Op& op) { is_linear &= is_linear_use(op, varying); });
  return is_linear;
}

/// Guards each product of a value that depends on a cotangent with one that does not, so that a
/// masked cotangent stays zero (tangents.h).
class CotangentGuard : public Cloner {
 public:
  CotangentGuard(Builder& builder, ValueSet varying)
      : Cloner(builder), varying_(std::move(varying)) {}

 protected:
  Values rewrite(const Op& op) override {
    if (op.operands.size() < 2 || op.results.size() != 1) return copy(op);
    const Guards guards = {varying_.contains(op.operands[0]), varying_.contains(op.operands[1])};
    if (guards[0] == guards[1]) return copy(op);
    Builder& b = builder();
    const Values x = (*this)(op.operands);
    if (op.code == OpCode::mul) return {b.product(x[0], x[1], guards)};
    if (op.code == OpCode::fma) return {b.emit(OpCode::add, {b.product(x[0], x[1], guards), x[2]})};
    if (op.code == OpCode::div && guards[0]) return {b.emit(OpCode::guarded_div, x)};
    if (!info(op).has(bilinear)) return copy(op);
    Guards all = guards_of(op.attributes);
    all[guards[0] ? 0 : 1] = true;
    return b.create(op.code, x, with_guards(op.attributes, all), result_types(op));
  }

 private:
  ValueSet varying_;
};

/// Writes a function that applies a `backward` rule to only the requested parameters and results.
class Thunk {
 public:
  Thunk(const Function& callee, const DerivativeRequest& request)
      : rule_(*callee.properties().rule.backward),
        function_(empty_like(rule_)),
        builder_(function_, {}),
        types_(builder_) {
    const std::size_t leading = callee.properties().rule.first_covered +
                                callee.properties().rule.forward->results().size() -
                                callee.results().size();
    request_ = {.parameters = among_floats(callee.results(), 0, request.results, leading),
                .results = among_floats(callee.parameters(), callee.properties().rule.first_covered,
                                        request.parameters, 0)};
    for (const Value* parameter : rule_.parameters()) {
      const bool leaves_out = std::ranges::count(request_.parameters, arguments_.size()) == 0;
      Value* argument = arguments_.size() < leading ? add_parameter(parameter)
                        : leaves_out                ? builder_.zeros(types_(parameter->type))
                                                    : filled(builder_, types_(parameter->type));
      types_.bind(parameter, arguments_.emplace_back(argument));
    }
  }

  /// The rule is copied in, so that the work for the other cotangents is dead code.
  Function backward(bool seeds_are_nonzero) && {
    for (const std::size_t k : request_.parameters)
      arguments_[k] = add_parameter(rule_.parameters()[k]);
    const Values masked =
        seeds_are_nonzero ? Values() : pick(rule_.parameters(), request_.parameters);
    CotangentGuard guard(builder_, FloatFlow().made_from(rule_, masked));
    function_.body()->yields = pick(guard.splice(*rule_.body(), arguments_), request_.results);
    return std::move(function_);
  }

  /// The rule is linear in its cotangents, and its transpose is the forward derivative.
  Function forward(Derivations& derivations) && {
    const ReverseDerivative transposed = reverse_derivative(rule_, request_, derivations);
    Values values = inline_function(builder_, transposed.forward, arguments_);
    values.erase(values.begin(), values.begin() + std::ssize(rule_.results()));
    for (const Value* result : pick(rule_.results(), request_.results))
      values.push_back(add_parameter(result));
    function_.body()->yields = inline_function(builder_, transposed.backward, values);
    return std::move(function_);
  }

 private:
  Value* add_parameter(const Value* like) {
    return function_.add_argument(function_.body(), types_(like->type));
  }

  const Function& rule_;
  Function function_;
  Builder builder_;
  Cloner types_;
  /// The request, as positions among the rule's cotangent parameters and among its results.
  DerivativeRequest request_;
  Values arguments_;
};

}  // namespace

void check_rule(const Op& call, const DerivativeRequest& request) {
  const Function& callee = *call.callee();
  const CustomRule& rule = callee.properties().rule;
  if (std::ranges::any_of(request.parameters,
                          [&](std::size_t k) { return k < rule.first_covered; })) {
    fail(ErrorKind::trace, call.where,
         "a function with a custom derivative captures a value that is being differentiated, and "
         "its rule says nothing of that value; pass it as an argument, or through stop_gradient");
  }
  for (const Function* part : {&callee, rule.jvp, rule.forward, rule.backward}) {
    if (!part || !has_ordered_effects(*part)) continue;
    fail(ErrorKind::trace, call.where,
         "a function with a custom derivative, or its rule, has an effect, which differentiation "
         "would repeat; move the effect outside it");
  }
}

bool has_linear_jvp_rule(const Function& callee) {
  const Function& rule = *callee.properties().rule.jvp;
  return is_linear_in_last(rule, rule.parameters().size() - callee.parameters().size());
}

void require_linear_rule(const Op& call) {
  const Function& callee = *call.callee();
  const CustomRule& rule = callee.properties().rule;
  const auto floats =
      std::ranges::count_if(callee.results(), [](const Value* x) { return is_float(x->dtype()); });
  if (rule.jvp ? has_linear_jvp_rule(callee) : is_linear_in_last(*rule.backward, floats)) return;
  fail(ErrorKind::trace, call.where,
       "the rule of this {} is not linear in its {}, so it gives no {} derivative; use the other "
       "mode, or a linear rule",
       rule.jvp ? "custom_jvp" : "custom_vjp", rule.jvp ? "tangents" : "cotangent",
       rule.jvp ? "reverse" : "forward");
}

DerivativeRequest in_terms_of_jvp_rule(Builder& builder, const Function& callee,
                                       const DerivativeRequest& request, Values& arguments,
                                       double filler) {
  const std::size_t first = callee.properties().rule.first_covered;
  const std::size_t count = arguments.size();
  for (std::size_t k = first; k < count; ++k) {
    if (is_float(arguments[k]->dtype()))
      arguments.push_back(filled(builder, arguments[k]->type, filler));
  }
  return {.parameters = among_floats(callee.parameters(), first, request.parameters, count),
          .results = among_floats(callee.results(), 0, request.results, callee.results().size())};
}

const Function& backward_thunk(Derivations& derivations, const Function& callee,
                               const DerivativeRequest& request) {
  return derivations.request(
      callee,
      derivative_key(request.seeds_are_nonzero ? "vjp_thunk" : "guarded_vjp_thunk", request),
      derived_properties(callee),
      [&callee, request] { return Thunk(callee, request).backward(request.seeds_are_nonzero); });
}

const Function& forward_thunk(Derivations& derivations, const Function& callee,
                              const DerivativeRequest& request) {
  return derivations.request(
      callee, derivative_key("jvp_thunk", request), derived_properties(callee),
      [&callee, request, &derivations] { return Thunk(callee, request).forward(derivations); });
}

Values thunk_arguments(const Function& callee, const Values& arguments,
                       const Values& forward_results) {
  const auto uncovered = static_cast<std::ptrdiff_t>(callee.properties().rule.first_covered);
  return concat({arguments.begin(), arguments.begin() + uncovered},
                {forward_results.begin() + std::ssize(callee.results()), forward_results.end()});
}

}  // namespace adjoin::autodiff

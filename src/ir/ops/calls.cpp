// The type rules of calls and closures. The interpreter and the transforms handle the rest.
#include <fmt/ranges.h>

#include <algorithm>

#include "ir/ops/rules.h"

namespace adjoin::ops {
namespace {

using namespace ir;

/// The callee's types with the substitution and the size arguments put in.
Signature instantiated(const Op& op, const Values& arguments) {
  const Function& callee = *op.callee();
  const Substitution& types = op.as<CallAttributes>().types;
  if (std::ssize(types) != callee.properties().type_parameters ||
      !std::ranges::all_of(types, is_float)) {
    fail(ErrorKind::type, op.where, "{}: @{} needs a substitution of {} float types", info(op).name,
         callee.name(), callee.properties().type_parameters);
  }
  const Values& parameters = callee.parameters();
  const auto size = [&](Value* named) {
    const auto k =
        static_cast<std::size_t>(std::ranges::find(parameters, named) - parameters.begin());
    if (k == parameters.size()) {
      fail(ErrorKind::shape, op.where,
           "a size of the result of '{}' is computed inside it; compute it outside and pass it in",
           callee.name());
    }
    expect(op, k < arguments.size(), "must bind every size parameter of its callee");
    expect_type(op, arguments[k]->type, {DType::i64});
    return Dim(arguments[k]);
  };
  Signature signature;
  for (const Value* parameter : parameters)
    signature.parameters.push_back(substitute(parameter->type, types, size));
  for (const Value* result : callee.results())
    signature.results.push_back(substitute(result->type, types, size));
  return signature;
}

/// Blames the substitution if the parameter is generic and the element types differ.
void check_substitution(const Op& op, std::size_t k, const Type& actual, const Type& wanted) {
  const Function* callee = op.callee();
  if (!callee || !is_variable(callee->parameters()[k]->dtype()) || actual.dtype == wanted.dtype)
    return;
  fail(ErrorKind::type, op.where,
       "{}: under the substitution [{}], parameter {} of @{} is {}, but its argument is {}",
       info(op).name, fmt::join(op.as<CallAttributes>().types, ", "), k, callee->name(), wanted,
       actual);
}

/// What is left of a signature after these arguments.
Signature after_arguments(const Op& op, Signature signature, const Values& arguments) {
  expect(op, arguments.size() <= signature.parameters.size(), "has too many arguments");
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    // Once buffers are assigned, a buffer may be passed for an array or an accumulator.
    const Type& wanted = signature.parameters[k];
    const bool is_in_buffer = op.code == OpCode::call_into && !wanted.dims.empty() &&
                              wanted.kind != Kind::tape && arguments[k]->type.kind == Kind::buffer;
    check_substitution(op, k, arguments[k]->type, wanted);
    expect_type(op, arguments[k]->type, is_in_buffer ? wanted.with(Kind::buffer) : wanted);
  }
  signature.parameters.erase(signature.parameters.begin(),
                             signature.parameters.begin() + std::ssize(arguments));
  return signature;
}

Types results_of(const Op& op, const Signature& rest) {
  expect(op, rest.parameters.empty(), "has too few arguments");
  return rest.results;
}

Signature bind_closure(const Op& op) {
  expect(op, !op.operands.empty() && op.operands[0]->type.is_closure(), "takes a closure");
  return after_arguments(op, *op.operands[0]->type.signature, op.operands_from(1));
}

/// A callee that is only declared has no signature to check yet.
bool is_known(const Op& op) {
  expect(op, op.callee() != nullptr, "needs a callee");
  return op.callee()->is_defined();
}

Types call_type(const Op& op, const Types& declared) {
  if (!is_known(op)) return declared;
  return results_of(op, after_arguments(op, instantiated(op, op.operands), op.operands));
}

Types partial_apply_type(const Op& op, const Types& declared) {
  expect(op,
         std::ranges::none_of(op.operands, [](const Value* x) { return x->type.is_writable(); }),
         "cannot capture a reference");
  if (!op.callee()) return {closure_type(bind_closure(op))};
  if (!is_known(op)) return {declared_type(op, declared)};
  return {closure_type(after_arguments(op, instantiated(op, op.operands), op.operands))};
}

Types apply_type(const Op& op, const Types& /*declared*/) {
  return results_of(op, bind_closure(op));
}

Types call_into_type(const Op& op, const Types& declared) {
  if (!is_known(op)) return declared;
  const Function& callee = *op.callee();
  const auto is_scalar = [](const Value* value) { return value->type.is_scalar(); };
  const std::size_t buffers =
      callee.results().size() - std::ranges::count_if(callee.results(), is_scalar);
  expect_operands(op, buffers + callee.parameters().size());
  const Values arguments = op.operands_from(buffers);
  Types scalars;
  auto buffer = op.operands.begin();
  for (const Type& type :
       results_of(op, after_arguments(op, instantiated(op, arguments), arguments))) {
    if (type.is_scalar()) {
      scalars.push_back(type);
    } else {
      expect_type(op, (*buffer++)->type, type.with(Kind::buffer));
    }
  }
  return scalars;
}

// `traits_of` removes `stateful` from a call of a function that is pure.
constexpr unsigned anything = stateful | may_fail;

constexpr std::array call_rows = {
    OpInfo{.code = OpCode::call,
           .name = "call",
           .traits = anything,
           .attributes = attributes_like<CallAttributes>,
           .infer = call_type},
    OpInfo{.code = OpCode::call_into,
           .name = "call_into",
           .traits = anything,
           .attributes = attributes_like<CallAttributes>,
           .infer = call_into_type},
    OpInfo{.code = OpCode::partial_apply,
           .name = "partial_apply",
           .attributes = attributes_like<CallAttributes>,
           .infer = partial_apply_type},
    OpInfo{.code = OpCode::apply,
           .name = "apply",
           .traits = anything,
           .cost = 100,
           .infer = apply_type},
};

}  // namespace

std::span<const ir::OpInfo> call_ops() { return call_rows; }

}  // namespace adjoin::ops

#include "adjoin/custom_op.h"

#include <algorithm>
#include <map>

#include "api/host_call.h"
#include "support/fork_gate.h"
#include "trace/tracer.h"

namespace adjoin {
namespace {

using detail::Leaves;
using runtime::Tensor;
using runtime::Tensors;
using trace::reject;

struct Registry {
  Mutex mutex;
  std::map<std::string, CustomOp> ops;
};

Registry& registry() {
  // Never destroyed: the shared libraries that hold the kernels may be unloaded first.
  static auto* const instance = new Registry;
  return *instance;
}

ArrayType constant_type(const Array& argument, const std::string& op) {
  const ir::Type type = trace::type_of(argument);
  if (!type.constant_size()) {
    reject(ErrorKind::shape,
           "the op '{}' was given {}, with a size computed at run time; give it fixed sizes", op,
           type);
  }
  return {type.dtype, argument.shape().values()};
}

Tensors run_kernel(const OpDefinition& definition, const Tensors& operands) {
  const trace::Trace::Suspension suspension;
  Leaves arguments;
  std::vector<ArrayType> given;
  for (const Tensor& operand : operands) {
    arguments.push_back(trace::concrete(operand));
    given.push_back({operand.dtype(), operand.shape()});
  }
  Tensors results;
  std::vector<Output> outputs;
  for (const ArrayType& type : definition.result_types(given)) {
    const Tensor& result = results.emplace_back(type.dtype, type.shape, trace::here());
    std::fill_n(result.data(), result.bytes(), std::byte{0});
    outputs.emplace_back(type, std::span(result.data(), result.bytes()));
  }
  definition.kernel(arguments, outputs);
  return results;
}

}  // namespace

Leaves trace::call_host(const std::string& name, Purity purity, const Leaves& arguments,
                        const std::vector<ArrayType>& results,
                        std::shared_ptr<const runtime::Callback> callback) {
  ir::Types types;
  for (const ArrayType& result : results) {
    runtime::element_count(result.shape, here());
    if (is_complex(result.dtype))
      reject(ErrorKind::type, "the op '{}' cannot give complex numbers; give their parts", name);
    types.push_back({.dtype = result.dtype, .dims = {result.shape.begin(), result.shape.end()}});
  }
  const ir::CallbackAttributes attributes{
      .name = name, .host_function = std::move(callback), .pure = purity == Purity::pure};
  return Trace::apply([&](Trace& trace) {
    const ir::Values operands = trace.values(arguments);
    if (purity == Purity::stateful) trace.expect_effects();
    Leaves values;
    for (ir::Value* value :
         trace.builder().create(ir::OpCode::callback, operands, attributes, types)) {
      values.push_back(trace.wrap(value));
    }
    return values;
  });
}

void Output::require_type(DType dtype, Location where) const {
  if (dtype == type_.dtype) return;
  fail(ErrorKind::type, where, "this result has elements of {}, not {}; ask for that type",
       type_.dtype, dtype);
}

struct CustomOp::State {
  explicit State(OpDefinition given) : definition(std::move(given)) {}

  const OpDefinition definition;
  const runtime::Callback callback = [this](const Tensors& x) { return run_kernel(definition, x); };
};

CustomOp::CustomOp(OpDefinition definition, Location where) {
  detail::note(where);
  if (definition.name.empty() || !definition.result_types || !definition.kernel) {
    reject(ErrorKind::value, "an op needs a name, result_types and a kernel; set all three");
  }
  state_ = std::make_shared<const State>(std::move(definition));
}

Leaves CustomOp::operator()(const Leaves& arguments, Location where) const {
  detail::note(where);
  const Location at = trace::here();
  const OpDefinition& definition = state_->definition;
  std::vector<ArrayType> given;
  for (const Array& argument : arguments) given.push_back(constant_type(argument, definition.name));
  const std::vector<ArrayType> types = definition.result_types(given);
  detail::note(at);
  return trace::call_host(definition.name, definition.purity, arguments, types,
                          {state_, &state_->callback});
}

CustomOp register_op(OpDefinition definition, Location where) {
  const std::string name = definition.name;
  CustomOp op(std::move(definition), where);
  const std::scoped_lock lock(registry().mutex);
  if (!registry().ops.emplace(name, op).second) {
    reject(ErrorKind::value, "an op named '{}' is already registered; choose another name", name);
  }
  return op;
}

CustomOp find_op(const std::string& name, Location where) {
  detail::note(where);
  const std::scoped_lock lock(registry().mutex);
  const auto found = registry().ops.find(name);
  if (found == registry().ops.end()) {
    reject(ErrorKind::value, "no op is named '{}'; load the library that registers it first", name);
  }
  return found->second;
}

}  // namespace adjoin

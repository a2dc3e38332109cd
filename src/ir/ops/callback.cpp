// Calls into host code.
#include "ir/ops/callback.h"

#include <algorithm>

#include "ir/ops/rules.h"

namespace adjoin::ops {
namespace {

using namespace ir;

Types callback_type(const Op& op, const Types& declared) {
  for (const Value* argument : op.operands) {
    expect(op, !argument->type.is_reference(), "takes values");
  }
  for (const Type& type : declared) {
    expect(op, !type.is_reference(), "gives values");
  }
  return declared;
}

Types callback_into_type(const Op& op, const Types& /*declared*/) {
  const std::size_t results = op.as<CallbackAttributes>().result_count;
  expect(op, results <= op.operands.size(), "has fewer operands than results");
  for (std::size_t k = 0; k < op.operands.size(); ++k) {
    const Kind kind = op.operands[k]->type.kind;
    expect(op, kind == Kind::buffer || (k >= results && kind == Kind::value),
           "writes to buffers, and reads buffers or values");
  }
  return {};
}

void evaluate_callback(Evaluation& e) {
  Tensors results;
  for (const Value* result : e.op.results)
    results.emplace_back(result->dtype(), e.shape_of(result->type), e.op.where);
  run_callback(e.op.as<CallbackAttributes>(), e.op.where, e.operand_tensors(), results);
  for (Tensor& result : results) e.results.push_back(Datum::value_of(std::move(result)));
}

void evaluate_callback_into(Evaluation& e) {
  const Tensors tensors = e.operand_tensors();
  const auto& callback = e.op.as<CallbackAttributes>();
  const auto split = tensors.begin() + static_cast<std::ptrdiff_t>(callback.result_count);
  run_callback(callback, e.op.where, {split, tensors.end()}, {tensors.begin(), split});
}

constexpr int callback_cost = 500;

constexpr std::array callback_rows = {
    OpInfo{.code = OpCode::callback,
           .name = "callback",
           .traits = stateful | may_fail,
           .cost = callback_cost,
           .attributes = attributes_like<CallbackAttributes>,
           .infer = callback_type,
           .evaluate = evaluate_callback},
    OpInfo{.code = OpCode::callback_into,
           .name = "callback_into",
           .traits = stateful | may_fail | touches_reference,
           .cost = callback_cost,
           .attributes = attributes_like<CallbackAttributes>,
           .infer = callback_into_type,
           .evaluate = evaluate_callback_into},
};

}  // namespace

void run_callback(const CallbackAttributes& callback, Location where, const Tensors& arguments,
                  const Tensors& results) {
  if (!callback.host_function) {
    fail(ErrorKind::value, where, "the callback '{}' has no host function: IR text cannot hold one",
         callback.name);
  }
  Tensors copies;
  for (const Tensor& argument : arguments) copies.push_back(argument.copy());
  const Tensors returned = (*callback.host_function)(copies);
  const auto same_type = [](const Tensor& a, const Tensor& b) {
    return a.dtype() == b.dtype() && a.shape() == b.shape();
  };
  if (!std::ranges::equal(returned, results, same_type)) {
    fail(ErrorKind::type, where,
         "the callback '{}' did not return the types and shapes that it declared", callback.name);
  }
  for (std::size_t k = 0; k < results.size(); ++k) assign(results[k], returned[k]);
}

std::span<const ir::OpInfo> callback_ops() { return callback_rows; }

}  // namespace adjoin::ops

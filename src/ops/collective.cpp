// Communication among the ranks.
#include "ops/collective.h"

#include <algorithm>

#include "ir/collective.h"
#include "ops/callback.h"
#include "ops/rules.h"

namespace adjoin::ops {
namespace {

using namespace ir;

Types result_types(const Op& op, Types types) {
  const std::optional<Collective> collective = collective_of(op.attributes);
  expect(op, collective.has_value(), "needs its name, and the ranks, option, lineage and naming");
  const Collective::Kind kind = collective->kind;
  const bool moves_only = kind == Collective::Kind::all_gather ||
                          kind == Collective::Kind::broadcast || kind == Collective::Kind::exchange;
  for (Type& type : types) {
    expect(op, type.kind == Kind::value, "takes arrays and scalars");
    expect(op, moves_only || type.dtype != DType::boolean, "cannot add up bools");
    if (kind == Collective::Kind::all_gather) type = type.outer(collective->ranks);
    if (kind != Collective::Kind::reduce_scatter) continue;
    expect(op, type.rank() > 0 && type.dims[0] == Dim(collective->ranks),
           "needs a row for each rank");
    type = type.inner();
  }
  if (kind == Collective::Kind::exchange) {
    const auto middle = types.begin() + (std::ssize(types) / 2);
    expect(op, std::equal(types.begin(), middle, middle, types.end()),
           "sends the same types to both neighbours");
  }
  return types;
}

Types collective_into_type(const Op& op, const Types& /*declared*/) {
  const std::size_t count = op.operands.size() / 2;
  expect_operands(op, 2 * count);
  Types operands = types_of(op.operands_from(count));
  for (Type& type : operands) {
    if (type.kind == Kind::buffer) type = type.with(Kind::value);
  }
  const Types results = result_types(op, operands);
  for (std::size_t k = 0; k < count; ++k)
    expect_type(op, op.operands[k]->type, results[k].with(Kind::buffer));
  return {};
}

/// Gives the results.
Tensors run_on(const Attributes& attributes, Location where, const Tensors& operands) {
  const Collective collective = collective_of(attributes).value();
  Tensors buffers;
  for (const Tensor& operand : operands) {
    runtime::Extents shape = operand.shape();
    if (collective.kind == Collective::Kind::all_gather)
      shape.insert(shape.begin(), collective.ranks);
    if (collective.kind == Collective::Kind::reduce_scatter) shape.erase(shape.begin());
    buffers.emplace_back(operand.dtype(), shape, where);
  }
  buffers.insert(buffers.end(), operands.begin(), operands.end());
  run_collective(attributes, where, buffers);
  buffers.resize(operands.size());
  return buffers;
}

void evaluate_collective(Evaluation& e) {
  invariant(!e.op.attributes.derivative_only, "a collective that stands for a derivative is run");
  for (Tensor& result : run_on(e.op.attributes, e.op.where, e.operand_tensors()))
    e.results.push_back(Datum::value_of(std::move(result)));
}

/// Zeros are sent too, and so are cotangents that no operand here wants: another rank's may.
void transpose_collective(const Op& op, Cotangents& cotangents) {
  Builder& builder = cotangents.builder();
  Values receivers;
  Values totals;
  for (Value* result : op.results) {
    if (!is_float(result->dtype())) continue;
    Value* total = cotangents.total(result);
    totals.push_back(total ? total : builder.zeros(derivative_type(result->type)));
    receivers.push_back(op.operands[result->position()]);
  }
  if (totals.empty()) return;
  const Collective transposed = collective_of(op.attributes).value().transpose();
  const Values shares = builder.create(OpCode::collective, totals, attributes_for(transposed));
  for (std::size_t k = 0; k < shares.size(); ++k) cotangents.add(receivers[k], shares[k]);
}

constexpr int collective_cost = 2000;

constexpr std::array collective_rows = {
    OpInfo{
        .code = OpCode::collective,
        .name = "collective",
        .traits = stateful | may_fail,
        .cost = collective_cost,
        .infer = [](const Op& op, const Types&) { return result_types(op, types_of(op.operands)); },
        .evaluate = evaluate_collective,
        .transpose = transpose_collective},
    OpInfo{.code = OpCode::collective_into,
           .name = "collective_into",
           .traits = stateful | may_fail | touches_reference,
           .cost = collective_cost,
           .infer = collective_into_type,
           .evaluate =
               [](Evaluation& e) {
                 run_collective(e.op.attributes, e.op.where, e.operand_tensors());
               }},
};

}  // namespace

void run_collective(const Attributes& attributes, Location where, const Tensors& buffers) {
  const auto middle = buffers.begin() + (std::ssize(buffers) / 2);
  const Tensors results(buffers.begin(), middle);
  const Tensors operands(middle, buffers.end());
  if (attributes.callback) {
    run_callback(attributes, where, operands, results);
  } else {
    mpi::run_collective(collective_of(attributes).value(), operands, results, where);
  }
}

runtime::Callback collective_as_callback(const Op& op) {
  return [attributes = op.attributes, where = op.where](const Tensors& operands) {
    return run_on(attributes, where, operands);
  };
}

std::span<const ir::OpInfo> collective_ops() { return collective_rows; }

}  // namespace adjoin::ops

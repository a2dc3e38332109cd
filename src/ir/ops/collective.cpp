// Communication among the ranks.
#include "ir/ops/collective.h"

#include <algorithm>

#include "ir/ops/callback.h"
#include "ir/ops/rules.h"

namespace adjoin::ops {
namespace {

using namespace ir;

Types result_types(const Op& op, Types types) {
  const Collective& collective = op.as<CollectiveAttributes>();
  const Collective::Kind kind = collective.kind;
  const std::int64_t options = kind == Collective::Kind::exchange ? 2 : collective.ranks;
  expect(op, collective.ranks >= 1 && collective.option >= 0 && collective.option < options,
         "has ranks or an option out of range");
  const bool moves_only = kind == Collective::Kind::all_gather ||
                          kind == Collective::Kind::broadcast || kind == Collective::Kind::exchange;
  for (Type& type : types) {
    expect(op, type.kind == Kind::value, "takes arrays and scalars");
    expect(op, moves_only || type.dtype != DType::boolean, "cannot add up bools");
    if (kind == Collective::Kind::all_gather) type = type.outer(collective.ranks);
    if (kind != Collective::Kind::reduce_scatter) continue;
    expect(op, type.rank() > 0 && type.dims[0] == Dim(collective.ranks),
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

/// Allocates the results, and runs the collective.
Tensors run_on(const CollectiveAttributes& collective, Location where, const Tensors& operands) {
  Tensors buffers;
  for (const Tensor& operand : operands) {
    runtime::Extents shape = operand.shape();
    if (collective.kind == Collective::Kind::all_gather)
      shape.insert(shape.begin(), collective.ranks);
    if (collective.kind == Collective::Kind::reduce_scatter) shape.erase(shape.begin());
    buffers.emplace_back(operand.dtype(), shape, where);
  }
  buffers.insert(buffers.end(), operands.begin(), operands.end());
  run_collective(collective, where, buffers);
  buffers.resize(operands.size());
  return buffers;
}

void evaluate_collective(Evaluation& e) {
  const auto& collective = e.op.as<CollectiveAttributes>();
  invariant(!collective.derivative_only, "a collective that stands for a derivative is run");
  for (Tensor& result : run_on(collective, e.op.where, e.operand_tensors()))
    e.results.push_back(Datum::value_of(std::move(result)));
}

/// Cotangents of zero are sent too, and so are those that no operand here needs, since another rank
/// may need them.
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
  const Collective transposed = op.as<CollectiveAttributes>().transpose();
  const Values shares =
      builder.create(OpCode::collective, totals, CollectiveAttributes{transposed});
  for (std::size_t k = 0; k < shares.size(); ++k) cotangents.add(receivers[k], shares[k]);
}

constexpr int collective_cost = 2000;

constexpr std::array collective_rows = {
    OpInfo{
        .code = OpCode::collective,
        .name = "collective",
        .traits = stateful | may_fail,
        .cost = collective_cost,
        .attributes = attributes_like<CollectiveAttributes>,
        .infer = [](const Op& op, const Types&) { return result_types(op, types_of(op.operands)); },
        .evaluate = evaluate_collective,
        .transpose = transpose_collective},
    OpInfo{.code = OpCode::collective_into,
           .name = "collective_into",
           .traits = stateful | may_fail | touches_reference,
           .cost = collective_cost,
           .attributes = attributes_like<CollectiveAttributes>,
           .infer = collective_into_type,
           .evaluate =
               [](Evaluation& e) {
                 run_collective(e.op.as<CollectiveAttributes>(), e.op.where, e.operand_tensors());
               }},
};

}  // namespace

void run_collective(const CollectiveAttributes& collective, Location where,
                    const Tensors& buffers) {
  const auto middle = buffers.begin() + (std::ssize(buffers) / 2);
  const Tensors results(buffers.begin(), middle);
  const Tensors operands(middle, buffers.end());
  if (collective.host_function) {
    run_callback({std::string(collective.name()), collective.host_function}, where, operands,
                 results);
  } else {
    mpi::run_collective(collective, operands, results, where);
  }
}

runtime::Callback collective_as_callback(const CollectiveAttributes& collective, Location where) {
  return
      [collective, where](const Tensors& operands) { return run_on(collective, where, operands); };
}

std::span<const ir::OpInfo> collective_ops() { return collective_rows; }

}  // namespace adjoin::ops

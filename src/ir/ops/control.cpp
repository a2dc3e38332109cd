// The type rules of loops and branches, which the interpreter and the transforms otherwise
// handle themselves, and the two markers that reverse mode uses.
#include <algorithm>

#include "ir/analysis/queries.h"
#include "ir/loop.h"
#include "ir/ops/rules.h"

namespace adjoin::ops {
namespace {

using namespace ir;

void expect_leaves_region(const Op& op, const Type& type, const Block& region) {
  expect(op, !type.is_writable(), "cannot yield a reference");
  for_each_size(type, [&](const Value* size) {
    if (size->block != &region) return;
    fail(ErrorKind::shape, op.where,
         "a size of the result {} is computed inside the loop or branch that gives it, so it could "
         "differ from one pass to the next; compute that size outside",
         type);
  });
}

Types loop_type(const Op& op, const Types& /*declared*/) {
  expect(op, op.regions.size() == 1 && !op.operands.empty(), "takes operands and one region");
  const Loop loop(op);
  const Block& body = *loop.body();
  expect(op, body.arguments.size() == op.operands.size() + (loop.is_counted() ? 0 : 1),
         "its body takes the index and the state");
  expect(op, body.yields.size() == loop.state_count() + loop.output_count(),
         "its body yields the next state and the outputs");
  expect_type(op, loop.index()->type, {DType::i64});
  expect_type(op, op.operands[0]->type, {loop.is_counted() ? DType::i64 : DType::boolean});
  expect(op, loop.is_counted() || loop.output_count() == 0, "has no outputs");
  expect(op, lanes_of(op) >= 0, "cannot have a negative number of lanes");
  Types types;
  for (std::size_t k = 0; k < loop.state_count(); ++k) {
    const Type& type = types.emplace_back(loop.initial(k)->type);
    expect(op, !type.is_writable(), "cannot carry a reference");
    expect_type(op, loop.state(k)->type, type);
    expect_type(op, loop.next(k)->type, type);
  }
  for (std::size_t k = 0; k < loop.output_count(); ++k) {
    const Type& type = loop.output(k)->type;
    expect_leaves_region(op, type, body);
    const bool stacked = loop.combine(k) == Combine::stack;
    expect(op, !type.is_closure(), "cannot make an array of closures");
    expect(op, stacked || type.is_scalar(), "reduces only scalars");
    types.push_back(stacked ? type.outer(loop.count()) : type);
  }
  return types;
}

Types branch_type(const Op& op, const Types& /*declared*/) {
  expect_operands(op, 1);
  expect_type(op, op.operands[0]->type, {DType::boolean});
  expect(op, op.regions.size() == 2, "takes two regions");
  Types types = types_of(op.regions[0]->yields);
  for (const Block* side : op.regions) {
    expect(op, side->arguments.empty(), "its regions take no arguments");
    expect(op, side->yields.size() == types.size(), "its regions yield equally many values");
    for (std::size_t k = 0; k < types.size(); ++k) {
      expect_leaves_region(op, side->yields[k]->type, *side);
      expect_type(op, side->yields[k]->type, types[k]);
    }
  }
  return types;
}

Types recall_type(const Op& op, const Types& /*declared*/) {
  expect_operands(op, 2);
  expect_type(op, op.operands[1]->type, op.operands[0]->type);
  return {op.operands[0]->type};
}

void transpose_recall(const Op& op, Cotangents& cotangents) {
  if (Value* total = cotangents.total(op.result())) cotangents.add(op.operands[0], total);
}

constexpr std::array control_rows = {
    OpInfo{.code = OpCode::for_loop,
           .name = "for",
           .attributes = attributes_like<LoopAttributes>,
           .infer = loop_type},
    // A `while` may never end, so it must not be moved to where it would not have run.
    OpInfo{.code = OpCode::while_loop,
           .name = "while",
           .traits = may_fail,
           .attributes = attributes_like<LoopAttributes>,
           .infer = loop_type},
    OpInfo{.code = OpCode::branch,
           .name = "if",
           .attributes = attributes_like<BranchAttributes>,
           .infer = branch_type},
    OpInfo{.code = OpCode::recall,
           .name = "recall",
           .cost = 0,
           .infer = recall_type,
           .evaluate = [](Evaluation& e) { e.results = {e.operands[1]}; },
           .transpose = transpose_recall},
    OpInfo{
        .code = OpCode::ghost,
        .name = "ghost",
        .cost = 0,
        .infer = [](const Op& op, const Types& types) { return Types{declared_type(op, types)}; },
        .evaluate = [](Evaluation&) { internal_error("an array that was not saved is read"); }},
};

}  // namespace

std::span<const ir::OpInfo> control_ops() { return control_rows; }

}  // namespace adjoin::ops

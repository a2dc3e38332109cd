#include "passes/math/expand_math.h"

#include <gtest/gtest.h>

#include "interpreter/interpreter.h"
#include "ir/analysis/queries.h"
#include "ir/analysis/verifier.h"
#include "ir/builder.h"
#include "ir/op_info.h"
#include "passes/precision.h"

namespace adjoin::passes {
namespace {

using ir::OpCode;
using ir::Scalar;
using ir::Tensor;

/// A loop that applies `code` to the elements of its parameters.
ir::Function scalar_loop(OpCode code, const ir::Type& type, std::size_t parameter_count) {
  ir::Function function;
  for (std::size_t i = 0; i < parameter_count; ++i) function.add_argument(function.body(), type);
  ir::Builder builder(function, {});
  function.body()->yields = {builder.tabulate(type.dims, [&](const ir::Values& indices) {
    ir::Values operands;
    for (ir::Value* array : function.parameters()) {
      operands.push_back(builder.index(array, indices));
    }
    return builder.emit(code, operands);
  })};
  return function;
}

Numbers evaluate(OpCode code, DType dtype, const std::vector<Numbers>& operands) {
  const std::int64_t size = std::ssize(operands[0]);
  const ir::Function expanded = expand_math(scalar_loop(code, {dtype, {size}}, operands.size()));
  ir::verify(expanded);
  ir::Tensors arguments;
  for (const Numbers& numbers : operands) {
    const Tensor& tensor = arguments.emplace_back(dtype, runtime::Extents{size});
    for (std::int64_t i = 0; i < size; ++i) tensor.set(i, Scalar::from_double(dtype, numbers[i]));
  }
  const Tensor result = interpreter::interpret(expanded, arguments).front();
  Numbers numbers;
  for (std::int64_t i = 0; i < size; ++i) numbers.push_back(result.get(i).as_double());
  return numbers;
}

class ExpandUnary : public testing::TestWithParam<OpCode> {};

TEST_P(ExpandUnary, LeavesTheOpOnlyInABranch) {
  const OpCode code = GetParam();
  const ir::Function expanded = expand_math(scalar_loop(code, {DType::f64, {8}}, 1));
  int remaining = 0;
  ir::walk(*expanded.body(), [&](const ir::Op& op) {
    if (op.code != code) return;
    ++remaining;
    EXPECT_EQ(op.block->owner->code, OpCode::branch);
  });
  EXPECT_EQ(remaining, code == OpCode::sin || code == OpCode::cos ? 1 : 0);
}

INSTANTIATE_TEST_SUITE_P(Math, ExpandUnary,
                         testing::Values(OpCode::exp, OpCode::expm1, OpCode::log, OpCode::log1p,
                                         OpCode::tanh, OpCode::erf, OpCode::sin, OpCode::cos),
                         [](const auto& test) { return std::string(ir::info(test.param).name); });

TEST(ExpandMath, IsExactWhereTheAnswerIsPlain) {
  for (const DType dtype : {DType::f32, DType::f64}) {
    EXPECT_EQ(evaluate(OpCode::exp, dtype, {{0, -infinity, -1e4}}), (Numbers{1, 0, 0}));
    EXPECT_EQ(evaluate(OpCode::expm1, dtype, {{-infinity, -50}}), (Numbers{-1, -1}));
    EXPECT_EQ(evaluate(OpCode::log, dtype, {{1}}), Numbers{0});
    EXPECT_EQ(evaluate(OpCode::cos, dtype, {{0}}), Numbers{1});
    EXPECT_EQ(evaluate(OpCode::tanh, dtype, {{infinity, -30}}), (Numbers{1, -1}));
    EXPECT_EQ(evaluate(OpCode::erf, dtype, {{infinity, -30}}), (Numbers{1, -1}));
    EXPECT_EQ(evaluate(OpCode::pow, dtype, {{2, -2, 4}, {10, -3, 0.5}}),
              (Numbers{1024, -0.125, 2}));
  }
}

TEST(ExpandMath, LeavesArraysAlone) {
  ir::Function function;
  ir::Value* x = function.add_argument(function.body(), {DType::f64, {4}});
  function.body()->yields = {ir::Builder(function, {}).emit(OpCode::exp, {x})};
  EXPECT_NE(expand_math(function).results()[0]->defined_by(OpCode::exp), nullptr);
}

}  // namespace
}  // namespace adjoin::passes

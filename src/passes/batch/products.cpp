#include "passes/batch/products.h"

#include <algorithm>

#include "ir/analysis/queries.h"
#include "ir/expr.h"
#include "passes/lower/choose_dots.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// A matrix of fewer elements stays in the nearest cache, where a SIMD lane for each instance of a
/// batch is as fast as one large product.
constexpr double smallest_shared_matrix = 2048;
/// Its gradient is a sum over those lanes, and so gains from a product much sooner.
constexpr double smallest_differentiated_matrix = 128;
/// A matrix with a shorter side is better written out, so that it fuses with what is around it.
constexpr std::int64_t shortest_side = 8;
/// What is stacked is written once, read once, and packed for the kernel.
constexpr double least_weight = 3;

bool is_large_matrix(const Value* matrix) {
  const auto is_short = [](Dim side) {
    return side.is_constant() && side.constant() < shortest_side;
  };
  return estimate_size(matrix->type) >= smallest_differentiated_matrix &&
         std::ranges::none_of(matrix->type.dims, is_short);
}

/// These take their right-hand sides last, one to a row.
bool is_solve(const Op& op) {
  const auto* routine = op.find<RoutineAttributes>();
  return routine && (routine->name == "lu_solve" || routine->name == "triangular_solve");
}

/// The inverse of `joined_lines`.
Value* split_lines(Builder& builder, Value* joined, Dim count, BatchOperand batched) {
  const Dim length = joined->type.dims[1];
  const Dim lines = batched.lines;
  Value* rows = batched.lines == 1 ? joined
                                   : builder.emit(OpCode::reshape, {joined}, {},
                                                  {{joined->dtype(), {count, lines, length}}});
  if (batched.lines > 1 && !batched.by_columns) return rows;
  // Loops, which `simplify` then folds into the reads of their elements.
  return builder.tabulate(
      batched.by_columns ? Dims{count, length, lines} : Dims{count, lines, length},
      [&](const Values& at) {
        Value* line = at[batched.by_columns ? 2 : 1];
        Value* place = at[batched.by_columns ? 1 : 2];
        return builder.index(
            rows, batched.lines == 1 ? Values{at[0], place} : Values{at[0], line, place});
      });
}

}  // namespace

bool may_be_batched(const Op& dot, Goal goal) {
  const auto is_worth_it = [&](const Value* matrix) {
    return is_large_matrix(matrix) &&
           (goal == Goal::differentiation || estimate_size(matrix->type) >= smallest_shared_matrix);
  };
  const DType dtype = dot.result()->dtype();
  return (dtype == DType::f32 || dtype == DType::f64 || is_variable(dtype)) &&
         std::ranges::any_of(concat(dot.operands, dot.results), is_worth_it);
}

bool outweighs_the_others(const Op& dot, const Value* matrix) {
  double all = 0;
  for (const Value* each : concat(dot.operands, dot.results)) all += estimate_size(each->type);
  const double size = estimate_size(matrix->type);
  return is_large_matrix(matrix) && size >= least_weight * (all - size);
}

double estimate_bytes(const Type& type) {
  return estimate_size(type) *
         static_cast<double>(byte_size(is_variable(type.dtype) ? DType::f64 : type.dtype));
}

std::optional<BatchOperand> batch_operand(const Op& op,
                                          const std::function<bool(const Value*)>& varies) {
  if ((op.code != OpCode::dot && !is_solve(op)) || is_reproducible(op.attributes) ||
      std::ranges::count_if(op.operands, varies) != 1)
    return std::nullopt;
  BatchOperand batched{.position = static_cast<std::size_t>(
                           std::ranges::find_if(op.operands, varies) - op.operands.begin())};
  if (op.code == OpCode::dot) {
    // The matrices of a call of BLAS go through memory in any case.
    const Value* shared = op.operands[1 - batched.position];
    if (!outweighs_the_others(op, shared) &&
        !(is_large_matrix(shared) && suits_blas(op, Goal::execution)))
      return std::nullopt;
    batched.by_columns =
        op.as<DotAttributes>().transposed.at(batched.position) == (batched.position == 0);
  } else if (batched.position + 1 != op.operands.size()) {
    return std::nullopt;
  }
  const Dim lines = op.operands[batched.position]->type.dims[batched.by_columns ? 1 : 0];
  if (!lines.is_constant() || lines.constant() < 1 || lines.constant() >= rows_of_a_large_product)
    return std::nullopt;
  batched.lines = lines.constant();
  return batched;
}

Value* emit_batched(Builder& builder, const Op& op, BatchOperand batched, Values operands) {
  const Dim count = operands[batched.position]->type.dims[0];
  Value* rows = operands[batched.position] =
      joined_lines(builder, operands[batched.position], batched.by_columns);
  if (op.code == OpCode::routine)
    return split_lines(builder, builder.emit(op.code, operands, op.attributes, {rows->type}), count,
                       batched);

  // The instances always become the rows of the first factor, so A b is computed as (b^T A^T)^T.
  const auto& dot = op.as<DotAttributes>();
  const std::size_t shared = 1 - batched.position;
  const bool is_swapped = shared == 0;
  Value* product = builder.emit(
      OpCode::dot, {rows, operands[shared]},
      DotAttributes{.transposed = {false, dot.transposed.at(shared) != is_swapped},
                    .guards = {dot.guards.at(batched.position), dot.guards.at(shared)}});
  return split_lines(builder, product, count, {.by_columns = is_swapped, .lines = batched.lines});
}

Value* joined_lines(Builder& builder, Value* stacked, bool by_columns) {
  const Dim count = stacked->type.dims[0];
  const Dim lines = stacked->type.dims[by_columns ? 2 : 1];
  const Dim length = stacked->type.dims[by_columns ? 1 : 2];
  const auto element = [&](Value* instance, Value* line, Value* place) {
    return builder.index(
        stacked, by_columns ? Values{instance, place, line} : Values{instance, line, place});
  };
  if (lines == Dim(1))
    return builder.tabulate({count, length}, [&](const Values& at) {
      return element(at[0], builder.integer(0), at[1]);
    });
  Value* rows =
      by_columns ? builder.tabulate({count, lines, length},
                                    [&](const Values& at) { return element(at[0], at[1], at[2]); })
                 : stacked;
  const Dim total((Expr(builder, builder.size(count)) * lines.constant()).value());
  return builder.emit(OpCode::reshape, {rows}, {}, {{stacked->dtype(), {total, length}}});
}

}  // namespace adjoin::passes

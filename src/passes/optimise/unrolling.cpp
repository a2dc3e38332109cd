#include "passes/optimise/unrolling.h"

#include <algorithm>

#include "ir/analysis/queries.h"
#include "ir/loop.h"
#include "ir/op_info.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// Enough for the vectors and matrices of geometry. Longer loops are left for SIMD lanes.
constexpr std::int64_t max_unrolled_count = 4;
/// For a concatenation, which gains more: it loses its branches too.
constexpr std::int64_t max_unrolled_pieces = 16;
/// Each further axis would multiply the code, and copy every element once more.
constexpr std::ptrdiff_t most_unrolled_axes = 4;
/// For all the copies of a body together, since each takes time to compile.
constexpr std::size_t max_unrolled_ops = 1200;
/// For a row with less work, a copy more or less makes no difference.
constexpr double least_work_of_a_large_row = 1024;
/// A nest with so many elements is better merged into one loop that fills its vectors.
constexpr std::int64_t smallest_flat_sweep = 256;

/// A loop that branches on its index, as a concatenation does, loses its branches when unrolled.
std::int64_t longest_unrolled(const Loop& loop) {
  const auto branches_on_index = [&](const Op* op) {
    const Op* test = op->code == OpCode::branch ? op->operands[0]->op : nullptr;
    return test && test->operands.size() == 2 && test->operands[0] == loop.index() &&
           test->operands[1]->is_constant();
  };
  return loop.is_tabulate() && std::ranges::any_of(loop.body()->ops, branches_on_index)
             ? max_unrolled_pieces
             : max_unrolled_count;
}

/// The ops that would be left after unrolling, or more than the limit if a loop would be.
std::size_t unrolled_size(const Block& block) {
  std::size_t size = 0;
  for (const Op* op : block.ops) {
    std::size_t inside = 0;
    for (const Block* region : op->regions) inside += unrolled_size(*region);
    if (is_loop(*op)) {
      const std::int64_t count = Loop(*op).constant_count().value_or(max_unrolled_pieces + 1);
      inside = count > longest_unrolled(Loop(*op)) ? max_unrolled_ops : inside * count;
    }
    size = std::min(size + 1 + inside, max_unrolled_ops + 1);
  }
  return size;
}

bool has_a_large_row(const Loop& loop) {
  return std::ranges::any_of(loop.body()->ops, [](const Op* op) {
    const bool is_sweep = op->code == OpCode::for_loop && Loop(*op).is_tabulate();
    return (is_sweep || op->code == OpCode::dot) && estimate_work(*op) >= least_work_of_a_large_row;
  });
}

/// Whether the loop is one axis of a large element-wise op, which `collapse` turns into one loop.
bool is_axis_of_a_flat_sweep(const Op& loop) {
  const auto is_sweep = [](const Op* op) {
    return op && op->code == OpCode::for_loop && Loop(*op).is_tabulate();
  };
  const Op* outermost = &loop;
  while (is_sweep(outermost->block->owner) && outermost->block->ops.size() == 1)
    outermost = outermost->block->owner;
  Values indices;
  Dims dims;
  const Block* body = nullptr;
  for (const Op* op = outermost; is_sweep(op);
       op = body->ops.size() == 1 ? body->ops[0] : nullptr) {
    body = op->regions[0];
    indices.push_back(Loop(*op).index());
    dims.emplace_back(Loop(*op).count());
  }
  if (!is_sweep(&loop) || Type{DType::f64, dims}.constant_size() < smallest_flat_sweep)
    return false;
  return std::ranges::all_of(body->ops, [&](const Op* op) {
    if (op->code == OpCode::index) {
      const Type& source = op->operands[0]->type;
      return source.is_scalar() || (op->operands_from(1) == indices && source.dims == dims);
    }
    return info(*op).evaluate_scalar &&
           std::ranges::find_first_of(op->operands, indices) == op->operands.end();
  });
}

}  // namespace

bool has_float_extremum(const Loop& loop) {
  for (std::size_t k = 0; k < loop.output_count(); ++k) {
    const bool is_extremum = loop.combine(k) == Combine::max || loop.combine(k) == Combine::min;
    if (is_extremum && is_float(loop.output(k)->dtype())) return true;
  }
  return false;
}

bool should_unroll(const Op& loop, std::int64_t count) {
  if (count <= 0) return std::ranges::count(loop.as<LoopAttributes>().outputs, Combine::stack) == 0;
  // A batch of one large row stays a loop. Unrolled, its row would be built apart and then copied.
  if (count == 1) return !Loop(loop).is_tabulate() || !has_a_large_row(Loop(loop));
  const auto has_too_many_axes = [](const Value* x) {
    return std::ssize(x->type.dims) - std::ranges::count(x->type.dims, Dim(1)) > most_unrolled_axes;
  };
  if (Loop(loop).is_tabulate() && std::ranges::any_of(loop.results, has_too_many_axes))
    return false;
  const auto is_large_dot = [](const Op* op) {
    return op->code == OpCode::dot && estimate_work(*op) >= least_work_of_a_large_row;
  };
  if (Loop(loop).is_tabulate() && std::ranges::any_of(loop.regions[0]->ops, is_large_dot))
    return false;
  if (count <= max_unrolled_count && is_axis_of_a_flat_sweep(loop)) return false;
  // A chain of pairwise maxima would not share a tie's derivative equally.
  if (count > 2 && has_float_extremum(Loop(loop))) return false;
  return count <= longest_unrolled(Loop(loop)) &&
         count * unrolled_size(*loop.regions[0]) <= max_unrolled_ops;
}

}  // namespace adjoin::passes

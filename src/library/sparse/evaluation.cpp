#include "library/sparse/evaluation.h"

#include <numeric>

#include "ir/analysis/queries.h"
#include "library/sparse/compressed.h"
#include "passes/lower/choose_dots.h"
#include "passes/lower/lower_dot.h"
#include "passes/optimise/simplify.h"
#include "sparsity/direct/direct.h"

namespace adjoin::library {
namespace {

using sparse::Method;

/// The direct method's code grows with the entries in a row, and past this would be slow to
/// compile.
constexpr std::size_t most_direct_ops = 20000;
/// A product with a small matrix may be one for each instance of a batch, and so have short rows.
constexpr double largest_direct_factor = 2048;

sparsity::Destinations destinations_of(const SparseProblem& problem, const Entries& entries) {
  sparsity::Destinations result{.is_symmetric = problem.is_symmetric};
  sparsity::Pattern& pattern = result.pattern;
  pattern.columns = problem.dependence.pattern.columns;
  pattern.offsets.resize(problem.dependence.pattern.offsets.size());
  for (const std::int32_t row : entries.rows) ++pattern.offsets[row + 1];
  std::partial_sum(pattern.offsets.begin(), pattern.offsets.end(), pattern.offsets.begin());
  pattern.indices.resize(entries.rows.size());
  result.positions.resize(entries.rows.size());
  std::vector<std::int32_t> next = pattern.offsets;
  for (std::int32_t position = 0; position < std::ssize(entries.rows); ++position) {
    const std::int32_t entry = next[entries.rows[position]]++;
    pattern.indices[entry] = entries.columns[position];
    result.positions[entry] = position;
  }
  return result;
}

std::optional<ir::Function> evaluate_directly(const SparseProblem& problem, const Entries& entries,
                                              Method method) {
  // The method needs loops. Unless it was asked for, large products are left to the colours.
  const auto needs_loops = [&](const ir::Op& dot) {
    const auto is_small = [](const ir::Value* x) {
      return ir::estimate_size(x->type) <= largest_direct_factor;
    };
    return method == Method::direct || !passes::suits_blas(dot, passes::Goal::differentiation) ||
           std::ranges::any_of(dot.operands, is_small);
  };
  ir::Function plain = sparsity::unroll_and_inline(problem.function);
  if (contains(*plain.body(), ir::OpCode::dot))
    plain = sparsity::unroll_and_inline(passes::simplify(passes::lower_dots(plain, needs_loops)));
  const std::optional<ir::Function> function = sparsity::differentiate_directly(
      passes::simplify(plain), destinations_of(problem, entries), problem.where);
  return function ? std::optional(passes::simplify(*function)) : std::nullopt;
}

}  // namespace

SparseEvaluation write_evaluation(const SparseProblem& problem,
                                  const sparsity::Compression& compression, const Entries& entries,
                                  Method method) {
  std::optional<ir::Function> direct =
      method == Method::colours ? std::nullopt : evaluate_directly(problem, entries, method);
  if (method == Method::direct && !direct) {
    fail(ErrorKind::value, problem.where,
         "the direct method does not suit this function: it needs loops of constant length that "
         "carry no state, indices that do not depend on the arguments, short rows, and neither "
         "large dots nor custom rules; leave the method out");
  }
  if (direct && method == Method::direct) return {std::move(*direct), Method::direct};
  if (direct && ir::count_ops(*direct->body()) <= most_direct_ops) {
    // A product costs two or three times as much as the function itself.
    const double products = compression.columns.count + compression.rows.count;
    const double by_colours = (2 * (products + 1) * ir::estimate_work(*problem.function.body())) +
                              (4 * static_cast<double>(entries.rows.size()));
    if (ir::estimate_work(*direct->body()) <= by_colours)
      return {std::move(*direct), Method::direct};
  }
  return {evaluate_by_colours(problem, compression, entries), Method::colours};
}

}  // namespace adjoin::library

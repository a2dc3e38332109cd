#include "library/sparse/compressed.h"

#include <algorithm>
#include <limits>

#include "driver/differentiate.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/expr.h"
#include "library/sparse/guard_products.h"
#include "trace/shapes.h"

namespace adjoin::library {
namespace {

using namespace ir;
using sparsity::Colouring;
using sparsity::Compression;
using sparsity::Products;

/// Reverse mode may fail, since a custom forward rule need not be transposable.
bool has_reverse_mode(const SparseProblem& problem) {
  try {
    driver::differentiate_reverse(problem.function, problem.request());
    return true;
  } catch (const TraceError&) {
    return false;
  }
}

/// Where each element is in the concatenation of all the products: the Jacobian-vector products
/// first, and then the vector-Jacobian products.
class Layout {
 public:
  Layout(const SparseProblem& problem, const Compression& compression)
      : problem_(problem),
        compression_(compression),
        rows_(problem.dependence.pattern.rows()),
        columns_(problem.dependence.pattern.columns) {}

  std::int64_t size() const { return by_columns() + (compression_.rows.count * columns_); }

  std::int64_t position(std::int32_t row, std::int32_t column) const {
    const std::vector<std::int32_t>& of_row = compression_.rows.colours;
    const std::vector<std::int32_t>& of_column = compression_.columns.colours;
    if (problem_.is_symmetric) {
      const std::vector<std::int32_t>& colours = of_row.empty() ? of_column : of_row;
      if (colours[row] < colours[column]) std::swap(row, column);
      return (colours[column] * rows_) + row;
    }
    return compression_.is_read_by_row(row, column)
               ? by_columns() + (of_row[row] * columns_) + column
               : (of_column[column] * rows_) + row;
  }

 private:
  std::int64_t by_columns() const { return compression_.columns.count * rows_; }

  const SparseProblem& problem_;
  const Compression& compression_;
  std::int64_t rows_;
  std::int64_t columns_;
};

class Evaluation {
 public:
  Evaluation(const SparseProblem& problem, Builder& builder, const Values& arguments)
      : problem_(problem), builder_(builder), arguments_(arguments) {}

  Value* products_with_columns(const Colouring& colouring) const {
    const Function forward = driver::differentiate_forward(problem_.function, problem_.request());
    return for_each_colour(colouring, arguments_[0]->dtype(), [&](Value* seed) {
      return inline_function(builder_, forward, concat(arguments_, {seed}))[1];
    });
  }

  Value* products_with_rows(const Colouring& colouring) const {
    const autodiff::ReverseDerivative reverse =
        driver::differentiate_reverse(problem_.function, problem_.request());
    const Values results = inline_function(builder_, reverse.forward, arguments_);
    const Values residuals(results.begin() + 1, results.end());
    return for_each_colour(colouring, results[0]->dtype(), [&](Value* seed) {
      return inline_function(builder_, reverse.backward, concat(residuals, {seed}))[0];
    });
  }

 private:
  /// The products of all the colours in one vector, with the element type of the problem's result.
  Value* for_each_colour(const Colouring& colouring, DType seed_type,
                         const std::function<Value*(Value* seed)>& product) const {
    Builder& b = builder_;
    Value* colours = table(b, colouring.colours);
    Value* products = b.tabulate({colouring.count}, [&](const Values& colour) {
      Value* own = b.cast(colour[0], DType::i32);
      return product(b.tabulate(colours->type.dims, [&](const Values& position) -> Value* {
        const Expr is_seeded = equal(Expr(b, b.index(colours, position)), own);
        return select(is_seeded, b.constant(seed_type, 1), b.constant(seed_type, 0));
      }));
    });
    return b.cast(trace::reshape_unchecked(b, products, {trace::product(b, products->type.dims)}),
                  problem_.function.results()[0]->dtype());
  }

  const SparseProblem& problem_;
  Builder& builder_;
  const Values& arguments_;
};

Value* gather(Builder& b, const Values& parts, Value* positions) {
  return b.tabulate(positions->type.dims, [&](const Values& entry) {
    const Expr position(b, b.cast(b.index(positions, entry), DType::i64));
    const auto from_first = [&] { return Values{b.index(parts[0], {position})}; };
    if (parts.size() == 1) return from_first()[0];
    const std::int64_t size = parts[0]->type.dims[0].constant();
    return b.branch(position < size, from_first,
                    [&] { return Values{b.index(parts[1], {position - size})}; })[0];
  });
}

Function guarded(const SparseProblem& problem, Function evaluation) {
  if (!problem.dependence.relies_on_zeros) return evaluation;
  return guard_products(evaluation, Guarded::all_products);
}

}  // namespace

Compression choose_compression(const SparseProblem& problem) {
  const sparsity::Pattern& pattern = problem.dependence.pattern;
  // Forward mode runs the function again for each colour, which would repeat its effects.
  const bool has_effect = has_effects(*problem.function.body());
  if (problem.is_symmetric) {
    Compression compression;
    (has_effect ? compression.rows : compression.columns) = sparsity::colour_symmetric(pattern);
    return compression;
  }
  if (has_effect) return sparsity::compress(pattern, Products::rows);
  const Compression best = sparsity::compress(pattern, Products::either);
  const bool is_possible =
      best.rows.count == 0 || callees(problem.function).empty() || has_reverse_mode(problem);
  return is_possible ? best : sparsity::compress(pattern, Products::columns);
}

Function evaluate_by_colours(const SparseProblem& problem, const Compression& compression,
                             const Entries& entries) {
  const Layout layout(problem, compression);
  if (layout.size() > std::numeric_limits<std::int32_t>::max()) {
    fail(ErrorKind::memory, problem.where,
         "this sparse derivative needs {} colours, whose products have {} elements, and at most "
         "2^31 are possible; give its dense rows or columns a function of their own",
         compression.columns.count + compression.rows.count, layout.size());
  }
  std::vector<std::int32_t> positions(entries.rows.size());
  for (std::size_t k = 0; k < positions.size(); ++k)
    positions[k] = static_cast<std::int32_t>(layout.position(entries.rows[k], entries.columns[k]));

  const auto body = [&](Builder& builder, const Values& arguments) {
    if (positions.empty()) {
      // There are no entries, but the function still runs for its effects.
      return builder.zeros(
          {inline_function(builder, problem.function, arguments)[0]->dtype(), {0}});
    }
    const Evaluation evaluation(problem, builder, arguments);
    Values parts;
    if (compression.columns.count > 0)
      parts.push_back(evaluation.products_with_columns(compression.columns));
    if (compression.rows.count > 0)
      parts.push_back(evaluation.products_with_rows(compression.rows));
    return gather(builder, parts, table(builder, positions));
  };
  return guarded(problem, function_of_arguments(problem, body));
}

}  // namespace adjoin::library

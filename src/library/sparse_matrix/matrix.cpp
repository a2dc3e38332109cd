// Assembling a sparse matrix, and its products.
#include <algorithm>
#include <numeric>

#include "adjoin/control.h"
#include "adjoin/creation.h"
#include "adjoin/elementwise.h"
#include "adjoin/manipulation.h"
#include "library/compose.h"
#include "library/sparse_matrix/layout.h"

namespace adjoin::sparse {
namespace {

using library::X;
using trace::reject;

struct Assembly {
  Pattern pattern;
  /// Of each triplet among the entries.
  std::vector<std::int32_t> places;
};

Assembly assemble(std::int32_t rows, std::int32_t columns, std::span<const std::int32_t> row_of,
                  std::span<const std::int32_t> column_of) {
  if (rows < 0 || columns < 0)
    reject(ErrorKind::shape, "a sparse matrix cannot be {} by {}; give its sizes", rows, columns);
  if (row_of.size() != column_of.size() || !std::in_range<std::int32_t>(row_of.size())) {
    reject(ErrorKind::shape,
           "there are {} row indices and {} column indices; give one of each for each of under "
           "2^31 values",
           row_of.size(), column_of.size());
  }
  for (std::size_t k = 0; k < row_of.size(); ++k) {
    if (row_of[k] >= 0 && row_of[k] < rows && column_of[k] >= 0 && column_of[k] < columns) continue;
    reject(ErrorKind::index, "entry {} is at ({}, {}), outside a matrix of {} by {}; count from 0",
           k, row_of[k], column_of[k], rows, columns);
  }
  const auto place = [&](std::int32_t k) { return std::pair(row_of[k], column_of[k]); };
  std::vector<std::int32_t> order(row_of.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, place);
  Assembly result{{.rows = rows, .columns = columns}, std::vector<std::int32_t>(order.size())};
  Pattern& pattern = result.pattern;
  pattern.offsets.resize(static_cast<std::size_t>(rows) + 1);
  for (std::size_t k = 0; k < order.size(); ++k) {
    if (k == 0 || place(order[k]) != place(order[k - 1])) {
      pattern.row_indices.push_back(row_of[order[k]]);
      pattern.column_indices.push_back(column_of[order[k]]);
      ++pattern.offsets[row_of[order[k]] + 1];
    }
    result.places[order[k]] = static_cast<std::int32_t>(pattern.row_indices.size()) - 1;
  }
  std::partial_sum(pattern.offsets.begin(), pattern.offsets.end(), pattern.offsets.begin());
  return result;
}

Array value_vector(X values, std::size_t count) {
  if (values.ndim() != 1 ||
      (values.size().is_constant() && std::cmp_not_equal(values.size().value(), count))) {
    reject(ErrorKind::shape,
           "a sparse matrix has {} entries, and its values have the shape {}; give a vector with "
           "one for each",
           count, trace::describe(trace::type_of(values).dims));
  }
  return library::with_size(values, 0, count, "the values of a sparse matrix");
}

}  // namespace

Array checked_values(const Matrix& a) { return value_vector(a.values(), a.pattern().nonzeros()); }

Array checked_operand(const Array& x, std::int32_t rows, std::string_view what) {
  if (x.ndim() != 1 && x.ndim() != 2) {
    reject(ErrorKind::shape,
           "{} has the shape {}; give a vector or a matrix, and use vmap for a batch", what,
           trace::describe(trace::type_of(x).dims));
  }
  return library::with_size(x, 0, rows, what);
}

Matrix::Matrix(std::int32_t rows, std::int32_t columns, std::span<const std::int32_t> row_indices,
               std::span<const std::int32_t> column_indices, const Operand& values) {
  Assembly assembly = assemble(rows, columns, row_indices, column_indices);
  const Array given = value_vector(values, row_indices.size());
  layout_ = detail::SparseLayout::of(std::move(assembly.pattern));
  layout_number_ = layout_->number;
  const bool is_in_order = std::ranges::is_sorted(assembly.places) &&
                           pattern().nonzeros() == std::ssize(assembly.places);
  values_ = library::fused([&] {
    const Array floats = asarray(given, library::float_type(given).dtype);
    if (is_in_order) return Array(floats);
    return zeros(pattern().nonzeros(), floats.dtype()).at(array(assembly.places)).add(floats);
  });
}

Matrix::Matrix(const Pattern& pattern, const Operand& values)
    : Matrix(pattern.rows, pattern.columns, pattern.row_indices, pattern.column_indices, values) {}

const Pattern& Matrix::pattern() const { return layout_->pattern; }

Matrix Matrix::with_values(const Operand& values) const {
  Matrix result = *this;
  result.values_ = values;
  result.values_ = checked_values(result);
  return result;
}

Matrix Matrix::transposed(Location where) const {
  detail::note(where);
  return {pattern().columns, pattern().rows, pattern().column_indices, pattern().row_indices,
          values_};
}

Array Matrix::diagonal(Location where) const {
  detail::note(where);
  const Pattern& own = pattern();
  std::vector<std::int32_t> places(std::min(own.rows, own.columns), own.nonzeros());
  for (std::int32_t k = 0; k < own.nonzeros(); ++k) {
    if (own.row_indices[k] == own.column_indices[k]) places[own.row_indices[k]] = k;
  }
  return checked_values(*this).at(array(places)).get(0);
}

Array Matrix::to_dense(Location where) const {
  detail::note(where);
  return zeros({pattern().rows, pattern().columns}, values_.dtype())
      .at(layout_->rows, layout_->columns)
      .set(checked_values(*this));
}

Array matmul(const Matrix& a, const Operand& x) {
  const detail::SparseLayout& layout = *a.layout();
  return library::fused([&] {
    const Array values = checked_values(a);
    const Array right =
        checked_operand(x, layout.pattern.columns, "the dense factor of a sparse product");
    if (layout.pattern.nonzeros() == 0) {
      std::vector<Size> shape = library::sizes_of(right);
      shape[0] = layout.pattern.rows;
      return zeros(shape, trace::common_type({values, right}).dtype);
    }
    return tabulate(layout.pattern.rows, [&](X row) {
      const Array first = astype(layout.offsets(row), DType::i64);
      const auto term = [&](X k) { return values(first + k) * right(layout.columns(first + k)); };
      return sum(tabulate(layout.offsets(row + 1) - first, term), 0);
    });
  });
}

Array matmul(const Operand& x, const Matrix& a) {
  return transpose(matmul(a.transposed(), transpose(x)));
}

}  // namespace adjoin::sparse

// Sparse derivatives and matrices as Eigen's sparse matrices. adjoin.h leaves this header out.
#pragma once

#include <Eigen/SparseCore>

#include "adjoin/creation.h"
#include "adjoin/sparse.h"
#include "adjoin/sparse_matrix.h"

namespace adjoin::sparse {

template <Format format, RealElement T = double>
using EigenMap = Eigen::Map<const Eigen::SparseMatrix<
    T, format == Format::csr ? Eigen::RowMajor : Eigen::ColMajor, std::int32_t>>;

/// Eigen's view of a pattern, which must have this format, and its values. Nothing is copied, so
/// both must outlive it.
template <Format format, RealElement T = double>
EigenMap<format, T> as_eigen(const Pattern& pattern, const Array& values,
                             Location where = Location::current()) {
  if (pattern.format != format) {
    throw ValueError(where,
                     "as_eigen was asked for the other format than the pattern has; name the same "
                     "one here as in the options of jacobian or hessian");
  }
  const std::span<const T> elements = values.data<T>(where);
  if (values.ndim(where) != 1 || std::ssize(elements) != pattern.nonzeros()) {
    throw ShapeError(where,
                     "as_eigen takes a vector with a value for each entry of the pattern; pass "
                     "what the same derivative returned");
  }
  return {pattern.rows,           pattern.columns,          pattern.nonzeros(),
          pattern.offsets.data(), pattern.indices().data(), elements.data()};
}

/// The map would outlive its values.
template <Format format, RealElement T = double>
void as_eigen(const Pattern& pattern, const Array&& values) = delete;

/// A copy of Eigen's matrix.
template <Element T, int order>
Matrix from_eigen(const Eigen::SparseMatrix<T, order>& matrix,
                  Location where = Location::current()) {
  std::vector<std::int32_t> rows;
  std::vector<std::int32_t> columns;
  std::vector<T> values;
  for (Eigen::Index line = 0; line < matrix.outerSize(); ++line) {
    for (typename Eigen::SparseMatrix<T, order>::InnerIterator entry(matrix, line); entry;
         ++entry) {
      rows.push_back(static_cast<std::int32_t>(entry.row()));
      columns.push_back(static_cast<std::int32_t>(entry.col()));
      values.push_back(entry.value());
    }
  }
  return {static_cast<std::int32_t>(matrix.rows()), static_cast<std::int32_t>(matrix.cols()), rows,
          columns, Operand(array(values, where), where)};
}

}  // namespace adjoin::sparse

// Sparse derivatives as Eigen's sparse matrices. adjoin.h leaves this header out.
#pragma once

#include <Eigen/SparseCore>

#include "adjoin/sparse.h"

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

}  // namespace adjoin::sparse

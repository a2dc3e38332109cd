// Eigen's dense types as arrays, and arrays as Eigen's maps. adjoin.h leaves this header out.
#pragma once

#include <Eigen/Core>

#include "adjoin/creation.h"

namespace adjoin {

namespace detail {

/// A matrix or array of Eigen's, or a map, block or transpose of one: anything with an address.
template <class T>
concept EigenStorage = std::is_base_of_v<Eigen::DenseBase<T>, T> && Element<typename T::Scalar> &&
                       ((T::Flags & Eigen::DirectAccessBit) != 0);

}  // namespace detail

/// An array over Eigen's elements, which must outlive it. It has rank 1 for a type that is a vector
/// at compile time, and otherwise rank 2.
template <class M>
  requires detail::EigenStorage<std::remove_cvref_t<M>>
Array view(M&& matrix, Location where = Location::current()) {
  using Type = std::remove_cvref_t<M>;
  static_assert(std::is_reference_v<M> || !std::is_same_v<Type, typename Type::PlainObject>,
                "the view would outlive this temporary matrix; give the matrix a name");
  if constexpr (Type::IsVectorAtCompileTime) {
    return adjoin::view(matrix.data(), Shape(matrix.size()), {matrix.innerStride()}, where);
  } else {
    return adjoin::view(matrix.data(), {matrix.rows(), matrix.cols()},
                        {matrix.rowStride(), matrix.colStride()}, where);
  }
}

template <Element T>
using EigenMatrixMap =
    Eigen::Map<const Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;
template <Element T>
using EigenVectorMap = Eigen::Map<const Eigen::Matrix<T, Eigen::Dynamic, 1>>;

/// Eigen's view of an array of rank 2, whose element type is `T`. The array must outlive it.
template <Element T = double>
EigenMatrixMap<T> as_eigen_matrix(const Array& x, Location where = Location::current()) {
  if (x.ndim(where) != 2) {
    throw ShapeError(where, "as_eigen_matrix takes an array of rank 2; reshape it");
  }
  return {x.data<T>(where).data(), x.shape(0, where).value(where), x.shape(1, where).value(where)};
}

/// The same for rank 1.
template <Element T = double>
EigenVectorMap<T> as_eigen_vector(const Array& x, Location where = Location::current()) {
  if (x.ndim(where) != 1) {
    throw ShapeError(where, "as_eigen_vector takes an array of rank 1; use aj::ravel");
  }
  return {x.data<T>(where).data(), x.size(where).value(where)};
}

/// The map would outlive its elements.
template <Element T = double>
void as_eigen_matrix(const Array&&) = delete;
template <Element T = double>
void as_eigen_vector(const Array&&) = delete;

}  // namespace adjoin

// Eigen's dense types as arrays and as trees, arrays as Eigen's maps, and `Scalar` as Eigen's
// scalar type. adjoin.h leaves this header out.
#pragma once

#include <Eigen/Core>

#include "adjoin/creation.h"
#include "adjoin/detail/eigen_algorithms.h"
#include "adjoin/detail/eigen_functions.h"
#include "adjoin/detail/eigen_solvers.h"
#include "adjoin/detail/eigen_spectral.h"
#include "adjoin/detail/eigen_trees.h"

namespace adjoin {

namespace detail {

/// An Eigen matrix or array, or a map, block or transpose of one: anything with elements in memory.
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

/// An f64 array with a copy of the elements, which are `Scalar`s or floats. Its rank is as in
/// `view`.
template <detail::EigenOfFloats M>
Array from_eigen(const M& matrix) {
  return detail::Packing<detail::Lifted<M>>::pack(detail::lift(matrix));
}

/// The elements of an array, traced or not, as `M`: a matrix or vector of `Scalar`s.
template <detail::EigenOfScalars M>
M to_eigen(const Operand& x) {
  return detail::Packing<M>::unpack(x);
}

/// `select` for whole matrices of one size, whose scalar type may be `Scalar` or a number.
template <class Condition, class A, class B>
  requires std::same_as<Condition, bool> || std::same_as<Condition, Comparison>
typename A::PlainObject select(const Condition& condition, const Eigen::DenseBase<A>& if_true,
                               const Eigen::DenseBase<B>& if_false,
                               Location where = Location::current()) {
  if (if_true.rows() != if_false.rows() || if_true.cols() != if_false.cols()) {
    throw ShapeError(where, "the two sides of select differ in size; give them one size");
  }
  typename A::PlainObject result = if_true;
  const typename A::PlainObject other = if_false;
  for (Eigen::Index k = 0; k < result.size(); ++k) {
    result(k) = adjoin::select(condition, result(k), other(k));
  }
  return result;
}

}  // namespace adjoin

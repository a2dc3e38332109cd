// The routines that LAPACK and BLAS provide. routines.cpp has their signatures.
#pragma once

#include "kernels/routines.h"

namespace adjoin::kernels {

/// For float and double.
template <class T>
struct Lapack {
  /// (L and U packed, the row that each row was swapped with) from a
  static RoutineStatus lu(const RoutineArguments& arguments);
  /// x from (those two, b). Takes `transposed_matrix`.
  static RoutineStatus lu_solve(const RoutineArguments& arguments);
  /// x from (a, b). Takes both flags.
  static RoutineStatus triangular_solve(const RoutineArguments& arguments);
  /// The lower factor, with anything above it, from the lower triangle of a.
  static RoutineStatus cholesky(const RoutineArguments& arguments);
  /// (q, r) from a. They are reduced or complete as their sizes say, here and in `svd`.
  static RoutineStatus qr(const RoutineArguments& arguments);
  /// (eigenvalues, eigenvectors) from the lower triangle of a
  static RoutineStatus eigh(const RoutineArguments& arguments);
  static RoutineStatus eigvalsh(const RoutineArguments& arguments);
  /// (u, s, vh) from a
  static RoutineStatus svd(const RoutineArguments& arguments);
  static RoutineStatus svdvals(const RoutineArguments& arguments);
};

extern template struct Lapack<float>;
extern template struct Lapack<double>;

}  // namespace adjoin::kernels

// The routines that LAPACK and BLAS provide. routines.cpp has their signatures.
#pragma once

#include "kernels/routines.h"

namespace adjoin::kernels {

/// For float and double.
template <class T>
struct Lapack {
  /// Factorises a into L and U, packed in one matrix, and gives the row that each row was swapped
  /// with.
  static RoutineStatus lu(const RoutineArguments& arguments);
  /// Solves a x = b, from the two results of `lu` and b. Takes the flag `transposed_matrix`.
  static RoutineStatus lu_solve(const RoutineArguments& arguments);
  /// Solves a x = b for a triangular a. Takes `transposed_matrix` and `upper_triangle`.
  static RoutineStatus triangular_solve(const RoutineArguments& arguments);
  /// Reads the lower triangle of a, and gives the lower factor. Its upper triangle is unspecified.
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

// LAPACK's routines with complex operands or results, whose parts lie along a last axis of size 2.
// routines.cpp has their signatures. Complex systems are solved as real ones, and need none.
#pragma once

#include "kernels/routines.h"

namespace adjoin::kernels {

/// For parts of float and double. The results are those of `Lapack<T>`.
template <class T>
struct ComplexLapack {
  /// The matrix need not be square.
  static RoutineStatus lu(const RoutineArguments& arguments);
  static RoutineStatus qr(const RoutineArguments& arguments);
  static RoutineStatus eigh(const RoutineArguments& arguments);
  static RoutineStatus svd(const RoutineArguments& arguments);
  /// (t, z) with a = z t z^H, for a triangular t and a unitary z
  static RoutineStatus schur(const RoutineArguments& arguments);
  /// (eigenvalues, eigenvectors), in no order and of any length
  static RoutineStatus eig(const RoutineArguments& arguments);
  static RoutineStatus eig_of_real(const RoutineArguments& arguments);
};

extern template struct ComplexLapack<float>;
extern template struct ComplexLapack<double>;

}  // namespace adjoin::kernels

// What the linear algebra functions share. Each is written for one matrix, and mapped over a batch.
#pragma once

#include "adjoin/complex.h"
#include "adjoin/control.h"
#include "adjoin/creation.h"
#include "adjoin/elementwise.h"
#include "adjoin/indexing.h"
#include "adjoin/linalg.h"
#include "library/primitives.h"
#include "support/non_finite.h"

namespace adjoin::linalg {

using library::FunctionRef;
using library::Leaves;
using X = const Array&;

/// Up to these constant sizes a matrix is held in scalars, and LAPACK is not called.
inline constexpr int max_unrolled_side = 8;
/// For QR, whole inverses and cofactors, whose code grows faster.
inline constexpr int max_unrolled_dense_side = 6;
inline constexpr int max_unrolled_spectral_side = 4;
/// Whether it is real, and every size is a constant from 1 to `limit`.
bool is_small(X a, int limit = max_unrolled_side);

/// `a`, with its last two sizes made the same. Throws ShapeError if they cannot be.
Array as_square(X a, std::string_view name);

/// Applies `f` to each matrix of the operands, as f32 or f64. Float and complex results get the
/// operands' precision.
Leaves each_matrix(std::string_view name, const Leaves& operands,
                   FunctionRef<Leaves(const Leaves&)> f);
Leaves each_matrix(std::string_view name, X a, FunctionRef<Leaves(X)> f);

/// `solver(a, b)` for each matrix `a`, where `b` has as many rows and may be one vector.
Array each_system(std::string_view name, X a, X b, FunctionRef<Array(X a, X b)> solver);

Array identity_like(X square);
/// The conjugate transpose.
Array adjoint(X a);
/// The real matrix that does to vectors of (real, imaginary) pairs what the complex `a` does.
Array embedded(X a);
/// The rows of a complex matrix as such pairs of rows, and the reverse.
Array embedded_columns(X b);
Array from_embedded_columns(X pairs, const Size& rows);
/// The complex matrix of which `a` is the embedding.
Array from_embedded(X a, const Size& rows, const Size& columns);
/// For each complex column, the factor that makes its first large element real and positive. It
/// settles the phase of an eigenvector, and so gives that vector a derivative.
Array settling_phases(X columns);
/// `call_routine` on matrices that are given and returned row by row, and not as LAPACK has them.
Leaves call_by_rows(const std::string& name, X a, std::vector<library::ResultLike> results);
/// The x with (t + shift I) x = b in its first `count` elements, and zeros after them, for an upper
/// triangular t. Where a pivot and its remainder are both zero, so is x. A remainder
/// up to `noise` counts as zero if it is above the pivot's square.
Array back_substitute(X t, X shift, X b, const Size& count, const std::optional<Array>& noise = {});
/// The square root of the real symmetric `a`. Its derivative needs none of the eigenvectors'.
Array root_from_eigh(X a, const Eigh& parts);
/// (a + a^H) / 2.
Array symmetrised(X a);
double epsilon(X a);

}  // namespace adjoin::linalg

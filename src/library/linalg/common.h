// What the linear algebra functions share. Each is written for one matrix, and mapped over a batch.
#pragma once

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
/// Whether every size is a constant from 1 to `limit`.
bool is_small(X a, int limit = max_unrolled_side);

/// `a`, with its last two sizes made the same. Throws ShapeError if they cannot be.
Array as_square(X a, std::string_view name);

/// Applies `f` to each matrix of the operands, as f32 or f64. Float results get the operands' type.
Leaves each_matrix(std::string_view name, const Leaves& operands,
                   FunctionRef<Leaves(const Leaves&)> f);
Leaves each_matrix(std::string_view name, X a, FunctionRef<Leaves(X)> f);

/// `solver(a, b)` for each matrix `a`, where `b` has as many rows and may be one vector.
Array each_system(std::string_view name, X a, X b, FunctionRef<Array(X a, X b)> solver);

Array identity_like(X square);
/// (a + a^T) / 2.
Array symmetrised(X a);
double epsilon(X a);

}  // namespace adjoin::linalg

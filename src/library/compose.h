// Tools for writing array functions in terms of other array functions.
#pragma once

#include "adjoin/indexing.h"
#include "adjoin/reductions.h"
#include "library/common.h"

namespace adjoin::library {

using detail::FunctionRef;
using detail::Leaves;
using X = const Array&;

/// Calls `f`. Outside any transform, its ops are traced and run as one program, not one at a time.
Array fused(FunctionRef<Array()> f);
Leaves fused_all(FunctionRef<Leaves()> f);
/// `f()`, for a trace that is to be run just as it is.
Leaves as_if_running_at_once(FunctionRef<Leaves()> f);
/// Whether one of these three began the current trace, so that nothing can differentiate it.
bool is_running_at_once();

/// `f()`, which may use no traced array but `x`. If `x` is concrete it runs now, even within a
/// trace, so that sizes that depend on its elements are constants.
Leaves concretely_if_possible(const Array& x, FunctionRef<Leaves()> f);

/// `f` of the real parts and of the imaginary parts, for an `f` that is linear over the reals. The
/// operands are first promoted to one complex type.
Array on_parts(const Array& z, FunctionRef<Array(const Array&)> f);
Array on_parts(const Leaves& operands, FunctionRef<Array(const Leaves&)> f);
/// For an `f` that combines each part with a real array. `z` is first promoted with that, since
/// weak parts would take its type even if it were a half.
Array on_parts(const Array& z, const Array& partner, FunctionRef<Array(const Array&)> f);

/// `f` as one program on floats, rounded once if the operands are halves. Errors name `function`.
Array on_floats(std::string_view function, const Leaves& operands,
                FunctionRef<Array(const Leaves&)> f);
/// The same for an `f` of scalars, which is applied to each element of the broadcast operands.
Array each_float(std::string_view function, const Leaves& operands,
                 FunctionRef<Array(const Leaves&)> f);

/// `x` indexed along one axis.
Array along(const Array& x, int axis, const Index& index);
/// `f` of each vector along some axes, which are flattened. It gives an array of any shape, whose
/// axes come first in the result.
Array reduce_vectors(const Array& x, const Axes& axes, KeepDims keep,
                     FunctionRef<Array(const Array&)> f);
/// How many elements a reduction over these axes combines.
Size reduced_count(const Array& x, const Axes& axes);

/// The weak integers 0, 1, ..., count - 1.
Array iota(const Size& count);
/// Tabulates `f(indices)` over a shape, with one array for each result of `f`.
Leaves tabulate_shape(const Shape& shape, FunctionRef<Leaves(const Leaves&)> f);

/// Applies `f` to the last `rank` axes of the operands. The axes before those broadcast.
Leaves map_batch(std::string_view name, const Leaves& operands, int rank,
                 FunctionRef<Leaves(const Leaves&)> f);

/// `x`, with a check that its axis has this size, made now or at run time. Errors name `what`.
Array with_size(const Array& x, int axis, const Size& size, std::string_view what);
/// The scalar `x`, made to depend on a check of `holds`, so that any use of it keeps the check. The
/// check throws ValueError.
Array checked(const Array& x, const Array& holds, std::string_view message);

std::vector<Size> sizes_of(const Array& x);
/// Whether two sizes are known to be equal before anything runs.
bool are_same(const Size& a, const Size& b);
Size smaller(const Size& a, const Size& b);
Size larger(const Size& a, const Size& b);
/// a * b + c, rounded once. They are floats of one type.
Array fused_multiply_add(const Array& a, const Array& b, const Array& c);

/// `x(i)`, for a vector and an i64 scalar that is known to be in range.
Array unchecked(const Array& x, const Array& i);
/// The same bits as another type of that width. It has no derivative.
Array bitcast(const Array& x, DType dtype);
/// The signed integer type of the same width.
DType signed_bits(DType dtype);
/// sqrt(x), with slope 0 at 0.
Array sqrt_flat_at_zero(const Array& x);

}  // namespace adjoin::library

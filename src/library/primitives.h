// For functions whose derivative is not that of the steps that compute them.
#pragma once

#include "library/compose.h"

namespace adjoin::library {

/// The outputs' tangents, linear in the inputs' `tangents`. It may capture no traced array.
using TangentRule =
    FunctionRef<Leaves(const Leaves& inputs, const Leaves& outputs, const Leaves& tangents)>;

/// `value(inputs)`, with the derivative that `rule` gives, in both modes and to any order.
///
/// The value is traced inline, and the rule is attached to an identity function on the outputs. So
/// a derivative reuses the outputs, and the identity disappears when it is inlined.
Leaves with_derivative(const Leaves& inputs, FunctionRef<Leaves(const Leaves&)> value,
                       TangentRule rule);

using UnaryRule = FunctionRef<Array(const Array& input, const Array& output, const Array& tangent)>;
Array with_derivative(const Array& input, FunctionRef<Array(const Array&)> value, UnaryRule rule);

/// `value`, with the derivatives of `x`, which differs from it by a constant or by rounding.
Array with_value(const Array& x, const Array& value);
/// `x`, whose derivatives are NaN where the condition holds, unless they are masked.
Array singular(const Array& x, const Array& condition,
               ir::Singularity kind = ir::Singularity::both_modes);

/// `f(inputs)` on scalars, with slopes that are each found in forward mode. Reverse mode then needs
/// no tape for the loops in `f`, and keeps its lanes.
Array with_forward_slopes(const Leaves& inputs, FunctionRef<Array(const Leaves&)> f);
/// The slope of `f`, a function of scalars, in input `k`.
Array slope_in(const Leaves& inputs, std::size_t k, FunctionRef<Array(const Leaves&)> f);

// For derivative rules, in which a zero may mark a masked element. A zero in a guarded operand
// gives zero even if the other is inf or NaN.
Array guarded_product(const Array& a, const Array& b, ir::Guards guards);
Array guarded_quotient(const Array& a, const Array& b, bool is_guarded);
/// The same for a product of two matrices.
Array guarded_matmul(const Array& a, const Array& b, ir::Guards guards);

struct ResultLike {
  DType dtype;
  Shape shape;
};
/// Calls one of kernels/routines.h. No derivative may reach the operands. Complex arrays are
/// interleaved for it.
Leaves call_routine(const std::string& name, const Leaves& operands,
                    const std::vector<ResultLike>& results, std::int64_t flags = 0);

}  // namespace adjoin::library

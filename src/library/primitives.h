// For functions whose derivative is not that of the steps that compute them.
#pragma once

#include "library/compose.h"

namespace adjoin::library {

/// The outputs' tangents, linear in the inputs' `tangents`. It may capture no traced array.
using TangentRule =
    FunctionRef<Leaves(const Leaves& inputs, const Leaves& outputs, const Leaves& tangents)>;

/// `value(inputs)`, with the derivative that `rule` gives, in both modes and to any order.
///
/// The value is computed in the caller's own code. Only an identity function on the outputs carries
/// the rule, so a derivative reuses them, and nothing is left of it once the code is inlined.
Leaves with_derivative(const Leaves& inputs, FunctionRef<Leaves(const Leaves&)> value,
                       TangentRule rule);

using UnaryRule = FunctionRef<Array(const Array& input, const Array& output, const Array& tangent)>;
Array with_derivative(const Array& input, FunctionRef<Array(const Array&)> value, UnaryRule rule);

/// a * b for arrays of one shape, where 0 * NaN is NaN in every derivative too. Elsewhere a tangent
/// of zero may cancel a NaN, which is wrong where the NaN stands for the other half of a 0 / 0.
Array unguarded_product(const Array& a, const Array& b);

struct ResultLike {
  DType dtype;
  Shape shape;
};
/// Calls one of runtime/routines.h. No derivative may reach the operands.
Leaves call_routine(const std::string& name, const Leaves& operands,
                    const std::vector<ResultLike>& results, std::int64_t flags = 0);

}  // namespace adjoin::library

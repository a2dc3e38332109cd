// What the array functions share.
#pragma once

#include "adjoin/array.h"
#include "trace/shapes.h"
#include "trace/tracer.h"

namespace adjoin::library {

using trace::ElementType;
using trace::is_complex;
using trace::reject;
using trace::require_real;
using trace::Trace;

/// `x` converted to `type`, which also says whether it is weak.
Array convert(const Array& x, ElementType type);

/// The type of a sum or product.
ElementType total_type(const Array& x);
ElementType float_type(const Array& x);
/// `x` in the type that a result of type `result` is computed in, which is f32 for a 16-bit float.
Array widened(const Array& x, ElementType result);

/// For each of `rank` axes, whether it is among `axes`. Throws if one is out of range or repeated.
std::vector<bool> axis_mask(const Axes& axes, std::size_t rank);

/// Throws, naming `function`, unless `x` is a scalar.
void require_scalar(const Array& x, std::string_view function);
void require_rank(const Array& x, int rank, std::string_view function);
void require_matrices(const Array& x, std::string_view function);
/// Throws TypeError, naming `function`, if an operand is complex.
void require_order(std::string_view function, const detail::Leaves& operands);
void require_integers(const Array& x, std::string_view what);

/// Emits `rearrange(builder, x)`, whose result has the element type of `x`. For a complex array it
/// is applied to each part.
Array rearranged(const Array& x,
                 detail::FunctionRef<ir::Value*(ir::Builder&, ir::Value*)> rearrange);

/// A `for` without outputs, nested once for each size, that carries `state` through `body`.
using NestBody =
    detail::FunctionRef<ir::Values(const ir::Values& indices, const ir::Values& state)>;
ir::Values loop_nest(ir::Builder& builder, std::span<const ir::Dim> dims, const ir::Values& state,
                     NestBody body, const ir::Values& outer_indices = {});

}  // namespace adjoin::library

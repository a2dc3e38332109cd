// What NumPy's everyday functions share.
#pragma once

#include "adjoin/complex.h"
#include "adjoin/control.h"
#include "adjoin/creation.h"
#include "adjoin/elementwise.h"
#include "adjoin/manipulation.h"
#include "adjoin/positions.h"
#include "adjoin/sorting.h"
#include "adjoin/statistics.h"
#include "library/primitives.h"
#include "support/non_finite.h"

namespace adjoin {

using library::along;
using library::are_same;
using library::checked;
using library::ElementType;
using library::fused;
using library::fused_all;
using library::iota;
using library::Leaves;
using library::reject;
using library::sizes_of;
using library::widened;
using library::with_size;
using library::X;

namespace library {

/// `x`, made to depend on a check of the scalar `holds`, which throws ValueError.
Array validated(X x, X holds, std::string_view message);
/// `concretely_if_possible` for an `f` that uses several arrays.
Leaves concretely(const Leaves& used, FunctionRef<Leaves()> f);
std::pair<Array, Array> fused_pair(FunctionRef<std::pair<Array, Array>()> f);

/// `values` in the type of `x`. Throws TypeError if that would drop fractions or imaginary parts.
Array stored_as(X values, X x, std::string_view function);
/// The common type, or f64 for integers, whose digits a narrower float might not hold.
ElementType inexact_type(const Leaves& operands);
/// Integers or bools as i64, where a u64 that is too large stays out of range.
Array as_positions(X x, std::string_view what);
/// Positions from 0 to `size` - 1. With `raise`, any other throws a ValueError with `message`.
Array in_range(X positions, const Size& size, IndexMode mode, std::string_view message);

/// `x`, with leading axes of size 1 if it has fewer than `rank`.
Array with_leading_axes(Array x, int rank);
/// A vector as axis `axis` of an array whose other sizes are 1.
Array as_axis(X vector, int axis, int rank);
/// The axes that are named, in that order and counted from the first.
std::vector<int> axis_list(const Axes& axes, int rank);
/// `x.at` along one axis.
Selection at_axis(X x, int axis, const Index& index);

/// The largest power of two that is at most `x`, kept within the normal numbers. Dividing by it
/// brings f32 or f64 numbers into range without rounding them. It has no derivative.
Array leading_power(X x);

}  // namespace library
}  // namespace adjoin

// Spreads, medians and running totals.
#pragma once

#include <optional>

#include "adjoin/reductions.h"

namespace adjoin {

/// The squared deviations from the mean, summed and divided by their number minus `correction`. NaN
/// if that is not positive.
Array var(const Operand& x, const Axes& axes = {}, KeepDims keep = KeepDims::no,
          double correction = 0);
/// The square root of `var`, with slope 0 at 0.
Array std(const Operand& x, const Axes& axes = {}, KeepDims keep = KeepDims::no,
          double correction = 0);
/// NaN if there is a NaN, or no element.
Array median(const Operand& x, const Axes& axes = {}, KeepDims keep = KeepDims::no);
/// How many elements are not zero.
Array count_nonzero(const Operand& x, const Axes& axes = {}, KeepDims keep = KeepDims::no);

/// Whether a running total starts with the total of no elements, such as 0 for a sum.
enum class IncludeInitial : bool { no, yes };
inline constexpr IncludeInitial include_initial = IncludeInitial::yes;

/// `axis` may be left out only for a vector. The types are those of `sum`.
Array cumulative_sum(const Operand& x, std::optional<int> axis = {},
                     IncludeInitial initial = IncludeInitial::no);
/// As `cumulative_sum`, for running products.
Array cumulative_prod(const Operand& x, std::optional<int> axis = {},
                      IncludeInitial initial = IncludeInitial::no);
/// The same, but without an axis they run along the flattened array.
Array cumsum(const Operand& x, std::optional<int> axis = {});
/// As `cumsum`, for running products.
Array cumprod(const Operand& x, std::optional<int> axis = {});

}  // namespace adjoin

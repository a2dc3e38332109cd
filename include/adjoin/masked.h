// Reductions that leave elements out: those that a mask does not select, or those that are NaN.
// What is left out contributes exactly zero to derivatives, whatever its value.
#pragma once

#include <optional>
#include <utility>

#include "adjoin/reductions.h"

namespace adjoin {

/// NumPy's `where=`. `mask` is a bool array that broadcasts to the shape of `x`.
namespace masked {

Array sum(const Operand& x, const Operand& mask, const Axes& axes = {},
          KeepDims keep = KeepDims::no);
Array prod(const Operand& x, const Operand& mask, const Axes& axes = {},
           KeepDims keep = KeepDims::no);
Array mean(const Operand& x, const Operand& mask, const Axes& axes = {},
           KeepDims keep = KeepDims::no);
Array var(const Operand& x, const Operand& mask, const Axes& axes = {},
          KeepDims keep = KeepDims::no, double correction = 0);
Array std(const Operand& x, const Operand& mask, const Axes& axes = {},
          KeepDims keep = KeepDims::no, double correction = 0);
/// The scalar `initial` takes part too, so there is a result where nothing is selected.
Array max(const Operand& x, const Operand& mask, const Operand& initial, const Axes& axes = {},
          KeepDims keep = KeepDims::no);
Array min(const Operand& x, const Operand& mask, const Operand& initial, const Axes& axes = {},
          KeepDims keep = KeepDims::no);
Array any(const Operand& x, const Operand& mask, const Axes& axes = {},
          KeepDims keep = KeepDims::no);
Array all(const Operand& x, const Operand& mask, const Axes& axes = {},
          KeepDims keep = KeepDims::no);
Array logsumexp(const Operand& x, const Operand& mask, const Axes& axes = {},
                KeepDims keep = KeepDims::no);

}  // namespace masked

/// log(sum(weights * exp(x))), without overflow. A weight of zero hides even an infinite `x`.
Array weighted_logsumexp(const Operand& x, const Operand& weights, const Axes& axes = {},
                         KeepDims keep = KeepDims::no, const std::optional<Array>& mask = {});
/// The logarithm of that sum's magnitude, and its sign.
std::pair<Array, Array> signed_logsumexp(const Operand& x, const Operand& weights,
                                         const Axes& axes = {}, KeepDims keep = KeepDims::no,
                                         const std::optional<Array>& mask = {});

/// `sum`, with NaN left out.
Array nansum(const Operand& x, const Axes& axes = {}, KeepDims keep = KeepDims::no,
             const std::optional<Array>& mask = {});
/// `prod`, with NaN left out.
Array nanprod(const Operand& x, const Axes& axes = {}, KeepDims keep = KeepDims::no,
              const std::optional<Array>& mask = {});
/// These five give NaN where every element is NaN.
Array nanmean(const Operand& x, const Axes& axes = {}, KeepDims keep = KeepDims::no,
              const std::optional<Array>& mask = {});
/// `var`, with NaN left out.
Array nanvar(const Operand& x, const Axes& axes = {}, KeepDims keep = KeepDims::no,
             double correction = 0, const std::optional<Array>& mask = {});
/// `std`, with NaN left out.
Array nanstd(const Operand& x, const Axes& axes = {}, KeepDims keep = KeepDims::no,
             double correction = 0, const std::optional<Array>& mask = {});
/// `max`, with NaN left out.
Array nanmax(const Operand& x, const Axes& axes = {}, KeepDims keep = KeepDims::no);
/// `min`, with NaN left out.
Array nanmin(const Operand& x, const Axes& axes = {}, KeepDims keep = KeepDims::no);
/// Where every element is NaN, these two throw ValueError.
Array nanargmax(const Operand& x, std::optional<int> axis = {}, KeepDims keep = KeepDims::no);
/// `argmin`, with NaN left out.
Array nanargmin(const Operand& x, std::optional<int> axis = {}, KeepDims keep = KeepDims::no);
/// `cumsum`, with NaN left out.
Array nancumsum(const Operand& x, std::optional<int> axis = {});
/// `cumprod`, with NaN left out.
Array nancumprod(const Operand& x, std::optional<int> axis = {});

}  // namespace adjoin

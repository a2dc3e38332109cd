// Functions that combine elements along axes: `sum(x)`, `sum(x, 0)`, `sum(x, {0, 2}, keepdims)`.
#pragma once

#include <optional>

#include "adjoin/array.h"

namespace adjoin {

/// Whether the reduced axes stay, with size 1.
enum class KeepDims : bool { no, yes };
inline constexpr KeepDims keepdims = KeepDims::yes;

/// Bool and narrow integers are widened to 64 bits, here and in `prod`.
Array sum(const Operand& x, const Axes& axes = {}, KeepDims keep = KeepDims::no);
/// The product of the elements.
Array prod(const Operand& x, const Axes& axes = {}, KeepDims keep = KeepDims::no);
/// The arithmetic mean.
Array mean(const Operand& x, const Axes& axes = {}, KeepDims keep = KeepDims::no);
/// Ties share the derivative equally, and an empty axis is an error, here and in `min`.
Array max(const Operand& x, const Axes& axes = {}, KeepDims keep = KeepDims::no);
/// The smallest element.
Array min(const Operand& x, const Axes& axes = {}, KeepDims keep = KeepDims::no);
/// Whether any element is not zero.
Array any(const Operand& x, const Axes& axes = {}, KeepDims keep = KeepDims::no);
/// Whether no element is zero.
Array all(const Operand& x, const Axes& axes = {}, KeepDims keep = KeepDims::no);
/// log(sum(exp(x))), without overflow.
Array logsumexp(const Operand& x, const Axes& axes = {}, KeepDims keep = KeepDims::no);
/// The Euclidean norm, with slope 0 at 0.
Array norm(const Operand& x, const Axes& axes = {}, KeepDims keep = KeepDims::no);

/// The first position of the extreme, or of a NaN. Without an axis, in the flattened array.
Array argmax(const Operand& x, std::optional<int> axis = {}, KeepDims keep = KeepDims::no);
/// As `argmax`, for the smallest.
Array argmin(const Operand& x, std::optional<int> axis = {}, KeepDims keep = KeepDims::no);

}  // namespace adjoin

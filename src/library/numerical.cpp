#include "adjoin/numerical.h"

#include "adjoin/control.h"
#include "adjoin/creation.h"
#include "adjoin/data_types.h"
#include "adjoin/elementwise.h"
#include "adjoin/indexing.h"
#include "adjoin/manipulation.h"
#include "adjoin/reductions.h"
#include "adjoin/sorting.h"
#include "library/compose.h"
#include "support/non_finite.h"

namespace adjoin {
namespace {

using library::ElementType;
using library::fused;
using library::Leaves;
using library::reject;

/// Up to this many coefficients, Horner's rule is unrolled, so that it fuses with the code around
/// it.
constexpr std::int64_t max_unrolled_coefficients = 32;

/// x[..., 1:] and x[..., :-1]. They share one `Size`, so tracing knows that their shapes are equal.
std::pair<Array, Array> neighbours(const Array& x) {
  const Size count = maximum(x.shape(-1) - 1, 0);
  const Size second = minimum(x.shape(-1), 1);
  return {x(ellipsis, window(second, count)), x(ellipsis, window(0, count))};
}

/// 0.5 where b - a would overflow, and otherwise 1.
Array scale_for_difference(const Array& a, const Array& b) { return where(isinf(b - a), 0.5, 1.0); }

/// (x - low) / (high - low). If one end is infinite, a finite `x` counts as being at the other end.
Array fraction_between(const Array& x, const Array& low, const Array& high, const Array& is_level) {
  const Array scale = scale_for_difference(low, high);
  const Array start = low * scale;
  const Array finite = ((x * scale) - start) / where(high == low, 1, (high * scale) - start);
  const Array is_at_high = (x == high) | (isinf(low) & (x != low));
  const Array is_adrift = isinf(low) & isinf(high) & isfinite(x) & !is_level;
  const Array limit = where(is_adrift | isnan(x), not_a_number, where(is_at_high, 1.0, 0.0));
  return where(isinf(low) | isinf(high), limit, finite);
}

Array interpolate(const Array& x, const Array& xp, const Array& fp, const Array& left,
                  const Array& right) {
  const Array last = Array(xp.size()) - 1;
  const Array high = minimum(maximum(searchsorted(xp, x, Side::right), 1), last);
  const Array low = maximum(high - 1, 0);
  const Array is_point = xp(high) == xp(low);
  const Array fraction = fraction_between(x, xp(low), xp(high), fp(low) == fp(high));
  const Array scale = scale_for_difference(fp(low), fp(high));
  const Array start = fp(low) * scale;
  const Array end = fp(high) * scale;
  const Array rise = end - start;
  // Measured from the nearer end, so that both ends are exact.
  const Array between =
      where(fraction < 0.5, start + (fraction * rise), end - ((1 - fraction) * rise)) / scale;
  const Array beside_infinity =
      where(fraction == 0, fp(low), where(fraction == 1, fp(high), fp(low) + fp(high) + fraction));
  const Array is_bounded = isfinite(fp(low)) & isfinite(fp(high));
  const Array inside =
      where(is_point & !isnan(x), fp(high), where(is_bounded, between, beside_infinity));
  return where(x < xp(0), left, where(x > xp(last), right, inside));
}

}  // namespace

Array diff(const Operand& x, int order, int axis) {
  if (order < 0) reject(ErrorKind::value, "diff cannot have the order {}; give 0 or more", order);
  return fused([&] {
    Array result = moveaxis(x, axis, -1);
    for (int k = 0; k < order && !library::are_same(result.shape(-1), 0); ++k) {
      const auto [later, earlier] = neighbours(result);
      result = x.dtype() == DType::boolean ? later != earlier : later - earlier;
    }
    return moveaxis(result, -1, axis);
  });
}

Array trapezoid(const Operand& y, const Operand& x, int axis) {
  return fused([&] {
    const ElementType type = trace::promote_to_float(trace::common_type({y, x}));
    const auto [later, earlier] = neighbours(moveaxis(library::widened(y, type), axis, -1));
    // Large integers, such as times, may be close together and so must be subtracted first.
    Array widths = is_inexact(x.dtype()) ? library::widened(x, type) : astype(x, DType::i64);
    if (x.ndim() > 0) {
      const int from_end = static_cast<int>(trace::resolve_axis(axis, y.ndim())) - y.ndim();
      const Array places = x.ndim() == 1 ? widths : moveaxis(widths, from_end, -1);
      widths = diff(library::with_size(places, -1, y.shape(axis), "the places of trapezoid"));
    }
    return library::convert(sum(library::widened(widths, type) * (later + earlier), -1) / 2, type);
  });
}

Array interp(const Operand& x, const Operand& xp, const Operand& fp, const InterpOptions& options) {
  if (trace::is_complex(fp)) {
    return library::on_parts(
        {fp, options.left.value_or(0), options.right.value_or(0)}, [&](const Leaves& parts) {
          const auto given = [&](const std::optional<Array>& end, int k) {
            return end ? std::optional(parts[k]) : std::nullopt;
          };
          return interp(x, xp, parts[0], {given(options.left, 1), given(options.right, 2)});
        });
  }
  for (const Array& table : {xp, fp}) library::require_rank(table, 1, "interp");
  for (const std::optional<Array>& end : {options.left, options.right}) {
    if (end) library::require_scalar(*end, "interp");
  }
  return fused([&] {
    const ElementType type = trace::promote_to_float(trace::common_type({x, xp, fp}));
    // In f32, large integers such as times could not be told apart.
    const ElementType working = is_float(xp.dtype()) ? type : ElementType{DType::f64};
    const Array places = library::widened(xp, working);
    const Array values = library::widened(library::with_size(fp, 0, xp.size(), "interp"), working);
    const Array first =
        library::checked(0, xp.size() > 0, "interp has no points; give it one or more");
    const Array left = options.left ? library::widened(*options.left, working) : values(first);
    const Array right =
        options.right ? library::widened(*options.right, working) : values(first - 1);
    const auto each = [&](const Leaves& at) {
      return Leaves{interpolate(at[0], places, values, left, right)};
    };
    return library::convert(
        library::map_batch("interp", {library::widened(x, working)}, 0, each)[0], type);
  });
}

Array polyval(const Operand& coefficients, const Operand& x) {
  const Size count = coefficients.shape(0);
  return fused([&] {
    std::vector<Size> row = library::sizes_of(coefficients);
    row.erase(row.begin());
    const ElementType type = trace::common_type({coefficients, x});
    const Array zero = library::widened(library::convert(0, type), type);
    Array total = broadcast_arrays({broadcast_to(zero, row), x}).front();
    const auto step = [&](const Array& k, const Array& higher) {
      return (higher * x) + coefficients(k);
    };
    if (!count.is_constant() || count.value() > max_unrolled_coefficients) {
      return library::convert(fori_loop(0, count, step, total), type);
    }
    for (std::int64_t k = 0; k < count.value(); ++k) total = step(k, total);
    return library::convert(total, type);
  });
}

Array isclose(const Operand& a, const Operand& b, const CloseOptions& options) {
  return fused([&] {
    const ElementType common = trace::common_type({a, b});
    const ElementType type = is_inexact(common.dtype) ? common : ElementType{DType::f64};
    const Array x = library::widened(a, type);
    const Array y = library::widened(b, type);
    const Array is_near = abs(x - y) <= options.atol + (options.rtol * abs(y));
    const Array is_close = (a == b) | (is_near & isfinite(x) & isfinite(y));
    return options.equal_nan ? is_close | (isnan(x) & isnan(y)) : is_close;
  });
}

Array allclose(const Operand& a, const Operand& b, const CloseOptions& options) {
  return fused([&] { return all(isclose(a, b, options)); });
}

Array nan_to_num(const Operand& x, const NanToNumOptions& options) {
  if (trace::is_complex(x))
    return library::on_parts(x, [&](const Array& part) { return nan_to_num(part, options); });
  if (!is_float(x.dtype())) return +x;
  const FloatInfo limits = finfo(x.dtype());
  return fused([&] {
    const Array bounded = where(x == infinity, options.posinf.value_or(limits.max),
                                where(x == -infinity, options.neginf.value_or(limits.min), x));
    return where(isnan(x), options.nan, bounded);
  });
}

}  // namespace adjoin

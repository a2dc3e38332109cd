#include "adjoin/statistics.h"

#include "adjoin/complex.h"
#include "adjoin/control.h"
#include "adjoin/creation.h"
#include "adjoin/elementwise.h"
#include "adjoin/indexing.h"
#include "adjoin/manipulation.h"
#include "adjoin/sorting.h"
#include "library/compose.h"
#include "library/norms.h"
#include "support/non_finite.h"

namespace adjoin {
namespace {

using library::ElementType;
using library::fused;
using library::Leaves;
using library::widened;

/// A long running sum goes a block at a time, which stays in the L1 cache.
constexpr std::int64_t summed_block = 1024;
constexpr std::int64_t summed_row = 16;

Array dispersion(const Array& x, const Axes& axes, KeepDims keep, double correction,
                 decltype(&library::variance) measure) {
  return fused([&] {
    const ElementType type = library::float_type(x);
    const Array freedom = Array(library::reduced_count(x, axes)) - correction;
    return library::convert(
        measure(widened(x, type), axes, keep, where(freedom > 0, freedom, not_a_number)), type);
  });
}

Array median_of_vector(const Array& x) {
  const Array sorted = sort(x);
  const Size count = sorted.size();
  const auto at = [&](const Size& position) { return sorted.at(position).get(not_a_number); };
  const Array low = at((count - 1) / 2);
  const Array high = at(count / 2);
  const Array middle = where(isinf(low + high), (low / 2) + (high / 2), (low + high) / 2);
  return middle * where(isnan(at(-1)), not_a_number, 1);
}

/// The running sums of a block of a vector, after `total`. Its short rows are summed side by side,
/// in lanes. Each row starts from the very number that the one before it ends with, so sums of
/// positive terms never go down.
std::pair<Array, Array> running_sums_in_lanes(const Array& total, const Array& x,
                                              const Array& first) {
  const auto add = [](const Array& sum, const Array& term) {
    const Array next = sum + astype(term, DType::f64);
    return std::pair(next, next);
  };
  const auto [totals, within_rows] = tabulate(summed_block / summed_row, [&](const Array& k) {
    return scan(add, full({}, 0.0, DType::f64), x(window(first + (k * summed_row), summed_row)));
  });
  const auto pass_on = [](const Array& sum, const Array& term) {
    return std::pair(sum + term, sum);
  };
  const auto [last, starts] = scan(pass_on, total, totals);
  std::pair fast(last, astype(ravel(expand_dims(starts, 1) + within_rows), x.dtype()));
  if (x.dtype() != DType::f64) return fast;
  // A row by itself may overflow where the sums in order do not.
  return cond(
      isfinite(last), [&] { return fast; },
      [&] { return scan(add, total, x(window(first, summed_block))); });
}

enum class Total : bool { sum, product };

Array accumulate(std::string_view name, const Array& x, std::optional<int> axis,
                 IncludeInitial initial, Total kind) {
  if (trace::is_complex(x) && kind == Total::sum)
    return library::on_parts(
        x, [&](const Array& part) { return accumulate(name, part, axis, initial, kind); });
  if (!axis && x.ndim() > 1) {
    library::reject(ErrorKind::value, "{} of {} needs an axis; name one, or use aj::ravel", name,
                    trace::type_of(x));
  }
  const auto along_rows = [&](const Leaves& operands) {
    const Array& rows = operands[0];
    std::vector<Size> shape = library::sizes_of(rows);
    shape.erase(shape.begin());
    const ElementType type = trace::element_type(rows);
    const Size length = rows.shape(0);
    const bool is_long = !length.is_constant() || length.value() > most_f32_terms;
    const ElementType wide = type.dtype == DType::f32 && is_long ? ElementType{DType::f64} : type;
    const Array first = broadcast_to(library::convert(kind == Total::sum ? 0 : 1, type), shape);
    const auto step = [&](const Array& total, const Array& row) {
      const Array next = kind == Total::sum ? total + row : total * row;
      return std::pair(next, library::convert(next, type));
    };
    Array totals;
    if (kind == Total::sum && x.ndim() == 1 && is_float(type.dtype) && is_long &&
        length.is_constant()) {
      const std::int64_t whole = length.value() / summed_block * summed_block;
      const auto next_block = [&](const Array& total, const Array& k) {
        return running_sums_in_lanes(total, rows, k * summed_block);
      };
      const auto [total, blocks] =
          scan(next_block, full({}, 0.0, DType::f64), library::iota(whole / summed_block));
      const Array rest = rows(window(whole, length - whole));
      totals = concat({ravel(blocks), scan(step, total, rest).second});
    } else {
      totals = scan(step, library::convert(first, wide), rows).second;
    }
    return Leaves{initial == include_initial ? concat({expand_dims(first), totals}) : totals};
  };
  return fused([&] {
    const ElementType type = library::total_type(x);
    const Array values = widened(axis ? x : ravel(x), type);
    const auto leading = static_cast<int>(trace::resolve_axis(axis.value_or(0), values.ndim()));
    return library::convert(
        library::map_batch(name, {values}, values.ndim() - leading, along_rows).front(), type);
  });
}

}  // namespace

Array var(const Operand& x, const Axes& axes, KeepDims keep, double correction) {
  if (trace::is_complex(x))
    return fused([&] {
      return var(real(x), axes, keep, correction) + var(imag(x), axes, keep, correction);
    });
  return dispersion(x, axes, keep, correction, library::variance);
}

Array std(const Operand& x, const Axes& axes, KeepDims keep, double correction) {
  if (trace::is_complex(x)) {
    return fused([&] {
      const Array freedom = Array(library::reduced_count(x, axes)) - correction;
      return norm(x - mean(x, axes, keepdims), axes, keep) /
             sqrt(where(freedom > 0, freedom, not_a_number));
    });
  }
  return dispersion(x, axes, keep, correction, library::deviation);
}

Array median(const Operand& x, const Axes& axes, KeepDims keep) {
  library::require_order("median", {x});
  return library::on_floats("median", {x}, [&](const Leaves& wide) {
    return library::reduce_vectors(wide[0], axes, keep,
                                   [](const Array& v) { return median_of_vector(v); });
  });
}

Array count_nonzero(const Operand& x, const Axes& axes, KeepDims keep) {
  return fused([&] { return sum(astype(x, DType::boolean), axes, keep); });
}

Array cumulative_sum(const Operand& x, std::optional<int> axis, IncludeInitial initial) {
  return accumulate("cumulative_sum", x, axis, initial, Total::sum);
}

Array cumulative_prod(const Operand& x, std::optional<int> axis, IncludeInitial initial) {
  return accumulate("cumulative_prod", x, axis, initial, Total::product);
}

Array cumsum(const Operand& x, std::optional<int> axis) {
  return fused([&] { return cumulative_sum(axis ? Array(x) : ravel(x), axis); });
}

Array cumprod(const Operand& x, std::optional<int> axis) {
  return fused([&] { return cumulative_prod(axis ? Array(x) : ravel(x), axis); });
}

}  // namespace adjoin

// Running sums and products.
#include <ranges>

#include "adjoin/complex.h"
#include "adjoin/control.h"
#include "adjoin/creation.h"
#include "adjoin/elementwise.h"
#include "adjoin/indexing.h"
#include "adjoin/manipulation.h"
#include "adjoin/statistics.h"
#include "library/compose.h"
#include "trace/tracer.h"

namespace adjoin {
namespace {

using library::ElementType;
using library::fused;
using library::Leaves;
using library::widened;

/// A long running sum goes a block at a time, which stays in the L1 cache.
constexpr std::int64_t summed_block = 1024;
constexpr std::int64_t summed_row = 16;
/// On a GPU, a thread sums so many elements, and then so many totals at each level above them.
constexpr std::int64_t leaf_of_sums = 8;
constexpr std::int64_t branches_of_sums = 16;
constexpr std::int64_t shortest_tree_of_sums = 512;
/// Enough for half a million elements to each total of the top level.
constexpr int levels_for_any_length = 4;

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

/// Gives the total of each row of `x`, and for each element the sum of those before it in its row.
std::pair<Array, Array> totals_and_starts(const Array& x, DType wide) {
  if (x.ndim() > 1)
    return tabulate(x.shape(0), [&](const Array& k) { return totals_and_starts(x(k), wide); });
  const auto pass_on = [&](const Array& sum, const Array& term) {
    return std::pair(sum + astype(term, wide), sum);
  };
  return scan(pass_on, zeros({}, wide), x);
}

/// The running sums of a subtree. `starts` has an array for each level within it, and `above` a
/// number for each level around it.
Array sums_below(const Array& x, const Leaves& starts, const Leaves& above, DType wide) {
  if (starts.empty()) {
    const auto add = [&](const Array& sum, const Array& term) {
      const Array next = sum + astype(term, wide);
      Array whole = next;
      for (const Array& start : std::views::reverse(above)) whole = start + whole;
      return std::pair(next, astype(whole, x.dtype()));
    };
    return scan(add, zeros({}, wide), x).second;
  }
  return tabulate(x.shape(0), [&](const Array& k) {
    Leaves within;
    for (const Array& level : starts | std::views::drop(1)) within.push_back(level(k));
    Leaves around = above;
    around.push_back(starts[0](k));
    return sums_below(x(k), within, around, wide);
  });
}

/// Gives the total and the running sums of a vector, with all the parts of a level side by side.
/// Starts are added from the inside out, as the totals were, so sums of positive terms never go
/// down.
std::pair<Array, Array> running_sums_in_a_tree(const Array& x, DType wide) {
  const Size length = x.size();
  std::vector<Size> shape = {leaf_of_sums};
  std::int64_t subtree = leaf_of_sums;
  while (length.is_constant() ? length.value() > subtree * branches_of_sums * branches_of_sums
                              : std::ssize(shape) <= levels_for_any_length) {
    shape.insert(shape.begin(), branches_of_sums);
    subtree *= branches_of_sums;
  }
  shape.insert(shape.begin(), (length + (subtree - 1)) / subtree);
  const Array tree = reshape(concat({x, zeros({(shape[0] * subtree) - length}, x.dtype())}), shape);
  Array totals = totals_and_starts(tree, wide).first;
  Leaves starts;
  while (totals.ndim() > 0) {
    const auto level = totals_and_starts(totals, wide);
    totals = level.first;
    starts.insert(starts.begin(), level.second);
  }
  return {totals, ravel(sums_below(tree, starts, {}, wide))(window(0, length))};
}

bool is_long_on_a_gpu(const Array& x) {
  trace::Trace* trace = trace::Trace::current();
  return trace && x.ndim() == 1 &&
         (trace::on_gpu(x) || trace->device_choice().current() == trace::Device::cuda) &&
         (!x.size().is_constant() || x.size().value() >= shortest_tree_of_sums);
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
    const auto in_order = [&] { return scan(step, library::convert(first, wide), rows).second; };
    if (kind == Total::sum && is_long_on_a_gpu(rows)) {
      const auto tree =
          running_sums_in_a_tree(rows, is_float(type.dtype) ? DType::f64 : type.dtype);
      // A part by itself may overflow where the sums in order do not.
      totals = type.dtype != DType::f64
                   ? tree.second
                   : cond(isfinite(tree.first), [&] { return tree.second; }, in_order);
    } else if (kind == Total::sum && x.ndim() == 1 && is_float(type.dtype) && is_long &&
               length.is_constant() && !library::is_running_at_once()) {
      // Outside `jit` the plain loop is used, since it serves every length.
      const std::int64_t whole = length.value() / summed_block * summed_block;
      const auto next_block = [&](const Array& total, const Array& k) {
        return running_sums_in_lanes(total, rows, k * summed_block);
      };
      const auto [total, blocks] =
          scan(next_block, full({}, 0.0, DType::f64), library::iota(whole / summed_block));
      const Array rest = rows(window(whole, length - whole));
      totals = concat({ravel(blocks), scan(step, total, rest).second});
    } else {
      totals = in_order();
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

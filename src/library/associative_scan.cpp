// A long axis is cut into stretches. Each is reduced by itself, their totals are scanned, and each
// is then scanned from the total before it. That is twice the work, in lanes and on threads.
#include <algorithm>

#include "adjoin/control.h"
#include "adjoin/elementwise.h"
#include "adjoin/indexing.h"
#include "adjoin/manipulation.h"
#include "library/compose.h"
#include "trace/shapes.h"
#include "trace/tracer.h"

namespace adjoin {
namespace {

using library::Leaves;
using Combiner = library::FunctionRef<Leaves(const Leaves&, const Leaves&)>;

/// A shorter axis has too few stretches to fill the lanes.
constexpr std::int64_t shortest_cut_axis = 1024;
/// Rows of so many elements fill the lanes by themselves.
constexpr std::int64_t fewest_elements_of_a_wide_row = 16;
constexpr std::int64_t shortest_stretch = 40;
constexpr std::int64_t longest_stretch = 120;

Leaves each(const Leaves& leaves, library::FunctionRef<Array(const Array&)> f) {
  Leaves results;
  for (const Array& leaf : leaves) results.push_back(f(leaf));
  return results;
}

Leaves row_at(const Leaves& rows, const Array& i) {
  return each(rows, [&](const Array& leaf) { return leaf(i); });
}

/// There is no identity, so where `is_first` holds, `before` is only a stand-in.
Leaves total_after(Combiner combine, const Leaves& before, const Array& is_first,
                   const Leaves& row) {
  Leaves total = combine(before, row);
  for (std::size_t k = 0; k < row.size(); ++k) total[k] = where(is_first, row[k], total[k]);
  return total;
}

/// The running totals of some rows. They follow on from `before`, unless `is_first` holds.
Leaves running_totals(Combiner combine, const Leaves& rows, const Leaves& before,
                      const Array& is_first) {
  const auto step = [&](const Leaves& total, const Array& i) {
    const Leaves next = total_after(combine, total, is_first & (i == 0), row_at(rows, i));
    return std::pair(next, next);
  };
  return scan(step, before, library::iota(rows[0].shape(0))).second;
}

Leaves in_order(Combiner combine, const Leaves& rows) {
  const auto stand_in = [](const Array& leaf) { return leaf.at(0).get(0); };
  return running_totals(combine, rows, each(rows, stand_in), true);
}

/// One that divides the axis spares two copies.
std::int64_t stretch_for(const Size& length) {
  for (std::int64_t stretch = longest_stretch; length.is_constant() && stretch >= shortest_stretch;
       --stretch) {
    if (length.value() % stretch == 0) return stretch;
  }
  return longest_stretch;
}

Array with_leading_sizes(const Array& x, int replaced, const std::vector<Size>& leading) {
  std::vector<Size> sizes = library::sizes_of(x);
  sizes.erase(sizes.begin(), sizes.begin() + replaced);
  sizes.insert(sizes.begin(), leading.begin(), leading.end());
  return reshape(x, sizes);
}

Leaves in_stretches(Combiner combine, const Leaves& rows) {
  const Size length = rows[0].shape(0);
  const std::int64_t stretch = stretch_for(length);
  const Size count = (length + (stretch - 1)) / stretch;
  const Size padded = count * stretch;
  const Leaves stretches = each(rows, [&](const Array& leaf) {
    const bool fits = library::are_same(padded, length);
    return with_leading_sizes(
        fits ? leaf : take(leaf, minimum(library::iota(padded), length - 1), 0), 1,
        {count, stretch});
  });
  const Leaves totals = in_order(combine, tabulate(count, [&](const Array& k) {
                                   const Leaves own = row_at(stretches, k);
                                   const auto step = [&](const Array& i, const Leaves& total) {
                                     return combine(total, row_at(own, i + 1));
                                   };
                                   return fori_loop(0, stretch - 1, step, row_at(own, 0));
                                 }));
  const Leaves scanned = tabulate(count, [&](const Array& k) {
    return running_totals(combine, row_at(stretches, k), row_at(totals, maximum(k - 1, 0)), k == 0);
  });
  return each(scanned, [&](const Array& leaf) {
    return with_leading_sizes(leaf, 2, {padded})(window(0, length));
  });
}

bool gains_from_stretches(const Leaves& rows) {
  const Size length = rows[0].shape(0);
  return (!length.is_constant() || length.value() >= shortest_cut_axis) &&
         std::ranges::all_of(rows, [](const Array& leaf) {
           return trace::type_of(leaf).inner().constant_size().value_or(
                      fewest_elements_of_a_wide_row) < fewest_elements_of_a_wide_row;
         });
}

}  // namespace

Leaves detail::associative_scan(FunctionRef<FlatTree(const Leaves&, const Leaves&)> combine,
                                const FlatTree& elements, AssociativeScanOptions options,
                                Location where) {
  note(where);
  if (elements.leaves.empty()) return {};
  const auto with_axis = [&](const Array& row) { return expand_dims(row, options.axis); };
  const auto combine_rows = [&](const Leaves& a, const Leaves& b) {
    const Leaves given = each(a, with_axis);
    const FlatTree total = combine(given, each(b, with_axis));
    require_same_structure(
        elements, total, "the elements of associative_scan and the result of its function", where);
    Leaves rows;
    for (const Array& leaf : total.leaves) {
      const ir::Type type = trace::type_of(given[rows.size()]);
      if (leaf.dtype() != type.dtype ||
          !trace::may_be_equal(trace::type_of(leaf).dims, type.dims)) {
        note(where);
        library::reject(leaf.dtype() != type.dtype ? ErrorKind::type : ErrorKind::shape,
                        "the function of associative_scan turns two of {} into {}; it must keep "
                        "their type and shape",
                        type, trace::type_of(leaf));
      }
      rows.push_back(squeeze(leaf, options.axis));
    }
    return rows;
  };
  const auto in_direction = [&](const Array& rows) {
    return options.reverse ? flip(rows, 0) : rows;
  };
  return library::fused_all([&] {
    const Size length = elements.leaves[0].shape(options.axis);
    const Leaves rows = each(elements.leaves, [&](const Array& leaf) {
      const Array strong = astype(moveaxis(leaf, options.axis, 0), leaf.dtype());
      return in_direction(
          library::with_size(strong, 0, length, "the elements of associative_scan"));
    });
    return each(gains_from_stretches(rows) ? in_stretches(combine_rows, rows)
                                           : in_order(combine_rows, rows),
                [&](const Array& leaf) { return moveaxis(in_direction(leaf), 0, options.axis); });
  });
}

}  // namespace adjoin

#include "adjoin/sets.h"

#include "library/numpy/common.h"

namespace adjoin {
namespace {

/// The slices along an array's first axis in ascending order, and where each run of equal ones
/// starts. No size here depends on the data.
struct SortedRuns {
  Array order;
  Array is_start;

  /// For each place in the order, the number of its run.
  Array numbers() const { return cumulative_sum(is_start) - 1; }
  /// Moves what is known for each place in the order to the slice's own position.
  Array unsorted(X values) const { return zeros_like(values).at(order).set(values); }
};

/// A matrix of real numbers whose rows sort as the slices of `x` do.
Array sorting_rows(X x) {
  // All complex NaNs sort last, whichever part is NaN.
  const auto part = [&](X values) { return where(isnan(x), not_a_number, values); };
  const Array reals =
      stop_gradient(trace::is_complex(x) ? stack({part(real(x)), part(imag(x))}, -1) : x);
  Size width = 1;
  for (int axis = 1; axis < reals.ndim(); ++axis) width = width * reals.shape(axis);
  return reshape(reals, {x.shape(0), width});
}

SortedRuns runs_of(X x, bool equal_nan) {
  const auto [order, is_start] = library::fused_pair([&] {
    const Array rows = sorting_rows(x);
    const auto by_column = [&](X k, X so_far) { return so_far(argsort(rows(so_far, -1 - k))); };
    const Array positions = asarray(iota(rows.shape(0)));
    const Array sorted = are_same(rows.shape(1), 1)
                             ? argsort(squeeze(rows, 1))
                             : fori_loop(0, rows.shape(1), by_column, positions);
    const Array own = rows(sorted);
    const Array before = roll(own, 1, 0);
    const Array differs =
        equal_nan ? (own != before) & !(isnan(own) & isnan(before)) : own != before;
    return std::pair(sorted, (positions == 0) | any(differs, 1));
  });
  return {order, is_start};
}

/// The places at which a vector of bool is true. With a fixed size, its length fills them up.
Array places_of(X is_kept, const std::optional<Size>& size) {
  return (size ? nonzero(is_kept, *size, is_kept.size()) : nonzero(is_kept))[0];
}

/// The slices of `x` at `positions`. Where `is_filler`, the fill value or else the first slice.
Array filled_up(X x, X positions, X is_filler, const FixedSize& fixed) {
  if (!fixed.size) return x(positions);
  const Array slices = x.at(where(is_filler, x.shape(0), positions)).get(false);
  const Array fill =
      fixed.fill ? library::stored_as(*fixed.fill, x, "a set function") : slices.at(0).get(false);
  return where(library::as_axis(is_filler, 0, x.ndim()), fill, slices);
}

/// `f()`, at once if the arrays are concrete and its sizes depend on them.
Leaves sized_by(const Leaves& data, const FixedSize& fixed, library::FunctionRef<Leaves()> f) {
  return fixed.size ? fused_all(f) : library::concretely(data, f);
}

/// The elements of two arrays in one order. The sort is stable, so in each run those of the first
/// array come first.
struct Merged {
  Merged(X a, X b) : elements(concat({ravel(a), ravel(b)})), runs(runs_of(elements, true)) {
    const Leaves found = fused_all([&] {
      const Size count = elements.size();
      const Array from_first = runs.order < a.size();
      const Array numbers = runs.numbers();
      const Array earliest = full(count, count, DType::i64)
                                 .at(numbers)
                                 .min(where(from_first, count, runs.order))(numbers);
      const Array matches = (earliest < count) & !isnan(elements(runs.order));
      return Leaves{earliest - a.size(), runs.is_start & from_first, runs.order == earliest,
                    matches};
    });
    second_index = found[0];
    leads_first = found[1];
    leads_second = found[2];
    is_in_second = found[3];
  }

  /// The elements at the places in the order that are kept.
  Array kept(X source, X is_kept, const FixedSize& fixed) const {
    const Array places = places_of(is_kept, fixed.size);
    return filled_up(source, runs.order.at(places).get(0), places == is_kept.size(), fixed);
  }

  Array elements;
  SortedRuns runs;
  // These have an entry for each place in the order.
  /// Where its value first occurs in the second array.
  Array second_index;
  /// Whether it is the first occurrence of its value in the first array, and in the second.
  Array leads_first;
  Array leads_second;
  /// Whether it equals an element of the second array, which NaN never does.
  Array is_in_second;
};

}  // namespace

Unique unique(const Operand& x, const UniqueOptions& options) {
  const FixedSize& fixed = options.fixed;
  const Leaves parts = sized_by({x}, fixed, [&] {
    const Array slices = options.axis ? moveaxis(x, *options.axis, 0) : ravel(x);
    const Size count = slices.shape(0);
    const SortedRuns runs = runs_of(slices, options.equal_nan);
    // One more start ends the last run, even if later ones are cut off.
    const Array bounds =
        places_of(runs.is_start, fixed.size ? std::optional(*fixed.size + 1) : std::nullopt);
    return fused_all([&] {
      const Size size = fixed.size.value_or(bounds.size());
      const Array starts = bounds(window(0, size));
      const Array is_filler = starts == count;
      const Array firsts = runs.order.at(where(is_filler, 0, starts)).get(0);
      const Array values = filled_up(slices, firsts, is_filler, fixed);
      const Array inverse = runs.unsorted(runs.numbers());
      const Array counts = bounds.at(iota(size) + 1).get(count) - starts;
      if (options.axis) return Leaves{moveaxis(values, 0, *options.axis), firsts, inverse, counts};
      return Leaves{values, firsts, reshape(inverse, x.shape()), counts};
    });
  });
  return {parts[0], parts[1], parts[2], parts[3]};
}

Array isin(const Operand& x, const Operand& candidates) {
  return fused([&] {
    if (trace::any_complex({x, candidates})) {
      const Merged merged(x, candidates);
      return reshape(merged.runs.unsorted(merged.is_in_second)(window(0, x.size())), x.shape());
    }
    const Array sorted = sort(ravel(stop_gradient(candidates)));
    const Array places = searchsorted(sorted, x);
    return (places < sorted.size()) & (sorted.at(places).get(false) == x);
  });
}

Intersection intersect1d(const Operand& a, const Operand& b, const FixedSize& fixed) {
  const Leaves parts = sized_by({a, b}, fixed, [&] {
    const Merged merged(a, b);
    const Array places = places_of(merged.leads_first & merged.is_in_second, fixed.size);
    const Array firsts = merged.runs.order.at(places).get(a.size());
    return Leaves{filled_up(merged.elements, firsts, places == merged.elements.size(), fixed),
                  firsts, merged.second_index.at(places).get(b.size())};
  });
  return {parts[0], parts[1], parts[2]};
}

Array union1d(const Operand& a, const Operand& b, const FixedSize& fixed) {
  return sized_by({a, b}, fixed, [&] {
    return Leaves{unique(concat({ravel(a), ravel(b)}), {.fixed = fixed}).values};
  })[0];
}

Array setdiff1d(const Operand& a, const Operand& b, const FixedSize& fixed) {
  return sized_by({a, b}, fixed, [&] {
    const Merged merged(a, b);
    return Leaves{merged.kept(ravel(a), merged.leads_first & !merged.is_in_second, fixed)};
  })[0];
}

Array setxor1d(const Operand& a, const Operand& b, const FixedSize& fixed) {
  return sized_by({a, b}, fixed, [&] {
    const Merged merged(a, b);
    const Array only_first = merged.leads_first & !merged.is_in_second;
    const Array only_second = merged.leads_second & (merged.runs.is_start | !merged.is_in_second);
    return Leaves{merged.kept(merged.elements, only_first | only_second, fixed)};
  })[0];
}

}  // namespace adjoin

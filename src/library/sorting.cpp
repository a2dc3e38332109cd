#include "adjoin/sorting.h"

#include <limits>

#include "adjoin/complex.h"
#include "adjoin/control.h"
#include "adjoin/creation.h"
#include "adjoin/elementwise.h"
#include "adjoin/indexing.h"
#include "adjoin/manipulation.h"
#include "adjoin/reductions.h"
#include "adjoin/statistics.h"
#include "library/primitives.h"

namespace adjoin {
namespace {

using library::fused;
using library::fused_all;
using library::Leaves;
using Limits = std::numeric_limits<std::int64_t>;

constexpr std::int64_t longest_ranked_vector = 16;

/// Integers that sort in the same order as the elements.
Array sort_keys(const Array& x) {
  library::require_order("sorting", {x});
  if (x.dtype() == DType::u64) return astype(x, DType::i64) ^ Limits::min();
  if (!is_float(x.dtype())) return astype(x, DType::i64);
  const Array magnitude = library::bitcast(abs(astype(stop_gradient(x), DType::f64)), DType::i64);
  // Its low bits are zero, as those of a narrow float are, so that the sort can drop them.
  constexpr std::int64_t above_infinity = std::int64_t{0x7ff8} << 48;
  return where(isnan(x), above_infinity, where(x < 0, -magnitude, magnitude));
}

/// Counts the keys that come before each one. That is quadratic, but has no branch and no call.
Array order_by_ranks(const Array& keys, const Size& count) {
  const Array positions = library::iota(keys.size());
  const Array ranks = tabulate(keys.size(), [&](const Array& i) {
    return count_nonzero(where(positions < i, keys <= keys(i), keys < keys(i)));
  });
  return tabulate(count, [&](const Array& rank) {
    return sum(where(ranks == rank, astype(positions, DType::i64), 0));
  });
}

/// The first `count` positions of the sorted order.
Array sorting_permutation(const Array& vector, Order order, const Size& count) {
  const Array keys = order == Order::ascending ? sort_keys(vector) : ~sort_keys(vector);
  if (keys.size().is_constant() && keys.size().value() <= longest_ranked_vector)
    return order_by_ranks(keys, count);
  return library::call_routine("argsort", {keys}, {{DType::i64, {count}}}).front();
}

Array along_axis(const Array& x, int axis, library::FunctionRef<Array(const Array&)> f) {
  return fused([&] {
    const auto each = [&](const Leaves& vector) { return Leaves{f(vector[0])}; };
    return moveaxis(library::map_batch("sort", {moveaxis(x, axis, -1)}, 1, each).front(), -1, axis);
  });
}

Array precedes(const Array& a, const Array& b) { return (a < b) | (isnan(b) & !isnan(a)); }

Array insertion_point(const Array& sorted, const Array& value, Side side) {
  struct Range {
    Array first;
    Array end;
  };
  const auto halve = [&](const Range& range) {
    const Array middle = (range.first + range.end) >> 1;
    const Array element = sorted(middle);
    const Array is_beyond =
        side == Side::left ? precedes(element, value) : !precedes(value, element);
    return Range{where(is_beyond, middle + 1, range.first), where(is_beyond, range.end, middle)};
  };
  const auto is_open = [](const Range& range) { return range.first < range.end; };
  return asarray(while_loop(is_open, halve, Range{0, sorted.size()}).first);
}

/// The positions at which a vector of bool is true.
Array true_positions(const Array& mask) {
  struct Found {
    Array positions;
    Array count;
  };
  // Branch-free: each position is written, and is overwritten unless the mask is true. That needs
  // one spare element.
  const auto visit = [&](const Array& i, const Found& found) {
    return Found{found.positions.at(found.count).set(i), found.count + mask(i)};
  };
  const Size count = count_nonzero(mask);
  return fused([&] {
    const Found all = fori_loop(0, mask.size(), visit, Found{zeros(count + 1, DType::i64), 0});
    return all.positions(window(0, count));
  });
}

Leaves unravel(Array flat, const Array& like) {
  Leaves positions(like.ndim());
  for (int axis = like.ndim() - 1; axis > 0; --axis) {
    const Array size = maximum(like.shape(axis), 1);
    positions[axis] = flat % size;
    flat = floor_divide(flat, size);
  }
  positions[0] = flat;
  return positions;
}

/// An array's elements, sorted and grouped into runs of equal values.
class Runs {
 public:
  explicit Runs(const Array& x)
      : shape_(x.shape()),
        elements_(ravel(x)),
        order_(trace::is_complex(x) ? lexsort({imag(elements_), real(elements_)})
                                    : argsort(elements_)) {
    const Array sorted = stop_gradient(elements_)(order_);
    is_start_ = tabulate(sorted.size(),
                         [&](const Array& i) { return (i == 0) | (sorted(i) != sorted(i - 1)); });
    starts_ = true_positions(is_start_);
  }

  Array indices() const { return order_(starts_); }
  Array values() const { return elements_(indices()); }

  Array counts() const {
    const Size count = starts_.size();
    return tabulate(count, [&](const Array& k) {
      return starts_.at(k + 1).get(elements_.size()) - starts_(k);
    });
  }

  Array inverse_indices() const {
    return fused([&] {
      return reshape(zeros_like(order_).at(order_).set(cumulative_sum(is_start_) - 1), shape_);
    });
  }

 private:
  Shape shape_;
  Array elements_;
  Array order_;
  Array is_start_;
  Array starts_;
};

Leaves from_runs(const Array& x, std::initializer_list<Array (Runs::*)() const> parts) {
  return library::concretely_if_possible(x, [&] {
    const Runs runs(x);
    Leaves results;
    for (const auto part : parts) results.push_back((runs.*part)());
    return results;
  });
}

}  // namespace

Array argsort(const Operand& x, int axis, Order order) {
  return along_axis(x, axis,
                    [&](const Array& row) { return sorting_permutation(row, order, row.size()); });
}

Array sort(const Operand& x, int axis, Order order) {
  return along_axis(
      x, axis, [&](const Array& row) { return row(sorting_permutation(row, order, row.size())); });
}

Array lexsort(const std::vector<Array>& keys, int axis, Location where) {
  detail::note(where);
  if (keys.empty())
    library::reject(ErrorKind::value, "lexsort was given no keys; pass at least one");
  return fused([&] {
    const Leaves all = broadcast_arrays(keys);
    Array order = argsort(all[0], axis);
    for (const Array& key : std::span(all).subspan(1))
      order = take_along_axis(order, argsort(take_along_axis(key, order, axis), axis), axis);
    return order;
  });
}

Array sort_complex(const Operand& x) {
  return fused([&] {
    const Array z = library::convert(x, trace::promote_to_complex(trace::element_type(x)));
    return take_along_axis(z, lexsort({imag(z), real(z)}));
  });
}

std::pair<Array, Array> top_k(const Operand& x, const Size& k, int axis, Order order) {
  const Leaves both = fused_all([&] {
    const Size count = library::checked(k, (k >= 0) & (k <= x.shape(axis)),
                                        "top_k needs a k from 0 to the size of the axis; clamp it");
    const Array positions = along_axis(
        x, axis, [&](const Array& row) { return sorting_permutation(row, order, count); });
    return Leaves{take_along_axis(x, positions, axis), positions};
  });
  return {both[0], both[1]};
}

Array searchsorted(const Operand& sorted, const Operand& values, Side side) {
  library::require_rank(sorted, 1, "searchsorted");
  const auto search = [&](const Leaves& value) {
    return Leaves{insertion_point(sorted, value[0], side)};
  };
  return library::map_batch("searchsorted", {values}, 0, search).front();
}

std::vector<Array> nonzero(const Operand& x) {
  if (x.ndim() == 0) {
    library::reject(ErrorKind::shape, "nonzero takes no scalar; add an axis with aj::expand_dims");
  }
  return library::concretely_if_possible(x, [&] {
    const Array flat = true_positions(fused([&] { return ravel(astype(x, DType::boolean)); }));
    return fused_all([&] { return unravel(flat, x); });
  });
}

std::vector<Array> nonzero(const Operand& x, const Size& size, const Operand& fill) {
  if (x.ndim() == 0) return nonzero(x);
  return fused_all([&] {
    const Array mask = ravel(astype(x, DType::boolean));
    const Array places = where(mask, cumulative_sum(mask) - 1, size);
    const Array flat = full(size, -1, DType::i64)
                           .at(places)
                           .with(OutOfRange::drop)
                           .set(library::iota(mask.size()));
    Leaves positions = unravel(flat, x);
    const Array fills = broadcast_to(fill, x.ndim());
    for (int axis = 0; axis < x.ndim(); ++axis)
      positions[axis] = where(flat < 0, fills(axis), positions[axis]);
    return positions;
  });
}

Unique unique_all(const Operand& x) {
  const Leaves parts =
      from_runs(x, {&Runs::values, &Runs::indices, &Runs::inverse_indices, &Runs::counts});
  return {parts[0], parts[1], parts[2], parts[3]};
}

Array unique_values(const Operand& x) { return from_runs(x, {&Runs::values}).front(); }

std::pair<Array, Array> unique_counts(const Operand& x) {
  const Leaves parts = from_runs(x, {&Runs::values, &Runs::counts});
  return {parts[0], parts[1]};
}

std::pair<Array, Array> unique_inverse(const Operand& x) {
  const Leaves parts = from_runs(x, {&Runs::values, &Runs::inverse_indices});
  return {parts[0], parts[1]};
}

}  // namespace adjoin

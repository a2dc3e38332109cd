#include "library/integrate/sparse_lu.h"

#include <algorithm>

#include "adjoin/function.h"
#include "library/integrate/tables.h"

namespace adjoin::integrate {
namespace {

Array minus_product(X x, X position, X a, X b) {
  return with_element(x, position, element(x, position) - (a * b));
}

/// x[targets[p]] -= factors[p] x[sources[p]] for each p in turn.
Array sweep(X x, X factors, X targets, X sources, bool is_reversed) {
  const Size count = factors.size();
  const auto update = [&](X k, X partial) {
    const Array p = is_reversed ? Array(count - 1) - k : k;
    return minus_product(partial, element(targets, p), element(factors, p),
                         element(partial, element(sources, p)));
  };
  return count.value() == 0 ? x : fori_loop(0, count, update, x);
}

}  // namespace

SparseLu::SparseLu(const Elimination& elimination)
    : order_(elimination.order), turn_(order_.size()), starts_{0} {
  std::vector<std::vector<std::int32_t>> earlier(order_.size());
  for (std::int32_t step = 0; step < std::ssize(order_); ++step) {
    turn_[order_[step]] = step;
    for (const std::int32_t other : elimination.later[order_[step]])
      earlier[other].push_back(order_[step]);
  }
  for (const std::int32_t unknown : order_) {
    std::ranges::copy(earlier[unknown], std::back_inserter(columns_));
    diagonals_.push_back(static_cast<std::int32_t>(columns_.size()));
    columns_.push_back(unknown);
    std::vector<std::int32_t> later = elimination.later[unknown];
    std::ranges::sort(later, {}, [&](std::int32_t column) { return turn_[column]; });
    std::ranges::copy(later, std::back_inserter(columns_));
    starts_.push_back(static_cast<std::int32_t>(columns_.size()));
  }
  all_ = select([](std::int32_t /*position*/, std::int32_t /*diagonal*/) { return true; });
  lower_ = select(std::less());
  upper_ = select(std::greater());
}

SparseLu::Entries SparseLu::select(FunctionRef<bool(std::int32_t, std::int32_t)> is_wanted) const {
  std::vector<std::int32_t> positions;
  std::vector<std::int32_t> rows;
  std::vector<std::int32_t> columns;
  for (std::size_t step = 0; step < order_.size(); ++step) {
    for (std::int32_t p = starts_[step]; p < starts_[step + 1]; ++p) {
      if (!is_wanted(p, diagonals_[step])) continue;
      positions.push_back(p);
      rows.push_back(order_[step]);
      columns.push_back(columns_[p]);
    }
  }
  return {array(positions), array(rows), array(columns)};
}

std::int32_t SparseLu::position(std::int32_t row, std::int32_t column) const {
  const auto found = std::ranges::lower_bound(
      columns_.begin() + starts_[turn_[row]], columns_.begin() + starts_[turn_[row] + 1],
      turn_[column], {}, [&](std::int32_t other) { return turn_[other]; });
  return static_cast<std::int32_t>(found - columns_.begin());
}

SparseLu::Factors SparseLu::factor(X matrix) const {
  const Array starts = array(starts_);
  const Array diagonals = array(diagonals_);
  const Array turns = array(turn_);
  const auto column = [&](X p) { return element(all_.columns, p); };
  const auto place = [](X table, X step) { return astype(element(table, step), DType::i64); };
  // Each row is spread out in `row`, has multiples of the finished rows above it subtracted, and is
  // gathered again. The place of a pivot gets its inverse.
  struct Work {
    Array packed;
    Array row;
  };
  const auto subtract_row = [&](X p, const Work& work) {
    const Array above = place(turns, column(p));
    const Array pivot = place(diagonals, above);
    const Array multiple = element(work.row, column(p));
    const auto subtract = [&](X q, X row) {
      return minus_product(row, column(q), multiple, element(work.packed, q));
    };
    const Array row = fori_loop(pivot + 1, place(starts, above + 1), subtract, work.row);
    return Work{with_element(work.packed, p, multiple * element(work.packed, pivot)), row};
  };
  const auto finish_row = [&](X step, Work work) {
    const Array first = place(starts, step);
    const Array pivot = place(diagonals, step);
    const Array end = place(starts, step + 1);
    const auto spread = [&](X p, X row) {
      return with_element(row, column(p), element(work.packed, p));
    };
    work.row = fori_loop(first, end, spread, work.row);
    work = fori_loop(first, pivot, subtract_row, work);
    const Array inverse = 1 / element(work.row, column(pivot));
    const auto gather = [&](X p, X packed) {
      return with_element(packed, p, element(work.row, column(p)) * inverse);
    };
    work.packed = fori_loop(pivot + 1, end, gather, with_element(work.packed, pivot, inverse));
    return work;
  };
  const Work start{stop_gradient(matrix), zeros(order_.size(), matrix.dtype())};
  const Array packed = fori_loop(0, order_.size(), finish_row, start).packed;
  return {gathered(packed, lower_.positions), gathered(packed, gathered(diagonals, turns)),
          gathered(packed, upper_.positions)};
}

Array SparseLu::substitute(const Factors& factors, X b, bool is_transposed) const {
  if (is_transposed) {
    const Array half = sweep(b, factors.upper, upper_.columns, upper_.rows, false);
    return sweep(half * factors.inverse_pivots, factors.lower, lower_.columns, lower_.rows, true);
  }
  const Array half = sweep(b, factors.lower, lower_.rows, lower_.columns, false);
  return sweep(half * factors.inverse_pivots, factors.upper, upper_.rows, upper_.columns, true);
}

Array SparseLu::solve(X matrix, const Factors& factors, X b) const {
  using Residuals = std::tuple<Array, Array, Factors>;
  std::array<std::function<Array(X, X, const Factors&)>, 2> solvers;
  for (const bool is_transposed : {false, true}) {
    const auto value = [this, is_transposed](X /*matrix*/, X rhs, const Factors& known) {
      return substitute(known, rhs, is_transposed);
    };
    const auto forward = [&solvers, is_transposed](X a, X rhs, const Factors& known) {
      const Array x = solvers[is_transposed](a, rhs, known);
      return std::pair(x, Residuals(a, x, known));
    };
    const auto backward = [this, &solvers, is_transposed](const Residuals& residuals, X cotangent) {
      const auto& [a, x, known] = residuals;
      const Array y = solvers[!is_transposed](a, cotangent, known);
      const Array of_matrix = -gathered(y, is_transposed ? all_.columns : all_.rows) *
                              gathered(x, is_transposed ? all_.rows : all_.columns);
      return std::tuple(of_matrix, y, tree::map([](X leaf) { return zeros_like(leaf); }, known));
    };
    solvers[is_transposed] = custom_vjp(value, forward, backward);
  }
  return solvers[0](matrix, b, factors);
}

}  // namespace adjoin::integrate

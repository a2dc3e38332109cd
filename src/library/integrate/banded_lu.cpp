#include "library/integrate/banded_lu.h"

#include "library/integrate/tables.h"

namespace adjoin::integrate {
namespace {

struct FinishedRow {
  Array inverse_pivot;
  Leaves upper;
};

/// The last few of a sequence, oldest first, once `next` has come.
template <class T>
std::vector<T> shifted(std::vector<T> recent, const T& next) {
  recent.push_back(next);
  recent.erase(recent.begin());
  return recent;
}

/// The newest unknown comes last, so that the next row waits for one product only.
Array substituted(Array x, const Leaves& bands, X row, const Leaves& recent) {
  for (std::size_t k = 0; k < recent.size(); ++k) x -= element(bands[k], row) * recent[k];
  return x;
}

}  // namespace

BandedLu BandedLu::factor(const Leaves& bands) {
  const std::size_t width = bands.size() / 2;
  const auto finish_row = [&](const std::vector<FinishedRow>& above, Leaves row) {
    BandedLu own;
    for (std::size_t k = 0; k < width; ++k) {
      own.lower.push_back(row[k] * above[k].inverse_pivot);
      for (std::size_t j = 0; j < width; ++j) row[k + 1 + j] -= row[k] * above[k].upper[j];
    }
    own.inverse_pivots = 1 / row[width];
    for (X entry : std::span(row).last(width)) own.upper.push_back(entry * own.inverse_pivots);
    return std::pair(shifted(above, {own.inverse_pivots, own.upper}), own);
  };
  const Array zero = zeros({}, bands[0].dtype());
  return scan(finish_row, std::vector(width, FinishedRow{zero, Leaves(width, zero)}), bands).second;
}

Array BandedLu::solve(X b, X order) const {
  const Leaves none(lower.size(), zeros({}, b.dtype()));
  const auto downwards = [&](const Leaves& recent, X row) {
    const Array x = substituted(element(b, element(order, row)), lower, row, recent);
    return std::pair(shifted(recent, x), x * element(inverse_pivots, row));
  };
  const Array half = scan(downwards, none, library::iota(b.size())).second;
  const Leaves farthest_first(upper.rbegin(), upper.rend());
  const auto upwards = [&](X k, const std::pair<Leaves, Array>& state) {
    const Array row = Array(b.size() - 1) - k;
    const Array x = substituted(element(half, row), farthest_first, row, state.first);
    return std::pair(shifted(state.first, x), with_element(state.second, element(order, row), x));
  };
  return fori_loop(0, b.size(), upwards, std::pair(none, zeros_like(b))).second;
}

}  // namespace adjoin::integrate

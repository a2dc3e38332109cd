// Banded systems, by elimination with partial pivoting. The rows that a step can touch are the
// state of a scan, so it takes O(n) time in both modes, and a batch runs in lanes.
#include "library/linalg/common.h"

namespace adjoin::linalg {
namespace {

/// Three elements from the diagonal on, and the right-hand side.
using TridiagonalRow = std::array<Array, 4>;

Array solve_tridiagonal(X lower, X main, X upper, X b) {
  const Size n = main.size();
  const Array zero = zeros({}, main.dtype());
  const auto upper_at = [&](X i) { return where(i + 1 < n, upper.at(i).get(0), 0); };
  const auto eliminate = [&](const TridiagonalRow& row, X i) {
    const TridiagonalRow next = {lower.at(i + 1).get(0), main.at(i + 1).get(0), upper_at(i + 1),
                                 b.at(i + 1).get(0)};
    const Array swaps = abs(stop_gradient(next[0])) > abs(stop_gradient(row[0]));
    const auto pivot = [&](int k) { return where(swaps, next[k], row[k]); };
    const auto other = [&](int k) { return where(swaps, row[k], next[k]); };
    const Array factor = other(0) / pivot(0);
    const auto left = [&](int k) { return other(k) - (factor * pivot(k)); };
    return std::pair(TridiagonalRow{left(1), left(2), zero, left(3)},
                     std::array{pivot(1) / pivot(0), pivot(2) / pivot(0), pivot(3) / pivot(0)});
  };
  const TridiagonalRow first = {main.at(0).get(0), upper_at(0), zero, b.at(0).get(0)};
  const auto rows = scan(eliminate, first, library::iota(n)).second;
  const auto substitute = [](const std::pair<Array, Array>& after,
                             const std::array<Array, 3>& row) {
    const Array x = (row[2] - (row[1] * after.second)) - (row[0] * after.first);
    return std::pair(std::pair(x, after.first), x);
  };
  const Array none = zeros_like(first[3]);
  return scan(substitute, std::pair(none, none), rows, {.reverse = true}).second;
}

Array solve_wider_bands(std::int64_t below, std::int64_t above, X bands, X b) {
  const Size n = bands.shape(1);
  const std::int64_t width = below + above + 1;
  // Row i from column `first` on, and then its right-hand side.
  const auto row_from = [&](X i, X first) {
    const Array elements = tabulate(width, [&](X k) {
      const Array band = above + i - (first + k);
      return where((band >= 0) & (i < n), bands.at(band, first + k).get(0), 0);
    });
    return std::pair(elements, b.at(i).get(0));
  };
  const auto eliminate = [&](const std::pair<Array, Array>& block, X i) {
    const Array best = argmax(abs(stop_gradient(block.first(slice(), 0))));
    const auto others = [&](X rows) { return rows.at(best).set(rows(0))(window(1, below)); };
    const Array pivot = block.first(best);
    const Array row = pivot(window(1, width - 1)) / pivot(0);
    const Array value = block.second(best) / pivot(0);
    const Array rest = others(block.first);
    const Array factors = rest(slice(), window(0, 1));
    const auto [next_row, next_value] = row_from(i + below + 1, i + 1);
    const Array shifted =
        pad(rest(slice(), window(1, width - 1)) - (factors * row), {{0, 0}, {0, 1}});
    return std::pair(
        std::pair(concat({shifted, expand_dims(next_row)}),
                  concat({others(block.second) - (factors * value), expand_dims(next_value)})),
        std::pair(row, value));
  };
  const auto first = tabulate(below + 1, [&](X i) { return row_from(i, 0); });
  const auto rows = scan(eliminate, first, library::iota(n)).second;
  const auto substitute = [&](X after, const std::pair<Array, Array>& row) {
    const Array x = row.second - sum(expand_dims(row.first, 1) * after, 0);
    return std::pair(concat({expand_dims(x), after})(window(0, width - 1)), x);
  };
  return scan(substitute, zeros({width - 1, b.shape(1)}, b.dtype()), rows, {.reverse = true})
      .second;
}

}  // namespace

Array tridiagonal_solve(const Operand& lower, const Operand& main, const Operand& upper,
                        const Operand& b) {
  constexpr std::string_view name = "tridiagonal_solve";
  const bool is_vector = b.ndim() <= main.ndim();
  return library::fused([&] {
    const Size n = main.shape(-1);
    const auto column = [&](X x) { return expand_dims(library::with_size(x, -1, n, name), -1); };
    const Array rhs = is_vector ? column(b) : library::with_size(b, -2, n, name);
    const auto one = [&](const Leaves& x) {
      const auto vector = [&](int k) { return squeeze(x[k], 1); };
      return Leaves{
          solve_tridiagonal(vector(0), vector(1), vector(2), is_vector ? vector(3) : x[3])};
    };
    return each_matrix(name, {column(lower), column(main), column(upper), rhs}, one).front();
  });
}

Array solve_banded(std::int64_t below, std::int64_t above, const Operand& bands, const Operand& b) {
  constexpr std::int64_t most_bands = std::int64_t{1} << 30;
  if (std::min(below, above) < 0 || std::max(below, above) > most_bands) {
    library::reject(
        ErrorKind::value,
        "solve_banded cannot have {} diagonals below and {} above; count those that are not zero",
        below, above);
  }
  library::require_matrices(bands, "solve_banded");
  return library::fused([&] {
    const Array columns = matrix_transpose(
        library::with_size(bands, -2, below + above + 1, "the bands of solve_banded"));
    return each_system("solve_banded", columns, b, [&](X matrix, X rhs) {
      const Array own = transpose(matrix);
      if (below != 1 || above != 1) return solve_wider_bands(below, above, own, rhs);
      return solve_tridiagonal(roll(own(2), 1), own(1), roll(own(0), -1), rhs);
    });
  });
}

}  // namespace adjoin::linalg

// Diagonals and triangles of matrices.
#include <algorithm>

#include "adjoin/control.h"
#include "adjoin/creation.h"
#include "adjoin/elementwise.h"
#include "adjoin/indexing.h"
#include "adjoin/manipulation.h"
#include "library/compose.h"

namespace adjoin {
namespace {

using library::fused;
using library::iota;
using library::reject;

/// Clamps an offset to more than any axis's size, so that adding to it or negating it cannot
/// overflow.
std::int64_t clamped(std::int64_t offset) {
  constexpr std::int64_t farthest = std::int64_t{1} << 61;
  return std::clamp(offset, -farthest, farthest);
}

/// For each element of a matrix, how far above the main diagonal it lies.
Array heights(const Array& x, std::string_view name) {
  library::require_matrices(x, name);
  return tabulate(x.shape(-2), x.shape(-1), [](const Array& i, const Array& j) { return j - i; });
}

}  // namespace

Array tril(const Operand& x, std::int64_t offset) {
  return fused([&] { return where(heights(x, "tril") <= offset, x, false); });
}

Array triu(const Operand& x, std::int64_t offset) {
  return fused([&] { return where(heights(x, "triu") >= offset, x, false); });
}

Array diagonal(const Operand& x, std::int64_t offset, int row_axis, int column_axis) {
  library::require_matrices(x, "diagonal");
  const std::vector<bool> is_chosen = library::axis_mask({row_axis, column_axis}, x.ndim());
  std::vector<int> order;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (!is_chosen[axis]) order.push_back(axis);
  }
  order.insert(order.end(), {row_axis, column_axis});
  const std::int64_t first_row = std::max<std::int64_t>(-clamped(offset), 0);
  const std::int64_t first_column = std::max<std::int64_t>(clamped(offset), 0);
  return fused([&] {
    const Size length =
        library::smaller(x.shape(row_axis) - first_row, x.shape(column_axis) - first_column);
    const Array i = iota(offset == 0 ? length : Size(maximum(length, 0)));
    return permute_dims(x, order)(ellipsis, i + first_row, i + first_column);
  });
}

Array diag(const Operand& x, std::int64_t offset) {
  if (x.ndim() == 2) return diagonal(x, offset);
  if (x.ndim() != 1) {
    reject(ErrorKind::shape,
           "diag takes a vector or a matrix, not {}; use aj::diagonal or aj::vmap",
           trace::type_of(x));
  }
  const Size side = x.size() + std::abs(clamped(offset));
  const Array zero = library::convert(0, trace::element_type(x));
  return tabulate(side, side, [&](const Array& i, const Array& j) {
    return cond(
        j - i == offset, [&] { return x(offset < 0 ? j : i); }, [&] { return Array(zero); });
  });
}

}  // namespace adjoin

// Functions that give arrays of positions, to index with.
#pragma once

#include <optional>
#include <vector>

#include "adjoin/array.h"

namespace adjoin {

/// Gives a result whose length would depend on the data exactly `size` entries, so that it can come
/// out of a loop body, a branch or `vmap`. It is cut off, or filled up with `fill`.
struct FixedSize {
  std::optional<Size> size;
  /// By default 0, or in the set functions the first entry.
  std::optional<Array> fill;
};

/// `nonzero` as a matrix, with a row for each element.
Array argwhere(const Operand& x, const FixedSize& fixed = {});
/// `nonzero` of the flattened array.
Array flatnonzero(const Operand& x, const FixedSize& fixed = {});

/// Element (k, i0, i1, ...) is ik.
Array indices(const Shape& shape, DType dtype = DType::i64, Location where = Location::current());
/// Each vector along an axis of its own, so that together they index a block. A mask stands for its
/// positions.
std::vector<Array> ix_(const std::vector<Array>& vectors, Location where = Location::current());

/// The positions of the main diagonal of an array whose axes have one size.
std::vector<Array> diag_indices(const Size& size, int rank = 2,
                                Location where = Location::current());
std::vector<Array> diag_indices_from(const Operand& x);
/// The rows and the columns of the elements that `tril` and `triu` keep.
std::vector<Array> tril_indices(const Size& rows, std::int64_t offset = 0,
                                const std::optional<Size>& columns = {},
                                Location where = Location::current());
std::vector<Array> triu_indices(const Size& rows, std::int64_t offset = 0,
                                const std::optional<Size>& columns = {},
                                Location where = Location::current());
std::vector<Array> tril_indices_from(const Operand& x, std::int64_t offset = 0);
std::vector<Array> triu_indices_from(const Operand& x, std::int64_t offset = 0);

/// NumPy's modes for a position that is out of range.
enum class IndexMode : std::uint8_t { raise, wrap, clip };
enum class ElementOrder : bool { row_major, column_major };

/// Positions in the flattened array, from one array for each axis. One mode may serve all axes.
Array ravel_multi_index(const std::vector<Array>& positions, const Shape& shape,
                        const std::vector<IndexMode>& modes = {IndexMode::raise},
                        ElementOrder order = ElementOrder::row_major,
                        Location where = Location::current());
/// The inverse of `ravel_multi_index`.
std::vector<Array> unravel_index(const Operand& flat, const Shape& shape,
                                 ElementOrder order = ElementOrder::row_major);

}  // namespace adjoin

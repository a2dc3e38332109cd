// Groups the columns or rows of a sparse matrix so that one product with the matrix gives all the
// entries of a group. Each entry is then read straight off one product, and nothing is subtracted,
// so that no rounding error, inf or NaN passes from one entry to another.
#pragma once

#include "sparsity/pattern.h"

namespace adjoin::sparsity {

struct Colouring {
  static constexpr std::int32_t none = -1;

  /// The colour of each column, or each row. Those that no product needs have `none`.
  std::vector<std::int32_t> colours;
  std::int32_t count = 0;
};

/// An entry comes from its column's product or its row's, whichever has a colour.
struct Compression {
  Colouring columns;
  Colouring rows;
  /// Which product an entry is read from if both its row and its column have a colour.
  bool prefers_rows = false;

  bool is_read_by_row(std::int32_t row, std::int32_t column) const {
    return columns.colours[column] == Colouring::none ||
           (prefers_rows && rows.colours[row] != Colouring::none);
  }
};

enum class Products : std::uint8_t { columns, rows, either };

/// With `either`, it chooses whatever needs the fewest products. That is a mix of both modes if the
/// pattern has a few dense rows and a few dense columns.
Compression compress(const Pattern& pattern, Products allowed);

/// Colours a symmetric pattern. If i's colour is not above j's, entry (i, j) is element j of the
/// product for i's colour. So a dense row and its column together need just one colour.
Colouring colour_symmetric(const Pattern& pattern);

}  // namespace adjoin::sparsity

// A matrix on which one algorithm serves two purposes. A small one is held in `Scalar`s, and the
// algorithm's loops run in C++, which gives straight code. A large one is an array, and the loops
// are traced, so that the code does not grow with it.
#pragma once

#include "adjoin/detail/factorisation.h"
#include "adjoin/linalg.h"
#include "library/compose.h"

namespace adjoin::library {

/// The number of a row or a column: a C++ integer, or the index of a traced loop.
class Place {
 public:
  Place(std::int64_t constant) : constant_(constant) {}
  explicit Place(const Array& index) : index_(index) {}

  Place operator+(std::int64_t offset) const;
  /// `last - *this`
  Place mirrored(std::int64_t last) const;
  /// Whether it is known to come first. Within a traced loop nothing is.
  bool is_known_before(const Place& other) const;

  std::int64_t constant() const;
  Array index() const;
  /// For comparing with pivots and ranks.
  Scalar number() const;

 private:
  std::int64_t constant_ = 0;
  std::optional<Array> index_;
};

/// The rows or the columns of a matrix, from `first` up to `end`.
struct Stretch {
  std::int64_t size = 0;
  bool is_looped = false;
  Place first = 0;
  Place end = size;

  Stretch from(const Place& start) const { return {size, is_looped, start, end}; }
  Stretch before(const Place& stop) const { return {size, is_looped, first, stop}; }
};

using OfPlace = FunctionRef<Scalar(const Place&)>;
using OfPlaces = FunctionRef<Scalar(const Place&, const Place&)>;

Scalar sum_over(const Stretch& stretch, OfPlace term);
/// The largest of some magnitudes, and the first place that has it. The stretch is not empty.
Scalar largest_over(const Stretch& stretch, OfPlace magnitude);
Scalar place_of_largest(const Stretch& stretch, OfPlace magnitude);

class Grid {
 public:
  Grid() = default;
  Grid(const detail::Elements& elements, bool is_looped);
  /// For traced loops.
  explicit Grid(const Array& matrix);
  /// Zeros, with all of those rows and columns.
  Grid(const Stretch& rows, const Stretch& columns);
  /// A column of zeros.
  explicit Grid(const Stretch& rows) : Grid(rows, {1, rows.is_looped}) {}

  bool is_looped() const { return array_.has_value(); }
  Stretch rows() const { return {elements_.rows, is_looped()}; }
  Stretch columns() const { return {elements_.columns, is_looped()}; }
  Stretch diagonal() const { return {std::min(elements_.rows, elements_.columns), is_looped()}; }
  detail::Elements elements() const;
  Array array() const;

  Scalar operator()(const Place& i, const Place& j = 0) const;
  Grid transposed() const;
  /// Without its last rows, or with more of zeros.
  Grid with_rows(std::int64_t count) const;

  // Each function is called while the matrix still has its old elements.
  void set(const Place& i, const Place& j, const Scalar& value);
  void set_row(const Place& i, const Stretch& columns, OfPlace value);
  void set_column(const Stretch& rows, const Place& j, OfPlace value);
  void set_block(const Stretch& rows, const Stretch& columns, OfPlaces value);

  /// `other` is `k` or a later place. Rows are swapped from `first_column` on.
  void swap_rows(const Place& k, const Scalar& other, const Place& first_column = 0);
  void swap_columns(const Place& k, const Scalar& other);

 private:
  Scalar& at(std::int64_t i, std::int64_t j) {
    return elements_.values[(i * elements_.columns) + j];
  }

  /// With an array, it has only the sizes.
  detail::Elements elements_;
  std::optional<Array> array_;
};

/// Calls `step` for each place of a whole stretch. Of what lies outside, it may change only
/// `state`.
void repeat(const Stretch& places, std::initializer_list<Grid*> state,
            FunctionRef<void(const Place&)> step, bool is_backwards = false);

/// Solves with a triangle of the leading square of `packed`. Given a rank, the square ends there,
/// and the other unknowns are zero.
Grid substitute(const Grid& packed, Grid b, linalg::Triangle triangle,
                linalg::TriangularOptions options, const std::optional<Scalar>& rank = {});

}  // namespace adjoin::library

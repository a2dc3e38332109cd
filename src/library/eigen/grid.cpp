#include "library/eigen/grid.h"

#include "adjoin/control.h"
#include "adjoin/creation.h"
#include "adjoin/detail/unrolled.h"

namespace adjoin::library {
namespace {

Array is_within(const Stretch& stretch, X index) {
  return (index >= stretch.first.index()) & (index < stretch.end.index());
}

/// The vector of `f` within the stretch, and of `outside` elsewhere.
Array tabulated(const Stretch& stretch, OfPlace f, FunctionRef<Scalar(X)> outside) {
  return tabulate(stretch.size,
                  [&](X i) { return where(is_within(stretch, i), f(Place(i)), outside(i)); });
}

Array tabulated_magnitudes(const Stretch& stretch, OfPlace magnitude) {
  return tabulated(stretch, magnitude, [](X /*i*/) { return Scalar(-1); });
}

Array index_at(const Scalar& place) { return astype(Operand(place), DType::i64); }

void swap_where(const Comparison& condition, Scalar& a, Scalar& b) {
  const Scalar first = select(condition, b, a);
  b = select(condition, a, b);
  a = first;
}

}  // namespace

Place Place::operator+(std::int64_t offset) const {
  return index_ ? Place(*index_ + offset) : Place(constant_ + offset);
}

Place Place::mirrored(std::int64_t last) const {
  return index_ ? Place(last - *index_) : Place(last - constant_);
}

bool Place::is_known_before(const Place& other) const {
  return !index_ && !other.index_ && constant_ < other.constant_;
}

std::int64_t Place::constant() const {
  invariant(!index_, "a traced place in an unrolled matrix");
  return constant_;
}

Array Place::index() const { return index_ ? *index_ : Array(constant_); }

Scalar Place::number() const { return index_ ? Scalar(*index_) : Scalar(constant_); }

Scalar sum_over(const Stretch& stretch, OfPlace term) {
  if (stretch.is_looped) return sum(tabulated(stretch, term, [](X /*i*/) { return Scalar(); }));
  const std::int64_t first = stretch.first.constant();
  if (first >= stretch.end.constant()) return 0;
  Scalar total = term(first);
  for (std::int64_t i = first + 1; i < stretch.end.constant(); ++i) total += term(i);
  return total;
}

Scalar largest_over(const Stretch& stretch, OfPlace magnitude) {
  if (stretch.is_looped) return adjoin::max(tabulated_magnitudes(stretch, magnitude));
  Scalar largest = magnitude(stretch.first);
  for (std::int64_t i = stretch.first.constant() + 1; i < stretch.end.constant(); ++i)
    largest = max(largest, magnitude(i));
  return largest;
}

Scalar place_of_largest(const Stretch& stretch, OfPlace magnitude) {
  if (stretch.is_looped) return argmax(stop_gradient(tabulated_magnitudes(stretch, magnitude)));
  Scalar place = stretch.first.constant();
  Scalar largest = magnitude(stretch.first);
  for (std::int64_t i = stretch.first.constant() + 1; i < stretch.end.constant(); ++i) {
    const Scalar candidate = magnitude(i);
    const Comparison is_larger = candidate > largest;
    place = select(is_larger, i, place);
    largest = select(is_larger, candidate, largest);
  }
  return place;
}

Grid::Grid(const detail::Elements& elements, bool is_looped) : elements_(elements) {
  if (is_looped) *this = Grid(array());
}

Grid::Grid(const Array& matrix)
    : elements_{matrix.shape(0).value(), matrix.shape(1).value()}, array_(matrix) {}

Grid::Grid(const Stretch& rows, const Stretch& columns) : elements_{rows.size, columns.size} {
  if (rows.is_looped) {
    array_ = zeros({rows.size, columns.size});
  } else {
    elements_.values.resize(rows.size * columns.size);
  }
}

detail::Elements Grid::elements() const {
  if (!array_) return elements_;
  std::vector<std::int64_t> shape = {elements_.rows, elements_.columns};
  return {elements_.rows, elements_.columns, detail::unpack_scalars(*array_, shape)};
}

Array Grid::array() const {
  if (array_) return *array_;
  return detail::pack_scalars(elements_.values, {elements_.rows, elements_.columns});
}

Scalar Grid::operator()(const Place& i, const Place& j) const {
  if (array_) return (*array_)(i.index(), j.index());
  return elements_.values[(i.constant() * elements_.columns) + j.constant()];
}

Grid Grid::transposed() const {
  if (array_) return Grid(transpose(*array_));
  Grid result(columns(), rows());
  result.set_block(columns(), rows(), [&](const auto& i, const auto& j) { return (*this)(j, i); });
  return result;
}

Grid Grid::with_rows(std::int64_t count) const {
  if (count == elements_.rows) return *this;
  if (array_) {
    return Grid(count < elements_.rows
                    ? (*array_)(window(0, count))
                    : concat({*array_, zeros({count - elements_.rows, elements_.columns})}));
  }
  Grid result = *this;
  result.elements_.rows = count;
  result.elements_.values.resize(count * elements_.columns);
  return result;
}

void Grid::set(const Place& i, const Place& j, const Scalar& value) {
  if (array_) {
    array_ = array_->at(i.index(), j.index()).set(value);
  } else {
    at(i.constant(), j.constant()) = value;
  }
}

void Grid::set_row(const Place& i, const Stretch& columns, OfPlace value) {
  if (array_) {
    const Array row = tabulated(columns, value, [&](X j) { return (*this)(i, Place(j)); });
    array_ = array_->at(i.index()).set(row);
    return;
  }
  set_block(rows().from(i).before(i + 1), columns,
            [&](const auto& /*i*/, const auto& j) { return value(j); });
}

void Grid::set_column(const Stretch& rows, const Place& j, OfPlace value) {
  if (array_) {
    const Array column = tabulated(rows, value, [&](X i) { return (*this)(Place(i), j); });
    array_ = array_->at(slice(), j.index()).set(column);
    return;
  }
  set_block(rows, columns().from(j).before(j + 1),
            [&](const auto& i, const auto& /*j*/) { return value(i); });
}

void Grid::set_block(const Stretch& rows, const Stretch& columns, OfPlaces value) {
  if (array_) {
    const Array old = *array_;
    array_ = tabulate(rows.size, columns.size, [&](X i, X j) {
      return where(is_within(rows, i) & is_within(columns, j), value(Place(i), Place(j)),
                   old(i, j));
    });
    return;
  }
  std::vector<std::pair<Scalar*, Scalar>> changes;
  for (std::int64_t i = rows.first.constant(); i < rows.end.constant(); ++i) {
    for (std::int64_t j = columns.first.constant(); j < columns.end.constant(); ++j)
      changes.emplace_back(&at(i, j), value(i, j));
  }
  for (const auto& [element, changed] : changes) *element = changed;
}

void Grid::swap_rows(const Place& k, const Scalar& other, const Place& first_column) {
  if (array_) {
    const Array place = index_at(other);
    const Array is_moved = iota(elements_.columns) >= first_column.index();
    const Array first = (*array_)(k.index());
    const Array second = (*array_)(place);
    array_ = array_->at(k.index()).set(where(is_moved, second, first));
    array_ = array_->at(place).set(where(is_moved, first, second));
    return;
  }
  for (std::int64_t i = k.constant() + 1; i < elements_.rows; ++i) {
    const Comparison is_chosen = other == i;
    for (std::int64_t j = first_column.constant(); j < elements_.columns; ++j)
      swap_where(is_chosen, at(k.constant(), j), at(i, j));
  }
}

void Grid::swap_columns(const Place& k, const Scalar& other) {
  if (array_) {
    const Array place = index_at(other);
    const Array first = (*array_)(slice(), k.index());
    const Array second = (*array_)(slice(), place);
    array_ = array_->at(slice(), k.index()).set(second).at(slice(), place).set(first);
    return;
  }
  for (std::int64_t j = k.constant() + 1; j < elements_.columns; ++j) {
    const Comparison is_chosen = other == j;
    for (std::int64_t i = 0; i < elements_.rows; ++i)
      swap_where(is_chosen, at(i, k.constant()), at(i, j));
  }
}

void repeat(const Stretch& places, std::initializer_list<Grid*> state,
            FunctionRef<void(const Place&)> step, bool is_backwards) {
  const auto take = [&](const Place& k) { step(is_backwards ? k.mirrored(places.size - 1) : k); };
  if (!places.is_looped) {
    for (std::int64_t k = 0; k < places.size; ++k) take(k);
    return;
  }
  const auto save = [&] {
    Leaves arrays;
    for (const Grid* grid : state) arrays.push_back(grid->array());
    return arrays;
  };
  const auto restore = [&](const Leaves& arrays) {
    auto next = arrays.begin();
    for (Grid* grid : state) *grid = Grid(*next++);
  };
  const auto body = [&](X k, const Leaves& arrays) {
    restore(arrays);
    take(Place(k));
    return save();
  };
  restore(fori_loop(0, places.size, body, save()));
}

Grid substitute(const Grid& packed, Grid b, linalg::Triangle triangle,
                linalg::TriangularOptions options, const std::optional<Scalar>& rank) {
  const std::int64_t side = packed.diagonal().size;
  b = b.with_rows(side);
  if (packed.is_looped()) {
    Array square = packed.array()(window(0, side), window(0, side));
    Array rhs = b.array();
    if (rank) {
      const Array is_kept = iota(side) < Operand(*rank);
      square = where(is_kept & expand_dims(is_kept, 1), square, eye(side));
      rhs = where(expand_dims(is_kept, 1), rhs, 0);
    }
    return Grid(linalg::solve_triangular(square, rhs, triangle, options));
  }
  const bool is_forwards = (triangle == linalg::Triangle::lower) != options.transpose;
  const auto divide = [&](std::int64_t k) {
    const Comparison is_kept = rank ? *rank > k : Comparison(true);
    b.set_row(k, b.columns(), [&](const auto& j) {
      return select(is_kept, options.unit_diagonal ? b(k, j) : b(k, j) / packed(k, k), 0);
    });
  };
  const auto eliminate = [&](std::int64_t i, std::int64_t k) {
    const Scalar weight = options.transpose ? packed(k, i) : packed(i, k);
    b.set_row(i, b.columns(), [&](const auto& j) { return b(i, j) - (weight * b(k, j)); });
  };
  detail::substitute_in_place(side, is_forwards ? linalg::Triangle::lower : linalg::Triangle::upper,
                              divide, eliminate);
  return b;
}

}  // namespace adjoin::library

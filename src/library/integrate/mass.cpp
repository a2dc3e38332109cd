#include "library/integrate/mass.h"

#include "adjoin/complex.h"
#include "adjoin/linalg.h"

namespace adjoin::integrate {
namespace {

/// The matrix or diagonal that acts on the real parts and then the imaginary parts.
Array on_real_vectors(const Layout& layout, X given) {
  if (given.ndim() != 1 && given.ndim() != 2) {
    reject(ErrorKind::shape, "mass has the shape {}; give a matrix or its diagonal",
           trace::describe(trace::type_of(given).dims));
  }
  Array mass = given;
  for (int axis = 0; axis < mass.ndim(); ++axis)
    mass = library::with_size(mass, axis, layout.elements(), "mass");
  if (!layout.has_complex_leaf() && !trace::is_complex(mass)) return asarray(mass, layout.dtype());
  if (layout.has_real_leaf())
    reject(ErrorKind::type, "mass mixes real and complex unknowns; make all of y0 complex");
  if (mass.ndim() == 1 && !trace::is_complex(mass))
    return asarray(concat({mass, mass}), layout.dtype());
  if (mass.ndim() == 1) mass = diag(mass);
  return asarray(
      concat({concat({real(mass), -imag(mass)}, 1), concat({imag(mass), real(mass)}, 1)}),
      layout.dtype());
}

bool is_positive_definite(X mass) {
  if (mass.ndim() == 1) return static_cast<bool>(all(mass > 0));
  // A pivot this far below its element is what rounding leaves of a zero.
  constexpr double least_pivot = 1e-5;
  const Array pivots = square(linalg::diagonal(linalg::cholesky(mass)));
  return static_cast<bool>(all(mass == transpose(mass)) &
                           all(pivots > least_pivot * linalg::diagonal(mass)));
}

std::vector<Mass::Entry> entries_of(X mass) {
  const auto n = static_cast<std::int32_t>(mass.shape(0).value());
  const std::vector<double> values = mass.to_vector();
  std::vector<Mass::Entry> entries;
  for (std::int64_t k = 0; k < std::ssize(values); ++k) {
    const auto column = static_cast<std::int32_t>(k % n);
    const auto row = mass.ndim() == 1 ? column : static_cast<std::int32_t>(k / n);
    if (values[k] != 0) entries.push_back({row, column, values[k]});
  }
  return entries;
}

}  // namespace

Mass::Mass(const Layout& layout, const std::optional<Array>& given) : layout_(&layout) {
  if (!layout.size().is_constant() || (given && trace::is_traced(*given))) {
    if (given) matrix_ = on_real_vectors(layout, *given);
    return;
  }
  const Location where = trace::here();
  const trace::Trace::Suspension at_once;
  detail::note(where);
  if (given) matrix_ = on_real_vectors(layout, *given);
  const Array known = matrix_ ? *matrix_ : ones(layout.size());
  if (is_positive_definite(known)) entries_ = entries_of(known);
}

Array Mass::dense() const {
  if (!matrix_) return eye(layout_->size(), layout_->dtype());
  return matrix_->ndim() == 1 ? diag(*matrix_) : *matrix_;
}

Vector Mass::times(const Vector& x) const {
  if (!matrix_) return x;
  if (matrix_->ndim() == 1) return x.map(x.like(*matrix_), std::multiplies());
  // A product by entries is several times slower for each than a dense one.
  constexpr std::int64_t cost_of_an_entry = 8;
  const Array flat = x.flat();
  if (!is_definite() || layout_->is_unrolled() ||
      cost_of_an_entry * std::ssize(entries_) > matrix_->size().value()) {
    return x.like(matmul(*matrix_, flat));
  }
  std::vector<std::int32_t> rows;
  std::vector<std::int32_t> columns;
  std::vector<double> values;
  for (const Entry& entry : entries_) {
    rows.push_back(entry.row);
    columns.push_back(entry.column);
    values.push_back(entry.value);
  }
  const Array products = astype(array(values), layout_->dtype()) * flat(array(columns));
  return x.like(zeros_like(flat).at(array(rows)).add(products));
}

}  // namespace adjoin::integrate

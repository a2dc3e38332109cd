#include "library/integrate/iteration_matrix.h"

#include <algorithm>

#include "adjoin/derivatives.h"
#include "adjoin/sparse.h"
#include "library/integrate/banded_lu.h"
#include "library/integrate/sparse_lu.h"
#include "library/integrate/tables.h"
#include "library/linalg/lu.h"

namespace adjoin::integrate {
namespace {

using SparsePlan = std::shared_ptr<const detail::SparseDerivative>;

/// The rows above a wider band would not fit in registers.
constexpr std::int32_t widest_band = 4;

/// The model's sparse Jacobian as a function of (y, t, captures...). Null if there is no pattern to
/// be had, as when a size is not constant.
SparsePlan plan_jacobian(const Problem& problem) {
  const ir::Types types =
      trace::types_of(tree::leaves(std::pair(problem.t0, problem.model.captures())));
  if (!std::ranges::all_of(types,
                           [](const ir::Type& type) { return type.constant_size().has_value(); }))
    return nullptr;
  const Location where = trace::here();
  const trace::Trace::Suspension outside;
  Leaves examples = {zeros(problem.layout.size(), problem.layout.dtype())};
  for (const ir::Type& type : types) {
    std::vector<Size> shape;
    for (const ir::Dim& dim : type.dims) shape.emplace_back(dim.constant());
    examples.push_back(zeros(shape, type.dtype));
  }
  const auto model = [&](const Leaves& x) {
    const Vector y{problem.layout.is_unrolled() ? unstack(x[0]) : Leaves{x[0]}};
    return detail::FlatTree{
        {problem.model.with_captures(Leaves(x.begin() + 2, x.end()), x[1], y).flat()}};
  };
  try {
    return detail::plan_sparse(model, {examples}, {.count = 1}, where);
  } catch (const TraceError&) {
    // Such as a collective. Any fault of the model's own shows again in the dense Jacobian.
    return nullptr;
  }
}

Couplings couplings_of(const sparse::Pattern& pattern) {
  Couplings couplings;
  for (std::int32_t k = 0; k < pattern.nonzeros(); ++k)
    couplings.emplace_back(pattern.row_indices[k], pattern.column_indices[k]);
  return couplings;
}

/// The Jacobian's entries, and then a zero.
Array padded_entries(const detail::SparseDerivative& plan, const Model& model, X t,
                     const Vector& y) {
  const Array entries = detail::evaluate(plan, {tree::leaves(std::tuple(y, t, model.captures()))});
  return pad(finite_or_zero(entries), {{0, 1}});
}

/// Each entry is a scalar, and the zeros have no code.
class UnrolledMatrix : public IterationMatrix {
 public:
  UnrolledMatrix(const Model& model, const Mass& mass, Couplings couplings,
                 std::vector<std::int32_t> order)
      : model_(&model), mass_(&mass), couplings_(std::move(couplings)), order_(std::move(order)) {}

  Leaves jacobian(X t, const Vector& y) const override {
    Vectors columns;
    for (std::size_t k = 0; k < y.parts.size(); ++k) {
      const auto of_one = [&](X element) {
        Vector moved = y;
        moved.parts[k] = element;
        return (*model_)(t, moved);
      };
      columns.push_back(jvp(of_one, y.parts[k], ones_like(y.parts[k])).second);
    }
    Leaves entries;
    for (const auto& [row, column] : couplings_)
      entries.push_back(finite_or_zero(columns[column].parts[row]));
    return entries;
  }

  Factored factor(const Leaves& jacobian, X s) const override {
    Matrix a(order_.size(), std::vector<std::optional<Array>>(order_.size()));
    for (const Mass::Entry& entry : mass_->entries())
      a[entry.row][entry.column] = asarray(entry.value, part_type(s.dtype()));
    for (std::size_t k = 0; k < couplings_.size(); ++k)
      subtract(a[couplings_[k].first][couplings_[k].second], s, jacobian[k]);
    Array is_singular = false;
    for (std::size_t step = 0; step < order_.size(); ++step) {
      const std::int32_t k = order_[step];
      is_singular |= a[k][k].value() == 0;
      a[k][k] = 1 / a[k][k].value();
      for (const std::int32_t i : after(step)) eliminate(a, step, i);
    }
    return {[this, a](const Vector& b) { return Vector{substitute(a, b.parts)}; }, is_singular};
  }

 private:
  /// Once factored it has L and U, with the inverses of the pivots between them.
  using Matrix = std::vector<std::vector<std::optional<Array>>>;

  static void subtract(std::optional<Array>& total, X a, X b) {
    total = total ? *total - (a * b) : -(a * b);
  }

  std::span<const std::int32_t> after(std::size_t step) const {
    return std::span(order_).subspan(step + 1);
  }

  void eliminate(Matrix& a, std::size_t step, std::int32_t row) const {
    const std::int32_t k = order_[step];
    std::optional<Array>& multiple = a[row][k];
    if (!multiple) return;
    *multiple *= a[k][k].value();
    for (const std::int32_t j : after(step)) {
      if (const std::optional<Array>& above = a[k][j]) subtract(a[row][j], *multiple, *above);
    }
  }

  Leaves substitute(const Matrix& a, Leaves x) const {
    const auto update = [&](std::int32_t i, std::int32_t j) {
      if (const std::optional<Array>& entry = a[i][j]) x[i] = x[i] - (*entry * x[j]);
    };
    for (std::size_t step = 0; step < order_.size(); ++step) {
      for (const std::int32_t i : after(step)) update(i, order_[step]);
    }
    for (std::size_t step = order_.size(); step-- > 0;) {
      const std::int32_t k = order_[step];
      x[k] *= a[k][k].value();
      for (const std::int32_t i : std::span(order_).first(step)) update(i, k);
    }
    return x;
  }

  const Model* model_;
  const Mass* mass_;
  Couplings couplings_;
  std::vector<std::int32_t> order_;
};

class BandedMatrix : public IterationMatrix {
 public:
  BandedMatrix(const Model& model, const Mass& mass, SparsePlan plan, const Band& band)
      : model_(&model), plan_(std::move(plan)) {
    const std::size_t size = band.turns.size();
    const auto place = [&](auto& bands, std::int32_t row, std::int32_t column) -> auto& {
      return bands[band.width + band.turns[column] - band.turns[row]][band.turns[row]];
    };
    const Couplings couplings = couplings_of(detail::pattern_of(*plan_));
    std::vector of_mass((2 * band.width) + 1, std::vector<double>(size));
    std::vector sources(of_mass.size(),
                        std::vector(size, static_cast<std::int32_t>(couplings.size())));
    for (const Mass::Entry& entry : mass.entries())
      place(of_mass, entry.row, entry.column) = entry.value;
    for (std::int32_t k = 0; k < std::ssize(couplings); ++k)
      place(sources, couplings[k].first, couplings[k].second) = k;
    for (const std::vector<double>& values : of_mass) mass_.push_back(array(values));
    for (const std::vector<std::int32_t>& positions : sources) sources_.push_back(array(positions));
    std::vector<std::int32_t> order(size);
    for (std::int32_t k = 0; k < std::ssize(order); ++k) order[band.turns[k]] = k;
    order_ = array(order);
  }

  Leaves jacobian(X t, const Vector& y) const override {
    const Array entries = padded_entries(*plan_, *model_, t, y);
    return tree::map([&](X positions) { return gathered(entries, positions); }, sources_);
  }

  Factored factor(const Leaves& jacobian, X s) const override {
    const auto band = [&](X mass, X slopes) { return astype(mass, slopes.dtype()) - (s * slopes); };
    const BandedLu lu = BandedLu::factor(tree::map(band, mass_, jacobian));
    const auto solve = [this, lu](const Vector& b) { return b.like(lu.solve(b.flat(), order_)); };
    return {solve, any(isinf(lu.inverse_pivots))};
  }

 private:
  const Model* model_;
  SparsePlan plan_;
  Array order_;
  Leaves mass_;
  /// For each element of each band, its position in `padded_entries`.
  Leaves sources_;
};

class SparseMatrix : public IterationMatrix {
 public:
  SparseMatrix(const Model& model, const Mass& mass, SparsePlan plan,
               const Elimination& elimination)
      : model_(&model), plan_(std::move(plan)), lu_(elimination) {
    std::vector<double> of_mass(lu_.entries());
    for (const Mass::Entry& entry : mass.entries())
      of_mass[lu_.position(entry.row, entry.column)] = entry.value;
    mass_ = array(of_mass);
    const Couplings couplings = couplings_of(detail::pattern_of(*plan_));
    std::vector<std::int32_t> sources(lu_.entries(), static_cast<std::int32_t>(couplings.size()));
    for (std::int32_t k = 0; k < std::ssize(couplings); ++k)
      sources[lu_.position(couplings[k].first, couplings[k].second)] = k;
    sources_ = array(sources);
  }

  Leaves jacobian(X t, const Vector& y) const override {
    return {gathered(padded_entries(*plan_, *model_, t, y), sources_)};
  }

  Factored factor(const Leaves& jacobian, X s) const override {
    const Array matrix = astype(mass_, jacobian[0].dtype()) - (s * jacobian[0]);
    const SparseLu::Factors factors = lu_.factor(matrix);
    return {[=, this](const Vector& b) { return b.like(lu_.solve(matrix, factors, b.flat())); },
            any(isinf(factors.inverse_pivots))};
  }

 private:
  const Model* model_;
  SparsePlan plan_;
  SparseLu lu_;
  Array mass_;
  /// For each entry of the factors, its position in `padded_entries`.
  Array sources_;
};

class DenseMatrix : public IterationMatrix {
 public:
  DenseMatrix(const Model& model, const Mass& mass) : model_(&model), mass_(mass.dense()) {}

  Leaves jacobian(X t, const Vector& y) const override {
    const auto model = [&](X flat) { return (*model_)(t, y.like(flat)).flat(); };
    return {finite_or_zero(jacfwd(model)(y.flat()))};
  }

  Factored factor(const Leaves& jacobian, X s) const override {
    const bool is_complex = trace::is_complex(s);
    const Array given = mass_ - (s * jacobian[0]);
    const Array matrix = is_complex ? linalg::embedded(given) : given;
    const linalg::Lu lu = linalg::Lu::factor(matrix);
    const auto solve = [=](const Vector& b) {
      const Array column = expand_dims(b.flat(), 1);
      const Array rhs = is_complex ? linalg::embedded_columns(column) : column;
      const Array x = linalg::solve_with(
          lu, matrix, library::with_size(rhs, 0, matrix.shape(0), "the state"), false);
      return b.like(squeeze(is_complex ? linalg::from_embedded_columns(x, column.shape(0)) : x, 1));
    };
    return {solve, any(lu.pivots() == 0)};
  }

 private:
  const Model* model_;
  Array mass_;
};

/// The sparse factorisation's multiplications for which it is as fast as a dense one of this size.
double break_even(double size) {
  // LAPACK is some ten times faster for each, but has a cost for each call and each element.
  return (size * size * size / 30) + (2 * size * size);
}

}  // namespace

std::unique_ptr<IterationMatrix> IterationMatrix::of(const Problem& problem, const Mass& mass) {
  const Model& model = problem.model;
  const SparsePlan plan = mass.is_definite() ? plan_jacobian(problem) : nullptr;
  if (!plan) return std::make_unique<DenseMatrix>(model, mass);
  const sparse::Pattern& pattern = detail::pattern_of(*plan);
  Couplings couplings = couplings_of(pattern);
  for (const Mass::Entry& entry : mass.entries()) couplings.emplace_back(entry.row, entry.column);
  const bool is_unrolled = problem.layout.is_unrolled();
  if (const Band band = order_in_band(pattern.rows, couplings);
      !is_unrolled && band.width <= widest_band)
    return std::make_unique<BandedMatrix>(model, mass, plan, band);
  const std::optional<Elimination> elimination = eliminate_by_degree(
      pattern.rows, couplings, is_unrolled ? infinity : break_even(pattern.rows));
  if (!elimination) return std::make_unique<DenseMatrix>(model, mass);
  if (!is_unrolled) return std::make_unique<SparseMatrix>(model, mass, plan, *elimination);
  return std::make_unique<UnrolledMatrix>(model, mass, couplings_of(pattern), elimination->order);
}

}  // namespace adjoin::integrate

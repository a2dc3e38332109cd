// What Eigen's classes do with their factors: solves, ranks and determinants.
#include "adjoin/detail/factorisation.h"

#include <limits>

#include "adjoin/creation.h"
#include "library/eigen/factors.h"
#include "library/primitives.h"

namespace adjoin::detail {

using library::Grid;
using library::Place;
using library::Reflections;

struct Factorisation::State {
  Method method;
  Grid matrix;
  library::Factors factors;
  /// The diagonal, before `right` changes it.
  std::vector<Scalar> pivots;
  /// For `complete_orthogonal`: Z, and the rank that it was made for.
  std::optional<Reflections> right;
  Scalar cleared_rank;
};

namespace {

using Method = Factorisation::Method;
using library::substitute;
using library::swapped;
using linalg::Triangle;

/// The product of the three sizes that the work grows with, up to which a matrix is unrolled.
constexpr std::int64_t most_unrolled_work = 512;
/// The same for constants, whose steps leave no code, and take less time than tracing a loop does.
constexpr std::int64_t most_constant_work = 1 << 20;
constexpr double pivot_epsilon = std::numeric_limits<double>::epsilon();

Grid grid_for(Method method, const Elements& matrix) {
  const std::int64_t work = matrix.rows * matrix.columns * std::min(matrix.rows, matrix.columns);
  if (work <= most_unrolled_work) return {matrix, false};
  Grid looped(matrix, true);
  const bool has_lapack = method == Method::partial_lu;
  if (has_lapack || work > most_constant_work || trace::is_traced(looped.array())) return looped;
  return {matrix, false};
}

library::Factors factor_by(Method method, const Grid& a) {
  switch (method) {
    case Method::ldlt: return factor_ldlt(a);
    case Method::partial_lu: return factor_lu(a, false);
    case Method::full_lu: return factor_lu(a, true);
    case Method::qr: return factor_qr(a, false, false);
    case Method::column_qr:
    case Method::complete_orthogonal: return factor_qr(a, true, false);
    case Method::full_qr: return factor_qr(a, true, true);
  }
  internal_error("unknown factorisation");
}

void require_square(const Grid& a, std::string_view what) {
  if (a.rows().size == a.columns().size) return;
  trace::reject(ErrorKind::shape, "{} needs a square matrix, but this one is {} by {}", what,
                a.rows().size, a.columns().size);
}

Grid with_checked_rows(const Elements& x, const library::Stretch& rows, std::string_view what) {
  if (x.rows != rows.size) {
    trace::reject(ErrorKind::shape, "{} has {} rows, but the decomposition needs {}", what, x.rows,
                  rows.size);
  }
  return {x, rows.is_looped};
}

/// Takes the steps that made the matrix triangular, which is Q^T x, or undoes them.
Grid reflected_left(const library::Factors& factors, Grid x, bool is_undone) {
  const Reflections& steps = factors.reflections.value();
  const auto step = [&](const Place& k) {
    if (is_undone) steps.apply(k, x, x.columns(), true);
    if (factors.row_swaps) x.swap_rows(k, (*factors.row_swaps)(k));
    if (!is_undone) steps.apply(k, x, x.columns());
  };
  repeat(steps.weights.rows(), {&x}, step, is_undone);
  return x;
}

/// Z x, or Z^T x.
Grid reflected_right(const Reflections& steps, Grid x, bool is_transposed) {
  const auto step = [&](const Place& k) { steps.apply(k, x, x.columns(), is_transposed); };
  repeat(steps.weights.rows(), {&x}, step, !is_transposed);
  return x;
}

/// As in Eigen, the unknown of a pivot of zero is zero.
Grid solve_ldlt(const library::Factors& factors, const Grid& b) {
  const Grid& packed = factors.packed;
  Grid x = substitute(packed, swapped(factors.row_swaps, b, false), Triangle::lower, {false, true});
  x.set_block(x.rows(), x.columns(), [&](const auto& i, const auto& j) {
    const Scalar pivot = packed(i, i);
    return select(abs(pivot) <= std::numeric_limits<double>::min(), 0, x(i, j) / pivot);
  });
  return swapped(factors.row_swaps, substitute(packed, x, Triangle::lower, {true, true}), true);
}

Grid solve_plainly(const Factorisation::State& state, Grid x, const std::optional<Scalar>& rank) {
  const library::Factors& factors = state.factors;
  x = factors.reflections ? reflected_left(factors, x, false)
                          : substitute(factors.packed, swapped(factors.row_swaps, x, false),
                                       Triangle::lower, {false, true});
  x = substitute(factors.packed, x, Triangle::upper, {}, rank);
  x = x.with_rows(state.matrix.columns().size);
  if (state.right) x = reflected_right(*state.right, x, true);
  return swapped(factors.column_swaps, x, true);
}

Grid solve_transposed(const Factorisation::State& state, Grid x,
                      const std::optional<Scalar>& rank) {
  const library::Factors& factors = state.factors;
  const std::int64_t rows = state.matrix.rows().size;
  x = swapped(factors.column_swaps, x, false);
  if (state.right) x = reflected_right(*state.right, x, false);
  x = substitute(factors.packed, x, Triangle::upper, {.transpose = true}, rank);
  if (factors.reflections) return reflected_left(factors, x.with_rows(rows), true);
  x = substitute(factors.packed, x, Triangle::lower, {true, true});
  return swapped(factors.row_swaps, x.with_rows(rows), true);
}

/// 1 or 0 for each pivot, by whether it came before the matrix ran out of them. NaN counts as a
/// pivot, so that it reaches the results.
std::vector<Scalar> nonzero_flags(const Factorisation::State& state) {
  if (state.factors.has_pivot) return state.factors.has_pivot->elements().values;
  const auto rows = static_cast<double>(state.matrix.rows().size);
  std::vector<Scalar> flags;
  Scalar flag = 1;
  for (const Scalar& pivot : state.pivots) {
    Comparison is_zero = pivot == 0;
    if (state.factors.reflections) {
      const double share = std::sqrt(1 - (static_cast<double>(flags.size()) / rows));
      is_zero = is_zero | (abs(pivot) < abs(state.pivots[0]) * (pivot_epsilon * share));
    }
    flag = select(is_zero, 0, flag);
    flags.push_back(flag);
  }
  return flags;
}

}  // namespace

Factorisation::Factorisation(Method method, const Elements& matrix,
                             const std::optional<Scalar>& threshold) {
  Grid a = grid_for(method, matrix);
  if (method == Method::ldlt) {
    require_square(a, "LDLT");
    a.set_block(a.rows(), a.columns(), [&](const auto& i, const auto& j) {
      return select(i.number() < j.number(), a(j, i), a(i, j));
    });
  }
  if (method == Method::partial_lu) require_square(a, "PartialPivLU");
  const auto state = std::make_shared<State>(State{method, a, factor_by(method, a)});
  state_ = state;
  Grid& packed = state->factors.packed;
  Grid pivots(packed.diagonal());
  pivots.set_column(pivots.rows(), 0, [&](const auto& k) { return packed(k, k); });
  state->pivots = pivots.elements().values;
  if (method != Method::complete_orthogonal) return;
  state->cleared_rank = rank(threshold);
  state->right = clear_right_of_rank(packed, state->cleared_rank);
}

Elements Factorisation::packed() const { return state_->factors.packed.elements(); }

Elements Factorisation::apply(Factor factor, const Elements& x, bool is_transposed) const {
  const library::Factors& factors = state_->factors;
  const bool is_left = factor == Factor::rows || factor == Factor::left;
  const Grid given = with_checked_rows(
      x, is_left ? state_->matrix.rows() : state_->matrix.columns(), "a factor's operand");
  switch (factor) {
    case Factor::rows: return swapped(factors.row_swaps, given, is_transposed).elements();
    case Factor::columns: return swapped(factors.column_swaps, given, !is_transposed).elements();
    case Factor::left: return reflected_left(factors, given, !is_transposed).elements();
    case Factor::right:
      return reflected_right(state_->right.value(), given, is_transposed).elements();
  }
  internal_error("unknown factor");
}

std::vector<Scalar> Factorisation::steps(Factor factor) const {
  const library::Factors& factors = state_->factors;
  if (factor == Factor::rows) return factors.row_swaps.value().elements().values;
  if (factor == Factor::columns) return factors.column_swaps.value().elements().values;
  const Reflections& steps = (factor == Factor::left ? factors.reflections : state_->right).value();
  // Eigen's weight jumps from 2 to 0 where it skips a step, so it has no derivative there.
  const Array is_skipped = steps.signs.array() < 0;
  const Array weights = steps.weights.array();
  const Array jumped = library::with_value(weights, where(is_skipped, 0, weights));
  const Array has_tail =
      expand_dims(library::iota(weights.shape(0)), 1) + 1 < steps.vectors.rows().size;
  return Grid(where(has_tail, library::singular(jumped, is_skipped), 0)).elements().values;
}

Elements Factorisation::solve(const Elements& b, bool is_transposed,
                              const std::optional<Scalar>& threshold) const {
  const State& state = *state_;
  const Grid rhs = with_checked_rows(
      b, is_transposed ? state.matrix.columns() : state.matrix.rows(), "solve's right-hand side");
  if (state.method == Method::ldlt) return solve_ldlt(state.factors, rhs).elements();
  std::optional<Scalar> used;
  if (state.method == Method::complete_orthogonal) {
    used = state.cleared_rank;
  } else if (state.method == Method::column_qr) {
    // Eigen ignores the threshold here. Its own is so low that rounding error often passes it.
    used = rank(min(threshold.value_or(1), default_threshold()));
  } else if (state.factors.column_swaps) {
    used = rank(threshold);
  }
  return (is_transposed ? solve_transposed : solve_plainly)(state, rhs, used).elements();
}

Scalar Factorisation::default_threshold() const {
  return pivot_epsilon * static_cast<double>(state_->pivots.size());
}

Scalar Factorisation::rank(const std::optional<Scalar>& threshold) const {
  const Scalar largest = largest_pivot();
  const Scalar least = largest * threshold.value_or(default_threshold());
  const std::vector<Scalar> flags = nonzero_flags(*state_);
  Scalar count;
  for (std::size_t k = 0; k < flags.size(); ++k)
    count += select(abs(state_->pivots[k]) <= least, 0, flags[k]);
  return select(isfinite(largest), count, flags.size());
}

Scalar Factorisation::nonzero_pivots() const {
  Scalar count;
  for (const Scalar& flag : nonzero_flags(*state_)) count += flag;
  return count;
}

Scalar Factorisation::largest_pivot() const {
  Scalar largest;
  for (const Scalar& pivot : state_->pivots) largest = max(largest, abs(pivot));
  return largest;
}

Elements Factorisation::kernel(std::int64_t rank) const {
  const Grid& packed = state_->factors.packed;
  const library::Stretch free{packed.columns().size - rank, packed.is_looped()};
  Grid x(packed.rows(), free);
  x.set_block(x.rows().before(rank), free,
              [&](const auto& i, const auto& j) { return -packed(i, j + rank); });
  x = substitute(packed, x, Triangle::upper, {}, rank).with_rows(packed.columns().size);
  repeat(free, {&x}, [&](const auto& j) { x.set(j + rank, j, 1); });
  return swapped(state_->factors.column_swaps, x, true).elements();
}

Scalar Factorisation::unexplained() const {
  const Grid& packed = state_->factors.packed;
  return sum_over(packed.columns(), [&](const auto& k) {
    const Scalar below = sum_over(packed.rows().from(k + 1), [&](const auto& i) {
      return abs(packed(i, k)) + abs(packed(i, i));
    });
    return select(abs(packed(k, k)) > 0, 0, below);
  });
}

Scalar Factorisation::determinant() const {
  require_square(state_->matrix, "determinant");
  // The product of the pivots would have the wrong derivative where one is zero.
  return linalg::det(state_->matrix.array());
}

std::pair<Scalar, Scalar> Factorisation::log_determinant() const {
  require_square(state_->matrix, "determinant");
  const auto [sign, logarithm] = linalg::slogdet(state_->matrix.array());
  return {sign, logarithm};
}

Scalar Factorisation::reciprocal_condition() const {
  require_square(state_->matrix, "rcond");
  return 1 / linalg::cond(state_->matrix.array(), linalg::MatrixNorm::max_column_sum);
}

}  // namespace adjoin::detail

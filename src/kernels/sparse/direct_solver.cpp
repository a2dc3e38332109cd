#include "kernels/sparse/direct_solver.h"

// Threads would make the bits depend on their number.
#define EIGEN_DONT_PARALLELIZE
#include <Eigen/SparseCholesky>
#include <Eigen/SparseLU>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "support/fork_gate.h"
#include "support/non_finite.h"

namespace adjoin::kernels {
namespace {

/// The factors may have more entries than 32 bits can count.
using Sparse = Eigen::SparseMatrix<double, Eigen::ColMajor, std::int64_t>;
using Eigen::VectorXd;

/// Relative to the right-hand side. A larger residual means that the factors are inaccurate.
constexpr double largest_residual = 1e-2;
/// By about this fraction, assembling and factoring change each entry.
constexpr double rounding_of_factors = 8 * std::numeric_limits<double>::epsilon();

/// `sizes`, with the signs of `x`.
VectorXd signed_like(const VectorXd& x, const VectorXd& sizes) {
  return (x.array() < 0).select(-sizes, sizes);
}

bool is_symmetric(const Sparse& a) {
  // Two entries that were added up in different orders may differ by this much.
  constexpr double rounding = 4 * std::numeric_limits<double>::epsilon();
  const Sparse other = a.transpose();
  return std::equal(a.outerIndexPtr(), a.outerIndexPtr() + a.cols(), other.outerIndexPtr()) &&
         std::equal(a.innerIndexPtr(), a.innerIndexPtr() + a.nonZeros(), other.innerIndexPtr()) &&
         ((a.coeffs() - other.coeffs()).abs() <= rounding * a.coeffs().abs()).all();
}

/// Each equation is weighed by the size of its coefficients, so its units do not matter.
template <class Matrix>
bool is_solution(const Matrix& a, const VectorXd& x, const VectorXd& b) {
  const VectorXd sizes = a.cwiseAbs() * VectorXd::Ones(b.size());
  // Even the nearest x leaves this much.
  const VectorXd rounding = rounding_of_factors * (a.cwiseAbs() * x.cwiseAbs());
  const VectorXd residual = ((a * x - b).cwiseAbs() - rounding).cwiseMax(0);
  return x.allFinite() && residual.cwiseQuotient(sizes).lpNorm<Eigen::Infinity>() <=
                              largest_residual * b.cwiseQuotient(sizes).lpNorm<Eigen::Infinity>();
}

}  // namespace

class DirectSolver::State {
 public:
  State(std::span<const std::int32_t> offsets, std::span<const std::int32_t> columns)
      : transposed_(std::ssize(offsets) - 1, std::ssize(offsets) - 1) {
    transposed_.resizeNonZeros(std::ssize(columns));
    std::ranges::copy(offsets, transposed_.outerIndexPtr());
    std::ranges::copy(columns, transposed_.innerIndexPtr());
  }

  bool solve(std::span<const double> values, std::span<double> sides, bool is_transposed,
             double epsilon) {
    const std::scoped_lock lock(mutex_);
    const bool is_finite = std::ranges::all_of(values, [](double x) { return std::isfinite(x); });
    bool is_regular = true;
    for (std::size_t first = 0; first < sides.size(); first += transposed_.rows()) {
      Eigen::Map<VectorXd> side(&sides[first], transposed_.rows());
      if ((side.array() == 0).all()) continue;
      std::optional<VectorXd> x;
      if (is_finite && side.allFinite()) {
        factor(values, std::max(epsilon, rounding_of_factors));
        x = substitute(side, is_transposed);
        is_regular &= x.has_value();
      }
      side = x.value_or(VectorXd::Constant(side.size(), not_a_number));
    }
    return is_regular;
  }

  std::int64_t factorisations() {
    const std::scoped_lock lock(mutex_);
    return factorisations_;
  }

 private:
  enum class Factors : std::uint8_t { none, cholesky, lu, singular };

  void factor(std::span<const double> values, double rounding) {
    if (factors_ != Factors::none && rounding == rounding_ &&
        std::equal(values.begin(), values.end(), transposed_.valuePtr()))
      return;
    // If memory runs out below, the old factors must not pass for the new matrix's.
    factors_ = Factors::none;
    std::ranges::copy(values, transposed_.valuePtr());
    rounding_ = rounding;
    ++factorisations_;
    const VectorXd ones = VectorXd::Ones(transposed_.rows());
    const Sparse sizes = transposed_.cwiseAbs();
    if ((sizes * ones).minCoeff() == 0 || (sizes.transpose() * ones).minCoeff() == 0) {
      factors_ = Factors::singular;
      return;
    }
    Factors found = Factors::cholesky;
    if (!is_symmetric(transposed_) || !factor_with(cholesky_))
      found = factor_with(lu_) ? Factors::lu : Factors::singular;
    factors_ =
        found == Factors::singular || has_null_vector(found, sizes) ? Factors::singular : found;
  }

  /// Inverse iteration finds the u and v that A shrinks most, from the left and from the right. A
  /// is singular if u' A v is only the rounding of its terms. Unlike a residual this does not
  /// depend on b or on luck, and the units of the equations and the unknowns cancel. `sizes` is
  /// |A'|.
  bool has_null_vector(Factors factors, const Sparse& sizes) const {
    // Bad units can mislead the first round, but only a null vector lasts.
    constexpr int rounds = 3;
    VectorXd of_rows = sizes.transpose() * VectorXd::Ones(sizes.rows());
    VectorXd of_columns = sizes * of_rows.cwiseInverse();
    // Irregular, so that no symmetry hides a null vector from it.
    for (Eigen::Index k = 0; k < of_columns.size(); ++k)
      of_columns[k] *= 1 + std::fmod(static_cast<double>(k * k) * std::numbers::phi, 1.0);
    for (int round = 0; round < rounds; ++round) {
      const VectorXd u = apply_inverse(factors, of_columns, true);
      const VectorXd v = apply_inverse(factors, signed_like(u, of_rows), false);
      const VectorXd terms = sizes.transpose() * v.cwiseAbs();
      const double product = u.cwiseAbs().dot(of_rows);
      const double total = u.cwiseAbs().dot(terms);
      // An overflow says nothing, and is left to the test of the residual.
      if (!std::isfinite(total)) return false;
      // Poor pivots round more. The product is then one that the factors have and A has not.
      const double error = std::abs(u.dot(transposed_.transpose() * v) - product);
      if (product >= rounding_ * total && error <= product / 2) return false;
      of_rows = terms * (product / total);
      of_columns = signed_like(v, sizes * (u.cwiseAbs() / product));
    }
    return true;
  }

  VectorXd apply_inverse(Factors factors, const VectorXd& b, bool is_transposed) const {
    if (factors == Factors::cholesky) return cholesky_->solve(b);
    if (is_transposed) return lu_->solve(b);
    return lu_->transpose().solve(b);
  }

  template <class Method>
  bool factor_with(std::unique_ptr<Method>& method) {
    // One that has failed is not kept, since Eigen's may remember that.
    std::unique_ptr<Method> own = std::move(method);
    if (!own) {
      own = std::make_unique<Method>();
      own->analyzePattern(transposed_);
    }
    own->factorize(transposed_);
    if (own->info() == Eigen::Success) method = std::move(own);
    return method != nullptr;
  }

  std::optional<VectorXd> substitute(const VectorXd& b, bool is_transposed) {
    if (factors_ == Factors::singular) return std::nullopt;
    const VectorXd x = apply_inverse(factors_, b, is_transposed);
    const bool solves =
        is_transposed ? is_solution(transposed_, x, b) : is_solution(transposed_.transpose(), x, b);
    return solves ? std::optional(x) : std::nullopt;
  }

  ForkSafe<std::mutex, Work::lengthy> mutex_;
  /// The rows of the matrix are its columns.
  Sparse transposed_;
  Factors factors_ = Factors::none;
  /// The relative error of the entries, by which the factors were judged.
  double rounding_ = 0;
  std::unique_ptr<Eigen::SimplicialLLT<Sparse>> cholesky_;
  std::unique_ptr<Eigen::SparseLU<Sparse>> lu_;
  std::int64_t factorisations_ = 0;
};

DirectSolver::DirectSolver(std::span<const std::int32_t> offsets,
                           std::span<const std::int32_t> columns)
    : state_(std::make_unique<State>(offsets, columns)) {}

DirectSolver::~DirectSolver() = default;

bool DirectSolver::solve(std::span<const double> values, std::span<double> sides,
                         bool is_transposed, double epsilon) {
  return state_->solve(values, sides, is_transposed, epsilon);
}

std::int64_t DirectSolver::factorisations() const { return state_->factorisations(); }

}  // namespace adjoin::kernels

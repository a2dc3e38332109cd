// Direct solves with sparse matrices of one pattern, on Eigen: Cholesky's factors for a symmetric
// positive definite matrix, and otherwise LU with pivoting. Each ordering is found once. The last
// matrix's factors are kept, so that the solve for a derivative finds them.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <span>

namespace adjoin::kernels {

class DirectSolver {
 public:
  /// The CSR form of a square pattern, with sorted rows.
  DirectSolver(std::span<const std::int32_t> offsets, std::span<const std::int32_t> columns);
  DirectSolver(const DirectSolver&) = delete;
  DirectSolver& operator=(const DirectSolver&) = delete;
  DirectSolver(DirectSolver&&) = delete;
  DirectSolver& operator=(DirectSolver&&) = delete;
  ~DirectSolver();

  /// Overwrites the right-hand sides, which lie one after another, with their solutions. One that
  /// is zero stays so, whatever the matrix is. Returns false, and gives NaN, if the matrix is
  /// singular to within the `epsilon` of the type that its values had. Any thread may call it.
  bool solve(std::span<const double> values, std::span<double> sides, bool is_transposed,
             double epsilon = std::numeric_limits<double>::epsilon());

  /// How many times a matrix has been factored.
  std::int64_t factorisations() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace adjoin::kernels

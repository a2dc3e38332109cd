// What Eigen's decompositions of `Scalar`s share: solving, ranks, and factors that are applied
// without being written out.
#pragma once

#include "adjoin/detail/eigen_trees.h"
#include "adjoin/detail/factorisation.h"

namespace adjoin::detail {

template <int Size>
class ScalarFactor;

}  // namespace adjoin::detail

template <int Size>
struct Eigen::internal::traits<adjoin::detail::ScalarFactor<Size>> {
  using ReturnType = Matrix<adjoin::Scalar, Size, Size>;
};

namespace adjoin::detail {

template <class M>
Elements elements_of(const Eigen::MatrixBase<M>& expression) {
  const auto& matrix = expression.derived().eval();
  Elements elements{matrix.rows(), matrix.cols(), {}};
  elements.values.reserve(matrix.size());
  for (Eigen::Index i = 0; i < matrix.rows(); ++i) {
    for (Eigen::Index j = 0; j < matrix.cols(); ++j) elements.values.emplace_back(matrix(i, j));
  }
  return elements;
}

template <class M>
M matrix_of(const Elements& elements) {
  M matrix;
  matrix.resize(elements.rows, elements.columns);
  auto next = elements.values.begin();
  for (Eigen::Index i = 0; i < matrix.rows(); ++i) {
    for (Eigen::Index j = 0; j < matrix.cols(); ++j) matrix.coeffRef(i, j) = *next++;
  }
  return matrix;
}

template <int Size>
ScalarVector<Size> vector_of(const std::vector<Scalar>& values) {
  return matrix_of<ScalarVector<Size>>({std::ssize(values), 1, values});
}

/// A count or a place as a C++ integer. It is found by comparisons, which are branches like any
/// other, where `value()` would read it unnoticed.
inline Eigen::Index integer_of(const Scalar& number, Eigen::Index most, Location where) {
  Eigen::Index least = 0;
  while (least < most) {
    const Eigen::Index middle = (least + most) / 2;
    if (number > Located<Scalar>(middle, where)) {
      least = middle + 1;
    } else {
      most = middle;
    }
  }
  return least;
}

/// A permutation or an orthogonal factor. It multiplies from either side, and converts to a matrix.
template <int Size>
class ScalarFactor : public Eigen::ReturnByValue<ScalarFactor<Size>> {
 public:
  using Dense = Eigen::Matrix<Scalar, Size, Size>;

  ScalarFactor(Factorisation factors, Factorisation::Factor which, Eigen::Index size,
               bool is_transposed = false)
      : factors_(std::move(factors)), which_(which), size_(size), is_transposed_(is_transposed) {}

  Eigen::Index rows() const { return size_; }
  Eigen::Index cols() const { return size_; }
  ScalarFactor transpose() const { return {factors_, which_, size_, !is_transposed_}; }
  ScalarFactor adjoint() const { return transpose(); }
  ScalarFactor inverse() const { return transpose(); }
  Dense toDenseMatrix() const { return *this * Dense::Identity(size_, size_); }
  Scalar determinant() const { return toDenseMatrix().determinant(); }

  template <class Destination>
  void evalTo(Destination& destination) const {
    destination = toDenseMatrix();
  }

  template <class Rhs>
  Eigen::Matrix<Scalar, Size, Rhs::ColsAtCompileTime> operator*(
      const Eigen::MatrixBase<Rhs>& x) const {
    return matrix_of<Eigen::Matrix<Scalar, Size, Rhs::ColsAtCompileTime>>(
        factors_.apply(which_, elements_of(x), is_transposed_));
  }
  Dense operator*(const ScalarFactor& other) const { return *this * other.toDenseMatrix(); }

  template <class Lhs>
  friend Eigen::Matrix<Scalar, Lhs::RowsAtCompileTime, Size> operator*(
      const Eigen::MatrixBase<Lhs>& x, const ScalarFactor& factor) {
    return (factor.transpose() * x.transpose()).transpose();
  }

 protected:
  const Factorisation& factors() const { return factors_; }

 private:
  Factorisation factors_;
  Factorisation::Factor which_;
  Eigen::Index size_;
  bool is_transposed_;
};

template <int Size>
class ScalarPermutation : public ScalarFactor<Size> {
 public:
  using ScalarFactor<Size>::ScalarFactor;

  /// This and the conversion need values.
  Eigen::Matrix<int, Size, 1> indices(Location where = Location::current()) const {
    const Eigen::Index size = this->rows();
    ScalarVector<Size> places;
    places.resize(size);
    for (Eigen::Index k = 0; k < size; ++k) places[k] = k;
    return (this->transpose() * places).unaryExpr([&](const Scalar& place) {
      return static_cast<int>(integer_of(place, size, where));
    });
  }

  template <int OtherSize, int MaxSize, class Integer>
  operator Eigen::PermutationMatrix<OtherSize, MaxSize, Integer>() const {
    return Eigen::PermutationMatrix<OtherSize, MaxSize, Integer>(
        indices({}).template cast<Integer>());
  }
};

/// A permutation whose indices are the row that each step swapped with its own.
template <int Size>
class ScalarTranspositions : public ScalarFactor<Size> {
 public:
  using ScalarFactor<Size>::ScalarFactor;

  /// It needs values.
  Eigen::Matrix<int, Size, 1> indices(Location where = Location::current()) const {
    return vector_of<Size>(this->factors().steps(Factorisation::Factor::rows))
        .unaryExpr([&](const Scalar& place) {
          return static_cast<int>(integer_of(place, this->rows(), where));
        });
  }
};

/// `Derived` is Eigen's class.
template <class Derived, class M, Factorisation::Method Method>
class ScalarSolver {
 public:
  using Scalar = adjoin::Scalar;
  using RealScalar = Scalar;
  using MatrixType = M;
  using PlainObject = M;
  static constexpr int RowsAtCompileTime = M::RowsAtCompileTime;
  static constexpr int ColsAtCompileTime = M::ColsAtCompileTime;

  // NOLINTBEGIN(bugprone-crtp-constructor-accessibility): Eigen's classes inherit them.
  ScalarSolver() = default;
  explicit ScalarSolver(Eigen::Index /*size*/) {}
  ScalarSolver(Eigen::Index /*rows*/, Eigen::Index /*columns*/) {}
  template <class Input>
  explicit ScalarSolver(const Eigen::EigenBase<Input>& matrix) {
    factor(matrix.derived());
  }
  // NOLINTEND(bugprone-crtp-constructor-accessibility)

  template <class Input>
  Derived& compute(const Eigen::EigenBase<Input>& matrix) {
    factor(matrix.derived());
    return derived();
  }

  template <class Rhs>
  auto solve(const Eigen::MatrixBase<Rhs>& b) const {
    return solution<ColsAtCompileTime>(b, false);
  }

  /// What `transpose()` gives. It must not outlive the decomposition.
  class Transposed {
   public:
    explicit Transposed(const ScalarSolver& solver) : solver_(&solver) {}
    template <class Rhs>
    auto solve(const Eigen::MatrixBase<Rhs>& b) const {
      return solver_->template solution<RowsAtCompileTime>(b, true);
    }

   private:
    const ScalarSolver* solver_;
  };
  Transposed transpose() const { return Transposed(*this); }
  Transposed adjoint() const { return transpose(); }

  auto inverse() const {
    using Square = Eigen::Matrix<Scalar, RowsAtCompileTime, RowsAtCompileTime>;
    return solve(Square::Identity(rows(), rows()));
  }
  Scalar determinant() const { return factors().determinant(); }
  Scalar rcond() const { return factors().reciprocal_condition(); }
  Eigen::ComputationInfo info() const { return Eigen::Success; }
  Eigen::Index rows() const { return packed_.rows(); }
  Eigen::Index cols() const { return packed_.cols(); }

 protected:
  /// `Dynamic` is negative.
  static constexpr int steps_or_any = std::min(RowsAtCompileTime, ColsAtCompileTime);
  using Factor = Factorisation::Factor;

  Derived& derived() { return static_cast<Derived&>(*this); }
  bool is_computed() const { return factors_.has_value(); }
  const Factorisation& factors() const {
    if (factors_) return *factors_;
    throw ValueError({}, "this decomposition has no matrix yet; call compute first");
  }
  const M& packed() const {
    factors();
    return packed_;
  }
  const std::optional<Scalar>& given_threshold() const { return threshold_; }
  void set_threshold(const std::optional<Scalar>& threshold) { threshold_ = threshold; }

 private:
  void factor(const M& matrix) {
    factors_.emplace(Method, elements_of(matrix), threshold_);
    packed_ = matrix_of<M>(factors_->packed());
  }

  template <int Rows, class Rhs>
  auto solution(const Eigen::MatrixBase<Rhs>& b, bool is_transposed) const {
    return matrix_of<Eigen::Matrix<Scalar, Rows, Rhs::ColsAtCompileTime>>(
        factors().solve(elements_of(b), is_transposed, threshold_));
  }

  std::optional<Factorisation> factors_;
  std::optional<Scalar> threshold_;
  M packed_;
};

/// One whose pivots reveal the rank.
template <class Derived, class M, Factorisation::Method Method>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): the solvers inherit its constructors.
class RankRevealingSolver : public ScalarSolver<Derived, M, Method> {
 public:
  using RankRevealingSolver::ScalarSolver::ScalarSolver;

  Derived& setThreshold(const Scalar& threshold) {
    this->set_threshold(threshold);
    return this->derived();
  }
  Derived& setThreshold(Eigen::Default_t /*unused*/) {
    this->set_threshold({});
    return this->derived();
  }
  Scalar threshold() const {
    const std::optional<Scalar>& given = this->given_threshold();
    return given ? *given : this->factors().default_threshold();
  }
  Scalar maxPivot() const { return this->factors().largest_pivot(); }

  Comparison isInjective(Location where = Location::current()) const {
    return traced_rank() == Located<Scalar>(this->cols(), where);
  }
  Comparison isSurjective(Location where = Location::current()) const {
    return traced_rank() == Located<Scalar>(this->rows(), where);
  }
  Comparison isInvertible(Location where = Location::current()) const {
    return Comparison(this->rows() == this->cols()) & isInjective(where);
  }

  // These need values.
  Eigen::Index rank(Location where = Location::current()) const {
    return integer_of(traced_rank(), this->cols(), where);
  }
  Eigen::Index dimensionOfKernel(Location where = Location::current()) const {
    return this->cols() - rank(where);
  }
  Eigen::Index nonzeroPivots(Location where = Location::current()) const {
    return integer_of(this->factors().nonzero_pivots(), this->cols(), where);
  }

 private:
  Scalar traced_rank() const { return this->factors().rank(this->given_threshold()); }
};

}  // namespace adjoin::detail

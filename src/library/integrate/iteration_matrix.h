// The matrix M - s J that a stiff method solves with, where J is the model's Jacobian and s is a
// multiple of the step. All of it is differentiated, J included.
//
// Where M is positive definite, the unknowns are eliminated in an order that suits the pattern of
// J, with no pivoting. A small pivot then spoils the step's error estimate or its Newton iteration,
// and the shorter step that follows brings the matrix closer to M. Any other M takes dense factors
// with pivoting.
#pragma once

#include "library/integrate/mass.h"
#include "library/integrate/stepper.h"

namespace adjoin::integrate {

struct Factored {
  std::function<Vector(const Vector&)> solve;
  Array is_singular;
};

class IterationMatrix {
 public:
  /// Both arguments must outlive the result.
  static std::unique_ptr<IterationMatrix> of(const Problem& problem, const Mass& mass);

  IterationMatrix() = default;
  IterationMatrix(const IterationMatrix&) = delete;
  IterationMatrix& operator=(const IterationMatrix&) = delete;
  IterationMatrix(IterationMatrix&&) = delete;
  IterationMatrix& operator=(IterationMatrix&&) = delete;
  virtual ~IterationMatrix() = default;

  /// The entries of J, in a form that only `factor` knows. One that is not finite, as the slope of
  /// sqrt at 0, counts as 0. The step is then less accurate, which its error estimate shows.
  virtual Leaves jacobian(X t, const Vector& y) const = 0;
  /// `s` is real or complex, and so are the right-hand sides.
  virtual Factored factor(const Leaves& jacobian, X s) const = 0;
};

}  // namespace adjoin::integrate

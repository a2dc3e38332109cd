// What the stiff methods share.
#pragma once

#include "library/integrate/iteration_matrix.h"

namespace adjoin::integrate {

class StiffStepper : public Stepper {
 public:
  Array is_inconsistent(X t, const Vector& y) const override;

 protected:
  explicit StiffStepper(const Problem& problem);

  const Problem& problem() const { return *problem_; }
  const Mass& mass() const { return mass_; }
  const IterationMatrix& matrix() const { return *matrix_; }

  /// The step's length for the matrix. A singular M alone could not be factored, so a step of no
  /// length takes a tiny one there.
  Array length_in_matrix(const Step& step) const;
  /// Completes an attempt that has its new state, its error and its evaluations. `factored` is of
  /// M - s J, `f` is the model at the start, and `scale` is that of the error.
  Attempt finish(Attempt attempt, const Step& step, const Interpolant& curve, const Vector& f,
                 const Factored& factored, X s, const Scale& scale) const;

 private:
  const Problem* problem_;
  Mass mass_;
  std::unique_ptr<IterationMatrix> matrix_;
};

}  // namespace adjoin::integrate

// Callbacks for each step of the interpreter, which may also replace the NaNs that it computes.
#pragma once

#include <span>

#include "ir/ir.h"

namespace adjoin::interpreter {

class Observer {
 public:
  Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  Observer(Observer&&) = delete;
  Observer& operator=(Observer&&) = delete;
  virtual ~Observer() = default;

  /// `count` is the number of iterations, if the loop is a `for`.
  virtual void begin_iteration(const ir::Op& /*loop*/, std::int64_t /*index*/,
                               std::int64_t /*count*/) {}
  virtual void end_iteration() {}

  /// Called for each element of an element-wise op, and each step of a loop's output. Returns the
  /// value to use.
  virtual ir::Scalar computed(const ir::Op& op, std::span<const ir::Scalar> operands,
                              ir::Scalar result) = 0;
  /// Called for a result that was computed all at once, such as a dot's. Nothing else shares the
  /// result yet.
  virtual void computed_whole(const ir::Op& op, const ir::Tensors& operands,
                              const ir::Tensor& result) = 0;
};

}  // namespace adjoin::interpreter

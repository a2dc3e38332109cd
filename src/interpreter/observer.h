// Watches the interpreter at work, and may change the NaNs that it computes.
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

  /// `count` is that of a `for`.
  virtual void begin_iteration(const ir::Op& /*loop*/, std::int64_t /*index*/,
                               std::int64_t /*count*/) {}
  virtual void end_iteration() {}

  /// One element of an element-wise op, or one step of a loop's output. Gives the value to use.
  virtual ir::Scalar computed(const ir::Op& op, std::span<const ir::Scalar> operands,
                              ir::Scalar result) = 0;
  /// A result that was computed all at once, as a dot's is. Nothing else shares it yet.
  virtual void computed_whole(const ir::Op& op, const ir::Tensors& operands,
                              const ir::Tensor& result) = 0;
};

}  // namespace adjoin::interpreter

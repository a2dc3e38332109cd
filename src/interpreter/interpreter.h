// Defines what the IR means. Compiled code is tested against it.
#pragma once

#include <memory>

#include "interpreter/observer.h"

namespace adjoin::interpreter {

/// Runs a function at any stage of the pipeline.
ir::Tensors interpret(const ir::Function& function, const ir::Tensors& arguments,
                      Observer* observer = nullptr);

/// Runs ops one at a time and keeps every result, for IR that is still being written.
class Stepper {
 public:
  Stepper();
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;
  Stepper(Stepper&&) = delete;
  Stepper& operator=(Stepper&&) = delete;
  ~Stepper();

  void bind(const ir::Value* value, const ir::Tensor& tensor);
  void run(const ir::Op& op);
  /// A constant, a bound value, or a result of an op that has run.
  ir::Tensor value_of(const ir::Value* value) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace adjoin::interpreter

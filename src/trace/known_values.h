// Keeps values concrete under `grad`, `jvp` and `vjp` outside `jit`.
//
// Those transforms trace their function like any other, and the derivative is run at the end. But
// their blocks run exactly once, on known arguments, so when the user asks for a value the ops so
// far can be interpreted. A function that asks for nothing pays nothing.
#pragma once

#include <optional>

#include "interpreter/interpreter.h"

namespace adjoin::trace {

class KnownValues {
 public:
  /// Adds a block within the innermost one. `arguments`, from outside it, stand for its own.
  void enter(ir::Block* block, ir::Values arguments);
  void leave() { frames_.pop_back(); }

  bool covers(const ir::Block* block) const;
  ir::Tensor evaluate(const ir::Value* value);

  /// If the innermost block has gained an effect, makes it happen now, in order with the user's
  /// C++. Its results are recorded, and every later run of the op only replays them.
  void run_new_effects();

 private:
  struct Frame {
    ir::Block* block = nullptr;
    ir::Values unbound_arguments;
    std::size_t ops_run = 0;
    std::size_t ops_without_effects = 0;
  };

  interpreter::Stepper& stepper();
  void catch_up();
  void run(ir::Op& op);

  std::vector<Frame> frames_;
  std::optional<interpreter::Stepper> stepper_;
};

}  // namespace adjoin::trace

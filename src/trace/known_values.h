// Keeps values concrete under `grad`, `jvp` and `vjp` outside `jit`.
//
// Those transforms trace their function like any other, and the derivative is run at the end. But
// their blocks run exactly once, on known arguments. So when the user asks for a value, as in `if x
// > 0`, the ops traced so far can be interpreted. A function that asks for no value pays nothing.
#pragma once

#include <optional>

#include "interpreter/interpreter.h"

namespace adjoin::trace {

class KnownValues {
 public:
  /// Enters a block within the innermost one. `arguments` are the outer values of its parameters.
  void enter(ir::Block* block, ir::Values arguments);
  void leave() { frames_.pop_back(); }

  bool covers(const ir::Block* block) const;
  ir::Tensor evaluate(const ir::Value* value);

  /// If the innermost block has gained an effect, runs it now, in order with the user's own code.
  /// Its results are recorded, and every later run of the op only replays them.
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

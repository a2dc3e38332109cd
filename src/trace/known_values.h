// Keeps values concrete under `grad`, `jvp` and `vjp` outside `jit`.
//
// Those transforms trace their function like any other, and the derivative is run at the end. But
// their blocks run exactly once, on known arguments. So when the user asks for a value, as in `if x
// > 0`, the ops traced so far can be run one by one. A function that asks for no value pays
// nothing.
//
// The body of `jit` has the call's arguments in the same way, but they are hidden: they serve only
// to choose the side of a branch on `Scalar`s, which the compiled code then checks.
#pragma once

#include <functional>
#include <optional>

#include "interpreter/interpreter.h"

namespace adjoin::trace {

/// Thrown if a branch inside `jit` needs a value that cannot be had while tracing, since an effect
/// or a failure comes first. It is no std::exception, so that the user's handlers let it pass.
struct NeedsAnEagerRun {};

class KnownValues {
 public:
  /// Gives the elements of a value that stands for `Scalar`s, and nothing for any other.
  using Deferred = std::function<std::optional<ir::Tensor>(const ir::Value*)>;

  KnownValues(ir::Function& function, Deferred deferred, bool runs_effects)
      : function_(function), deferred_(std::move(deferred)), runs_effects_(runs_effects) {}

  /// Enters a block within the innermost one. `arguments` are the outer values of its parameters.
  void enter(ir::Block* block, ir::Values arguments, bool is_hidden);
  void leave() { frames_.pop_back(); }

  bool covers(const ir::Block* block) const { return frame_of(block) != nullptr; }
  /// Whether it covers the block, and its values are not hidden.
  bool shows(const ir::Block* block) const;
  /// Null unless the value is a parameter of a block that is covered.
  const ir::Value* argument_for(const ir::Value* parameter) const;
  ir::Tensor evaluate(const ir::Value* value);

  /// If the innermost block has gained an effect, runs it now, in order with the user's own code.
  /// Its results are recorded, and every later run of the op only replays them.
  void run_new_effects();

 private:
  struct Frame {
    ir::Block* block = nullptr;
    ir::Values arguments;
    bool is_hidden = false;
    bool is_bound = false;
    std::size_t ops_run = 0;
    std::size_t ops_without_effects = 0;
  };

  interpreter::Stepper& stepper();
  const Frame* frame_of(const ir::Block* block) const;
  /// Runs what is new in that block and in those around it.
  void catch_up(const ir::Block* block);
  void run(ir::Op& op);
  void keep_product(Frame& frame);
  void compute(const ir::Op& op);

  ir::Function& function_;
  Deferred deferred_;
  bool runs_effects_;
  std::vector<Frame> frames_;
  std::optional<interpreter::Stepper> stepper_;
};

}  // namespace adjoin::trace

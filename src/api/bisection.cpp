#include "api/bisection.h"

#include "ir/expr.h"

namespace adjoin::trace {
namespace {

using ir::Expr;
using ir::Values;

/// Saving this many states costs little, and spreads the cost of a call over that many steps.
constexpr int steps_in_a_block = 16;

Values rest_of(const Values& values) { return {values.begin() + 1, values.end()}; }

Values emit_while(ir::Builder& builder, const Values& initial, const ir::Builder::LoopBody& body) {
  ir::Block* region = builder.region(
      ir::types_of(ir::concat({builder.integer(0)}, initial)),
      [&](const Values& arguments) { return body(arguments[0], rest_of(arguments)); });
  return builder.create(ir::OpCode::while_loop, initial, {}, {}, {region});
}

Values emit_block_of_steps(ir::Builder& builder, const Values& state,
                           const ir::Builder::Body& step) {
  return rest_of(
      emit_while(builder, ir::concat({state[0]}, state), [&](ir::Value* i, const Values& current) {
        const Values next = step(rest_of(current));
        return ir::concat({(Expr(builder, i) < steps_in_a_block - 1) & next[0]}, next);
      }));
}

}  // namespace

Values emit_bisected_loop(Trace& trace, const Values& initial, const ir::Builder::Body& step) {
  ir::Builder& builder = trace.builder();
  ir::Lifter& lifter = trace.definitions().lifter;
  const ir::Types types = ir::types_of(initial);
  ir::Function& run = lifter.begin("steps", {.is_checkpoint = true});
  const auto call = [&](ir::Value* level, const Values& state) {
    return lifter.call(builder, run, ir::concat({level}, state), types);
  };
  ir::Block* body = builder.region(
      ir::types_of(ir::concat({builder.integer(0)}, initial)), [&](const Values& parameters) {
        const Expr level(builder, parameters[0]);
        const Values state = rest_of(parameters);
        const auto in_halves = [&] { return call(level - 1, call(level - 1, state)); };
        return builder.branch((level.like(0) < level) & state[0], in_halves,
                              [&] { return emit_block_of_steps(builder, state, step); });
      });
  lifter.end(run, body);
  return emit_while(builder, initial, call);
}

}  // namespace adjoin::trace

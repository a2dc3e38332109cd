// Optimises a function and everything that it calls, callees first, inlining the small ones. Each
// callee's optimised form is made once and kept in its module.
#pragma once

#include <functional>

#include "ir/ir.h"

namespace adjoin::passes {

enum class Goal : std::uint8_t {
  /// Callees stay generic, unless they are called with halves, and keep their custom rules.
  differentiation,
  /// Callees are specialised on their types, and on sizes that are constant.
  execution,
  /// The same, for code that has no library to call.
  standalone,
  /// The same, with convolutions as dots.
  gpu,
};

struct BodyPasses {
  /// Comes before a function's calls are followed, so that dead ones are gone and sizes are folded.
  std::function<ir::Function(const ir::Function&)> before;
  /// Comes after inlining.
  std::function<ir::Function(ir::Function)> after;
};

ir::Function optimise_call_graph(const ir::Function& root, Goal goal, const BodyPasses& passes);

}  // namespace adjoin::passes

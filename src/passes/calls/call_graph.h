// Optimises a function and everything that it calls, callees first, and inlines the small ones.
// Each callee's optimised form is made once and cached in its module, so a function that is called
// from many places costs one optimisation.
#pragma once

#include <functional>

#include "ir/ir.h"

namespace adjoin::passes {

enum class Goal : std::uint8_t {
  /// Callees stay generic, unless they are called with halves, and keep their custom rules.
  differentiation,
  /// Callees are specialised on their types, and on sizes that are constant.
  execution,
  /// As `execution`, for an exported object, in which convolutions and routines become loops.
  standalone,
  /// As `execution`, with convolutions as dots.
  gpu,
};

struct BodyPasses {
  /// Runs before a function's callees are visited, to remove dead calls and fold sizes.
  std::function<ir::Function(const ir::Function&)> before;
  /// Runs after the small callees have been inlined.
  std::function<ir::Function(ir::Function)> after;
};

ir::Function optimise_call_graph(const ir::Function& root, Goal goal, const BodyPasses& passes);

}  // namespace adjoin::passes

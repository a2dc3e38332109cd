// Common subexpression elimination and loop-invariant code motion, applied to each pure op as
// `simplify` emits it. The op is dropped if an equal one is in scope, and otherwise hoisted out of
// every loop that it does not depend on.
//
//   for i: y[i] = (a * b) + (a * b) * x[i]   =>   t = a * b;  for i: y[i] = t + t * x[i]
#pragma once

#include <unordered_map>

#include "ir/flat_map.h"
#include "ir/ir.h"

namespace adjoin::passes {

class CseAndLicm {
 public:
  /// Says that `body`, which is being built, is that of a loop.
  void note_loop(const ir::Block* body, bool surely_runs) { loops_[body] = surely_runs; }

  /// What follows an effect may never be reached, so it stays in the loops around the effect.
  void note_effect(const ir::Block* block);

  /// Merges or hoists an op that has just been appended to its block, and gives the values to use
  /// for it. An op that `lingers` is hoisted only when an op that needs it is.
  ir::Values settle(ir::Op& op, bool lingers);

 private:
  const ir::Op* find_equal(const ir::Op& op, std::size_t hash) const;
  ir::Block* outermost_block(const ir::Op& op) const;

  void hoist(ir::Op& op, ir::Block& target);

  std::unordered_map<const ir::Block*, bool> loops_;
  /// The ops that linger, each with the outermost block that it could be hoisted to.
  std::unordered_map<const ir::Op*, const ir::Block*> lingering_;
  /// The ops with one hash are a chain, from the latest back.
  ir::FlatMap<std::size_t, const ir::Op*> latest_with_hash_;
  ir::FlatMap<const ir::Op*, const ir::Op*> earlier_with_hash_;
};

}  // namespace adjoin::passes

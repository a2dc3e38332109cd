// One more run of a loop's body or a branch's side, from what its forward run saved.
//
// The copy has every op of the original, so the reverse sweep can walk it as if it were the
// forward run, but a saved value is loaded instead (`recall`), and an array that was updated in
// place is a `ghost`: all reads of it were saved, so it and its updates end up as dead code.
#pragma once

#include "autodiff/reverse/recording.h"

namespace adjoin::autodiff {

struct Replay {
  ir::Values arguments;
  /// What the reverse sweep must walk; the loads of the arguments are not among them.
  std::vector<ir::Op*> ops;
  ir::Values yields;
};

/// Emits iteration `index` of a loop's body, or with a null index a side of a branch. The copies
/// of active values join `active`.
Replay replay(ir::Builder& builder, const ir::Block& region, ir::Value* index,
              const Recording& recording, ir::ValueSet& active);

/// Removes the replay's writes to references that are defined outside the builder's block, and
/// gives its calls ghosts in place of those references. The forward run has made those writes; they
/// were copied only to be transposed.
void erase_outer_writes(ir::Builder& builder, const Replay& replay);

}  // namespace adjoin::autodiff

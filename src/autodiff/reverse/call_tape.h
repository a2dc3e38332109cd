// Makes calls cheap to reverse.
//
// The reverse of a call runs its callee's body again. If that ran the calls inside it again too, a
// recursion n deep would cost n^2, and effects would be repeated. So such a call becomes two:
//
//   results, end = call f.record(arguments, tape, 0)    runs, and logs each inner call's results
//   recall(call f.replay(arguments, log, 0), results)   never runs; this is what is reversed
//
// and in f.replay each inner call or effect is again a `recall`, of its entry in the log. Both are
// ordinary IR, so they can be differentiated in turn. The log is one tape of f64; an entry is the
// position of the call's results, then the entries of the calls inside it, then the results.
//
// A recursion that calls itself in a loop logs only the results of those calls once its log has 8
// MB. Each then runs again with a log of its own, which costs one more run for each such level of
// the tree.
#pragma once

#include "ir/analysis/flow.h"
#include "ir/derivations.h"

namespace adjoin::autodiff {

/// Rewrites the calls among `active`. Usually each call gets its own log, so that independent
/// iterations stay independent. The whole body shares one if a call has effects, or is given a
/// reference or loop state that is updated in place.
ir::Function tape_calls(const ir::Function& function, const ir::ValueSet& active,
                        ir::Derivations& derivations);

}  // namespace adjoin::autodiff

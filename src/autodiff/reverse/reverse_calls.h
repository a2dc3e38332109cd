// The reverse of a call.
#pragma once

#include "autodiff/reverse/cotangents.h"
#include "ir/derivations.h"

namespace adjoin::autodiff {

/// Emits the call that hands the cotangents of a call's results to its arguments. A call of a
/// function with a `backward` rule is changed to call the `forward` rule, for its residuals.
/// `is_frequent` says that the call may be made more often than an f32 total can add up.
void reverse_call(ir::Op& call, bool is_frequent, ScopedCotangents& cotangents,
                  ir::Derivations& derivations);

}  // namespace adjoin::autodiff

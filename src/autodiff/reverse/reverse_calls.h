#pragma once

#include "autodiff/reverse/cotangents.h"
#include "ir/derivations.h"

namespace adjoin::autodiff {

/// Emits the call that hands the cotangents of a call's results to its arguments. A call of a
/// function with a `backward` rule is changed to call the `forward` rule, for its residuals.
/// With `is_frequent`, it may be made too often for an f32 total.
void reverse_call(ir::Op& call, bool is_frequent, ScopedCotangents& cotangents,
                  ir::Derivations& derivations);

}  // namespace adjoin::autodiff

#pragma once

#include "ir/derivations.h"
#include "transforms/cotangents.h"

namespace adjoin::transforms {

/// Emits the call that hands the cotangents of a call's results to its arguments. A call of a
/// function with a `backward` rule is changed to call the `forward` rule, for its residuals.
void reverse_call(ir::Op& call, ScopedCotangents& cotangents, ir::Derivations& derivations);

}  // namespace adjoin::transforms

// Cuts a failing program down to the part that makes it fail.
#pragma once

#include <functional>

#include "compiler/random_programs.h"

namespace adjoin::testing {

/// Takes ops out for as long as `fails` holds of what is left, and tries at most `max_trials`
/// programs. Those that it tries are well typed, but may recurse without end.
RandomProgram shrink(RandomProgram program, const std::function<bool(const RandomProgram&)>& fails,
                     int max_trials = 2000);

}  // namespace adjoin::testing

// Makes the tapes of IR from a file safe to run.
#pragma once

#include "ir/module.h"

namespace adjoin::cli {

/// Adds run-time checks that each of a tape's entries is written exactly once before it is closed.
void check_tapes(ir::Module& module);

}  // namespace adjoin::cli

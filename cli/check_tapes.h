// Makes the tapes of IR from a file safe to run.
#pragma once

#include "ir/module.h"

namespace adjoin::cli {

/// Checks, when it runs, that each tape's entries are written once each before it is closed.
void check_tapes(ir::Module& module);

}  // namespace adjoin::cli

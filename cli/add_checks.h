// Makes IR from a file safe to run.
#pragma once

#include "ir/module.h"

namespace adjoin::cli {

/// Puts a bounds check before each op that trusts its operands. Throws ValueError for an op that
/// cannot be given one, such as those of buffers. The module must have been verified.
void add_checks(ir::Module& module);

}  // namespace adjoin::cli

#pragma once

#include "ir/ir.h"

namespace adjoin::ops {

/// Runs the host function of a `callback` or `callback_into` on copies of `arguments`, and writes
/// what it returns into `results`, whose types it must have.
void run_callback(const ir::Attributes& attributes, Location where, const ir::Tensors& arguments,
                  const ir::Tensors& results);

}  // namespace adjoin::ops

// Takes out of independent loops what a kernel cannot do. Needs buffers, in its callees too.
//
// Calls are inlined, unless they recurse or are huge. Where there are many small dots among other
// work, they become loops. A dot's bias becomes a loop in any case.
#pragma once

#include "ir/ir.h"

namespace adjoin::gpu {

ir::Function prepare_for_kernels(const ir::Function& function);

}  // namespace adjoin::gpu

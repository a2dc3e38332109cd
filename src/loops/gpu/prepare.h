// Takes out of independent loops what a GPU's kernel cannot do: calls, and dots on cuBLAS. Needs
// buffers, in the callees too.
//
//   for i: dot_into y[i], a[i], b[i]; ...   =>   for i: (for j, k: y[i, j, k] = sum ...); ...
//
// Calls are inlined, unless they recurse or are huge. Where there are many small dots among other
// work, they become loops. A dot's bias becomes a loop in any case.
#pragma once

#include "ir/ir.h"

namespace adjoin::gpu {

ir::Function prepare_for_kernels(const ir::Function& function);

}  // namespace adjoin::gpu

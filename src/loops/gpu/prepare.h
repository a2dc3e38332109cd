// Takes out of independent loops what a GPU's kernel cannot do: calls, and the routines of cuBLAS
// and cuSOLVER. Needs buffers, in the callees too.
#pragma once

#include "loops/gpu/mapping.h"

namespace adjoin::gpu {

/// Inlines calls, unless they recurse or are huge. A dot's bias becomes a loop of its own.
ir::Function inline_for_kernels(const ir::Function& function);

/// Many small dots among other work become loops, and so do all factorisations and solves but a few
/// large ones.
///
///   for i: dot_into y[i], a[i], b[i]; ...   =>   for i: (for j, k: y[i, j, k] = sum ...); ...
ir::Function prepare_for_kernels(const ir::Function& function, const Tuning& tuning);

}  // namespace adjoin::gpu

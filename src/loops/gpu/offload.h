// Divides a function between a GPU's kernels and the host that launches them. Needs buffers, and
// `prepare_for_kernels`. The result is still IR:
//
//   for n <threaded, lanes=T>    A kernel: n iterations, each run by a team of T threads.
//   for n <lanes=T>, within it   A loop whose iterations the team shares.
//   for n <independent>          Outside kernels, a batch of dots.
//
// All buffers are in the GPU's memory, and all arithmetic on floats is in kernels. The host is left
// with sizes, views, libraries, effects, recursion, and the control flow around those. A scalar
// passes from one kernel to another in a cell, which is a buffer of rank 0. A load outside a kernel
// waits for the GPU, and is there only if the host must know the value.
#pragma once

#include "ir/loop.h"
#include "loops/gpu/mapping.h"

namespace adjoin::gpu {

inline bool is_kernel(const ir::Op& op) { return ir::is_threaded(op); }

/// The positions of the scalar parameters that are given in the GPU's memory.
using Resident = std::vector<std::size_t>;

/// The resident parameters and all scalar results become cells.
ir::Function offload_entry(const ir::Function& function, const Resident& resident,
                           const Tuning& tuning);
/// A callee keeps its signature.
ir::Function offload_callee(const ir::Function& function, const Tuning& tuning);

}  // namespace adjoin::gpu

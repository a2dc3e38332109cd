// Splits a batch around its matrix products, so that each is one batched call of cuBLAS and what
// lies between them is one kernel for the whole batch. A short batch is also split around long
// loops, which can then fill the GPU. Needs buffers.
//
//   for h: s = alloc; dot_into s, q[h], k[h]; softmax(s); dot_into y[h], s, v[h]
//     =>   s = alloc [heads]; for h: dot_into s[h], q[h], k[h]
//                             for h: softmax(s[h])
//                             for h: dot_into y[h], s[h], v[h]
//
// Scratch gets a part for each instance. Where that would be too much, the batch runs in strips.
#pragma once

#include "loops/gpu/mapping.h"

namespace adjoin::gpu {

ir::Function distribute_batches(const ir::Function& function, const Tuning& tuning);

}  // namespace adjoin::gpu

// Convolutions of f32 images, channels last.
#pragma once

#include "runtime/context.h"

namespace adjoin::kernels {
class PackedWeights;
}

namespace adjoin::kernels::onednn {

/// No size may be zero, here or below. `packed` is null unless the weight is a constant.
void convolve(const runtime::ConvolutionCall& call, int threads, PackedWeights* packed);

/// Computes the weight's gradient as matrix products of gathered windows (im2col). Without AVX-512,
/// that is up to twice as fast as oneDNN's own kernel.
bool suits_gathered_windows(const runtime::ConvolutionCall& call);
void weight_from_gathered_windows(const runtime::ConvolutionCall& call, int threads);

}  // namespace adjoin::kernels::onednn

// Convolutions of f32 images, channels last.
#pragma once

#include "runtime/context.h"

namespace adjoin::runtime {
class PackedWeights;
}

namespace adjoin::runtime::onednn {

/// No size may be zero, here or below. `packed` is null unless the weight never changes.
void convolve(const ConvolutionCall& call, int threads, PackedWeights* packed);

/// The weight's part as matrix products of gathered windows. Without AVX-512, that is up to twice
/// as fast as the library's own kernel.
bool suits_gathered_windows(const ConvolutionCall& call);
void weight_from_gathered_windows(const ConvolutionCall& call, int threads);

}  // namespace adjoin::runtime::onednn

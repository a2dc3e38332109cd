// oneDNN sums each element in one f32 total, which loses digits over many terms. These functions
// call it on one block of terms at a time, and add the partial results in f64.
#pragma once

#include <functional>

#include "kernels/onednn/product.h"
#include "runtime/context.h"

namespace adjoin::kernels {

void multiply_in_parts(const onednn::Product& whole, int threads);

/// For the weight's gradient, each element of which has a term for each window of each image.
void convolve_in_parts(const runtime::ConvolutionCall& whole,
                       const std::function<void(const runtime::ConvolutionCall&)>& convolve);

}  // namespace adjoin::kernels

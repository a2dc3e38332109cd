// oneDNN keeps one running total in f32 for each element, however many terms it has. These give it
// the terms a stretch at a time, and add up its results in f64.
#pragma once

#include <functional>

#include "kernels/onednn/product.h"
#include "runtime/context.h"

namespace adjoin::kernels {

void multiply_in_parts(const onednn::Product& whole, int threads);

/// For a call that gives the weight, whose elements take a term from each window of each image.
void convolve_in_parts(const runtime::ConvolutionCall& whole,
                       const std::function<void(const runtime::ConvolutionCall&)>& convolve);

}  // namespace adjoin::kernels

// oneDNN keeps one running total in f32 for each element, however many terms it has. These give it
// the terms a stretch at a time, and add up its results in f64.
#pragma once

#include <functional>

#include "runtime/context.h"
#include "runtime/onednn/product.h"

namespace adjoin::runtime {

void multiply_in_stretches(const onednn::Product& whole, int threads);

/// For a call that gives the weight, whose elements take a term from each window of each image.
void convolve_in_stretches(const ConvolutionCall& whole,
                           const std::function<void(const ConvolutionCall&)>& convolve);

}  // namespace adjoin::runtime

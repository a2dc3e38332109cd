// Shape arithmetic. ONNX computes shapes as tensors; here that happens while tracing, so that the
// program holds only the few scalar ops that depend on dynamic sizes.
#pragma once

#include "onnx/call.h"

namespace adjoin::onnx {

/// Computes a node that has an `op`: at once if it is small and its inputs are constants, element
/// by element if they are made from sizes, and otherwise as array functions.
Values compute_folded(const Call& call);

}  // namespace adjoin::onnx

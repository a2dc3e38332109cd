// Shape arithmetic. ONNX computes shapes as tensors; here that happens while tracing, so that the
// program holds only the few scalar ops that depend on dynamic sizes.
#pragma once

#include "onnx/call.h"

namespace adjoin::onnx {

/// Computes a node that has an `op`. A small node with constant inputs is constant-folded. One
/// whose inputs are made from sizes is computed element by element. Any other is traced as array
/// functions.
Values compute_folded(const Call& call);

}  // namespace adjoin::onnx

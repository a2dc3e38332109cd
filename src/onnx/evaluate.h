// Runs a graph's nodes as array functions, which a transform may be tracing.
#pragma once

#include "onnx/call.h"

namespace adjoin::onnx {

/// Computes the nodes that `outputs` need, adding what they define to the scope.
Values evaluate(const Graph& graph, const Names& outputs, Scope& scope);

/// The outputs of a branch or a loop's body, which may use what is in scope at `call`.
Values evaluate_subgraph(const Call& call, const Graph& graph, const Values& inputs);

}  // namespace adjoin::onnx

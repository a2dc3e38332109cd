// What the caller of generated code must know about it.
#pragma once

#include <vector>

#include "ir/ir.h"

namespace adjoin::cpu {

/// A place in the code that can fail, or that calls the host.
struct Site {
  ir::OpCode code;
  Location where;
  ir::Attributes attributes;
  /// The element type and rank of each of a callback's buffers.
  std::vector<std::pair<DType, std::size_t>> buffers;
};

struct Program {
  /// Status n names sites[n - 1].
  std::vector<Site> sites;
  /// The array constants, which are passed after the function's own arguments.
  ir::Tensors hidden_arguments;
};

}  // namespace adjoin::cpu

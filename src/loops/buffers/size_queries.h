// What the caller of code without a runtime must know beforehand: the shapes of its results, and
// how much workspace it takes. Each is a function of the first `size_count` parameters. Needs
// buffers.
#pragma once

#include <unordered_map>

#include "ir/ir.h"

namespace adjoin::loops {

/// Each block of a workspace is a multiple of this, aligned to it, and has a header this long.
inline constexpr std::int64_t workspace_unit = 64;
/// What each thread keeps at the start of its share.
inline constexpr std::int64_t worker_bytes = 3 * workspace_unit;

/// The memory that the back end has found generated code to ask of its context.
struct MemoryUse {
  /// For the bodies of functions and of threaded loops.
  std::unordered_map<const ir::Block*, std::int64_t> frame_bytes;
  /// For each `alloc` that is not in a frame or on the stack. It counts all lanes' copies.
  std::unordered_map<const ir::Op*, std::int64_t> element_bytes;
};

struct WorkspaceQuery {
  ir::Function bytes;
  /// If false, the need depends on values too, and `bytes` includes a guess.
  bool is_bounded = true;
};

WorkspaceQuery workspace_query(const ir::Function& function, std::size_t size_count,
                               const MemoryUse& use, int threads);

/// Gives the sizes of all results, in order. Throws ShapeError if one depends on values.
ir::Function shape_query(const ir::Function& function, std::size_t size_count);

}  // namespace adjoin::loops

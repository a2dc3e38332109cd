// Reduces the columns of a matrix, where a warp along a column would touch a cache line for each
// element. A block takes a few neighbouring columns, and deals out their rows among groups of its
// threads. It then combines the groups' totals, in order.
#pragma once

#include "loops/gpu/kernel_writer.h"

namespace adjoin::gpu {

struct Columns {
  std::int64_t count;
  ir::Value* rows;
  double expected_rows;
  std::vector<ir::Combine> outputs;
  std::vector<DType> dtypes;
};

/// Appends the kernel. It runs `start`, then `terms` for each element, and then `finish` for each
/// column. `terms` may be run again for the last column, and so must write nothing.
void reduce_columns(ir::Builder& builder, const Columns& columns,
                    const std::function<void()>& start,
                    const std::function<ir::Values(ir::Value* row, ir::Value* column)>& terms,
                    const std::function<void(ir::Value* column, const ir::Values& totals)>& finish);

/// Appends a kernel for the nest and gives true, if it is such a reduction. `import` binds what it
/// uses from outside.
bool spread_as_columns(ir::Builder& builder, Mapping& mapping, const Nest& nest,
                       const std::function<void(KernelWriter&)>& import);

}  // namespace adjoin::gpu

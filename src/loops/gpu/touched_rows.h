// Numbers the few rows of a large accumulator that a nest adds to, as an embedding's gradient does,
// so that scratch is needed for those rows alone.
//
// Each iteration that chooses a row has a slot. Of those that choose the same row, the last one
// lends its slot to the others.
#pragma once

#include "loops/gpu/kernel_writer.h"

namespace adjoin::gpu {

class TouchedRows {
 public:
  /// Nothing unless the accumulator has far more rows than the nest can choose. Otherwise it
  /// appends two allocations, and the kernels that fill them. `import` is as for `spread`.
  static std::optional<TouchedRows> find(ir::Builder& builder, Mapping& mapping, const Nest& nest,
                                         const Contention& contention, const ir::Value* accumulator,
                                         const std::function<void(KernelWriter&)>& import);

  ir::Dim slot_count() const { return rows_->type.dims[0]; }
  /// These two are for use in a kernel. A slot that is not in use has some valid row.
  ir::Value* slot_of(ir::Builder& builder, ir::Value* row) const {
    return builder.index(slots_, {row});
  }
  ir::Value* row_of(ir::Builder& builder, ir::Value* slot) const {
    return builder.index(rows_, {slot});
  }
  void release(ir::Builder& builder) const;

 private:
  ir::Value* slots_ = nullptr;
  ir::Value* rows_ = nullptr;
};

}  // namespace adjoin::gpu

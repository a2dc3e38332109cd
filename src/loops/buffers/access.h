// Loads, stores and adds of single elements, and what they reach through views.
#pragma once

#include "ir/ir.h"

namespace adjoin::loops {

/// Whether the op loads, stores or adds to one element.
bool is_access(const ir::Op& op);

/// Whether all that the block does to memory is in its accesses.
bool has_only_plain_ops(const ir::Block& block);

/// The part of memory that an op reads or writes.
struct Access {
  ir::Value* array = nullptr;
  /// The indices along the leading axes of `array`, as far as they are known.
  ir::Values indices;

  /// As the op spells it.
  static Access of(const ir::Op& op);
  /// With the views that the block makes resolved. It has no array if the memory is the block's
  /// own.
  static Access of(const ir::Op& op, const ir::Block& within);

  /// With the views that only index resolved, up to the first that does more.
  Access through_rows() const;
};

}  // namespace adjoin::loops

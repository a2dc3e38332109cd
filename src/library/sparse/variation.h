// Finds the floats that always depend on the arguments. A sparsity pattern relies only on zeros
// that come from constants (sparsity/facts.h), so products with these floats need no guard.
#pragma once

#include "ir/flat_map.h"
#include "ir/ir.h"

namespace adjoin::library {

class Variation {
 public:
  /// Propagates through a block from `varying`, whose elements may all have any value.
  Variation(const ir::Block& block, const ir::Values& varying);

  /// Whether any element may be zero for all arguments. True when in doubt, as for a loop's state.
  bool may_be_fixed_at_zero(const ir::Value* value) const;

 private:
  void follow(const ir::Block& block);
  bool varies(const ir::Op& op, std::size_t result) const;

  ir::FlatSet<const ir::Value*> varying_;
};

}  // namespace adjoin::library

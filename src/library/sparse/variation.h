// The floats that surely are not among the zeros which a pattern relies on. Those come of constants
// (sparsity/facts.h), so these are the ones that the arguments always have a say in.
#pragma once

#include "ir/flat_map.h"
#include "ir/ir.h"

namespace adjoin::library {

class Variation {
 public:
  /// Follows `varying`, whose elements can all have any value, through a block.
  Variation(const ir::Block& block, const ir::Values& varying);

  /// Of any of its elements. It says yes when in doubt, as for a loop's state.
  bool may_be_fixed_at_zero(const ir::Value* value) const;

 private:
  void follow(const ir::Block& block);
  bool varies(const ir::Op& op, std::size_t result) const;

  ir::FlatSet<const ir::Value*> varying_;
};

}  // namespace adjoin::library

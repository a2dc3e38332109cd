// For passes that inline calls after buffers have been assigned.
#pragma once

#include "ir/cloner.h"
#include "ir/flat_map.h"

namespace adjoin::loops {

class BufferInliner : public ir::Cloner {
 public:
  using Cloner::Cloner;

  /// The ops of a callee with all its calls inlined, which are infinitely many for a recursion.
  double inlined_size(const ir::Function& callee);

 protected:
  /// Copies the op. Within an inlined callee, a result's buffer is the one that the call gave.
  ir::Values rewrite(const ir::Op& op) override;
  /// Gives the scalar results of a `call_into`.
  ir::Values inlined(const ir::Op& call);

 private:
  const ir::Values* results_ = nullptr;
  ir::FlatMap<const ir::Function*, double> sizes_;
};

}  // namespace adjoin::loops

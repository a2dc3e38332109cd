// Which ops a derivative must follow whether or not this rank has any use for them.
//
// Each rank traces a program of its own. In `broadcast(x if rank == 0 else zeros)`, rank 1 sends a
// constant, and yet rank 0 needs its cotangent; and a result that one rank drops, another may use.
// So every collective counts as active, with each float it takes and gives, as does every call that
// leads to one. Forward mode then follows each collective with its tangent, and reverse mode runs
// their transposes in exactly the opposite order, on every rank, however the programs differ.
#pragma once

#include "ir/ir.h"

namespace adjoin::autodiff {

class Communication {
 public:
  /// Takes the body of the function that is being differentiated.
  explicit Communication(const ir::Block& body);

  /// Whether the op is a collective, or a call that leads to one, which the derivative must follow.
  bool is_followed(const ir::Op& op) const;
  /// Whether the op is followed, or has an op in its regions that is.
  bool is_within(ir::Op& op) const;

  /// The floats that come from other ranks, and those that go to them.
  const ir::Values& received() const { return received_; }
  const ir::Values& sent() const { return sent_; }

 private:
  bool exists_ = false;
  /// A body that writes a log (call_tape.h) has each op twice: one runs, and one is differentiated.
  bool is_logged_ = false;
  ir::Values received_;
  ir::Values sent_;
};

}  // namespace adjoin::autodiff

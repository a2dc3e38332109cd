#include "ir/norms.h"

namespace adjoin::ir {

Expr is_at_tip(Expr norm) {
  return norm.wrap(norm.builder().emit(OpCode::eq, {norm, norm.like(0)},
                                       ConditionAttributes{.at_a_kink = true}));
}

Expr root_of_squares(Expr squares, Expr unit, Expr root) {
  Value* marked = squares.builder().emit(OpCode::singular, {squares, is_at_tip(root)},
                                         SingularAttributes{Singularity::second_order});
  return squares.wrap(marked).apply(OpCode::scaled_root, unit, root);
}

}  // namespace adjoin::ir

// What the solving routines (kernels/routines.h) do for one right-hand side, as triangular systems.
#pragma once

#include "ir/expr.h"

namespace adjoin::loops {

/// One triangle of a matrix, seen as a lower one. For an upper one, the order of the unknowns is
/// reversed.
struct Triangle {
  ir::Value* matrix = nullptr;
  /// Whether an equation is a row of the array, and so lies along memory.
  bool is_by_rows = false;
  bool is_reversed = false;
  bool has_unit_diagonal = false;

  /// Where the unknown of this step is.
  ir::Expr place(ir::Expr step) const;
  /// The coefficient of one step's unknown in another's equation.
  ir::Expr entry(ir::Expr equation, ir::Expr unknown) const;
};

bool is_solve(const ir::RoutineAttributes& routine);

/// Emits the solution for row `k` of the right-hand sides. `operands` are those of a
/// `routine_into`. `substitute` solves with a triangle in place, on a buffer of the unknowns. Gives
/// what its last call does.
ir::Value* emit_solution(
    ir::Builder& builder, const ir::RoutineAttributes& routine, const ir::Values& operands,
    ir::Value* k,
    const std::function<ir::Value*(const Triangle&, ir::Value* unknowns)>& substitute);

}  // namespace adjoin::loops

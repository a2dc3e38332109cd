#include "loops/linalg/systems.h"

#include "loops/buffers/buffer_ops.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// Makes LU's exchanges of rows, or undoes them.
void exchange(Builder& b, Value* unknowns, Value* partners, bool undoes) {
  const Expr last = Expr(b, b.size(partners->type.dims[0])) - 1;
  b.for_each(partners->type.dims, [&](const Values& step) {
    Value* i = undoes ? last - step[0] : step[0];
    Value* j = Expr(b, b.index(partners, {i})).apply(OpCode::max, 0).apply(OpCode::min, last);
    const auto swap = [&] {
      Value* first = b.index(unknowns, {i});
      b.write(OpCode::store, unknowns, b.index(unknowns, {j}), {i});
      b.write(OpCode::store, unknowns, first, {j});
      return Values{};
    };
    b.branch(b.emit(OpCode::ne, {i, j}), swap, [] { return Values{}; });
  });
}

}  // namespace

Expr Triangle::place(Expr step) const {
  return is_reversed ? step.wrap(step.builder().size(matrix->type.dims[0])) - 1 - step : step;
}

Expr Triangle::entry(Expr equation, Expr unknown) const {
  Value* i = place(equation);
  Value* j = place(unknown);
  return equation.wrap(equation.builder().index(matrix, is_by_rows ? Values{i, j} : Values{j, i}));
}

bool is_solve(const RoutineAttributes& routine) {
  return routine.name == "lu_solve" || routine.name == "triangular_solve";
}

Value* emit_solution(Builder& builder, const RoutineAttributes& routine, const Values& operands,
                     Value* k, const std::function<Value*(const Triangle&, Value*)>& substitute) {
  Value* unknowns = builder.emit(OpCode::alloc, {}, {}, {operands[0]->type.inner()});
  copy_into(builder, unknowns, builder.index(operands.back(), {k}));
  // The routines' matrices are column-major.
  const bool by_rows = routine.transposed;
  Value* last = nullptr;
  if (routine.name == "triangular_solve") {
    last = substitute({operands[1], by_rows, routine.upper != routine.transposed}, unknowns);
  } else {
    if (!routine.transposed) exchange(builder, unknowns, operands[2], false);
    substitute({operands[1], by_rows, false, !routine.transposed}, unknowns);
    last = substitute({operands[1], by_rows, true, routine.transposed}, unknowns);
    if (routine.transposed) exchange(builder, unknowns, operands[2], true);
  }
  copy_into(builder, operands[0], unknowns, {k});
  builder.create(OpCode::release, {unknowns});
  return last;
}

}  // namespace adjoin::loops

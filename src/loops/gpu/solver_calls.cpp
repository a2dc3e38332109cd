#include "loops/gpu/solver_calls.h"

#include "ir/expr.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/linalg/routine_loops.h"
#include "loops/linalg/systems.h"
#include "support/non_finite.h"

namespace adjoin::gpu {
namespace {

using namespace ir;

constexpr int pivot_bits = 32;

void unpack_pivots(Builder& b, Value* pivots, Value* packed) {
  const Expr last = Expr(b, b.size(pivots->type.dims[0])) - 1;
  loops::for_each_independent(b, pivots->type.dims, [&](const Values& at) {
    const Expr k(b, at[0]);
    const Expr pair(b, b.index(packed, {k.apply(OpCode::shr, 1)}));
    const Expr own =
        pair.apply(OpCode::shr, (k & 1) * pivot_bits).cast(DType::i32).cast(DType::i64);
    // Nothing is promised about the pivots of a matrix that holds NaN.
    b.write(OpCode::store, pivots, (own - 1).apply(OpCode::max, k).apply(OpCode::min, last), at);
  });
}

void pack_pivots(Builder& b, Value* packed, Value* pivots) {
  const Expr last = Expr(b, b.size(pivots->type.dims[0])) - 1;
  loops::for_each_independent(b, pivots->type.dims, [&](const Values& at) {
    const auto pivot = [&](int half) {
      return Expr(b, b.index(pivots, {(Expr(b, at[0]) * 2 + half).apply(OpCode::min, last)})) + 1;
    };
    const Expr low = pivot(0);
    b.write(OpCode::store, packed, low | pivot(1).apply(OpCode::shl, pivot_bits), at);
  });
}

/// NaN unless all the elements are finite.
Value* finiteness(Builder& b, Value* matrix) {
  return loops::sum_independent(b, b.size(matrix->type.dims[0]), [&](Value* i) {
    return loops::sum_independent(b, b.size(matrix->type.dims[1]), [&](Value* j) -> Value* {
      const Expr x(b, b.index(matrix, {i, j}));
      return x - x;
    });
  });
}

void fill_if_failed(Builder& b, Value* factor) {
  const Dim side = factor->type.dims[0];
  Value* trace =
      loops::sum_independent(b, b.size(side), [&](Value* i) { return b.index(factor, {i, i}); });
  loops::if_nan(b, trace, [&] {
    loops::for_each_independent(b, factor->type.dims, [&](const Values& at) {
      b.write(OpCode::store, factor, b.constant(factor->dtype(), not_a_number), at);
    });
  });
}

}  // namespace

bool has_solver_call(const RoutineAttributes& routine) {
  return routine.name == "cholesky" || routine.name == "lu" || loops::is_solve(routine);
}

void call_solver(Builder& b, const RoutineAttributes& routine, const Values& operands) {
  loops::copy_into(b, operands[0], operands.back());
  Values given = operands;
  const std::size_t position = routine.name == "lu" ? 1 : 2;
  Value* packed = nullptr;
  if (routine.name == "lu" || routine.name == "lu_solve")
    given[position] = packed =
        b.emit(OpCode::alloc, {}, {}, {Type{DType::i64, operands[position]->type.dims}});
  if (routine.name == "lu_solve") pack_pivots(b, packed, operands[position]);
  if (routine.name == "lu") {
    loops::for_each_independent(b, packed->type.dims, [&](const Values& at) {
      b.write(OpCode::store, packed, b.integer(0), at);
    });
  }
  b.create(OpCode::routine_into, given, routine);
  if (routine.name == "lu") unpack_pivots(b, operands[position], packed);
  if (packed) b.create(OpCode::release, {packed});
  if (routine.name == "cholesky") fill_if_failed(b, operands[0]);
  // The library has no guards.
  if (routine.guarded)
    loops::if_nan(b, finiteness(b, operands[0]),
                  [&] { loops::emit_routine_loops(b, routine, operands); });
}

}  // namespace adjoin::gpu

// Matrices are column-major, as in LAPACK, so a[j, i] is row i of column j.
#include "loops/linalg/routine_loops.h"

#include "loops/buffers/buffer_ops.h"
#include "loops/linalg/systems.h"
#include "support/non_finite.h"

namespace adjoin::loops {
namespace {

using namespace ir;

class RoutineLoops {
 public:
  RoutineLoops(Builder& builder, const RoutineAttributes& routine, const Values& operands)
      : b_(builder),
        routine_(routine),
        operands_(operands),
        dtype_(operands[0]->dtype()),
        side_(builder, builder.size(operands[0]->type.dims[1])) {}

  /// Each column is finished from those to its left.
  void cholesky() const {
    Value* a = operands_[0];
    copy_into(b_, a, operands_[1]);
    const auto finish_column = [&](Value* column, const Values& /*last_root*/) -> Values {
      const Expr j(b_, column);
      for_each_from(j, [&](Expr i) {
        const auto term = [&](Expr k) -> Value* {
          const Expr own = load(a, {k, i});
          return own * load(a, {k, j});
        };
        const Expr taken = sum(j, term);
        store(a, {j, i}, load(a, {j, i}) - taken);
      });
      const Expr square = load(a, {j, j});
      const Expr root =
          select(square.like(0) < square, square, square.like(not_a_number)).apply(OpCode::sqrt);
      const Expr inverse = 1 / root;
      for_each_from(j + 1, [&](Expr i) { store(a, {j, i}, load(a, {j, i}) * inverse); });
      store(a, {j, j}, root);
      return {root};
    };
    // Any NaN spreads to the last root.
    if_nan(b_, b_.for_loop(side_, {b_.constant(dtype_, 1)}, {}, finish_column)[0], [&] {
      for_each_independent(b_, a->type.dims, [&](const Values& at) {
        store(a, at, b_.constant(dtype_, not_a_number));
      });
    });
  }

  /// Gaussian elimination with partial pivoting.
  void lu() const {
    Value* a = operands_[0];
    copy_into(b_, a, operands_[2]);
    b_.for_each({side_.value()}, [&](const Values& step) {
      const Expr k(b_, step[0]);
      const Expr partner = largest_from(a, k);
      store(operands_[1], {k}, partner);
      const auto exchange = [&] {
        for_each_from(k.like(0), [&](Expr j) {
          const Expr own = load(a, {j, k});
          store(a, {j, k}, load(a, {j, partner}));
          store(a, {j, partner}, own);
        });
        return Values{};
      };
      b_.branch(k < partner, exchange, [] { return Values{}; });
      // Below a pivot of zero there is nothing left to eliminate.
      const Expr diagonal = load(a, {k, k});
      const Expr pivot = select(equal(diagonal, 0), diagonal.like(1), diagonal);
      for_each_from(k + 1, [&](Expr i) { store(a, {k, i}, load(a, {k, i}) / pivot); });
      for_each_from(k + 1, [&](Expr j) {
        const Expr factor = -load(a, {j, k});
        for_each_from(k + 1, [&](Expr i) {
          const Expr multiplier = load(a, {k, i});
          store(a, {j, i}, fma(multiplier, factor, load(a, {j, i})));
        });
      });
    });
  }

  /// Householder reflections, with LAPACK's signs.
  void qr() const {
    Value* q = operands_[0];
    Value* r = operands_[1];
    const Type& type = operands_[2]->type;
    const Expr columns(b_, b_.size(type.dims[0]));
    const Expr steps = columns.apply(OpCode::min, side_.value());
    Value* a = b_.emit(OpCode::alloc, {}, {}, {type.with(Kind::buffer)});
    Value* factors = b_.emit(OpCode::alloc, {}, {}, {{dtype_, {type.dims[0]}}});
    copy_into(b_, a, operands_[2]);
    const Expr poison = sum(columns, [&](Expr j) -> Value* {
      return sum(side_, [&](Expr i) -> Value* {
        const Expr element = load(a, {j, i});
        return element - element;
      });
    });
    b_.for_each({steps.value()}, [&](const Values& step) {
      const Expr k(b_, step[0]);
      store(factors, {k}, make_reflector(a, k));
      reflect(a, k, load(factors, {k}), a, k + 1);
    });
    for_each_independent(b_, r->type.dims, [&](const Values& at) {
      store(r, at, select(Expr(b_, at[1]) <= at[0], load(a, at), poison.like(0)) - poison);
    });
    for_each_independent(b_, q->type.dims, [&](const Values& at) {
      store(q, at, equal(Expr(b_, at[0]), at[1]).cast(dtype_) - poison);
    });
    b_.for_each({steps.value()}, [&](const Values& step) {
      const Expr k = steps - 1 - step[0];
      reflect(a, k, load(factors, {k}), q, k);
    });
    b_.create(OpCode::release, {factors});
    b_.create(OpCode::release, {a});
  }

  void solve() const {
    for_each_independent(b_, {operands_[0]->type.dims[0]}, [&](const Values& k) {
      emit_solution(b_, routine_, operands_, k[0], [&](const Triangle& triangle, Value* x) {
        b_.for_each({side_.value()}, [&](const Values& i) { substitute(triangle, x, {b_, i[0]}); });
        return nullptr;
      });
    });
  }

 private:
  Expr load(Value* array, const Values& at) const { return {b_, b_.index(array, at)}; }
  void store(Value* buffer, const Values& at, Value* value) const {
    b_.write(OpCode::store, buffer, value, at);
  }

  void for_each_from(Expr first, const std::function<void(Expr)>& body) const {
    for_each_independent(b_, {(side_ - first).value()},
                         [&](const Values& i) { body(first + i[0]); });
  }

  Expr sum(Value* count, const std::function<Value*(Expr)>& term) const {
    if (!routine_.reproducible)
      return {b_, sum_independent(b_, count, [&](Value* k) { return term({b_, k}); })};
    const auto add = [&](Value* k, const Values& total) -> Values {
      return {Expr(b_, total[0]) + term({b_, k})};
    };
    return {b_, b_.for_loop(count, {b_.constant(dtype_, 0)}, {}, add)[0]};
  }

  /// Puts the diagonal of r in its place in column k, and below it the reflector, whose first
  /// element is 1. Gives its factor.
  Expr make_reflector(Value* a, Expr k) const {
    const Expr head = load(a, {k, k});
    const Expr below = side_ - k - 1;
    const auto magnitude = [&](const Values& i) -> Value* {
      return load(a, {k, k + 1 + i[0]}).apply(OpCode::abs);
    };
    const Expr largest = head.wrap(b_.tabulate({below.value()}, magnitude, Combine::max));
    const Expr is_clear = largest <= 0.0;
    // Dividing by the largest keeps the squares in range.
    const Expr squares = sum(below, [&](Expr i) -> Value* {
      const Expr scaled = load(a, {k, k + 1 + i}) / largest;
      return scaled * scaled;
    });
    const Expr length = head.apply(OpCode::hypot, (largest * squares.apply(OpCode::sqrt)).value());
    const Expr diagonal = select(is_clear, head, -length.apply(OpCode::copysign, head.value()));
    const Expr divisor = select(is_clear, head.like(1), head - diagonal);
    for_each_from(k + 1, [&](Expr i) { store(a, {k, i}, load(a, {k, i}) / divisor); });
    store(a, {k, k}, diagonal);
    return select(is_clear, head.like(0), -divisor / diagonal);
  }

  /// Applies reflector k to the columns of `target` from `first` on.
  void reflect(Value* a, Expr k, Expr factor, Value* target, Expr first) const {
    const Expr count = first.wrap(b_.size(target->type.dims[0])) - first;
    for_each_independent(b_, {count.value()}, [&](const Values& column) {
      const Expr j = first + column[0];
      const Expr head = load(target, {j, k});
      const Expr rest = sum(side_ - k - 1, [&](Expr i) -> Value* {
        const Expr normal = load(a, {k, k + 1 + i});
        return normal * load(target, {j, k + 1 + i});
      });
      const Expr change = -factor * (head + rest);
      store(target, {j, k}, head + change);
      for_each_from(k + 1, [&](Expr i) {
        const Expr normal = load(a, {k, i});
        store(target, {j, i}, fma(normal, change, load(target, {j, i})));
      });
    });
  }

  /// The first row, from the diagonal down, with the largest magnitude in column k.
  Expr largest_from(Value* a, Expr k) const {
    const auto compare = [&](Value* step, const Values& best) -> Values {
      const Expr i = k + 1 + step;
      const Expr magnitude = load(a, {k, i}).apply(OpCode::abs);
      const Expr is_larger = magnitude.wrap(best[1]) < magnitude;
      return {select(is_larger, i, best[0]), select(is_larger, magnitude, best[1])};
    };
    const Values diagonal = {k, load(a, {k, k}).apply(OpCode::abs)};
    return {b_, b_.for_loop(side_ - k - 1, diagonal, {}, compare)[0]};
  }

  /// One step, in the form that reads the matrix along memory.
  void substitute(const Triangle& triangle, Value* x, Expr step) const {
    const Guards guards = {false, routine_.guarded};
    // Counting the places upwards keeps the loads in order.
    const auto nth = [&](Expr first, Expr end, Expr k) {
      return triangle.is_reversed ? end - 1 - k : first + k;
    };
    Expr unknown = load(x, {triangle.place(step)});
    if (triangle.is_by_rows) {
      unknown = unknown - sum(step, [&](Expr k) {
                  const Expr known = nth(step.like(0), step, k);
                  const Expr entry = triangle.entry(step, known);
                  return b_.product(entry, load(x, {triangle.place(known)}), guards);
                });
    }
    if (!triangle.has_unit_diagonal)
      unknown = unknown.apply(routine_.guarded ? OpCode::guarded_div : OpCode::div,
                              triangle.entry(step, step));
    store(x, {triangle.place(step)}, unknown);
    if (triangle.is_by_rows) return;
    for_each_independent(b_, {(side_ - step - 1).value()}, [&](const Values& k) {
      const Expr later = nth(step + 1, side_, {b_, k[0]});
      Value* term = b_.product(triangle.entry(later, step), unknown, guards);
      store(x, {triangle.place(later)}, b_.sub_fused(load(x, {triangle.place(later)}), term));
    });
  }

  Builder& b_;
  const RoutineAttributes& routine_;
  const Values& operands_;
  DType dtype_;
  Expr side_;
};

}  // namespace

bool has_loops(const RoutineAttributes& routine) {
  return routine.name == "cholesky" || routine.name == "lu" || routine.name == "qr" ||
         is_solve(routine);
}

void emit_routine_loops(Builder& builder, const RoutineAttributes& routine,
                        const Values& operands) {
  const RoutineLoops loops(builder, routine, operands);
  if (routine.name == "cholesky") {
    loops.cholesky();
  } else if (routine.name == "lu") {
    loops.lu();
  } else if (routine.name == "qr") {
    loops.qr();
  } else {
    loops.solve();
  }
}

}  // namespace adjoin::loops

#include "passes/batch/strip_mine.h"

#include "ir/expr.h"
#include "ir/loop.h"
#include "passes/optimise/unrolling.h"

namespace adjoin::passes {

using namespace ir;

bool can_strip_mine(const Op& loop) {
  return Loop(loop).is_tabulate() && !has_float_extremum(Loop(loop));
}

Values strip_mine(Builder& builder, Cloner& copies, const Op& op, std::int64_t length) {
  const Loop loop(op);
  const std::vector<Combine>& outputs = op.as<LoopAttributes>().outputs;
  const auto part = [&](Expr first, Value* count) {
    return builder.for_loop(count, {}, outputs, [&](Value* i, const Values& /*state*/) {
      return copies.splice(*loop.body(), {first + i});
    });
  };
  const Expr count = Expr(builder, copies(loop.count())).apply(OpCode::max, 0);
  const Expr strips = count / length;
  const Expr covered = strips * length;
  Values results =
      builder.for_loop(strips, {}, outputs, [&](Value* strip, const Values& /*state*/) {
        return part(count.wrap(strip) * length, builder.integer(length));
      });
  for (Value*& result : results) {
    if (result->type.is_array())
      result = builder.emit(OpCode::reshape, {result}, {},
                            {result->type.inner(2).outer(covered.value())});
  }
  if (covered.value() == copies(loop.count())) return results;

  const Values rest = part(covered, count.apply(OpCode::rem, length));
  for (std::size_t k = 0; k < results.size(); ++k) {
    if (outputs[k] != Combine::stack) {
      results[k] = builder.emit(combining_op(outputs[k]), {results[k], rest[k]});
      continue;
    }
    results[k] = builder.tabulate(copies(loop.combined(k)->type).dims, [&](const Values& at) {
      const Expr i = count.wrap(at[0]);
      const auto in_a_strip = [&] { return Values{builder.index(results[k], at)}; };
      const auto in_the_rest = [&] {
        return Values{builder.index(rest[k], concat({i - covered}, {at.begin() + 1, at.end()}))};
      };
      return builder.branch(i < covered, in_a_strip, in_the_rest)[0];
    });
  }
  return results;
}

}  // namespace adjoin::passes

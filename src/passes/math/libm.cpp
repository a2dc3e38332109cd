// All are computed in f64.
#include "passes/math/libm.h"

#include "passes/math/floats.h"
#include "passes/math/functions.h"

namespace adjoin::passes::math {
namespace {

using ir::Value;
using ir::Values;

/// `step` gives whether to go on, and then the next state.
Values repeat(Expr condition, const Values& initial,
              const std::function<Values(const Values&)>& step) {
  ir::Builder& builder = condition.builder();
  const Values operands = ir::concat({condition}, initial);
  ir::Types types = ir::types_of(operands);
  types.insert(types.begin(), ir::Type{DType::i64});
  ir::Block* body = builder.region(types, [&](const Values& arguments) {
    return step({arguments.begin() + 2, arguments.end()});
  });
  const Values last = builder.create(OpCode::while_loop, operands, {}, {}, {body});
  return {last.begin() + 1, last.end()};
}

/// Long division, in which every step is exact.
Expr fmod(Expr x, Expr y) {
  const Expr a = abs(x);
  const Expr b = abs(y);
  const Expr is_undefined = ~(a < infinity) | equal(b, 0.0) | b.apply(OpCode::ne, b.value());
  const Expr has_work = ~is_undefined & (b <= a);
  Value* multiple = repeat(has_work & (b + b <= a), {b}, [&](const Values& state) {
    const Expr twice = x.wrap(state[0]) * 2.0;
    return Values{twice + twice <= a, twice};
  })[0];
  Value* rest = repeat(has_work, {a, multiple}, [&](const Values& state) {
    const Expr left = x.wrap(state[0]);
    const Expr part = x.wrap(state[1]);
    return Values{b < part, select(part <= left, left - part, left), part * 0.5};
  })[0];
  return select(is_undefined, x.like(not_a_number), copysign(x.wrap(rest), x));
}

Expr of_huge_angle(std::string_view name, Expr x) {
  if (name == "cos") return huge_sin(abs(x), 1);
  const Expr sine = copysign(x.like(1), x) * huge_sin(abs(x), 0);
  if (name == "sin") return sine;
  invariant(name == "tan", "a function of libm is not written out");
  return sine / huge_sin(abs(x), 1);
}

}  // namespace

ir::Function libm_function(std::string_view name) {
  ir::Function function{std::string(name)};
  const DType dtype = name.ends_with('f') ? DType::f32 : DType::f64;
  if (dtype == DType::f32) name.remove_suffix(1);
  ir::Builder builder(function, {});
  const auto parameter = [&] {
    return Expr(builder, function.add_argument(function.body(), {dtype})).cast(DType::f64);
  };
  const Expr x = parameter();
  const Expr result = name == "fmod" ? fmod(x, parameter()) : of_huge_angle(name, x);
  function.body()->yields.push_back(result.cast(dtype));
  return function;
}

}  // namespace adjoin::passes::math

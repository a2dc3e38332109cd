#include <algorithm>
#include <cmath>
#include <ranges>

#include "compiler/generator.h"

namespace adjoin::testing {

using namespace ir;

Type Generator::type_of(Shape shape) const {
  const auto& [dtype, rows, columns] = setting_;
  switch (shape) {
    case Shape::scalar: return {dtype};
    case Shape::row: return {dtype, {columns}};
    case Shape::column: return {dtype, {rows}};
    case Shape::matrix: return {dtype, {rows, columns}};
    default: break;
  }
  const Type mapped = type_of(shape == Shape::scalar_map ? Shape::scalar : Shape::row);
  return closure_type({.parameters = {mapped}, .results = {mapped}});
}

Types Generator::types_of(const Shapes& shapes) const {
  Types types;
  for (const Shape shape : shapes) types.push_back(type_of(shape));
  return types;
}

Generator::Shape Generator::data_shape() {
  constexpr std::array shapes = {Shape::scalar, Shape::scalar, Shape::scalar, Shape::row,
                                 Shape::row,    Shape::column, Shape::matrix};
  return shapes[draw(shapes.size())];
}

/// A value in scope, most likely a recent one that nothing uses yet.
Value* Generator::pick(const Type& type) {
  Value* found = nullptr;
  for (Value* value : std::views::reverse(pool_)) {
    if (value->type != type) continue;
    found = value;
    if (used_.contains(found) ? one_in(3) : !one_in(5)) break;
  }
  if (type.is_closure() && (!found || (depth_ < 2 && one_in(4)))) {
    const bool maps_scalars = type == type_of(Shape::scalar_map);
    return make_closure(callee_for(maps_scalars ? Shape::scalar_map : Shape::row_map));
  }
  if (found) {
    used_.insert(found);
    return found;
  }
  Value* source = pool_[draw(pool_.size())];
  return convert(source->type.is_closure() ? pool_[0] : source, type);
}

Values Generator::pick(const Shapes& shapes) {
  Values values;
  for (const Shape shape : shapes) values.push_back(pick(shape));
  return values;
}

/// An array of any type, made from the elements of `source`.
Value* Generator::convert(Value* source, const Type& type) {
  used_.insert(source);
  return b_.tabulate(type.dims, [&](const Values& at) -> Value* {
    Expr position = wrap(b_.integer(0));
    for (Value* i : at) position = position * 3 + i;
    Values from;
    for (const Dim& size : source->type.dims)
      from.push_back(position.apply(OpCode::rem, b_.size(size)));
    const Expr element = wrap(b_.index(source, from)).cast(type.dtype);
    return element + position.cast(type.dtype) * 0.0137;
  });
}

Value* Generator::weighted_sum(Value* value) {
  const auto term = [&](const Values& at) -> Value* {
    Expr element = wrap(b_.index(value, at));
    for (Value* i : at) element = element / (wrap(i).cast(value->dtype()) + 1.5);
    return element;
  };
  return b_.tabulate(value->type.dims, term, Combine::sum);
}

Value* Generator::index_into(Dim size) {
  const Expr count = wrap(b_.size(size));
  Expr i = wrap(b_.integer(static_cast<std::int64_t>(draw(37))));
  if (!indices_.empty() && !one_in(5)) {
    const Expr counter = wrap(indices_[draw(indices_.size())]);
    switch (draw(5)) {
      case 0: i = counter + i; break;
      case 1: i = counter * 3; break;
      case 2: i = count - 1 - counter; break;
      default: i = counter;
    }
  } else if (one_in(3)) {
    i = (scalar() * 9.87 + 0.4321).cast(DType::i64);
  }
  if (one_in(10)) i = scramble(i);
  i = i.apply(OpCode::rem, count);
  return (one_in(8) ? i - count : i).apply(OpCode::check_index, count);
}

Values Generator::place_in(const Type& type) {
  Values at = {index_into(type.dims[0])};
  if (type.rank() == 2 && !one_in(3)) at.push_back(index_into(type.dims[1]));
  return at;
}

Value* Generator::array() { return pick(one_in(3) ? Shape::matrix : Shape::row); }

Value* Generator::plain() {
  switch (draw(shared_.has_effects ? 13 : 11)) {
    case 0:
    case 1:
    case 2: return arithmetic(type_of(data_shape()));
    case 3:
    case 4: {
      Value* whole = array();
      return b_.index(whole, place_in(whole->type));
    }
    case 5:
    case 6: {
      Value* whole = array();
      const Values at = place_in(whole->type);
      return b_.update(whole, pick(whole->type.inner(at.size())), at);
    }
    case 7: return reduce();
    case 8: return rearrange();
    case 9: return scatter();
    case 10: return one_in(2) ? normalised() : convolved();
    default: return effect();
  }
}

Value* Generator::arithmetic(const Type& type) {
  const Expr x = wrap(pick(type));
  const Expr y = wrap(one_in(3) ? scalar().value() : pick(type));
  if (one_in(3)) return special_function(x, y);
  switch (draw(10)) {
    case 0: return (x * y).apply(OpCode::sin);
    case 1: return (x - y * 0.5).apply(OpCode::tanh);
    case 2: return (-(x * x)).apply(OpCode::exp) + y * 0.1;
    case 3: return select(x.like(0.0123) < x, x.apply(OpCode::log1p), y * 0.5);
    case 4: return (x * 0.9).apply(OpCode::max, y + 0.0371);
    case 5:
    case 6: {
      const Expr first = x * 0.7;
      return b_.add_fused(first, y * 0.2);
    }
    case 7: {
      const Expr product = x * y;
      return product / (product * product + 1.0);
    }
    default: return x / (y * y + 1.5);
  }
}

Value* Generator::reduce() {
  Value* whole = array();
  const auto axis = static_cast<std::int64_t>(draw(whole->type.rank()));
  const std::array how = {Combine::sum, Combine::max, Combine::min};
  return wrap(b_.emit(OpCode::reduce, {whole}, ReduceAttributes{{axis}, how[draw(3)]})) * 0.3;
}

Value* Generator::rearrange() {
  const auto& [dtype, rows, columns] = setting_;
  const auto reshape = [&](Value* x, Dims dims) {
    return b_.emit(OpCode::reshape, {x}, {}, {{dtype, std::move(dims)}});
  };
  Value* zero = b_.integer(0);
  switch (draw(rows.is_constant() ? 5 : 4)) {
    case 0:
      return b_.emit(OpCode::view, {pick(Shape::row), wrap(b_.size(columns)) - 1},
                     ViewAttributes{{0}, {-1}}, {type_of(Shape::row)});
    case 1:
      return b_.emit(OpCode::view, {pick(Shape::row), zero},
                     ViewAttributes{{ViewAttributes::repeated, 0}, {0, 1}},
                     {type_of(Shape::matrix)});
    case 2: {
      const Values factors = {pick(Shape::matrix), reshape(pick(Shape::row), {1, columns})};
      return wrap(reshape(b_.emit(OpCode::dot, factors, DotAttributes{.transposed = {false, true}}),
                          {rows})) *
             0.2;
    }
    case 3:
      return b_.emit(OpCode::view, {reshape(pick(Shape::matrix), {columns, rows}), zero, zero},
                     ViewAttributes::permuting({1, 0}), {type_of(Shape::matrix)});
    default: return b_.emit(OpCode::stack, pick(Shapes(rows.constant(), Shape::row)));
  }
}

Value* Generator::scatter() {
  Value* sums = b_.emit(OpCode::acc_open, {array()});
  b_.for_each({setting_.rows}, [&](const Values& i) {
    indices_.push_back(i[0]);
    const Values at = place_in(sums->type);
    const Expr part = wrap(pick(sums->type.inner(at.size()).with(Kind::value)));
    b_.write(OpCode::acc_add, sums, part * 0.1, at);
    indices_.pop_back();
  });
  return b_.emit(OpCode::acc_close, {sums});
}

Value* Generator::effect() {
  const auto source = [log = shared_.program.effects](const Tensors& given) {
    log->push_back(given[0].get(0).as_double());
    return Tensors{Tensor(Scalar::from_double(DType::f64, std::sin(log->size())))};
  };
  Value* answer =
      b_.emit(OpCode::callback, {scalar().apply(OpCode::stop_gradient).cast(DType::f64)},
              CallbackAttributes{.name = "source",
                                 .host_function = std::make_shared<runtime::Callback>(source)},
              {{DType::f64}});
  return b_.cast(answer, setting_.dtype);
}

}  // namespace adjoin::testing

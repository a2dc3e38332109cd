#include <algorithm>

#include "compiler/generator.h"

namespace adjoin::testing {

using namespace ir;

namespace {

using Shape = Generator::Shape;

/// A function is called again only where that takes fewer steps than this.
constexpr double max_steps = 400;
/// Enough that the optimiser keeps a function that has two callers.
constexpr std::size_t steps_of_a_large_function = 14;
constexpr double calls_in_a_recursion = 5;

bool is_map(Shape shape) { return shape == Shape::scalar_map || shape == Shape::row_map; }

}  // namespace

Values Generator::use_function() {
  switch (draw(10)) {
    case 0: return {make_closure(callee_for(map_shape()))};
    case 1: return {apply(pick(map_shape()))};
    case 2: {
      const Shapes shapes = {map_shape(), data_shape()};
      const auto side = [&] { return nested({}, shapes); };
      return b_.branch(condition(), side, side);
    }
    case 3: return loop_over_closure();
    default: break;
  }
  const Callee& callee = any_callee();
  if (one_in(2)) keep(call(callee));
  return one_in(2) ? call(callee) : call_in_other_setting(callee);
}

bool Generator::can_call(const Callee& callee) const {
  const Setting& fixed = callee.setting;
  const bool sizes_fit = fixed.rows == setting_.rows && fixed.columns == setting_.columns;
  return callee.function->is_defined() && callee.steps * calls_ * repeats_ < max_steps &&
         (callee.is_generic_in_type || fixed.dtype == setting_.dtype) &&
         (callee.is_generic_in_size || sizes_fit);
}

const Generator::Callee* Generator::find_callee(const std::function<bool(const Callee&)>& suits) {
  for (const Callee& callee : shared_.callees) {
    if (can_call(callee) && suits(callee) && !one_in(3)) return &callee;
  }
  return nullptr;
}

const Generator::Callee& Generator::any_callee() {
  if (const Callee* found = find_callee([](const Callee&) { return true; })) return *found;
  const bool is_recursive = one_in(2);
  Shapes parameters = {Shape::scalar};
  for (std::size_t k = draw(3); k > 0; --k) parameters.push_back(data_shape());
  if (one_in(3)) parameters.push_back(map_shape());
  Shapes results = {data_shape()};
  if (one_in(3)) results.push_back(data_shape());
  if (!is_recursive && !one_in(3)) results.push_back(map_shape());
  return define(std::move(parameters), std::move(results), is_recursive);
}

/// A function that becomes a `map` when all its parameters but the last are bound.
const Generator::Callee& Generator::callee_for(Shape map) {
  const Shape mapped = map == Shape::scalar_map ? Shape::scalar : Shape::row;
  const bool may_nest = shared_.steps_left > 0;
  const Callee* found = find_callee([&](const Callee& callee) {
    return callee.parameters.back() == mapped && callee.results == Shapes{mapped} &&
           (std::ranges::none_of(callee.parameters, is_map) || (may_nest && one_in(2)));
  });
  if (found) return *found;
  Shapes parameters = {Shape::scalar};
  if (one_in(2)) parameters.push_back(data_shape());
  if (may_nest && one_in(4)) parameters.push_back(map_shape());
  parameters.push_back(mapped);
  return define(std::move(parameters), {mapped}, may_nest && one_in(8));
}

const Generator::Callee& Generator::define(Shapes parameters, Shapes results, bool is_recursive) {
  const bool has_fixed_sizes = setting_.rows.is_constant() && setting_.columns.is_constant();
  Callee& callee = shared_.callees.emplace_back(
      Callee{.parameters = std::move(parameters),
             .results = std::move(results),
             .setting = setting_,
             .is_generic_in_type = is_variable(setting_.dtype) || one_in(2),
             .is_generic_in_size = !has_fixed_sizes || one_in(2),
             .is_recursive = is_recursive});
  const Properties properties = {.type_parameters = callee.is_generic_in_type ? 1 : 0,
                                 .is_checkpoint = one_in(5)};
  const bool is_large = !is_recursive && shared_.steps_left > 0 && one_in(6);
  const std::size_t steps = is_large ? steps_of_a_large_function : 1 + draw(2);

  Lifter& lifter = shared_.lifter;
  callee.function = &lifter.begin("f", properties);
  const Function* next = callee.function;
  if (is_recursive && one_in(4)) {
    Function& partner = lifter.begin("partner", {.type_parameters = properties.type_parameters});
    lifter.end(partner, write_body(callee, *callee.function, 1));
    next = &partner;
  }
  lifter.end(*callee.function, write_body(callee, *next, steps));
  return callee;
}

/// If it is recursive, it calls `next`.
Block* Generator::write_body(Callee& callee, const Function& next, std::size_t steps) {
  Function& draft = shared_.drafts.emplace_back();
  const auto add = [&](const Type& type) { return draft.add_argument(draft.body(), type); };
  Generator inner(shared_, draft);
  inner.depth_ = depth_ + 1;
  inner.calls_ = calls_ * repeats_;
  inner.setting_ = setting_;
  if (callee.is_generic_in_type) inner.setting_.dtype = type_variable(0);
  if (callee.is_generic_in_size) {
    inner.setting_.rows = add({DType::i64});
    inner.setting_.columns = add({DType::i64});
  }
  Value* depth = callee.is_recursive ? add({DType::i64}) : nullptr;
  for (const Type& type : inner.types_of(callee.parameters)) inner.pool_.push_back(add(type));

  if (depth) {
    inner.repeats_ = calls_in_a_recursion;
    inner.indices_.push_back(depth);
  }
  inner.grow(steps);
  if (shared_.has_effects && one_in(2)) inner.keep({inner.effect()});
  if (depth) {
    inner.keep(inner.b_.branch(
        inner.wrap(depth) < 1, [&] { return inner.pick(callee.results); },
        [&] { return inner.recurse(callee, next, depth); }));
  }
  draft.body()->yields = inner.finish_block(0, callee.results);
  callee.steps += inner.steps_;
  return draft.body();
}

Values Generator::recurse(const Callee& callee, const Function& next, Value* depth) {
  const std::size_t known = pool_.size();
  const auto call_next = [&](int descent) {
    Values arguments = concat(size_arguments(callee), {wrap(depth) - descent});
    // The parameters come first in the pool. New closures at each level could not be resolved.
    for (std::size_t k = 0; k < callee.parameters.size(); ++k)
      arguments.push_back(is_map(callee.parameters[k]) ? pool_[k] : pick(callee.parameters[k]));
    return shared_.lifter.call(b_, next, arguments, types_of(callee.results), naming(callee).types);
  };
  if (one_in(5)) {
    const auto term = [&](Value*, const Values&) { return Values{weighted_sum(call_next(2)[0])}; };
    keep(b_.for_loop(b_.integer(2), {}, {Combine::sum}, term));
  } else {
    keep(call_next(1));
    if (one_in(3)) keep(call_next(2));
  }
  grow(draw(2));
  const Values results = finish_block(known, callee.results);
  pool_.resize(known);
  return results;
}

Values Generator::size_arguments(const Callee& callee) const {
  if (!callee.is_generic_in_size) return {};
  return {b_.size(setting_.rows), b_.size(setting_.columns)};
}

Values Generator::arguments_for(const Callee& callee, std::size_t unbound) {
  steps_ += repeats_ * callee.steps;
  --shared_.steps_left;
  Values arguments = size_arguments(callee);
  if (callee.is_recursive) arguments.push_back(index_into(4));
  return concat(arguments, pick(Shapes(callee.parameters.begin(),
                                       callee.parameters.end() - std::ptrdiff_t(unbound))));
}

CallAttributes Generator::naming(const Callee& callee) const {
  return {.callee = callee.function,
          .types = callee.is_generic_in_type ? Substitution{setting_.dtype} : Substitution{}};
}

Values Generator::call(const Callee& callee) {
  return b_.create(OpCode::call, arguments_for(callee, 0), naming(callee));
}

/// At another element type, or at other sizes, one of which may be known only at run time.
Values Generator::call_in_other_setting(const Callee& callee) {
  Setting other = setting_;
  if (callee.is_generic_in_type) {
    other.dtype = shared_.may_be_coarse && setting_.dtype != DType::f32 ? DType::f32 : DType::f64;
    shared_.program.is_coarse |= other.dtype == DType::f32;
  }
  if (callee.is_generic_in_size) {
    other.rows = 2;
    other.columns = one_in(2) ? setting_.rows : Dim((wrap(index_into(5)) + 1).value());
  }
  const Setting own = std::exchange(setting_, other);
  Values results = call(callee);
  for (Value*& result : results) {
    if (result->type.is_closure()) result = apply(result);
  }
  setting_ = own;
  for (Value*& result : results)
    result = convert(result, type_of(result->type.is_scalar() ? Shape::scalar : Shape::row));
  return results;
}

/// Binds the arguments all at once, or one at a time.
Value* Generator::make_closure(const Callee& callee) {
  const Values arguments = arguments_for(callee, 1);
  auto rest = one_in(2) ? arguments.end() : arguments.begin() + std::ssize(size_arguments(callee));
  Value* closure = b_.emit(OpCode::partial_apply, {arguments.begin(), rest}, naming(callee));
  for (; rest != arguments.end(); ++rest)
    closure = b_.emit(OpCode::partial_apply, {closure, *rest});
  return closure;
}

Value* Generator::apply(Value* closure) {
  used_.insert(closure);
  steps_ += 5 * repeats_;
  return b_.emit(OpCode::apply, {closure, pick(closure->type.signature->parameters[0])});
}

Values Generator::loop_over_closure() {
  const Callee& callee = callee_for(map_shape());
  if (std::ranges::any_of(callee.parameters, is_map)) return {make_closure(callee)};
  const Values state = {make_closure(callee)};
  return b_.for_loop(trip_count(), state, {}, [&](Value*, const Values& closure) {
    pool_.push_back(apply(closure[0]));
    pool_.push_back(weighted_sum(pool_.back()));
    Value* next = make_closure(callee);
    pool_.resize(pool_.size() - 2);
    return Values{next};
  });
}

}  // namespace adjoin::testing

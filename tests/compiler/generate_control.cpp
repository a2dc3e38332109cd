#include <algorithm>

#include "compiler/generator.h"

namespace adjoin::testing {

using namespace ir;

namespace {

constexpr std::size_t max_depth = 3;
constexpr double max_repeats = 40;

double expected_count(Dim size) {
  return size.is_constant() ? static_cast<double>(size.constant()) : 8;
}

}  // namespace

void Generator::write_main() {
  constexpr std::array<std::int64_t, 11> sizes = {1, 2, 2, 3, 3, 4, 5, 8, 9, 17, 37};
  setting_.rows = sizes[draw(9)];
  setting_.columns = sizes[draw(sizes.size())];
  shared_.has_effects = one_in(4);
  shared_.has_calls = !one_in(4);
  shared_.may_be_coarse = one_in(4);
  shared_.steps_left = one_in(10) ? 40 : 12;

  Function& function = b_.function();
  for (const Type& type : types_of({Shape::scalar, Shape::row, Shape::matrix}))
    pool_.push_back(function.add_argument(function.body(), type));
  const std::size_t first = pool_.size();
  grow(2 + draw(4));
  function.body()->yields = finish_block(first, {Shape::scalar});
}

void Generator::keep(const Values& values) {
  pool_.insert(pool_.end(), values.begin(), values.end());
}

void Generator::grow(std::size_t steps) {
  for (std::size_t k = 0; k < steps; ++k) {
    const bool may_nest =
        shared_.steps_left-- > 0 && depth_ < max_depth && calls_ * repeats_ < max_repeats;
    steps_ += repeats_;
    if (!may_nest || draw(4 + (2 * depth_)) >= 2) {
      keep({plain()});
    } else {
      keep(shared_.has_calls && !one_in(3) ? use_function() : control());
    }
  }
}

/// Picks the yields, and adds to one of them what the block made and nothing used.
Values Generator::finish_block(std::size_t first, const Shapes& shapes) {
  Values yields = pick(shapes);
  const auto size = [](const Value* x) { return x->type.is_closure() ? 3 : x->type.rank(); };
  Value*& smallest = *std::ranges::min_element(yields, {}, size);
  if (smallest->type.is_closure()) return yields;
  for (Value* value : Values(pool_.begin() + std::ptrdiff_t(first), pool_.end())) {
    if (used_.contains(value) || one_in(10)) continue;
    Value* data = value->type.is_closure() ? apply(value) : value;
    smallest = wrap(smallest) + wrap(weighted_sum(data)) * 0.25;
  }
  return yields;
}

Values Generator::nested(const Values& given, const Shapes& yields) {
  const std::size_t known = pool_.size();
  keep(given);
  ++depth_;
  grow(draw(4));
  const Values values = finish_block(known + given.size(), yields);
  --depth_;
  pool_.resize(known);
  return values;
}

Values Generator::iteration(double count, Value* index, const Values& state, const Shapes& yields) {
  const double outer = std::exchange(repeats_, repeats_ * count);
  indices_.push_back(index);
  const Values values = nested(state, yields);
  indices_.pop_back();
  repeats_ = outer;
  return values;
}

Value* Generator::condition() {
  if (indices_.empty() || one_in(2)) return scalar() < 0.123;
  const Expr counter = wrap(indices_[draw(indices_.size())]);
  return one_in(2) ? counter < 2 : equal(counter.apply(OpCode::rem, 3), 1);
}

Value* Generator::trip_count() {
  const auto constant = static_cast<std::int64_t>(draw(7));
  if (!one_in(3)) return b_.integer(constant);
  return wrap(index_into(6)) - 1;
}

Values Generator::control() {
  Shapes shapes;
  for (std::size_t k = 1 + draw(2); k > 0; --k) shapes.push_back(data_shape());
  switch (draw(7)) {
    case 0:
    case 1: {
      const auto side = [&] { return nested({}, shapes); };
      return b_.branch(condition(), side, side);
    }
    case 2: {
      const Values state = pick(shapes);
      return b_.for_loop(trip_count(), state, {},
                         [&](Value* i, const Values& s) { return iteration(4, i, s, shapes); });
    }
    case 3: return scan(pick(shapes), shapes);
    case 4: return while_loop(pick(shapes), shapes);
    case 5: return scan({}, {});
    default:
      return b_.for_loop(trip_count(), {}, {Combine::sum}, [&](Value* i, const Values&) {
        return iteration(4, i, {}, {Shape::scalar});
      });
  }
}

Values Generator::scan(const Values& state, Shapes shapes) {
  const bool by_rows = one_in(2);
  const Dim count = by_rows ? setting_.rows : setting_.columns;
  shapes.push_back(by_rows ? Shape::row : Shape::scalar);
  return b_.for_loop(b_.size(count), state, {Combine::stack}, [&](Value* i, const Values& s) {
    return iteration(expected_count(count), i, s, shapes);
  });
}

Values Generator::while_loop(const Values& state, const Shapes& shapes) {
  const Expr limit = wrap(index_into(5));
  const Values initial = concat({limit.like(0) < limit}, state);
  Block* body = b_.region(ir::types_of(concat({limit}, initial)), [&](const Values& arguments) {
    const Values next =
        iteration(3, arguments[0], {arguments.begin() + 2, arguments.end()}, shapes);
    return concat({wrap(arguments[0]) + 1 < limit}, next);
  });
  const Values results = b_.create(OpCode::while_loop, initial, {}, {}, {body});
  return {results.begin() + 1, results.end()};
}

}  // namespace adjoin::testing

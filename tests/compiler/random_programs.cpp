#include "compiler/random_programs.h"

#include <random>

#include "ir/expr.h"

namespace adjoin::testing {
namespace {

using namespace ir;

// Braced lists and separate statements fix the order of the draws, so that a seed means one
// program.
class Generator {
 public:
  Generator(RandomProgram& program, std::uint64_t seed)
      : program_(program), b_(program.function, {"random", 1}), random_(seed) {
    constexpr std::array<std::int64_t, 9> sizes = {1, 2, 3, 5, 7, 8, 17, 21, 37};
    rows_ = sizes[draw(7)];
    columns_ = sizes[draw(sizes.size())];
    has_effects_ = draw(4) == 0;
  }

  void run() {
    Function& function = program_.function;
    for (const Type& type : {shaped({}), shaped({columns_}), shaped({rows_, columns_})}) {
      pool_.push_back(function.add_argument(function.body(), type));
      runtime::Extents shape;
      for (const Dim& dim : type.dims) shape.push_back(dim.constant());
      program_.arguments.emplace_back(DType::f64, shape);
    }
    grow(3 + draw(6));
    Expr total = wrap(b_.constant(DType::f64, 0));
    for (std::size_t k = pool_.size() - 3; k < pool_.size(); ++k)
      total = total + weighted_sum(pool_[k]);
    function.body()->yields = {total};
  }

 private:
  std::size_t draw(std::size_t bound) { return random_() % bound; }
  static Type shaped(Dims dims) { return {DType::f64, std::move(dims)}; }
  Expr wrap(Value* value) { return {b_, value}; }

  Type any_type() {
    const std::array types = {shaped({}),         shaped({}),      shaped({columns_}),
                              shaped({columns_}), shaped({rows_}), shaped({rows_, columns_})};
    return types[draw(types.size())];
  }

  Value* weighted_sum(Value* value) {
    const auto term = [&](const Values& at) -> Value* {
      Expr element = wrap(b_.index(value, at));
      for (Value* i : at) element = element * (wrap(i).cast(DType::f64) + 1.0).apply(OpCode::cos);
      return element;
    };
    return b_.tabulate(value->type.dims, term, Combine::sum);
  }

  /// A value in scope, most likely a recent one.
  Value* pick(const Type& type) {
    Value* found = nullptr;
    for (auto value = pool_.rbegin(); value != pool_.rend(); ++value) {
      if ((*value)->type != type) continue;
      found = *value;
      if (draw(2) == 0) break;
    }
    if (found) return found;
    return b_.tabulate(
        type.dims, [&](const Values& at) { return b_.index(pool_[2], {at[0], b_.integer(0)}); });
  }

  Expr scalar() { return wrap(pick(shaped({}))); }

  Value* index_into(Dim dim) {
    const std::int64_t size = dim.constant();
    Expr i = wrap(b_.integer(static_cast<std::int64_t>(draw(size))));
    if (!indices_.empty() && draw(5) != 0) {
      const Expr counter = wrap(indices_[draw(indices_.size())]);
      const std::array choices = {counter, counter, counter + i, counter * 3,
                                  -counter + (size - 1)};
      i = choices[draw(choices.size())];
    } else if (draw(3) == 0) {
      i = (scalar() * 9.87).cast(DType::i64);
    }
    i = i.apply(OpCode::rem, size);
    return (draw(8) == 0 ? i - size : i).apply(OpCode::check_index, size);
  }

  Value* condition() {
    if (indices_.empty() || draw(2) == 0) return scalar() < 0.123;
    const Expr counter = wrap(indices_[draw(indices_.size())]);
    return draw(2) == 0 ? counter < 2 : equal(counter.apply(OpCode::rem, 3), 1);
  }

  Value* trip_count() {
    const auto constant = static_cast<std::int64_t>(draw(7));
    if (draw(3) != 0) return b_.integer(constant);
    return wrap(index_into(6)) - 1;
  }

  void grow(std::size_t steps) {
    for (std::size_t k = 0; k < steps; ++k) {
      const Values made = depth_ < 3 && draw(5 + (2 * depth_)) < 2 ? control() : Values{plain()};
      pool_.insert(pool_.end(), made.begin(), made.end());
    }
  }

  Value* plain() {
    switch (draw(has_effects_ ? 11 : 10)) {
      case 0:
      case 1:
      case 2: return arithmetic(any_type());
      case 3:
      case 4: return read();
      case 5:
      case 6: return update();
      case 7: return reduce();
      case 8: return rearrange();
      case 9: return scatter();
      default: return effect();
    }
  }

  Value* arithmetic(const Type& type) {
    const Expr x = wrap(pick(type));
    const Expr y = wrap(draw(3) == 0 ? scalar().value() : pick(type));
    switch (draw(7)) {
      case 0: return (x * y).apply(OpCode::sin);
      case 1: return wrap(b_.add_fused(x * 0.7, y * 0.2));
      case 2: return (x - y * 0.5).apply(OpCode::tanh);
      case 3: return x / (y * y + 1.5);
      case 4: return (x * 0.9).apply(OpCode::max, y + 0.0371);
      case 5: return select(x.like(0.0123) < x, x.apply(OpCode::log1p), y * 0.5);
      default: return (-(x * x)).apply(OpCode::exp);
    }
  }

  Values place_in(const Type& type) {
    Values at = {index_into(type.dims[0])};
    if (type.rank() == 2 && draw(3) != 0) at.push_back(index_into(type.dims[1]));
    return at;
  }

  Value* array() { return pick(draw(2) == 0 ? shaped({columns_}) : shaped({rows_, columns_})); }

  Value* read() {
    Value* whole = array();
    return b_.index(whole, place_in(whole->type));
  }

  Value* update() {
    Value* whole = array();
    const Values at = place_in(whole->type);
    return b_.update(whole, pick(whole->type.inner(at.size())), at);
  }

  Value* reduce() {
    Value* whole = array();
    const auto axis = static_cast<std::int64_t>(draw(whole->type.rank()));
    const std::array how = {Combine::sum, Combine::max, Combine::min};
    return wrap(b_.emit(OpCode::reduce, {whole}, {.ints = {axis}, .outputs = {how[draw(3)]}})) *
           0.3;
  }

  Value* rearrange() {
    Value* vector = pick(shaped({columns_}));
    Value* matrix = pick(shaped({rows_, columns_}));
    const auto reshape = [&](Value* x, Dims dims) {
      return b_.emit(OpCode::reshape, {x}, {}, {shaped(std::move(dims))});
    };
    switch (draw(5)) {
      case 0:
        return b_.emit(OpCode::view, {vector, b_.integer(columns_ - 1)}, {.ints = {0, -1}},
                       {vector->type});
      case 1:
        return b_.emit(OpCode::view, {vector, b_.integer(0)}, {.ints = {-1, 0, 0, 1}},
                       {matrix->type});
      case 2: {
        Value* product =
            b_.emit(OpCode::dot, {matrix, reshape(vector, {1, columns_})}, {.ints = {0, 1}});
        return wrap(reshape(product, {rows_})) * 0.2;
      }
      case 3:
        return b_.emit(OpCode::view,
                       {reshape(matrix, {columns_, rows_}), b_.integer(0), b_.integer(0)},
                       {.ints = {1, 1, 0, 1}}, {matrix->type});
      default: {
        Values parts;
        for (std::int64_t k = 0; k < rows_; ++k) parts.push_back(pick(vector->type));
        return b_.emit(OpCode::stack, parts);
      }
    }
  }

  Value* scatter() {
    Value* sums = b_.emit(OpCode::acc_open, {array()});
    b_.for_each({rows_}, [&](const Values& i) {
      indices_.push_back(i[0]);
      const Values at = place_in(sums->type);
      b_.write(OpCode::acc_add, sums,
               wrap(pick(sums->type.inner(at.size()).with(Kind::value))) * 0.1, at);
      indices_.pop_back();
    });
    return b_.emit(OpCode::acc_close, {sums});
  }

  Value* effect() {
    const auto source = [log = program_.effects](const Tensors& given) {
      log->push_back(given[0].get(0).as_double());
      return Tensors{Tensor(Scalar::from_double(DType::f64, std::sin(log->size())))};
    };
    return b_.emit(OpCode::callback, {scalar().apply(OpCode::stop_gradient)},
                   {.text = "source", .callback = std::make_shared<runtime::Callback>(source)},
                   {shaped({})});
  }

  Values nested(Value* index, const Values& state, const Types& yields) {
    const std::size_t known = pool_.size();
    pool_.insert(pool_.end(), state.begin(), state.end());
    if (index) indices_.push_back(index);
    ++depth_;
    grow(draw(5));
    Values values;
    for (const Type& type : yields) values.push_back(pick(type));
    --depth_;
    if (index) indices_.pop_back();
    pool_.resize(known);
    return values;
  }

  Values control() {
    Values state;
    for (std::size_t k = draw(3); k < 3; ++k) state.push_back(pick(any_type()));
    const Types types = types_of(state);
    switch (draw(6)) {
      case 0: {
        const auto side = [&] { return nested(nullptr, {}, types); };
        return b_.branch(condition(), side, side);
      }
      case 1:
        return b_.for_loop(trip_count(), state, {},
                           [&](Value* i, const Values& s) { return nested(i, s, types); });
      case 2: return scan(state);
      case 3: return while_loop(state);
      case 4: return scan({});
      default:
        return b_.for_loop(trip_count(), {}, {Combine::sum},
                           [&](Value* i, const Values&) { return nested(i, {}, {shaped({})}); });
    }
  }

  Values scan(const Values& state) {
    const bool by_rows = draw(2) == 0;
    Types yields = types_of(state);
    yields.push_back(by_rows ? shaped({columns_}) : shaped({}));
    return b_.for_loop(b_.integer(by_rows ? rows_ : columns_), state, {Combine::stack},
                       [&](Value* i, const Values& s) { return nested(i, s, yields); });
  }

  Values while_loop(const Values& state) {
    const Expr limit = wrap(index_into(5));
    const Values initial = concat({limit.like(0) < limit}, state);
    Block* body = b_.region(types_of(concat({limit}, initial)), [&](const Values& arguments) {
      const Values next =
          nested(arguments[0], {arguments.begin() + 2, arguments.end()}, types_of(state));
      return concat({wrap(arguments[0]) + 1 < limit}, next);
    });
    const Values results = b_.create(OpCode::while_loop, initial, {}, {}, {body});
    return {results.begin() + 1, results.end()};
  }

  RandomProgram& program_;
  Builder b_;
  std::mt19937_64 random_;
  std::int64_t rows_;
  std::int64_t columns_;
  bool has_effects_;
  std::size_t depth_ = 0;
  Values pool_;
  Values indices_;
};

}  // namespace

Tensors random_like(const Tensors& tensors, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> uniform(-1, 1);
  Tensors filled;
  for (const Tensor& like : tensors) {
    const Tensor& tensor = filled.emplace_back(like.dtype(), like.shape());
    for (std::int64_t k = 0; k < tensor.size(); ++k)
      tensor.set(k, Scalar::from_double(like.dtype(), uniform(random)));
  }
  return filled;
}

RandomProgram random_program(std::uint64_t seed) {
  RandomProgram program{.function = Function(), .effects = std::make_shared<std::vector<double>>()};
  Generator(program, seed).run();
  program.arguments = random_like(program.arguments, seed);
  return program;
}

}  // namespace adjoin::testing

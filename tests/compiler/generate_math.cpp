// The rarer ops. Operands are kept within each op's domain, and away from round numbers, where a
// jump or a kink might lie.
#include "compiler/generator.h"
#include "trace/shapes.h"

namespace adjoin::testing {

using namespace ir;

Value* Generator::special_function(Expr x, Expr y) {
  constexpr std::array anywhere = {OpCode::cos, OpCode::atan, OpCode::asinh, OpCode::erf,
                                   OpCode::abs};
  constexpr std::array near_zero = {OpCode::expm1, OpCode::tan,  OpCode::asin, OpCode::acos,
                                    OpCode::atanh, OpCode::sinh, OpCode::cosh};
  constexpr std::array above_one = {OpCode::sqrt, OpCode::cbrt,  OpCode::log,
                                    OpCode::log2, OpCode::log10, OpCode::acosh};
  constexpr std::array with_jumps = {OpCode::sign, OpCode::floor, OpCode::ceil, OpCode::round,
                                     OpCode::trunc};
  constexpr std::array binary = {OpCode::min, OpCode::atan2, OpCode::hypot, OpCode::copysign};
  const auto one_of = [this](const auto& codes) { return codes[draw(codes.size())]; };
  const auto positive = [](Expr value) { return value * value + 1.2345; };
  const Expr shifted = x + 0.0371;
  switch (draw(12)) {
    case 0:
    case 1: return shifted.apply(one_of(anywhere));
    case 2:
    case 3: return (x.apply(OpCode::sin) * 0.9).apply(one_of(near_zero));
    case 4: return positive(x).apply(one_of(above_one));
    case 5: return (shifted * 2.718).apply(one_of(with_jumps)) * y * 0.3;
    case 6:
    case 7: return shifted.apply(one_of(binary), y * 0.83 - 0.0613);
    case 8: return positive(x).apply(OpCode::pow, y.apply(OpCode::sin));
    case 9: return shifted.apply(OpCode::rem, positive(y));
    case 10: {
      Value* product = b_.emit(OpCode::guarded_mul, {x, y}, GuardedMulAttributes{{true, false}});
      return b_.emit(OpCode::guarded_div, {product, positive(y)});
    }
    default: {
      const Expr holds = one_in(2) ? shifted <= y : shifted.apply(OpCode::ne, y);
      return select(holds, x.apply(OpCode::cos), y * 0.5);
    }
  }
}

/// Another integer, by way of its bits or of a narrow type in which it wraps.
Expr Generator::scramble(Expr i) {
  const auto bits = static_cast<std::int64_t>(draw(64));
  switch (draw(7)) {
    case 0: return (i & bits) | 1;
    case 1: return (~i).apply(OpCode::bit_xor, bits);
    case 2: return i.apply(OpCode::shl, bits).apply(OpCode::shr, bits / 2).apply(OpCode::rem, 1000);
    case 3: return (i.cast(one_in(2) ? DType::u8 : DType::i8) * 37).cast(DType::i64);
    case 4: return (i - bits) / 3;
    case 5: return i.cast(DType::f64).bitcast(DType::i64).apply(OpCode::shr, 50);
    default:
      return wrap(trace::require(b_, i, i.apply(OpCode::abs) < 1'000'000,
                                 {ErrorKind::value, "it is {}", {i}}));
  }
}

Value* Generator::normalised() {
  Value* whole = array();
  NormaliseAttributes attributes{.centred = !one_in(3)};
  attributes.axes.push_back(static_cast<std::int64_t>(draw(whole->type.rank())));
  if (attributes.axes[0] == 0 && whole->type.rank() == 2 && one_in(2)) attributes.axes.push_back(1);
  Value* epsilon = b_.constant(setting_.dtype, 0.1);
  const Values results = b_.create(OpCode::normalise, {whole, epsilon}, attributes);
  return results[one_in(2) ? 0 : 1 + draw(2)];
}

/// A matrix's rows are the positions of one image, and its columns are the channels.
Value* Generator::convolved() {
  const auto& [dtype, rows, columns] = setting_;
  if (!rows.is_constant() || !columns.is_constant()) return normalised();
  const auto from_one_to = [this](std::size_t most) {
    return static_cast<std::int64_t>(1 + draw(most));
  };
  const std::int64_t taps = from_one_to(3);
  const Stepping stepping{from_one_to(2), from_one_to(2), taps > 1 ? from_one_to(2) - 1 : 0};
  const std::int64_t channels = columns.constant();
  const std::int64_t groups = channels > 9 || one_in(3) ? channels : 1;
  const Type image{dtype, {1, rows, columns}};
  Value* input = b_.emit(OpCode::reshape, {pick(Shape::matrix)}, {}, {image});
  Value* weight = convert(pick(Shape::row), {dtype, {columns, channels / groups, taps}});
  const Convolution convolution{
      one_in(2) ? Convolution::output : Convolution::input, groups, {stepping}};
  // The output has as many windows as the input has positions, which is at least as many as fit.
  const Values operands =
      convolution.part == Convolution::output ? Values{input, weight} : Values{weight, input};
  Value* result = b_.emit(OpCode::convolve, operands, ConvolutionAttributes{convolution}, {image});
  return wrap(b_.emit(OpCode::reshape, {result}, {}, {type_of(Shape::matrix)})) * 0.2;
}

}  // namespace adjoin::testing

// A stand-in for `double`, through which templated code is traced unchanged.
#pragma once

#include <cmath>
#include <initializer_list>
#include <iosfwd>
#include <limits>

#include "adjoin/arithmetic.h"
#include "adjoin/detail/parameters.h"
#include "adjoin/detail/record.h"
#include "adjoin/elementwise.h"
#include "adjoin/special.h"
#include "adjoin/tree.h"

namespace adjoin {

class Scalar;

namespace detail {

struct ScalarAccess;

template <class T>
concept PlainNumber = std::is_arithmetic_v<T>;

template <class T>
concept ScalarOrNumber = std::same_as<T, Scalar> || PlainNumber<T>;

}  // namespace detail

/// The result of comparing `Scalar`s. `cond`, `while_loop` and `where` take it as a bool array.
class Comparison {
 public:
  Comparison() = default;
  /// Explicit, so that `c ? x < y : false` has one meaning.
  explicit Comparison(bool value) : holds_{value ? 1.0 : 0.0} {}
  Comparison& operator=(bool value) { return *this = Comparison(value); }

  /// Inside `jit`, the outcome for the call's arguments, which the compiled code then checks.
  /// Throws TraceError, at the line of the comparison, where the operands have no values.
  operator bool() const {
    return holds_.id == 0 && !detail::cursor.watcher ? holds_.value != 0 : decide();
  }
  operator Operand() const;

  // Unlike `&&` and `||`, these need no values.
  Comparison operator!() const;
  Comparison operator&(const Comparison& other) const;
  Comparison operator|(const Comparison& other) const;
  Comparison operator&(bool other) const { return *this & Comparison(other); }
  Comparison operator|(bool other) const { return *this | Comparison(other); }

 private:
  friend class Scalar;
  friend struct detail::ScalarAccess;

  bool decide() const;

  detail::Number holds_;
  Location where_;
};

namespace detail {

Comparison compare(ScalarOp relation, const Scalar& a, const Scalar& b, Location where);

/// C's maths functions that are made of several ops.
namespace c_math {
Scalar round(const Scalar& x, Location where);
Scalar exp2(const Scalar& x, Location where);
Scalar pow(const Scalar& a, const Scalar& b, Location where);
Scalar fmod(const Scalar& a, const Scalar& b, Location where);
Scalar fmin(const Scalar& a, const Scalar& b, Location where);
Scalar fmax(const Scalar& a, const Scalar& b, Location where);
Scalar fma(const Scalar& a, const Scalar& b, const Scalar& c, Location where);
Scalar hypot(const Scalar& a, const Scalar& b, const Scalar& c, Location where);
Scalar ldexp(const Scalar& x, int exponent, Location where);
Scalar frexp(const Scalar& x, int* exponent, Location where);
Scalar fpclassify(const Scalar& x);
}  // namespace c_math

/// An operator's right operand, and its line.
template <class S>
struct Located {
  Located(const S& scalar, Location line = Location::current()) : value(scalar), where(line) {}
  template <PlainNumber T>
  Located(T number, Location line = Location::current()) : value(number), where(line) {}

  S value;
  Location where;
};

}  // namespace detail

/// `condition ? if_true : if_false`, which needs no values. The side not taken contributes exactly
/// zero to a derivative.
Scalar select(const Comparison& condition, const Scalar& if_true, const Scalar& if_false);

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and operators.

// The left operand is a template parameter, so that overload resolution prefers these to the array
// operators. The right one is wrapped to record the caller's line.
#define ADJOIN_ARITHMETIC(symbol, op)                                                   \
  template <detail::ScalarOrNumber A>                                                   \
  [[gnu::always_inline]] friend Scalar operator symbol(const A& a, const Right& b) {    \
    return Scalar(a) symbol## = b;                                                      \
  }                                                                                     \
  [[gnu::always_inline]] Scalar& operator symbol## = (const Right& b) {                 \
    number_ = detail::arithmetic<detail::ScalarOp::op>(                                 \
        number_, b.value.number_, number_.value symbol b.value.number_.value, b.where); \
    return *this;                                                                       \
  }

#define ADJOIN_RELATION(symbol, op, first, second)                \
  template <detail::ScalarOrNumber A>                             \
  friend Comparison operator symbol(const A& a, const Right& b) { \
    return ordered<detail::ScalarOp::op>(first, second, b.where); \
  }

#define ADJOIN_UNARY(name, op)                                                \
  friend Scalar name(const Scalar& x, Location where = Location::current()) { \
    return Scalar(detail::apply(detail::ScalarOp::op, x.number_, {}, where)); \
  }
#define ADJOIN_LIKE_C(name) ADJOIN_UNARY(name, name)

#define ADJOIN_INLINE(name)                                                                   \
  friend Scalar name(const Scalar& x, Location where = Location::current()) {                 \
    return Scalar(                                                                            \
        detail::maths(detail::ScalarOp::name, x.number_, std::name(x.number_.value), where)); \
  }

#define ADJOIN_BINARY(name)                                                                    \
  friend Scalar name(const Scalar& a, const Scalar& b, Location where = Location::current()) { \
    return Scalar(detail::apply(detail::ScalarOp::name, a.number_, b.number_, where));         \
  }

#define ADJOIN_COMPOSED(name)                                                                  \
  friend Scalar name(const Scalar& a, const Scalar& b, Location where = Location::current()) { \
    return detail::c_math::name(a, b, where);                                                  \
  }

// NOLINTEND(bugprone-macro-parentheses)

/// A `double` that can be traced. It holds a constant, on which it computes as `double` does, or a
/// value of the function that is being traced. In a tree it is an f64 leaf of rank 0.
///
/// Its maths functions are found by argument-dependent lookup, so write `using std::sin; sin(x)`,
/// and not `std::sin(x)`.
class Scalar {
  using Right = detail::Located<Scalar>;

 public:
  /// Zero.
  constexpr Scalar() = default;
  template <detail::PlainNumber T>
  constexpr Scalar(T value) : number_{static_cast<double>(value)} {}
  /// From an array of rank 0, of any element type.
  Scalar(const Array& x, Location where = Location::current());
  operator Operand() const;

  /// The value, without its derivative. Inside `jit` it is a branch on that very value. Throws
  /// TraceError where there is none yet.
  double value(Location where = Location::current()) const;
  /// To an integer, as `value`. To a float, it throws unless the `Scalar` is a constant, since the
  /// derivative would be lost.
  template <detail::PlainNumber T>
  explicit operator T() const {
    if constexpr (std::same_as<T, bool>) {
      return detail::compare(detail::ScalarOp::not_equal, *this, 0, {});
    } else {
      return static_cast<T>(std::floating_point<T> ? constant_value() : whole_value());
    }
  }

  Scalar operator+() const { return *this; }
  Scalar operator-() const {
    return Scalar(detail::arithmetic<detail::ScalarOp::negate>(number_, {}, -number_.value, {}));
  }
  ADJOIN_ARITHMETIC(+, add)
  ADJOIN_ARITHMETIC(-, subtract)
  ADJOIN_ARITHMETIC(*, multiply)
  ADJOIN_ARITHMETIC(/, divide)
  Scalar& operator++() { return *this += Right(1, {}); }
  Scalar& operator--() { return *this -= Right(1, {}); }
  Scalar operator++(int) { return std::exchange(*this, ++Scalar(*this)); }
  Scalar operator--(int) { return std::exchange(*this, --Scalar(*this)); }

  ADJOIN_RELATION(<, less, a, b.value)
  ADJOIN_RELATION(<=, less_equal, a, b.value)
  ADJOIN_RELATION(>, less, b.value, a)
  ADJOIN_RELATION(>=, less_equal, b.value, a)

  ADJOIN_INLINE(sqrt)
  ADJOIN_INLINE(exp)
  ADJOIN_LIKE_C(expm1)
  ADJOIN_INLINE(log)
  ADJOIN_LIKE_C(log1p)
  ADJOIN_LIKE_C(log2)
  ADJOIN_LIKE_C(log10)
  ADJOIN_LIKE_C(cbrt)
  ADJOIN_INLINE(sin)
  ADJOIN_INLINE(cos)
  ADJOIN_LIKE_C(tan)
  ADJOIN_LIKE_C(asin)
  ADJOIN_LIKE_C(acos)
  ADJOIN_LIKE_C(atan)
  ADJOIN_LIKE_C(sinh)
  ADJOIN_LIKE_C(cosh)
  ADJOIN_LIKE_C(tanh)
  ADJOIN_LIKE_C(asinh)
  ADJOIN_LIKE_C(acosh)
  ADJOIN_LIKE_C(atanh)
  ADJOIN_LIKE_C(erf)
  ADJOIN_LIKE_C(erfc)
  ADJOIN_LIKE_C(lgamma)
  ADJOIN_LIKE_C(tgamma)
  ADJOIN_LIKE_C(floor)
  ADJOIN_LIKE_C(ceil)
  ADJOIN_LIKE_C(trunc)
  ADJOIN_INLINE(abs)
  ADJOIN_UNARY(fabs, abs)
  ADJOIN_UNARY(rint, round)
  ADJOIN_UNARY(nearbyint, round)
  ADJOIN_BINARY(atan2)
  ADJOIN_BINARY(hypot)
  ADJOIN_BINARY(copysign)
  ADJOIN_BINARY(min)
  ADJOIN_BINARY(max)
  ADJOIN_COMPOSED(pow)
  ADJOIN_COMPOSED(fmod)
  ADJOIN_COMPOSED(fmin)
  ADJOIN_COMPOSED(fmax)

  friend Scalar round(const Scalar& x, Location where = Location::current()) {
    return detail::c_math::round(x, where);
  }
  friend Scalar exp2(const Scalar& x, Location where = Location::current()) {
    return detail::c_math::exp2(x, where);
  }
  friend Scalar hypot(const Scalar& a, const Scalar& b, const Scalar& c,
                      Location where = Location::current()) {
    return detail::c_math::hypot(a, b, c, where);
  }
  friend Scalar fma(const Scalar& a, const Scalar& b, const Scalar& c,
                    Location where = Location::current()) {
    return detail::c_math::fma(a, b, c, where);
  }
  friend Scalar clamp(const Scalar& x, const Scalar& lowest, const Scalar& highest,
                      Location where = Location::current()) {
    return min(max(x, lowest, where), highest, where);
  }
  friend Scalar modf(const Scalar& x, Scalar* whole, Location where = Location::current()) {
    const Scalar fraction = select(isinf(x, where), copysign(0, x, where), fmod(x, 1, where));
    *whole = trunc(x, where);
    return fraction;
  }
  friend Scalar ldexp(const Scalar& x, int exponent, Location where = Location::current()) {
    return detail::c_math::ldexp(x, exponent, where);
  }
  friend Scalar scalbn(const Scalar& x, int exponent, Location where = Location::current()) {
    return detail::c_math::ldexp(x, exponent, where);
  }
  // These give integers, so they need a value, as a branch does.
  friend Scalar frexp(const Scalar& x, int* exponent, Location where = Location::current()) {
    return detail::c_math::frexp(x, exponent, where);
  }
  friend long lround(const Scalar& x, Location where = Location::current()) {
    return static_cast<long>(round(x, where));
  }
  friend long long llround(const Scalar& x, Location where = Location::current()) {
    return static_cast<long long>(round(x, where));
  }

  friend Comparison isnan(const Scalar& x, Location where = Location::current()) {
    return detail::compare(detail::ScalarOp::not_equal, x, x, where);
  }
  friend Comparison isinf(const Scalar& x, Location where = Location::current()) {
    return abs(x, where) > Right(std::numeric_limits<double>::max(), where);
  }
  friend Comparison isfinite(const Scalar& x, Location where = Location::current()) {
    return abs(x, where) < Right(std::numeric_limits<double>::infinity(), where);
  }
  friend Comparison signbit(const Scalar& x, Location where = Location::current()) {
    return copysign(1, x, where) < Right(0, where);
  }
  /// FP_NAN, FP_ZERO and so on, to be compared.
  friend Scalar fpclassify(const Scalar& x) { return detail::c_math::fpclassify(x); }

 private:
  friend struct detail::ScalarAccess;

  template <std::same_as<detail::Number> T>
  explicit Scalar(T number) : number_(number) {}

  template <detail::ScalarOp Op>
  [[gnu::always_inline]] static Comparison ordered(const Scalar& a, const Scalar& b,
                                                   Location where) {
    const auto [x, y] = std::pair(a.number_, b.number_);
    const bool is_known = (x.id | y.id) == 0 || detail::cursor.takes(x.id, y.id);
    // The library looks for Eigen's tests of an exact zero.
    if (!is_known || std::abs(x.value) <= std::numeric_limits<double>::min())
      return detail::compare(Op, a, b, where);
    Comparison outcome(Op == detail::ScalarOp::less ? x.value < y.value : x.value <= y.value);
    outcome.where_ = where;
    return outcome;
  }

  double constant_value() const;
  double whole_value() const;

  detail::Number number_;
};

#undef ADJOIN_ARITHMETIC
#undef ADJOIN_RELATION
#undef ADJOIN_UNARY
#undef ADJOIN_LIKE_C
#undef ADJOIN_INLINE
#undef ADJOIN_BINARY
#undef ADJOIN_COMPOSED

// As hidden friends, these would also be tried with their operands swapped, which is ambiguous.
template <detail::ScalarOrNumber A>
Comparison operator==(const A& a, const detail::Located<Scalar>& b) {
  return detail::compare(detail::ScalarOp::equal, a, b.value, b.where);
}

template <detail::ScalarOrNumber A>
Comparison operator!=(const A& a, const detail::Located<Scalar>& b) {
  return detail::compare(detail::ScalarOp::not_equal, a, b.value, b.where);
}

/// Prints the value, or "traced" inside `jit` and wherever else there is none yet.
std::ostream& operator<<(std::ostream& stream, const Scalar& x);
/// Reads a constant.
std::istream& operator>>(std::istream& stream, Scalar& x);

/// `select` for plain numbers, so that one template serves them and `Scalar`.
template <std::same_as<bool> Bool, class A, class B>
  requires(!requires { typename A::PlainObject; })
std::common_type_t<A, B> select(Bool condition, const A& if_true, const B& if_false) {
  using Result = std::common_type_t<A, B>;
  return condition ? Result(if_true) : Result(if_false);
}

namespace detail {

/// The array of these elements, in row-major order.
Array pack_scalars(std::span<const Scalar> elements, const std::vector<std::int64_t>& shape);

/// A size for `unpack_scalars` that takes any value.
inline constexpr std::int64_t any_size = -1;
/// The elements of `x`, whose shape must fit `shape`. It overwrites `shape` with the real sizes.
std::vector<Scalar> unpack_scalars(const Array& x, std::vector<std::int64_t>& shape);

template <>
struct Packing<Scalar> {
  static constexpr int rank = 0;
  using Batch = Array;
  using Row = Scalar;
  using Slice = Scalar;

  static Array pack(const Scalar& x) { return pack_scalars({&x, 1}, {}); }
  static Scalar unpack(const Array& x) { return {x, Location{}}; }

  // For `Vectors::whole`.
  static Array pack(const std::vector<Scalar>& x) { return pack_scalars(x, {std::ssize(x)}); }
  static std::vector<Scalar> unpack(const Array& x, std::size_t size) {
    std::vector<std::int64_t> shape = {static_cast<std::int64_t>(size)};
    return unpack_scalars(x, shape);
  }
};

/// The branches that a function takes on some arguments.
class PathTree;

void add_example(std::shared_ptr<PathTree>& paths, FunctionRef<void(const Leaves&)> function,
                 const Leaves& arguments, Location where);
/// With no `paths`, it finds all that there are.
Leaves trace_branches(FunctionRef<FlatTree()> function, const PathTree* paths, Location where);

template <class F>
auto along_paths(F f, std::shared_ptr<const PathTree> paths, Location where) {
  return detail::with_parameters_of<F>(
      [f = std::move(f), paths = std::move(paths), where](const auto&... arguments) {
        Pattern<decltype(call_lifted(f, arguments...))> result(Vectors::whole);
        const auto path = [&] { return result.record(call_lifted(f, arguments...)); };
        return result.fill(detail::trace_branches(path, paths.get(), where));
      });
}

}  // namespace detail

/// `f`, with each C++ branch on a traced `Scalar` turned into a `cond`, and each side that throws
/// into a failure at run time. `f` runs a few times for each path through it, so it must change
/// nothing outside itself, and can have up to 256 paths.
template <class F>
auto trace_branches(F f, Location where = Location::current()) {
  return detail::along_paths(std::move(f), nullptr, where);
}

/// The same with only the paths that `f` takes on the examples, each of which is an argument or a
/// std::tuple of them. Any other path fails at run time. No side runs that no example takes.
template <class F, class Example>
auto trace_branches(F f, const std::vector<Example>& examples,
                    Location where = Location::current()) {
  if (examples.empty())
    throw ValueError(where, "trace_branches has no examples; give at least one");
  constexpr auto whole = detail::Vectors::whole;
  std::shared_ptr<detail::PathTree> paths;
  for (const Example& example : examples) {
    const auto inputs = detail::as_arguments<F>(example);
    const auto call = [&](const detail::Leaves& leaves) {
      detail::apply_lifted(std::as_const(f), detail::with_leaves(inputs, leaves, whole));
    };
    detail::add_example(paths, call, detail::flatten(inputs, whole).leaves, where);
  }
  return detail::along_paths(std::move(f), std::move(paths), where);
}

template <class F, class Example>
auto trace_branches(F f, std::initializer_list<Example> examples,
                    Location where = Location::current()) {
  return trace_branches(std::move(f), std::vector(examples), where);
}

}  // namespace adjoin

template <>
struct std::numeric_limits<adjoin::Scalar> : std::numeric_limits<double> {
  // False, since generic code takes true as permission to read a value's bits.
  static constexpr bool is_iec559 = false;

  static constexpr adjoin::Scalar min() { return numeric_limits<double>::min(); }
  static constexpr adjoin::Scalar max() { return numeric_limits<double>::max(); }
  static constexpr adjoin::Scalar lowest() { return numeric_limits<double>::lowest(); }
  static constexpr adjoin::Scalar epsilon() { return numeric_limits<double>::epsilon(); }
  static constexpr adjoin::Scalar round_error() { return numeric_limits<double>::round_error(); }
  static constexpr adjoin::Scalar infinity() { return numeric_limits<double>::infinity(); }
  static constexpr adjoin::Scalar quiet_NaN() { return numeric_limits<double>::quiet_NaN(); }
  static constexpr adjoin::Scalar signaling_NaN() {
    return numeric_limits<double>::signaling_NaN();
  }
  static constexpr adjoin::Scalar denorm_min() { return numeric_limits<double>::denorm_min(); }
};

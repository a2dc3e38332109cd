// A stand-in for `double`, through which templated code is traced unchanged.
#pragma once

#include <cmath>
#include <iosfwd>
#include <limits>

#include "adjoin/arithmetic.h"
#include "adjoin/elementwise.h"
#include "adjoin/special.h"
#include "adjoin/tree.h"

namespace adjoin {

class Scalar;

namespace detail {

struct ScalarAccess;

template <class T>
concept ScalarOrNumber = std::same_as<T, Scalar> || RealElement<T>;

enum class Arithmetic : std::uint8_t { add, subtract, multiply, divide };
enum class Relation : std::uint8_t { equal, not_equal, less, less_equal };

}  // namespace detail

/// The result of comparing `Scalar`s. `cond`, `while_loop` and `where` take it as a bool array.
class Comparison {
 public:
  Comparison(bool value = false) : constant_(value) {}

  /// Throws TraceError, at the line of the comparison, if the operands are traced and have no
  /// values.
  operator bool() const;
  operator Operand() const;

  // Unlike `&&` and `||`, these work on traced values.
  Comparison operator!() const;
  Comparison operator&(const Comparison& other) const;
  Comparison operator|(const Comparison& other) const;

 private:
  friend struct detail::ScalarAccess;

  bool constant_ = false;
  std::optional<Array> traced_;
  Location where_;
};

namespace detail {

Scalar combine(Arithmetic op, const Scalar& a, const Scalar& b, Location where);
Comparison compare(Relation op, const Scalar& a, const Scalar& b, Location where);
/// Applies the first function to a constant, and the second to a traced value.
Scalar apply(double (*)(double), Array (*)(const Operand&), const Scalar& x, Location where);
Scalar apply(double (*)(double, double), Array (*)(const Operand&, const Operand&), const Scalar& a,
             const Scalar& b, Location where);

// C's maths functions that have no array function, or whose array function rounds or treats NaN
// differently.
namespace c_math {
Array round(const Operand& x);
Scalar hypot(const Scalar& a, const Scalar& b, const Scalar& c, Location where);
double minimum(double a, double b);
double maximum(double a, double b);
}  // namespace c_math

}  // namespace detail

/// `condition ? if_true : if_false`, which needs no values. The side not taken contributes exactly
/// zero to a derivative.
Scalar select(const Comparison& condition, const Scalar& if_true, const Scalar& if_false);

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and operators.

// The left operand is a template parameter, so that overload resolution prefers these to the array
// operators. The right one is wrapped to record the caller's line.
#define ADJOIN_ARITHMETIC(symbol, op)                                                  \
  template <detail::ScalarOrNumber A>                                                  \
  friend Scalar operator symbol(const A& a, const Right& b) {                          \
    return detail::combine(detail::Arithmetic::op, a, b.value(), b.where);             \
  }                                                                                    \
  Scalar& operator symbol## = (const Right& b) {                                       \
    return *this = detail::combine(detail::Arithmetic::op, *this, b.value(), b.where); \
  }

#define ADJOIN_RELATION(symbol, op, first, second)                        \
  template <detail::ScalarOrNumber A>                                     \
  friend Comparison operator symbol(const A& a, const Right& b) {         \
    return detail::compare(detail::Relation::op, first, second, b.where); \
  }

#define ADJOIN_UNARY(name, on_doubles, on_arrays)                             \
  friend Scalar name(const Scalar& x, Location where = Location::current()) { \
    return detail::apply(on_doubles, on_arrays, x, where);                    \
  }
#define ADJOIN_LIKE_C(name) ADJOIN_UNARY(name, std::name, adjoin::name)

#define ADJOIN_BINARY(name, on_doubles, on_arrays)                                             \
  friend Scalar name(const Scalar& a, const Scalar& b, Location where = Location::current()) { \
    return detail::apply(on_doubles, on_arrays, a, b, where);                                  \
  }

// NOLINTEND(bugprone-macro-parentheses)

namespace detail {

/// An operator's right operand, and its line.
template <class S>
class Located {
 public:
  Located(const S& scalar, Location line = Location::current()) : where(line), scalar_(&scalar) {}
  template <RealElement T>
  Located(T number, Location line = Location::current())
      : where(line), number_(static_cast<double>(number)) {}

  S value() const { return scalar_ ? *scalar_ : S(number_); }

  Location where;

 private:
  const S* scalar_ = nullptr;
  double number_ = 0;
};

}  // namespace detail

/// A `double` that can be traced. It holds a constant, on which it computes as `double` does, or a
/// value of the function that is being traced. In a tree it is an f64 leaf of rank 0.
///
/// Its maths functions are found by argument-dependent lookup, so write `using std::sin; sin(x)`,
/// and not `std::sin(x)`.
class Scalar {
  using Right = detail::Located<Scalar>;

 public:
  /// Zero.
  Scalar() = default;
  template <RealElement T>
  Scalar(T value) : constant_(static_cast<double>(value)) {}
  /// From an array of rank 0, of any element type.
  Scalar(const Array& x, Location where = Location::current());
  operator Operand() const;

  /// The value, without its derivative. Throws TraceError where there is none yet.
  double value(Location where = Location::current()) const;
  /// As `value`, but it also throws if converting to a float would lose a derivative.
  template <RealElement T>
  explicit operator T() const {
    return static_cast<T>(std::floating_point<T> ? constant_value() : value({}));
  }

  Scalar operator+() const { return *this; }
  Scalar operator-() const;
  ADJOIN_ARITHMETIC(+, add)
  ADJOIN_ARITHMETIC(-, subtract)
  ADJOIN_ARITHMETIC(*, multiply)
  ADJOIN_ARITHMETIC(/, divide)

  ADJOIN_RELATION(<, less, a, b.value())
  ADJOIN_RELATION(<=, less_equal, a, b.value())
  ADJOIN_RELATION(>, less, b.value(), a)
  ADJOIN_RELATION(>=, less_equal, b.value(), a)

  ADJOIN_LIKE_C(sqrt)
  ADJOIN_LIKE_C(exp)
  ADJOIN_LIKE_C(expm1)
  ADJOIN_LIKE_C(log)
  ADJOIN_LIKE_C(log1p)
  ADJOIN_LIKE_C(log2)
  ADJOIN_LIKE_C(log10)
  ADJOIN_LIKE_C(cbrt)
  ADJOIN_LIKE_C(sin)
  ADJOIN_LIKE_C(cos)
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
  ADJOIN_LIKE_C(floor)
  ADJOIN_LIKE_C(ceil)
  ADJOIN_LIKE_C(trunc)
  ADJOIN_UNARY(abs, std::fabs, adjoin::abs)
  ADJOIN_UNARY(fabs, std::fabs, adjoin::abs)
  ADJOIN_UNARY(rint, std::nearbyint, adjoin::round)
  ADJOIN_UNARY(nearbyint, std::nearbyint, adjoin::round)
  ADJOIN_UNARY(round, std::round, detail::c_math::round)
  ADJOIN_UNARY(exp2, std::exp2, adjoin::exp2)
  ADJOIN_BINARY(pow, std::pow, adjoin::pow)
  ADJOIN_BINARY(atan2, std::atan2, adjoin::atan2)
  ADJOIN_BINARY(hypot, std::hypot, adjoin::hypot)
  ADJOIN_BINARY(copysign, std::copysign, adjoin::copysign)
  ADJOIN_BINARY(fmod, std::fmod, adjoin::fmod)
  ADJOIN_BINARY(fmin, std::fmin, adjoin::fmin)
  ADJOIN_BINARY(fmax, std::fmax, adjoin::fmax)
  ADJOIN_BINARY(min, detail::c_math::minimum, adjoin::minimum)
  ADJOIN_BINARY(max, detail::c_math::maximum, adjoin::maximum)

  friend Scalar hypot(const Scalar& a, const Scalar& b, const Scalar& c,
                      Location where = Location::current()) {
    return detail::c_math::hypot(a, b, c, where);
  }
  friend Scalar fma(const Scalar& a, const Scalar& b, const Scalar& c) {
    return multiply_add(a, b, c);
  }
  friend Scalar clamp(const Scalar& x, const Scalar& lowest, const Scalar& highest,
                      Location where = Location::current()) {
    return min(max(x, lowest, where), highest, where);
  }

  friend Comparison isnan(const Scalar& x, Location where = Location::current()) {
    return detail::compare(detail::Relation::not_equal, x, x, where);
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
  friend Scalar fpclassify(const Scalar& x) { return x.category(); }

 private:
  friend struct detail::ScalarAccess;

  static Scalar multiply_add(const Scalar& a, const Scalar& b, const Scalar& c);
  Scalar category() const;
  double constant_value() const;

  double constant_ = 0;
  /// A traced array, and a place in it. An element is read only when it is used, so that a matrix
  /// that is just handed on stays one array.
  std::optional<Array> source_;
  std::int64_t position_ = 0;
};

#undef ADJOIN_ARITHMETIC
#undef ADJOIN_RELATION
#undef ADJOIN_UNARY
#undef ADJOIN_LIKE_C
#undef ADJOIN_BINARY

// As hidden friends, these would also be tried with their operands swapped, which is ambiguous.
template <detail::ScalarOrNumber A>
Comparison operator==(const A& a, const detail::Located<Scalar>& b) {
  return detail::compare(detail::Relation::equal, a, b.value(), b.where);
}

template <detail::ScalarOrNumber A>
Comparison operator!=(const A& a, const detail::Located<Scalar>& b) {
  return detail::compare(detail::Relation::not_equal, a, b.value(), b.where);
}

/// Prints the value, or "traced" where there is none yet.
std::ostream& operator<<(std::ostream& stream, const Scalar& x);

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
};

Leaves trace_branches(FunctionRef<FlatTree()> function, Location where);

}  // namespace detail

/// `f`, with each C++ branch on a traced `Scalar` turned into a `cond`. `f` runs once for each path
/// through it, so it must change nothing outside itself, and can have up to 256 paths.
template <class F>
auto trace_branches(F f, Location where = Location::current()) {
  return [f = std::move(f), where](const auto&... arguments) {
    detail::Pattern<decltype(detail::call_lifted(f, arguments...))> result;
    const auto path = [&] { return result.record(detail::call_lifted(f, arguments...)); };
    return result.fill(detail::trace_branches(path, where));
  };
}

}  // namespace adjoin

template <>
struct std::numeric_limits<adjoin::Scalar> : std::numeric_limits<double> {
  // False, since generic code takes true as permission to read a value's bits.
  static constexpr bool is_iec559 = false;

  static adjoin::Scalar min() { return numeric_limits<double>::min(); }
  static adjoin::Scalar max() { return numeric_limits<double>::max(); }
  static adjoin::Scalar lowest() { return numeric_limits<double>::lowest(); }
  static adjoin::Scalar epsilon() { return numeric_limits<double>::epsilon(); }
  static adjoin::Scalar round_error() { return numeric_limits<double>::round_error(); }
  static adjoin::Scalar infinity() { return numeric_limits<double>::infinity(); }
  static adjoin::Scalar quiet_NaN() { return numeric_limits<double>::quiet_NaN(); }
  static adjoin::Scalar signaling_NaN() { return numeric_limits<double>::signaling_NaN(); }
  static adjoin::Scalar denorm_min() { return numeric_limits<double>::denorm_min(); }
};

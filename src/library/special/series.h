// Polynomials, series and continued fractions on scalars, from which special functions are made.
//
// They are differentiated as written, so a formula must be smooth in every argument: one that is
// cut short at a special value gets the value right and the derivative wrong.
#pragma once

#include <numbers>
#include <vector>

#include "adjoin/control.h"
#include "adjoin/creation.h"
#include "adjoin/elementwise.h"
#include "adjoin/special.h"
#include "library/primitives.h"
#include "support/non_finite.h"

namespace adjoin::special {

using library::FunctionRef;
using library::Leaves;
using library::with_derivative;
using library::with_forward_slopes;
using library::with_value;
using library::X;
using std::numbers::egamma;
using std::numbers::inv_sqrtpi;
using std::numbers::pi;
using std::numbers::sqrt2;

inline constexpr double sqrt_two_pi = sqrt2 / inv_sqrtpi;
inline constexpr double log_two_pi = 1.8378770664093456;

/// `library::each_float`, for an `f` that works in f64 whatever the operands' type.
Array in_double(std::string_view function, const Leaves& operands,
                FunctionRef<Array(const Leaves&)> f);
Array in_double(std::string_view function, X x, FunctionRef<Array(X)> f);
/// `value(x)`, whose derivative is `slope(x, value)`.
Array with_slope(X x, FunctionRef<Array(X)> value, FunctionRef<Array(X x, X y)> slope);

/// An f64 scalar that is not weak.
Array number(double value);
/// `x` where the condition holds. Elsewhere it is NaN, and so are its derivatives.
Array defined_if(X condition, X x);
/// abs(x), whose derivatives at 0 are those from the right.
Array magnitude(X x);
/// x * y, but 0 if x is 0.
Array zero_or_product(X x, X y);
/// The rounding error of `squared`, which is x * x. An exponential of the square would amplify it.
Array error_of_square(X x, X squared);
/// sin(pi x) and cos(pi x), with exact zeros.
Array sin_pi(X x);
Array cos_pi(X x);

/// From the constant term up.
using Coefficients = std::vector<double>;
Array polynomial(X x, const Coefficients& coefficients);
Array polynomial(X x, const Coefficients& for_f32, const Coefficients& for_f64);
/// `count` coefficients, of which the first is 1 and number k is `ratio(k)` times the one before.
Coefficients from_ratios(int count, FunctionRef<long double(long double)> ratio);
/// The Bernoulli number B_n, with B_1 = -1/2.
double bernoulli_number(std::int64_t n);

/// A polynomial in the interval from `low` to `high`, mapped onto [-1, 1].
struct Piece {
  double low;
  double high;
  Coefficients coefficients;
};
/// In ascending order.
using Pieces = std::vector<Piece>;
Array fitted(X x, std::span<const Piece> pieces);

struct Iteration {
  Leaves state;
  Array goes_on;
};
/// Runs `step(k, state)` for k = 1.0, 2.0, ... for as long as it says, if `starts` holds. The state
/// is NaN if that would take millions of steps.
Leaves iterate(const Leaves& initial, X starts, FunctionRef<Iteration(X k, const Leaves&)> step);

struct SeriesTerm {
  /// Of this term to the one before, without their weights.
  Array ratio;
  /// At least the size of `ratio`, and not small merely because a parameter is near an integer.
  Array bound;
  Array weight = 1;
};
/// The sum over k >= 1 of weight(k) ratio(1) ... ratio(k).
Array sum_series(FunctionRef<SeriesTerm(X k)> term);

struct FractionTerm {
  Array numerator;
  Array denominator;
  /// For the numerator, as in `SeriesTerm`.
  Array bound;
};
/// first + a_1 / (b_1 + a_2 / (b_2 + ...)).
Array continued_fraction(X first, FunctionRef<FractionTerm(X k)> term);

}  // namespace adjoin::special

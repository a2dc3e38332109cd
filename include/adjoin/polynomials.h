// Polynomials as vectors of coefficients, from the highest power down. Leading zeros are kept, so
// that sizes do not depend on the data. `polyval` is in numerical.h.
#pragma once

#include <optional>
#include <utility>

#include "adjoin/array.h"

namespace adjoin {

/// The sum of two polynomials.
Array polyadd(const Operand& a, const Operand& b);
/// The difference of two polynomials.
Array polysub(const Operand& a, const Operand& b);
/// The product of two polynomials.
Array polymul(const Operand& a, const Operand& b);
/// (quotient, remainder). The remainder is shorter than `b`, but has at least one coefficient.
std::pair<Array, Array> polydiv(const Operand& a, const Operand& b);
/// The derivative of that order.
Array polyder(const Operand& p, int order = 1);
/// `constants` has a constant of integration for each order, or one for all.
Array polyint(const Operand& p, int order = 1, const Operand& constants = Operand(0, {}));
/// The polynomial with a leading 1 that has these roots, or a square matrix's eigenvalues as roots.
Array poly(const Operand& roots);
/// Stripping makes the number of roots depend on the data. A zero that is kept gives NaN.
enum class LeadingZeros : bool { keep, strip };
/// The complex roots, in the order of `linalg::eigvals`.
Array roots(const Operand& p, LeadingZeros zeros = LeadingZeros::strip);

enum class Powers : bool { decreasing, increasing };
/// A row of powers for each element of a vector. By default the matrix is square.
Array vander(const Operand& x, const std::optional<Size>& columns = {},
             Powers powers = Powers::decreasing);

struct PolyfitOptions {
  /// As `rtol` of `linalg::lstsq`.
  std::optional<Array> rcond;
  /// A factor for each point's residual, such as 1 / sigma.
  std::optional<Array> weights;
};
struct Polyfit {
  Array coefficients;
  /// The sum of the squared residuals, for each column of `y`.
  Array residuals;
  /// Of the Vandermonde matrix, with its columns scaled to length 1.
  Array rank;
  Array singular_values;
  Array rcond;
};
/// The least-squares polynomial through a vector `y`, or through each column of a matrix.
Polyfit polyfit(const Operand& x, const Operand& y, int degree, const PolyfitOptions& options = {});

/// Whether the errors of the points are estimated from the residuals, or are 1 / `weights`.
enum class FitErrors : bool { estimated, known };
/// The covariance matrix of `polyfit`'s coefficients, with a last axis for the columns of `y`.
Array polyfit_covariance(const Operand& x, const Operand& y, int degree,
                         const PolyfitOptions& options = {},
                         FitErrors errors = FitErrors::estimated);

}  // namespace adjoin

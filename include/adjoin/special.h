// Special functions, element-wise. They keep their relative accuracy in the tails.
#pragma once

#include <utility>

#include "adjoin/elementwise.h"
#include "adjoin/reductions.h"

namespace adjoin {

/// 1 - erf(x).
Array erfc(const Operand& x);
/// The standard normal distribution function.
Array ndtr(const Operand& x);
/// The inverse of `ndtr`. NaN outside [0, 1].
Array ndtri(const Operand& p);
/// log(abs(gamma(x))).
Array lgamma(const Operand& x);
/// The derivative of `lgamma`. NaN at the negative integers.
Array digamma(const Operand& x);

}  // namespace adjoin

/// SciPy's names and orders of arguments. Each function can be differentiated in all its continuous
/// arguments, and outside its domain gives NaN or an infinity, as in SciPy.
namespace adjoin::special {

using adjoin::digamma;
using adjoin::erf;
using adjoin::erfc;
using adjoin::lgamma;
using adjoin::logsumexp;
using adjoin::ndtr;
using adjoin::ndtri;

/// Unlike those of `nn`, these work over all axes by default.
Array softmax(const Operand& x, const Axes& axes = {});
Array log_softmax(const Operand& x, const Axes& axes = {});

/// The sigmoid, and its inverse.
Array expit(const Operand& x);
Array logit(const Operand& p);
/// x log(y) and x log(1 + y), which are 0 where x is 0.
Array xlogy(const Operand& x, const Operand& y);
Array xlog1py(const Operand& x, const Operand& y);
/// -x log(x).
Array entr(const Operand& x);
/// x log(x / y).
Array rel_entr(const Operand& x, const Operand& y);
/// x log(x / y) - x + y.
Array kl_div(const Operand& x, const Operand& y);
/// (x^lambda - 1) / lambda, and the same of 1 + x.
Array boxcox(const Operand& x, const Operand& lambda);
Array boxcox1p(const Operand& x, const Operand& lambda);
/// cos(x) - 1.
Array cosm1(const Operand& x);

/// exp(x^2) erfc(x).
Array erfcx(const Operand& x);
Array erfinv(const Operand& y);
Array erfcinv(const Operand& y);
/// log(ndtr(x)), and its inverse.
Array log_ndtr(const Operand& x);
Array ndtri_exp(const Operand& y);
/// Dawson's integral.
Array dawsn(const Operand& x);
Array owens_t(const Operand& h, const Operand& a);
/// Faddeeva's function exp(-z^2) erfc(-iz), which is complex.
Array wofz(const Operand& z);

Array gamma(const Operand& x);
/// The logarithm of the magnitude of `gamma`, and its sign.
Array gammaln(const Operand& x);
Array gammasgn(const Operand& x);
/// The principal branch of log(gamma(z)). It is NaN for a negative z that is not complex.
Array loggamma(const Operand& z);
/// gamma(n + 1), or 0 for a negative n.
Array factorial(const Operand& n);
/// The binomial coefficient, or 0 unless 0 <= k <= n.
Array comb(const Operand& n, const Operand& k, bool repetition = false);
/// gamma(z + m) / gamma(z).
Array poch(const Operand& z, const Operand& m);
Array beta(const Operand& a, const Operand& b);
Array betaln(const Operand& a, const Operand& b);
/// The logarithm of the gamma function of `d` dimensions. NaN unless a > (d - 1) / 2.
Array multigammaln(const Operand& a, std::int64_t d);
/// Derivative number n of `digamma`.
Array polygamma(const Operand& n, const Operand& x);
/// Riemann's and Hurwitz's zeta functions.
Array zeta(const Operand& s);
Array zeta(const Operand& s, const Operand& q);
/// The dilogarithm of 1 - x.
Array spence(const Operand& x);
/// The Bernoulli numbers B_0 to B_n.
Array bernoulli(std::int64_t n, Location where = Location::current());

/// The lower and upper tails of the gamma distribution, and their inverses in x.
Array gammainc(const Operand& a, const Operand& x);
Array gammaincc(const Operand& a, const Operand& x);
Array gammaincinv(const Operand& a, const Operand& y);
Array gammainccinv(const Operand& a, const Operand& y);
/// The same for the beta distribution.
Array betainc(const Operand& a, const Operand& b, const Operand& x);
Array betaincc(const Operand& a, const Operand& b, const Operand& x);
Array betaincinv(const Operand& a, const Operand& b, const Operand& y);
Array betainccinv(const Operand& a, const Operand& b, const Operand& y);

/// The exponential integrals E_1, Ei and E_n. The order n is truncated to an integer.
Array exp1(const Operand& x);
Array expi(const Operand& x);
Array expn(const Operand& n, const Operand& x);
/// The sine and cosine integrals.
std::pair<Array, Array> sici(const Operand& x);
/// Fresnel's integrals S and C.
std::pair<Array, Array> fresnel(const Operand& x);

/// Bessel functions of the orders 0 and 1. A last `e` scales I by exp(-|x|), and K by exp(x).
Array j0(const Operand& x);
Array j1(const Operand& x);
Array y0(const Operand& x);
Array y1(const Operand& x);
Array i0(const Operand& x);
Array i0e(const Operand& x);
Array i1(const Operand& x);
Array i1e(const Operand& x);
Array k0(const Operand& x);
Array k0e(const Operand& x);
Array k1(const Operand& x);
Array k1e(const Operand& x);
/// Of any real order. They are NaN where they would be complex.
Array jv(const Operand& v, const Operand& x);
Array yv(const Operand& v, const Operand& x);
Array iv(const Operand& v, const Operand& x);
Array ive(const Operand& v, const Operand& x);
Array kv(const Operand& v, const Operand& x);
Array kve(const Operand& v, const Operand& x);
/// `jn` is `jv`. The others truncate the order to an integer.
Array jn(const Operand& n, const Operand& x);
Array yn(const Operand& n, const Operand& x);
Array kn(const Operand& n, const Operand& x);
Array spherical_jn(const Operand& n, const Operand& x, bool derivative = false);
Array spherical_yn(const Operand& n, const Operand& x, bool derivative = false);
/// The complex spherical harmonic of degree n and order m, at a polar angle and an azimuth.
Array sph_harm_y(const Operand& n, const Operand& m, const Operand& theta, const Operand& phi);

}  // namespace adjoin::special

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
/// The logarithm of `softmax`.
Array log_softmax(const Operand& x, const Axes& axes = {});

/// The sigmoid, 1 / (1 + exp(-x)).
Array expit(const Operand& x);
/// log(p / (1 - p)).
Array logit(const Operand& p);
/// x log(y), which is 0 where x is 0.
Array xlogy(const Operand& x, const Operand& y);
/// x log(1 + y), which is 0 where x is 0.
Array xlog1py(const Operand& x, const Operand& y);
/// -x log(x).
Array entr(const Operand& x);
/// x log(x / y).
Array rel_entr(const Operand& x, const Operand& y);
/// x log(x / y) - x + y.
Array kl_div(const Operand& x, const Operand& y);
/// (x^lambda - 1) / lambda.
Array boxcox(const Operand& x, const Operand& lambda);
/// `boxcox` of 1 + x.
Array boxcox1p(const Operand& x, const Operand& lambda);
/// cos(x) - 1.
Array cosm1(const Operand& x);

/// exp(x^2) erfc(x).
Array erfcx(const Operand& x);
/// The inverse of `erf`.
Array erfinv(const Operand& y);
/// The inverse of `erfc`.
Array erfcinv(const Operand& y);
/// log(ndtr(x)).
Array log_ndtr(const Operand& x);
/// The inverse of `log_ndtr`.
Array ndtri_exp(const Operand& y);
/// Dawson's integral.
Array dawsn(const Operand& x);
/// Owen's T function.
Array owens_t(const Operand& h, const Operand& a);
/// Faddeeva's function exp(-z^2) erfc(-iz), which is complex.
Array wofz(const Operand& z);

/// The gamma function.
Array gamma(const Operand& x);
/// The logarithm of the magnitude of `gamma`.
Array gammaln(const Operand& x);
/// The sign of `gamma`.
Array gammasgn(const Operand& x);
/// The principal branch of log(gamma(z)). It is NaN for a negative z that is not complex.
Array loggamma(const Operand& z);
/// gamma(n + 1), or 0 for a negative n.
Array factorial(const Operand& n);
/// The binomial coefficient, or 0 unless 0 <= k <= n.
Array comb(const Operand& n, const Operand& k, bool repetition = false);
/// gamma(z + m) / gamma(z).
Array poch(const Operand& z, const Operand& m);
/// gamma(a) gamma(b) / gamma(a + b).
Array beta(const Operand& a, const Operand& b);
/// The logarithm of the magnitude of `beta`.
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

/// The regularised lower incomplete gamma function.
Array gammainc(const Operand& a, const Operand& x);
/// 1 - gammainc(a, x).
Array gammaincc(const Operand& a, const Operand& x);
/// The x at which gammainc(a, x) is y.
Array gammaincinv(const Operand& a, const Operand& y);
/// The x at which gammaincc(a, x) is y.
Array gammainccinv(const Operand& a, const Operand& y);
/// The regularised incomplete beta function.
Array betainc(const Operand& a, const Operand& b, const Operand& x);
/// 1 - betainc(a, b, x).
Array betaincc(const Operand& a, const Operand& b, const Operand& x);
/// The x at which betainc(a, b, x) is y.
Array betaincinv(const Operand& a, const Operand& b, const Operand& y);
/// The x at which betaincc(a, b, x) is y.
Array betainccinv(const Operand& a, const Operand& b, const Operand& y);

/// The exponential integral E_1.
Array exp1(const Operand& x);
/// The exponential integral Ei.
Array expi(const Operand& x);
/// The exponential integral of order n, which is truncated to an integer.
Array expn(const Operand& n, const Operand& x);
/// The sine and cosine integrals.
std::pair<Array, Array> sici(const Operand& x);
/// Fresnel's integrals S and C.
std::pair<Array, Array> fresnel(const Operand& x);

/// The Bessel function of the first kind and order 0.
Array j0(const Operand& x);
/// The Bessel function of the first kind and order 1.
Array j1(const Operand& x);
/// The Bessel function of the second kind and order 0.
Array y0(const Operand& x);
/// The Bessel function of the second kind and order 1.
Array y1(const Operand& x);
/// The modified Bessel function of the first kind and order 0.
Array i0(const Operand& x);
/// i0(x) exp(-|x|).
Array i0e(const Operand& x);
/// The modified Bessel function of the first kind and order 1.
Array i1(const Operand& x);
/// i1(x) exp(-|x|).
Array i1e(const Operand& x);
/// The modified Bessel function of the second kind and order 0.
Array k0(const Operand& x);
/// k0(x) exp(x).
Array k0e(const Operand& x);
/// The modified Bessel function of the second kind and order 1.
Array k1(const Operand& x);
/// k1(x) exp(x).
Array k1e(const Operand& x);
/// The Bessel function of the first kind, of any real order. It and those below are NaN where they
/// would be complex.
Array jv(const Operand& v, const Operand& x);
/// The Bessel function of the second kind, of any real order.
Array yv(const Operand& v, const Operand& x);
/// The modified Bessel function of the first kind, of any real order.
Array iv(const Operand& v, const Operand& x);
/// iv(v, x) exp(-|x|).
Array ive(const Operand& v, const Operand& x);
/// The modified Bessel function of the second kind, of any real order.
Array kv(const Operand& v, const Operand& x);
/// kv(v, x) exp(x).
Array kve(const Operand& v, const Operand& x);
/// The same as `jv`.
Array jn(const Operand& n, const Operand& x);
/// `yv`, with the order truncated to an integer.
Array yn(const Operand& n, const Operand& x);
/// `kv`, with the order truncated to an integer.
Array kn(const Operand& n, const Operand& x);
/// The spherical Bessel function of the first kind and a whole order, or its derivative.
Array spherical_jn(const Operand& n, const Operand& x, bool derivative = false);
/// The spherical Bessel function of the second kind and a whole order, or its derivative.
Array spherical_yn(const Operand& n, const Operand& x, bool derivative = false);
/// The complex spherical harmonic of degree n and order m, at a polar angle and an azimuth.
Array sph_harm_y(const Operand& n, const Operand& m, const Operand& theta, const Operand& phi);

}  // namespace adjoin::special

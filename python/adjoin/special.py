"""Special functions, with SciPy's names and orders of arguments.

Each can be differentiated in all its continuous arguments, and keeps its relative accuracy in the
tails. Outside its domain it gives NaN or an infinity, as in SciPy.
"""

from adjoin._arrays.elementwise import digamma, erf, erfc, lgamma, ndtr, ndtri
from adjoin._arrays.reductions import logsumexp
from adjoin._base.typing import ArrayLike, Axes
from adjoin._core import Array
from adjoin._core import special as _native

__all__ = [
    "bernoulli", "beta", "betainc", "betaincc", "betainccinv", "betaincinv", "betaln", "boxcox",
    "boxcox1p", "comb", "cosm1", "dawsn", "digamma", "entr", "erf", "erfc", "erfcinv", "erfcx",
    "erfinv", "exp1", "expi", "expit", "expn", "factorial", "fresnel", "gamma", "gammainc",
    "gammaincc", "gammainccinv", "gammaincinv", "gammaln", "gammasgn", "i0", "i0e", "i1", "i1e",
    "iv", "ive", "j0", "j1", "jn", "jv", "k0", "k0e", "k1", "k1e", "kl_div", "kn", "kv", "kve",
    "lgamma", "log_ndtr", "log_softmax", "loggamma", "logit", "logsumexp", "multigammaln", "ndtr",
    "ndtri", "ndtri_exp", "owens_t", "poch", "polygamma", "rel_entr", "sici", "softmax", "spence",
    "sph_harm_y", "spherical_jn", "spherical_yn", "wofz", "xlog1py", "xlogy", "y0", "y1", "yn",
    "yv", "zeta",
]  # fmt: skip


def expit(x: ArrayLike) -> Array:
    """The sigmoid, `1 / (1 + exp(-x))`."""
    return _native.expit(x)


def logit(p: ArrayLike) -> Array:
    """`log(p / (1 - p))`."""
    return _native.logit(p)


def xlogy(x: ArrayLike, y: ArrayLike) -> Array:
    """`x * log(y)`, which is 0 where x is 0."""
    return _native.xlogy(x, y)


def xlog1py(x: ArrayLike, y: ArrayLike) -> Array:
    """`x * log1p(y)`, which is 0 where x is 0."""
    return _native.xlog1py(x, y)


def entr(x: ArrayLike) -> Array:
    """`-x * log(x)`, and -inf for a negative x."""
    return _native.entr(x)


def rel_entr(x: ArrayLike, y: ArrayLike) -> Array:
    """`x * log(x / y)`, and inf for negative arguments."""
    return _native.rel_entr(x, y)


def kl_div(x: ArrayLike, y: ArrayLike) -> Array:
    """`x * log(x / y) - x + y`, and inf for negative arguments."""
    return _native.kl_div(x, y)


def boxcox(x: ArrayLike, lmbda: ArrayLike) -> Array:
    """`(x**lmbda - 1) / lmbda`, and `log(x)` where lmbda is 0."""
    return _native.boxcox(x, lmbda)


def boxcox1p(x: ArrayLike, lmbda: ArrayLike) -> Array:
    """`boxcox(1 + x, lmbda)`."""
    return _native.boxcox1p(x, lmbda)


def cosm1(x: ArrayLike) -> Array:
    """`cos(x) - 1`."""
    return _native.cosm1(x)


def erfcx(x: ArrayLike) -> Array:
    """`exp(x**2) * erfc(x)`."""
    return _native.erfcx(x)


def erfinv(y: ArrayLike) -> Array:
    """The inverse of `erf`."""
    return _native.erfinv(y)


def erfcinv(y: ArrayLike) -> Array:
    """The inverse of `erfc`."""
    return _native.erfcinv(y)


def log_ndtr(x: ArrayLike) -> Array:
    """`log(ndtr(x))`."""
    return _native.log_ndtr(x)


def ndtri_exp(y: ArrayLike) -> Array:
    """The inverse of `log_ndtr`."""
    return _native.ndtri_exp(y)


def dawsn(x: ArrayLike) -> Array:
    """Dawson's integral."""
    return _native.dawsn(x)


def owens_t(h: ArrayLike, a: ArrayLike) -> Array:
    """Owen's T function."""
    return _native.owens_t(h, a)


def wofz(z: ArrayLike) -> Array:
    """Faddeeva's function, `exp(-z**2) * erfc(-1j * z)`, which is complex."""
    return _native.wofz(z)


def gamma(x: ArrayLike) -> Array:
    """The gamma function."""
    return _native.gamma(x)


def gammaln(x: ArrayLike) -> Array:
    """`log(abs(gamma(x)))`."""
    return _native.gammaln(x)


def gammasgn(x: ArrayLike) -> Array:
    """The sign of `gamma(x)`."""
    return _native.gammasgn(x)


def loggamma(z: ArrayLike) -> Array:
    """The principal branch of `log(gamma(z))`. NaN for a negative z that is not complex."""
    return _native.loggamma(z)


def factorial(n: ArrayLike) -> Array:
    """`gamma(n + 1)`, or 0 for a negative n."""
    return _native.factorial(n)


def poch(z: ArrayLike, m: ArrayLike) -> Array:
    """The rising factorial, `gamma(z + m) / gamma(z)`."""
    return _native.poch(z, m)


def beta(a: ArrayLike, b: ArrayLike) -> Array:
    """`gamma(a) * gamma(b) / gamma(a + b)`."""
    return _native.beta(a, b)


def betaln(a: ArrayLike, b: ArrayLike) -> Array:
    """`log(abs(beta(a, b)))`."""
    return _native.betaln(a, b)


def polygamma(n: ArrayLike, x: ArrayLike) -> Array:
    """Derivative number n of `digamma`."""
    return _native.polygamma(n, x)


def spence(x: ArrayLike) -> Array:
    """The dilogarithm of 1 - x."""
    return _native.spence(x)


def gammainc(a: ArrayLike, x: ArrayLike) -> Array:
    """The regularised lower incomplete gamma function."""
    return _native.gammainc(a, x)


def gammaincc(a: ArrayLike, x: ArrayLike) -> Array:
    """`1 - gammainc(a, x)`."""
    return _native.gammaincc(a, x)


def gammaincinv(a: ArrayLike, y: ArrayLike) -> Array:
    """The x at which `gammainc(a, x)` is y."""
    return _native.gammaincinv(a, y)


def gammainccinv(a: ArrayLike, y: ArrayLike) -> Array:
    """The x at which `gammaincc(a, x)` is y."""
    return _native.gammainccinv(a, y)


def betainc(a: ArrayLike, b: ArrayLike, x: ArrayLike) -> Array:
    """The regularised incomplete beta function."""
    return _native.betainc(a, b, x)


def betaincc(a: ArrayLike, b: ArrayLike, x: ArrayLike) -> Array:
    """`1 - betainc(a, b, x)`."""
    return _native.betaincc(a, b, x)


def betaincinv(a: ArrayLike, b: ArrayLike, y: ArrayLike) -> Array:
    """The x at which `betainc(a, b, x)` is y."""
    return _native.betaincinv(a, b, y)


def betainccinv(a: ArrayLike, b: ArrayLike, y: ArrayLike) -> Array:
    """The x at which `betaincc(a, b, x)` is y."""
    return _native.betainccinv(a, b, y)


def exp1(x: ArrayLike) -> Array:
    """The exponential integral E1."""
    return _native.exp1(x)


def expi(x: ArrayLike) -> Array:
    """The exponential integral Ei."""
    return _native.expi(x)


def expn(n: ArrayLike, x: ArrayLike) -> Array:
    """The exponential integral of order n, which is truncated to an integer."""
    return _native.expn(n, x)


def j0(x: ArrayLike) -> Array:
    """The Bessel function of the first kind and order 0."""
    return _native.j0(x)


def j1(x: ArrayLike) -> Array:
    """The Bessel function of the first kind and order 1."""
    return _native.j1(x)


def y0(x: ArrayLike) -> Array:
    """The Bessel function of the second kind and order 0."""
    return _native.y0(x)


def y1(x: ArrayLike) -> Array:
    """The Bessel function of the second kind and order 1."""
    return _native.y1(x)


def i0(x: ArrayLike) -> Array:
    """The modified Bessel function of the first kind and order 0."""
    return _native.i0(x)


def i0e(x: ArrayLike) -> Array:
    """`i0(x) * exp(-abs(x))`."""
    return _native.i0e(x)


def i1(x: ArrayLike) -> Array:
    """The modified Bessel function of the first kind and order 1."""
    return _native.i1(x)


def i1e(x: ArrayLike) -> Array:
    """`i1(x) * exp(-abs(x))`."""
    return _native.i1e(x)


def k0(x: ArrayLike) -> Array:
    """The modified Bessel function of the second kind and order 0."""
    return _native.k0(x)


def k0e(x: ArrayLike) -> Array:
    """`k0(x) * exp(x)`."""
    return _native.k0e(x)


def k1(x: ArrayLike) -> Array:
    """The modified Bessel function of the second kind and order 1."""
    return _native.k1(x)


def k1e(x: ArrayLike) -> Array:
    """`k1(x) * exp(x)`."""
    return _native.k1e(x)


def jv(v: ArrayLike, x: ArrayLike) -> Array:
    """The Bessel function of the first kind, of any real order."""
    return _native.jv(v, x)


def yv(v: ArrayLike, x: ArrayLike) -> Array:
    """The Bessel function of the second kind, of any real order."""
    return _native.yv(v, x)


def iv(v: ArrayLike, x: ArrayLike) -> Array:
    """The modified Bessel function of the first kind, of any real order."""
    return _native.iv(v, x)


def ive(v: ArrayLike, x: ArrayLike) -> Array:
    """`iv(v, x) * exp(-abs(x))`."""
    return _native.ive(v, x)


def kv(v: ArrayLike, x: ArrayLike) -> Array:
    """The modified Bessel function of the second kind, of any real order."""
    return _native.kv(v, x)


def kve(v: ArrayLike, x: ArrayLike) -> Array:
    """`kv(v, x) * exp(x)`."""
    return _native.kve(v, x)


def jn(n: ArrayLike, x: ArrayLike) -> Array:
    """The same as `jv`."""
    return _native.jn(n, x)


def yn(n: ArrayLike, x: ArrayLike) -> Array:
    """`yv`, with the order truncated to an integer."""
    return _native.yn(n, x)


def kn(n: ArrayLike, x: ArrayLike) -> Array:
    """`kv`, with the order truncated to an integer."""
    return _native.kn(n, x)


def sph_harm_y(n: ArrayLike, m: ArrayLike, theta: ArrayLike, phi: ArrayLike) -> Array:
    """The spherical harmonic of degree n and order m, at a polar angle and an azimuth."""
    return _native.sph_harm_y(n, m, theta, phi)


def spherical_jn(n: ArrayLike, z: ArrayLike, derivative: bool = False) -> Array:
    """The spherical Bessel function of the first kind, or its derivative."""
    return _native.spherical_jn(n, z, derivative)


def spherical_yn(n: ArrayLike, z: ArrayLike, derivative: bool = False) -> Array:
    """The spherical Bessel function of the second kind, or its derivative."""
    return _native.spherical_yn(n, z, derivative)


def sici(x: ArrayLike) -> tuple[Array, Array]:
    """The sine and cosine integrals."""
    sine, cosine = _native.sici(x)
    return sine, cosine


def fresnel(x: ArrayLike) -> tuple[Array, Array]:
    """Fresnel's integrals S and C."""
    sine, cosine = _native.fresnel(x)
    return sine, cosine


def zeta(x: ArrayLike, q: ArrayLike | None = None) -> Array:
    """Riemann's zeta function, or with `q` Hurwitz's: the sum of `(k + q)**-x` from k = 0."""
    return _native.riemann_zeta(x) if q is None else _native.zeta(x, q)


def comb(N: ArrayLike, k: ArrayLike, *, repetition: bool = False) -> Array:
    """The number of ways to choose k things from N, as a float."""
    return _native.comb(N, k, repetition)


def multigammaln(a: ArrayLike, d: int) -> Array:
    """The logarithm of the gamma function of d dimensions. NaN unless a > (d - 1) / 2."""
    return _native.multigammaln(a, d)


def bernoulli(n: int) -> Array:
    """The Bernoulli numbers B_0 to B_n."""
    return _native.bernoulli(n)


def softmax(x: ArrayLike, axis: Axes = None) -> Array:
    """`nn.softmax`, by default over all axes."""
    return _native.softmax(x, axis)


def log_softmax(x: ArrayLike, axis: Axes = None) -> Array:
    """`nn.log_softmax`, by default over all axes."""
    return _native.log_softmax(x, axis)

"""The special functions in mpmath, and their derivatives by differences of many digits."""

import functools
import itertools

import mpmath as mp
import numpy as np
import scipy.special


def gamma_tail(a, x, is_upper):
    if x > a + 1:
        upper = mp.gammainc(a, x, mp.inf, regularized=True)
        return upper if is_upper else 1 - upper
    series = mp.hyp1f1(1, a + 1, x, maxterms=10**6)
    lower = mp.exp(a * mp.log(x) - x - mp.loggamma(a + 1)) * series
    return 1 - lower if is_upper else lower


def beta_tail(a, b, x, is_upper):
    y = 1 - x
    if x * (b + 1) > y * (a + 1):
        a, b, x, y, is_upper = b, a, y, x, not is_upper
    series = mp.hyper([a + b, 1], [a + 1], x, maxterms=10**6, force_series=True)
    lower = x**a * y**b / (a * mp.beta(a, b)) * series
    return 1 - lower if is_upper else lower


def inverse(name, forward):
    """The last argument of `forward`, by the secant method from SciPy's answer."""

    def solve(*args):
        *shapes, y = args
        start = mp.mpf(getattr(scipy.special, name)(*map(float, args)))
        ends = (mp.mpf(0), mp.mpf(-1e-17))
        return start * (1 + mp.findroot(lambda t: forward(*shapes, start * (1 + t)) / y - 1, ends))

    return solve


def log_ndtr(x):
    return mp.log(mp.ncdf(x)) if x < 0 else mp.log1p(-mp.ncdf(-x))


def owens_t(h, a):
    if abs(a) > 1:
        p, q = mp.ncdf(-abs(h)), mp.ncdf(-abs(a * h))
        return mp.sign(a) * ((p + q) / 2 - p * q) - owens_t(a * h, 1 / a)
    share, u = a * a / (1 + a * a), h * h / 2
    total, weight, term, partial, k = 0, a / (1 + a * a), 1, 1, 0
    while abs(weight * partial) > mp.eps * abs(total) or k < 3:
        total += weight * partial
        k += 1
        weight *= share * 2 * k / (2 * k + 1)
        term *= u * (1 + a * a) / k
        partial += term
    return total * mp.exp(-u * (1 + a * a)) / (2 * mp.pi)


def exponential_integral(n, x):
    """By the recurrence, which cancels."""
    with mp.extradps(150):
        value = mp.exp(-x) / x if n == 0 else mp.e1(x)
        for k in range(1, int(n)):
            value = (mp.exp(-x) - x * value) / k
        return value


def box_cox(logarithm, power):
    return logarithm if power == 0 else mp.expm1(power * logarithm) / power


@functools.cache
def bessel_k(v, x, precision):
    """Slow at whole orders, and needed for the scaled form too."""
    with mp.workprec(precision):
        return mp.besselk(v, x)


def spherical(bessel):
    return lambda n, x: mp.sqrt(mp.pi / (2 * x)) * bessel(n + 0.5, x)


REFERENCES = {
    "expit": lambda x: 1 / (1 + mp.exp(-x)),
    "logit": lambda p: mp.log(p / (1 - p)),
    "xlogy": lambda x, y: x * mp.log(y),
    "xlog1py": lambda x, y: x * mp.log1p(y),
    "entr": lambda x: -x * mp.log(x),
    "rel_entr": lambda x, y: x * mp.log(x / y),
    "kl_div": lambda x, y: x * mp.log(x / y) - x + y,
    "boxcox": lambda x, power: box_cox(mp.log(x), power),
    "boxcox1p": lambda x, power: box_cox(mp.log1p(x), power),
    "cosm1": lambda x: -2 * mp.sin(x / 2) ** 2,
    "erfcx": lambda x: mp.exp(x * x) * mp.erfc(x),
    "erfinv": mp.erfinv,
    "erfcinv": inverse("erfcinv", mp.erfc),
    "log_ndtr": log_ndtr,
    "ndtri_exp": inverse("ndtri_exp", log_ndtr),
    "dawsn": lambda x: x * mp.hyp1f1(1, 1.5, -x * x),
    "owens_t": owens_t,
    "gamma": mp.gamma,
    "gammaln": lambda x: mp.re(mp.loggamma(x)),
    "factorial": mp.factorial,
    "comb": mp.binomial,
    "poch": mp.rf,
    "beta": mp.beta,
    "betaln": lambda a, b: mp.log(abs(mp.beta(a, b))),
    "polygamma": lambda n, x: mp.psi(int(n), x),
    "zeta": mp.extradps(100)(mp.zeta),
    "spence": lambda x: mp.re(mp.polylog(2, 1 - x)),
    "gammainc": lambda a, x: gamma_tail(a, x, False),
    "gammaincc": lambda a, x: gamma_tail(a, x, True),
    "betainc": lambda a, b, x: beta_tail(a, b, x, False),
    "betaincc": lambda a, b, x: beta_tail(a, b, x, True),
    "exp1": mp.e1,
    "expi": mp.ei,
    "expn": exponential_integral,
    "si": mp.si,
    "ci": mp.ci,
    "fresnel_s": mp.fresnels,
    "fresnel_c": mp.fresnelc,
    "jv": mp.besselj,
    "yv": mp.bessely,
    "iv": lambda v, x: mp.re(mp.besseli(v, x)),
    "ive": lambda v, x: mp.re(mp.besseli(v, x)) * mp.exp(-abs(x)),
    "kv": lambda v, x: bessel_k(v, x, mp.mp.prec),
    "kve": lambda v, x: bessel_k(v, x, mp.mp.prec) * mp.exp(x),
    "spherical_jn": spherical(mp.besselj),
    "spherical_yn": spherical(mp.bessely),
}
for tail in ("gammainc", "gammaincc", "betainc", "betaincc"):
    REFERENCES[f"{tail}inv"] = inverse(f"{tail}inv", REFERENCES[tail])
for kind, n in itertools.product(("jv", "yv", "iv", "ive", "kv", "kve"), (0, 1)):
    REFERENCES[kind.replace("v", str(n))] = lambda x, f=REFERENCES[kind], n=n: f(n, x)


def derivatives(f, point, fixed=0, digits=70):
    """The value, gradient and Hessian in all arguments but the first `fixed`."""
    with mp.workdps(digits):
        free = [mp.mpf(x) for x in point[fixed:]]
        steps = [(abs(x) or 1) * mp.mpf("1e-20") for x in free]
        units = np.eye(len(free), dtype=int)

        def at(shift):
            moved = [x + int(k) * h for x, k, h in zip(free, shift, steps, strict=True)]
            return f(*map(mp.mpf, point[:fixed]), *moved)

        value = at(0 * units[0])
        sides = [(at(unit), at(-unit)) for unit in units]
        gradient = [(up - down) / (2 * h) for (up, down), h in zip(sides, steps, strict=True)]
        bends = [up + down - 2 * value for up, down in sides]
        if digits < 500 and min(map(abs, bends)) < 1e14 * mp.eps * abs(value):
            return derivatives(f, point, fixed, 2 * digits)
        hessian = np.diag([float(bend / h**2) for bend, h in zip(bends, steps, strict=True)])
        for i, j in itertools.combinations(range(len(free)), 2):
            both = at(units[i] + units[j]) + at(-units[i] - units[j]) - 2 * value
            hessian[i, j] = hessian[j, i] = (both - bends[i] - bends[j]) / (2 * steps[i] * steps[j])
        return float(value), np.array(gradient, float), hessian

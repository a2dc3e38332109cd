"""The distributions of `random`. Every seed is fixed, so the statistical tests cannot flake."""

import numpy as np
import pytest
from scipy import stats

import adjoin as aj
from adjoin import random
from support.checks import assert_close, fails
from support.ways import WAYS, with_dynamic_axes, with_no_runtime

KEY = random.key(7)
COUNT = 40_000
LEAST_P = 1e-4
CONTINUOUS = [
    ("exponential", (), stats.expon()),
    ("gumbel", (), stats.gumbel_r()),
    ("laplace", (), stats.laplace()),
    ("logistic", (), stats.logistic()),
    ("cauchy", (), stats.cauchy()),
    ("maxwell", (), stats.maxwell()),
    ("lognormal", (0.7,), stats.lognorm(0.7)),
    ("pareto", (2.5,), stats.pareto(2.5)),
    ("rayleigh", (2.0,), stats.rayleigh(scale=2)),
    ("weibull_min", (2.0, 1.5), stats.weibull_min(1.5, scale=2)),
    ("triangular", (1.0, 2.0, 5.0), stats.triang(0.25, 1, 4)),
    ("truncated_normal", (-1.0, 2.0), stats.truncnorm(-1, 2)),
    ("truncated_normal", (9.0, np.inf), stats.truncnorm(9, np.inf)),
    ("truncated_normal", (-50.1, -50.0), stats.truncnorm(-50.1, -50)),
    ("wald", (1.5,), stats.invgauss(1.5)),
    ("gamma", (0.2,), stats.gamma(0.2)),
    ("gamma", (1.0,), stats.gamma(1)),
    ("gamma", (1e6,), stats.gamma(1e6)),
    ("loggamma", (1e-4,), stats.loggamma(1e-4)),
    ("beta", (0.5, 3.0), stats.beta(0.5, 3)),
    ("chisquare", (3.0,), stats.chi2(3)),
    ("t", (2.5,), stats.t(2.5)),
    ("f", (3.0, 8.0), stats.f(3, 8)),
    ("generalized_normal", (1.5,), stats.gennorm(1.5)),
]
DISCRETE = [
    ("geometric", (0.2,), stats.geom(0.2)),
    *[("poisson", (mean,), stats.poisson(mean)) for mean in (0.1, 9.9, 10.0, 300.0, 1e12)],
    *[
        ("binomial", (n, p), stats.binom(n, p))
        for n, p in [(1, 0.3), (19, 0.5), (20, 0.5), (100, 0.93), (1000, 0.7), (10**12, 0.2)]
    ],
]


def assert_frequencies(counts, chances):
    assert stats.chisquare(counts, np.sum(counts) * chances / np.sum(chances)).pvalue > LEAST_P


@pytest.mark.parametrize(("name", "parameters", "law"), CONTINUOUS)
def test_a_continuous_distribution_passes_kolmogorovs_test(name, parameters, law):
    for dtype in (aj.float64, aj.float32):
        x = getattr(random, name)(KEY, *parameters, COUNT, dtype)
        assert (x.shape, x.dtype) == ((COUNT,), dtype)
        assert stats.kstest(np.asarray(x, float), law.cdf).pvalue > LEAST_P
    assert getattr(random, name)(KEY, *parameters, dtype=aj.bfloat16).dtype == aj.bfloat16


@pytest.mark.parametrize(("name", "parameters", "law"), DISCRETE)
def test_a_discrete_distribution_passes_the_chi_squared_test(name, parameters, law):
    x = np.asarray(getattr(random, name)(KEY, *parameters, 5 * COUNT))
    edges = np.unique(np.floor(law.mean() + law.std() * np.linspace(-3, 3, 25)))
    edges = edges[(law.cdf(edges) > 0) & (law.sf(edges) > 0)]
    counts = np.bincount(np.searchsorted(edges, x), minlength=len(edges) + 1)
    assert_frequencies(counts, np.diff(law.cdf(edges), prepend=0, append=1))


def test_choices_have_their_probabilities():
    p = np.array([0.1, 0.0, 0.6, 0.3])
    logits = aj.log(p)
    first_of_two = aj.vmap(lambda key: random.choice(key, 4, 2, replace=False, p=p))
    pairs = np.asarray(first_of_two(random.split(KEY, COUNT)))
    assert (pairs[:, 0] != pairs[:, 1]).all()
    columns = aj.stack([logits, logits], axis=1)
    for x in (
        random.categorical(KEY, logits, shape=COUNT),
        random.categorical(KEY, columns, axis=0, shape=(COUNT, 2))[:, 1],
        random.choice(KEY, 4, COUNT, p=3 * p),
        pairs[:, 0],
    ):
        counts = np.bincount(x, minlength=4)
        assert counts[1] == 0
        assert_frequencies(counts[p > 0], p[p > 0])
    assert_frequencies(np.bincount(random.choice(KEY, 5, COUNT)), np.ones(5))
    assert_frequencies(np.unique_counts(random.rademacher(KEY, COUNT)).counts, np.ones(2))
    assert sorted(random.choice(KEY, 6, (2, 3), replace=False).ravel().tolist()) == list(range(6))
    distinct = random.categorical(KEY, columns, axis=0, shape=(3, 2), replace=False)
    assert aj.sort(distinct, axis=0).tolist() == [[0, 0], [2, 2], [3, 3]]
    assert random.choice(KEY, np.ones((2, 5, 3)), (4, 6), axis=1).shape == (2, 4, 6, 3)


def test_vectors_and_matrices_have_their_marginals():
    def assert_follows(x, law):
        assert stats.kstest(np.asarray(x), law.cdf).pvalue > LEAST_P

    shares = random.dirichlet(KEY, np.array([0.2, 1.0, 3.0]), COUNT)
    assert_close(shares.sum(-1), np.ones(COUNT))
    assert_follows(shares[:, 0], stats.beta(0.2, 4))
    cov, direction = np.array([[2.0, -1.0], [-1.0, 3.0]]), np.array([1.0, 2.0])
    for method in ("cholesky", "eigh", "svd"):
        x = random.multivariate_normal(KEY, np.array([1.0, 3.0]), cov, COUNT, method=method)
        assert_follows(x @ direction, stats.norm(7, np.sqrt(direction @ cov @ direction)))
    assert random.multivariate_normal(KEY, np.zeros(2), np.stack([cov] * 3)).shape == (3, 2)
    assert_follows(abs(random.ball(KEY, 3, 1, COUNT)).sum(-1) ** 3, stats.uniform())
    q = random.orthogonal(KEY, 2, COUNT, m=3)
    assert_close(q @ q.mT, np.broadcast_to(np.eye(2), (COUNT, 2, 2)))
    assert_follows(q[:, 0, 0], stats.uniform(-1, 2))
    assert_follows(abs(random.double_sided_maxwell(KEY, 1, 2, COUNT) - 1), stats.maxwell(scale=2))
    z = random.normal(KEY, COUNT, aj.complex64)
    assert z.dtype == aj.complex64
    assert_follows(abs(z) ** 2, stats.expon())
    counts = np.asarray(random.multinomial(KEY, 6, np.array([0.2, 0.5, 0.3, 0]), shape=(COUNT, 4)))
    assert (counts.sum(-1) == 6).all()
    assert_frequencies(np.bincount(counts[:, 1].astype(int)), stats.binom(6, 0.5).pmf(range(7)))


@pytest.mark.parametrize(
    ("name", "law", "shapes"),
    [
        ("gamma", stats.gamma, (0.05, 1.0, 3.0, 50.0, 1e4)),
        ("loggamma", stats.loggamma, (1e-8, 1e-3, 2.0)),
        ("wald", stats.invgauss, (0.1, 1.5)),
        ("truncated_normal", lambda a: stats.truncnorm(a, np.inf), (-1.0, 30.0)),
    ],
)
def test_a_draws_derivatives_are_those_of_its_quantile(name, law, shapes):
    def draws(a):
        return getattr(random, name)(KEY, a, *[np.inf] * (name == "truncated_normal"), 20)

    orders = aj.jit(lambda a: (draws(a), aj.jacrev(draws)(a), aj.jacfwd(aj.jacrev(draws))(a)))
    for a in shapes:
        x, slope, curvature = map(np.asarray, orders(a))
        h = 1e-3 * a
        below, above = (law(a + step).ppf(law(a).cdf(x)) for step in (-h, h))
        np.testing.assert_allclose(slope, (above - below) / (2 * h), rtol=1e-2)
        margin = 1e-5 * np.abs(x / a**2).max()
        np.testing.assert_allclose(curvature, (above + below - 2 * x) / h**2, 1e-2, margin)


def test_the_slope_of_a_gamma_draw_keeps_its_digits_at_extreme_shapes():
    def with_slope(sampler, a):
        return map(np.asarray, aj.jvp(lambda a: sampler(KEY, a, 20), (a,), (1.0,)))

    x, slope = with_slope(random.gamma, 1e14)
    np.testing.assert_allclose(slope, 1 + (x - 1e14) / 2e14, rtol=1e-12)
    x, slope = with_slope(random.loggamma, 1e-30)
    np.testing.assert_allclose(slope, -x * 1e30, rtol=1e-12)
    x, slope = with_slope(random.gamma, 1e-30)
    assert not x.any()
    assert not slope.any()


def test_the_gradient_of_a_mean_is_unbiased():
    alpha = np.array([0.3, 2.0, 1.0])
    slopes = aj.grad(lambda a: random.dirichlet(KEY, a, COUNT)[:, 0].mean())(alpha)
    np.testing.assert_allclose(slopes, np.array([3, -0.3, -0.3]) / 3.3**2, rtol=0.03)
    slopes = aj.grad(lambda a: random.beta(KEY, a[0], a[1], COUNT).mean())(alpha[:2])
    np.testing.assert_allclose(slopes, np.array([2, -0.3]) / 2.3**2, rtol=0.03)


def mixture(key, a):
    shares = a / a.sum()
    draws = [
        random.gamma(key, a),
        random.dirichlet(key, a),
        random.truncated_normal(key, -a, a),
        random.poisson(key, 8 * a),
        random.multinomial(key, 70, shares),
        random.categorical(key, a, shape=a.shape),
        random.choice(key, a, a.shape, p=shares),
    ]
    return aj.stack([x.astype(aj.float64) for x in draws])


@pytest.mark.parametrize("way", [*WAYS[1:], with_dynamic_axes, with_no_runtime])
def test_every_way_of_running_gives_the_same_draws(way):
    a = np.array([0.3, 1.0, 2.5, 6.0])
    np.testing.assert_allclose(way(mixture, np.asarray(KEY), a), mixture(KEY, a), rtol=1e-12)


@pytest.mark.parametrize("sampler", [random.gamma, random.poisson, random.wald])
def test_draws_run_in_lanes(sampler):
    assert "lanes=" in aj.jit(sampler).optimised_ir(KEY, np.ones(1000))


def test_parameters_out_of_range_give_nan_or_minus_one():
    bad = np.array([-1.0, np.nan])
    for sampler in (random.gamma, random.chisquare, random.t, random.pareto, random.wald):
        assert np.isnan(sampler(KEY, bad)).all()
    assert random.gamma(KEY, np.array([0, np.inf])).tolist() == [0, np.inf]
    assert random.poisson(KEY, np.array([-1, np.nan, np.inf, 0])).tolist() == [-1, -1, -1, 0]
    assert random.poisson(KEY, 1e300, dtype=aj.float64) == 1e300
    assert random.geometric(KEY, np.array([0, 2, 1])).tolist() == [-1, -1, 1]
    counts = random.binomial(KEY, np.array([5, 5, 0, -1, 5]), np.array([0, 1, 0.5, 0.5, 2]))
    np.testing.assert_equal(np.asarray(counts), [0, 5, 0, np.nan, np.nan])
    assert np.isnan(random.truncated_normal(KEY, 1, 0))
    assert np.isnan(random.multinomial(KEY, 3, np.zeros(2))).all()
    x = np.asarray(random.truncated_normal(KEY, 1, 1.01, 1000, aj.float16))
    assert ((x > 1) & (x < np.float16(1.01))).all()


def test_bad_arguments_are_located_errors():
    with fails(TypeError, "gamma gives floats"):
        random.gamma(KEY, 1.0, dtype=aj.int32)
    with fails(aj.ShapeError, "broadcast"):
        random.gamma(KEY, np.ones(3), (2,))
    with fails(aj.ShapeError, "dirichlet"):
        random.dirichlet(KEY, 1.0)
    with fails(ValueError, "without replacement"):
        random.choice(KEY, 3, 4, replace=False)
    with fails(ValueError, "weights"):
        random.choice(KEY, 2, p=np.array([1.0, -1.0]))
    with fails(aj.ShapeError, "weights"):
        random.choice(KEY, 3, p=np.ones(2))
    with fails(aj.ShapeError, "covariance"):
        random.multivariate_normal(KEY, np.zeros(2), np.eye(3))
    with fails(TypeError, "keys are"):
        random.key_data(np.zeros(2))


def test_a_generator_draws_with_its_next_key():
    generator = random.Generator(3)
    calls = [("gamma", 2.0), ("poisson", 4.0), ("choice", 9), ("dirichlet", np.ones(3))]
    for number, (name, argument) in enumerate(calls):
        key = random.wrap_key_data(random.key_data(random.fold_in(random.key(3), number)))
        expected = getattr(random, name)(random.clone(key), argument)
        assert_close(getattr(generator, name)(argument), expected)


# The last of three draws, or the last element of it. These must never change.
STREAMS = [
    ("exponential", (), 0.2548724120098844),
    ("gumbel", (), -0.3999319680607421),
    ("laplace", (), 0.7985760288063726),
    ("logistic", (), -1.2368507973564336),
    ("cauchy", (), -1.1709640860639026),
    ("maxwell", (), 1.319166102639909),
    ("rademacher", (), 1),
    ("lognormal", (0.7,), 0.589296160218227),
    ("pareto", (2.5,), 1.1073269576374716),
    ("rayleigh", (2.0,), 3.45453118019371),
    ("weibull_min", (2.0, 1.5), 0.8039799439059258),
    ("triangular", (1.0, 2.0, 5.0), 1.9486508856114642),
    ("truncated_normal", (-1.0, 2.0), -0.40476138781682086),
    ("wald", (1.5,), 1.5872778654287318),
    ("double_sided_maxwell", (1.0, 2.0), -2.5768431911817977),
    ("gamma", (0.2,), 0.008310880696824991),
    ("gamma", (3.0,), 1.689951743093516),
    ("loggamma", (0.01,), -77.2633400746337),
    ("beta", (0.5, 3.0), 0.12511614009414765),
    ("dirichlet", ([0.5, 1.0, 2.0],), 0.8995568089653174),
    ("chisquare", (3.0,), 1.1363032676322378),
    ("t", (2.5,), -0.04168418502657395),
    ("f", (3.0, 8.0), 0.7752239875050717),
    ("generalized_normal", (1.5,), -0.9117020310021978),
    ("geometric", (0.001,), 1491),
    ("poisson", (7.0,), 5),
    ("poisson", (1000000.0,), 999497),
    ("binomial", (900, 0.01), 7.0),
    ("binomial", (1000000.0, 0.7), 700231.0),
    ("multinomial", (1000000.0, [0.2, 0.5, 0.3]), 300223.0),
    ("categorical", ([0.0, 0.0, 0.0, 0.0, 0.0],), 2),
    ("choice", (1000000,), 302786),
    ("multivariate_normal", ([1.0, 2.0], [[2.0, 1.0], [1.0, 3.0]]), 1.9380306312574183),
    ("ball", (3,), -0.1416558387767711),
    ("orthogonal", (3,), -0.2783470759941157),
]


@pytest.mark.parametrize(("name", "parameters", "expected"), STREAMS)
def test_a_stream_is_the_same_in_every_release(name, parameters, expected):
    x = getattr(random, name)(KEY, *parameters, shape=(3,))
    assert x.ravel()[-1].item() == pytest.approx(expected, rel=1e-13)


def test_the_draws_are_those_of_jax(oracle):
    jax = oracle("jax")
    with jax.enable_x64():
        for name, parameters, _ in STREAMS:
            if name in ("poisson", "binomial", "multinomial"):
                continue
            given = [np.array(x) if isinstance(x, list) else x for x in parameters]
            expected = getattr(jax.random, name)(jax.random.key(7), *given, shape=(50,))
            assert_close(getattr(random, name)(KEY, *given, shape=(50,)), expected, 1e-10)

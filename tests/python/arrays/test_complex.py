"""Complex arrays through the array functions, the transforms, and other packages' memory."""

import itertools
import pickle

import numpy as np
import pytest

import adjoin as aj
from support.checks import complex_sample, fails, sample
from support.ways import assert_agrees, each_of_all_ways

Z, W = complex_sample(3, 4), complex_sample(3, 4, seed=1)
CASES = {
    "arithmetic": lambda m, z, w: (z + w, z - 2, z * w, z / w, 2 / z, z / w.real, -z, z * w.imag),
    "parts": lambda m, z, w: (z.real, z.imag, m.conj(z), m.angle(z), abs(z), m.sign(z)),
    "choices": lambda m, z, w: (m.where(z.real > 0, z, 1.0), m.round(4 * z), m.nan_to_num(z)),
    "sums": lambda m, z, w: (z.sum(), z.mean(0), z.prod(1), m.cumsum(z, 1), m.cumprod(z, 0)),
    "spreads": lambda m, z, w: (z.var(0), z.std(), m.linalg.norm(z, axis=1, keepdims=True)),
    "products": lambda m, z, w: (z @ w.T, z.real @ w.T, m.vdot(z, w), m.vecdot(z, w), m.kron(z, w)),
    "einsum": lambda m, z, w: (m.einsum("ij,kj,kl->il", z, w, z.real), m.trace(z)),
    "layout": lambda m, z, w: (
        m.concat([z, w.real]),
        m.stack([z, w], 1),
        m.roll(z, 1, 0),
        z.ravel(),
    ),
    "reads": lambda m, z, w: (z[1], z[::-1, 1:], z[np.array([0, 2, 0])], m.tril(z), m.pad(z, 1)),
    "curves": lambda m, z, w: (m.polyval(z[0], w), m.diff(z), m.linspace(z[0, 0], w[0, 0], 4)),
}


@each_of_all_ways
@pytest.mark.parametrize("case", CASES)
def test_functions_agree_with_numpy(case, way):
    assert_agrees(
        way(lambda z, w: CASES[case](aj, z, w), aj.asarray(Z), aj.asarray(W)), CASES[case](np, Z, W)
    )


@pytest.mark.parametrize("case", CASES)
def test_derivatives(case):
    aj.debug.check_grads(lambda z, w: CASES[case](aj, z, w), (Z, W), order=2)


def test_single_precision_stays_single(run):
    z = Z.astype(np.complex64)
    for case in CASES.values():
        for leaf in run(lambda z, w, case=case: case(aj, z, w), z, z):
            assert leaf.dtype in (np.complex64, np.float32)


def test_updates(run):
    def update(z, w):
        at = z.at[aj.array([0, 2, 0])]
        return z.at[1].set(1j), at.add(w), at.multiply(w), z.at[:, 1].multiply(2j)

    expected = [Z.copy() for _ in range(4)]
    expected[0][1] = 1j
    np.add.at(expected[1], [0, 2, 0], W)
    np.multiply.at(expected[2], [0, 2, 0], W)
    expected[3][:, 1] *= 2j
    assert_agrees(run(update, aj.asarray(Z), W), expected)
    assert run(lambda z: z.at[7, 0].get(fill=1j), aj.asarray(Z)) == 1j
    assert_agrees(run(lambda z: z[z.real > 0], aj.asarray(Z)), Z[Z.real > 0])


def test_tests_and_sets(run):
    z = np.array([1 + 1j, 1 - 1j, 0, 1j, 1 + 1j])
    assert run(lambda z: z == 1 + 1j, z).tolist() == [True, False, False, False, True]
    assert run(aj.count_nonzero, z) == 4
    assert run(aj.sort_complex, z).tolist() == np.sort_complex(z).tolist()
    assert run(aj.unique_counts, z).counts.tolist() == [1, 1, 1, 2]
    assert aj.isinf(complex(1, np.inf)) & aj.isnan(complex(1, np.nan)) & aj.isclose(1j, 1j + 1e-12)


def test_promotion_is_that_of_jax(oracle):
    jax = oracle("jax")
    values = [
        True,
        1,
        1.0,
        1j,
        *(np.ones((), t) for t in ["i1", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]),
    ]
    with jax.enable_x64():
        for a, b in itertools.product(values, values[3:4] + values[-2:]):
            assert aj.multiply(a, b).dtype == jax.numpy.multiply(a, b).dtype, (a, b)


def test_derivatives_follow_the_convention_of_jax(oracle):
    jax = oracle("jax")
    z, ct = Z[0], W[0]

    def derivatives(t, m):
        def mixed(z):
            return m.conj(z) * m.exp(z) * z[0]

        return (
            t.grad(lambda z: m.sum(abs(mixed(z))))(z),
            t.vjp(mixed, z)[1](ct),
            t.jvp(mixed, (z,), (ct,)),
            t.linearize(mixed, z)[1](ct),
            t.jacrev(lambda z: mixed(z).imag)(z),
            t.jacfwd(lambda x: mixed(1j * x))(z.real),
            t.hessian(lambda z: m.prod(m.sin(z)), holomorphic=True)(z),
        )

    with jax.enable_x64():
        assert_agrees(derivatives(aj, aj), jax.tree.leaves(derivatives(jax, jax.numpy)))


def test_the_gradient_is_the_conjugate_of_the_way_uphill(run):
    assert run(aj.grad(lambda z: abs(z) ** 2), 3 + 4j) == 6 - 8j
    assert run(aj.value_and_grad(lambda z: z * z, holomorphic=True), 1 + 1j) == (2j, 2 + 2j)
    assert run(lambda z: aj.vjp(lambda z: 2j * z, z)[1](1j), 1 + 0j) == (-2,)
    assert_agrees(run(aj.jacrev(lambda z: z * z, holomorphic=True), Z[0]), np.diag(2 * Z[0]))


@each_of_all_ways
def test_control_flow_promotes_a_number_to_complex(way):
    def program(z):
        total = aj.fori_loop(0, z.shape[0], lambda i, s: s + z[i], 0.0)
        _, powers = aj.scan(lambda p, x: (p * x, p), 1.0, z, reverse=True)
        chosen = aj.cond(total.real > 0, lambda: total, lambda: 0.0)
        small = aj.while_loop(lambda x: abs(x) > 0.1, lambda x: x * 0.5j, z[0], checkpoint=True)
        return total, powers, chosen, small, aj.associative_scan(aj.multiply, z)

    z = np.array([1 + 1j, 2j, -1 + 3j, 2])
    powers = np.append(np.cumprod(z[::-1])[-2::-1], 1)
    assert_agrees(way(program, aj.asarray(z)), (z.sum(), powers, z.sum(), z[0] / 16, np.cumprod(z)))
    with aj.debug.disable_jit():
        assert_agrees(program(aj.asarray(z))[1], powers)


def test_functions_and_custom_rules(run):
    @aj.custom_vjp
    def cube(z):
        return z**3

    cube.defvjp(lambda z: (z**3, 3 * z * z), lambda slope, ct: (slope * ct,))

    @aj.custom_jvp
    def wave(x):
        return aj.exp(1j * x)

    wave.defjvp(lambda x, dx: (wave(*x), 1j * wave(*x) * dx[0]))

    @aj.function(result_like=lambda z, n: z)
    def power(z, n):
        return aj.cond(n == 0, lambda: 1.0, lambda: z * power(z, n - 1))

    def program(z):
        return aj.checkpoint(cube)(z) * wave(z.real) + aj.jit(lambda z: power(z, 3))(z)

    z = 0.5 + 0.25j
    assert_agrees(run(program, z), z**3 * (np.exp(0.5j) + 1))
    aj.debug.check_grads(program, (z,), order=2)


def test_roots_and_fixed_points(run):
    def root(c):
        return aj.custom_root(lambda z: z * z - c, 1j, lambda f, z: aj.sqrt(c))

    def limit(c):
        return aj.fixed_point(lambda z: 0.5j * z + c, 0j)

    assert_agrees(run(aj.grad(root, holomorphic=True), 2j), 0.5 / np.sqrt(2j))
    assert_agrees(run(aj.grad(limit, holomorphic=True), 1j), np.complex128(1 / (1 - 0.5j)))


def test_a_compiled_function_tells_complex_numbers_from_pairs():
    double = aj.jit(lambda x: 2 * x, donate_argnums=0)
    pairs, z = aj.ones((3, 2)), aj.ones(3, complex)
    assert aj.jit(lambda x: double(x).sum())(z) == 6
    assert (double(pairs).shape, double(z).shape) == ((3, 2), (3,))
    with fails(aj.ValueError, "donated"):
        z + 1


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_memory_is_shared(dtype):
    z = Z.astype(dtype)
    for source in (z, z.T, z[::-1, ::2]):
        for view in (aj.view(source), aj.from_dlpack(source)):
            assert_agrees(aj.jit(lambda x: x + 0)(view), source, 0)
            assert np.shares_memory(view, z)
            assert np.shares_memory(np.from_dlpack(view), z)
    assert aj.asarray([1, 2j], dtype).tolist() == [1, 2j]
    assert complex(aj.asarray(z)[0, 0]) == z[0, 0]


@pytest.mark.parametrize("suffix", ["npz", "safetensors"])
def test_saving_and_loading(suffix, tmp_path):
    tree = {"double": aj.asarray(Z), "single": aj.asarray(Z, aj.complex64)}
    aj.save(tmp_path / f"a.{suffix}", tree)
    assert_agrees(aj.load(tmp_path / f"a.{suffix}", like=tree), tree, 0)
    assert_agrees(pickle.loads(pickle.dumps(tree)), tree, 0)


def test_numpy_files_of_any_byte_order_and_layout(tmp_path):
    np.save(tmp_path / "a.npy", np.asfortranarray(Z.astype(">c16")))
    assert_agrees(aj.load(tmp_path / "a.npy"), Z, 0)
    aj.save(tmp_path / "b.npy", Z)
    assert_agrees(np.load(tmp_path / "b.npy"), Z, 0)


def test_a_loader_gives_complex_batches():
    (batch,) = aj.tree.leaves(next(iter(aj.data.Loader(aj.data.from_arrays(Z).batch(2)))))[:1]
    assert_agrees(batch, Z[:2], 0)


@pytest.mark.parametrize(
    "f", [aj.max, aj.argmin, aj.sort, aj.median, lambda z: z < 1, lambda z: aj.clip(z, 0, 1)]
)
def test_ordering_is_an_error(f):
    with pytest.raises(aj.TypeError, match=r"test_complex.py:\d+: .* needs an order"):
        f(aj.asarray(Z))


def test_an_imaginary_part_is_never_dropped_in_silence():
    z = aj.asarray(Z)
    with fails(aj.TypeError, "would drop its imaginary part"):
        z.astype(aj.float64)
    with fails(aj.TypeError, "would drop its imaginary part"):
        aj.asarray([1j], aj.float32)
    with fails(aj.TypeError, "would drop its imaginary part"):
        float(z[0, 0])
    with fails(aj.TypeError, "cannot put c128 values"):
        aj.zeros(3).at[0].set(1j)
    with fails(aj.TypeError, "changes type"):
        aj.fori_loop(0, 2, lambda i, x: x * 1j, aj.zeros(2))
    with fails(aj.TypeError, "tangent of jvp has type c128"):
        aj.jvp(aj.sin, (1.0,), (1j,))
    with fails(aj.TypeError, "floor is not defined on complex numbers"):
        aj.floor(z)


def test_a_complex_result_needs_holomorphic():
    with fails(aj.TypeError, "holomorphic=True"):
        aj.grad(aj.sin)(1j)
    with fails(aj.TypeError, "holomorphic=True"):
        aj.jacfwd(aj.conj)(1j)
    with fails(aj.TypeError, "needs complex arguments and results"):
        aj.grad(aj.sin, holomorphic=True)(sample())


@pytest.mark.parametrize(
    ("misuse", "named"),
    [
        (lambda z: z[7], "of c64[2, 3]"),
        (lambda z: z[0, 0, 0], "type c64[2, 3]"),
        (lambda z: z.at[7].set(1), "of c64[2, 3]"),
        (lambda z: z @ z.real, "c64[2, 3] by f32[2, 3]"),
        (lambda z: aj.concat([z, z.T]), "c64[2, 3] and c64[3, 2]"),
        (lambda z: aj.stack([z, z.T]), "c64[2, 3] and c64[3, 2]"),
        (lambda z: aj.squeeze(z, 0), "of c64[2, 3]"),
        (lambda z: z.real[7], "of f32[2, 3]"),
        (lambda z: aj.sparse.jacobian(aj.abs, z), "c64[2, 3]; use its aj.real and aj.imag"),
    ],
)
def test_errors_name_the_complex_array_and_not_its_parts(misuse, named):
    with pytest.raises(aj.Error) as caught:
        misuse(aj.ones((2, 3), aj.complex64))
    assert named in str(caught.value)


@pytest.mark.parametrize("dtype", [aj.float16, aj.bfloat16])
@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "divide", "pow", "matmul"])
def test_a_complex_number_with_halves_gives_complex64(name, dtype):
    def both_ways(xp, x):
        z = xp.broadcast_to(1 + 2j, (3,))
        return xp.stack([getattr(xp, name)(z, x), getattr(xp, name)(x, z)])

    halves = aj.asarray([1, 3, 4], dtype)
    for result in (both_ways(aj, halves), aj.jit(lambda x: both_ways(aj, x))(halves)):
        assert result.dtype == aj.complex64
        np.testing.assert_allclose(result, both_ways(np, np.array([1.0, 3, 4])), 1e-5)

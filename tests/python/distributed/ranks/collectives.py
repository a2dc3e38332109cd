"""Checks that every rank runs: NAME... of the functions here, or else all of them."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import adjoin as aj
from adjoin import distributed as ranks
from support.checks import assert_close, fails, sample

RANK, SIZE = ranks.rank(), ranks.size()
EVERY = range(SIZE)
DTYPES = [
    aj.bool, aj.int8, aj.int16, aj.int32, aj.int64, aj.uint8, aj.uint16, aj.uint32, aj.uint64,
    aj.float16, aj.bfloat16, aj.float32, aj.float64,
]  # fmt: skip
MODES = (lambda f: f, aj.jit)


def every_collective(tree):
    return {
        "sum": ranks.all_sum(tree),
        "gather": ranks.all_gather(tree),
        "scatter": ranks.reduce_scatter(tree),
        "broadcast": ranks.broadcast(tree, SIZE - 1),
        "line": ranks.exchange(tree, aj.tree.map(lambda x: x[::-1], tree)),
        "ring": ranks.exchange(tree, aj.tree.map(lambda x: x[::-1], tree), periodic=True),
    }


def expected_of(parts, add):
    """What `every_collective` gives here, for one leaf that is `parts[r]` on rank r."""
    ring = parts[RANK - 1][::-1], parts[(RANK + 1) % SIZE]
    nothing = np.zeros_like(parts[0])
    return {
        "sum": add(parts),
        "gather": np.stack(parts),
        "scatter": add(parts)[RANK],
        "broadcast": parts[-1],
        "line": (ring[0] if RANK else nothing, ring[1] if RANK < SIZE - 1 else nothing),
        "ring": ring,
    }


def check_every_element_type():
    def part(dtype, rank):
        bits = np.random.default_rng(rank).integers(2**64, size=(SIZE, 37), dtype=np.uint64)
        if dtype == aj.bool:
            return aj.asarray(bits % 2 == 1)
        # Sums of these are exact in float32, and must be rounded just once to a half.
        is_float = aj.isdtype(dtype, "real floating")
        return aj.asarray(bits % 2000 / 8 if is_float else bits).astype(dtype)

    def plain(x):
        return np.asarray(x.astype(aj.float32) if x.dtype == aj.bfloat16 else x)

    for mode in MODES:
        results = mode(every_collective)([part(dtype, RANK) for dtype in DTYPES])
        for k, dtype in enumerate(DTYPES):

            def add(parts, dtype=dtype):
                if aj.isdtype(dtype, "real floating"):
                    return plain(aj.asarray(np.sum(parts, 0, np.float64)).astype(dtype))
                return np.sum(parts, 0, np.int64 if dtype == aj.bool else parts[0].dtype)

            for name, wanted in expected_of([plain(part(dtype, r)) for r in EVERY], add).items():
                got = results[name]
                got = [side[k] for side in got] if isinstance(got, tuple) else [got[k]]
                for x, y in zip(got, aj.tree.leaves(wanted), strict=True):
                    np.testing.assert_array_equal(plain(x), y, f"{name} {dtype}", strict=True)


def check_complex_numbers():
    parts = [sample(SIZE, 3, seed=rank) * (1 + 2j + rank) for rank in EVERY]
    for mode in MODES:
        assert_close(mode(every_collective)(aj.asarray(parts[RANK])), expected_of(parts, sum))
        slope = mode(aj.grad(lambda z: aj.sum(aj.real(1j * ranks.all_sum(z)))))(parts[RANK])
        assert_close(slope, np.full((SIZE, 3), 1j * SIZE))


def check_scalars_and_empty_arrays():
    tree = {"none": aj.zeros((0, 3)), "number": RANK + 1.0, "count": RANK, "nothing": None}
    for mode in MODES:
        total = mode(ranks.all_sum)(tree)
        assert (total["number"], total["count"]) == (sum(EVERY) + SIZE, sum(EVERY))
        assert mode(ranks.all_gather)(tree)["none"].shape == (SIZE, 0, 3)
        assert mode(ranks.all_sum)(()) == ()
        assert mode(ranks.exchange)(aj.ones((), aj.float32), 0.0)[1].dtype == aj.float32


def check_a_mean_does_not_overflow():
    means = ranks.all_mean((aj.asarray(60000.0, aj.float16), aj.asarray(250 + RANK, aj.uint8)))
    assert (means[0].dtype, float(means[0])) == (aj.float16, 60000)
    assert (means[1].dtype, float(means[1])) == (aj.float64, 250 + (SIZE - 1) / 2)


def check_all_ranks_get_the_same_bits():
    for length in (5, 100_003):
        sums = np.asarray(ranks.all_gather(ranks.all_sum(sample(length, seed=RANK).astype("f"))))
        assert (sums == sums[0]).all()


def check_sizes_known_at_run_time():
    def f(x):
        return aj.sum(ranks.all_gather(x) ** 2) + aj.sum(ranks.exchange(x, x, periodic=True)[0])

    slope = aj.jit(aj.grad(f), dynamic_axes={0: {0: "n"}})
    for length in (3, 40):
        x = sample(length, seed=RANK)
        assert_close(slope(x), 2 * SIZE * x + 1)


def check_a_rank_with_no_stake_still_takes_part():
    def f(x):
        shared = ranks.broadcast(x if RANK == 0 else aj.zeros(3))
        return aj.sum(shared**2) if RANK == SIZE - 1 else aj.zeros(())

    x = aj.arange(3.0)
    for mode in MODES:
        assert_close(mode(aj.grad(f))(x), 2 * x * (RANK == 0))
        tangent = mode(lambda x: aj.jvp(f, (x,), (x,))[1])(x)
        assert_close(tangent, 10.0 * (RANK == SIZE - 1))


def check_a_dropped_result_gives_no_nan():
    def f(x):
        return ranks.broadcast(aj.sqrt(x))

    assert_close(aj.jit(aj.grad(f))(-1.0 if RANK else 4.0), 0.0 if RANK else SIZE / 4)


def check_the_other_transforms():
    x, total = sample(3, seed=RANK), sum(sample(3, seed=r) for r in EVERY)

    def f(x):
        return aj.sin(ranks.all_sum(x))

    for mode in MODES:
        for jacobian in (aj.jacfwd, aj.jacrev):
            assert_close(mode(jacobian(f))(x), SIZE * np.diag(np.cos(total)))
        hessian = mode(aj.hessian(lambda x: aj.sum(f(x))))(x)
        assert_close(hessian, -(SIZE**2) * np.diag(np.sin(total)))
        assert_close(mode(lambda x: aj.linearize(f, x)[1](x))(x), np.cos(total) * total)
    pullback = aj.vjp(f, x)[1]
    for _ in range(2):
        assert_close(pullback(x)[0], np.cos(total) * total)
    halves = aj.grad(lambda x: aj.sum(ranks.all_gather(x)))(aj.ones(3, aj.bfloat16))
    assert halves.astype(aj.float32).tolist() == [SIZE] * 3


def check_values_are_known_under_an_eager_derivative():
    def f(x):
        while ranks.all_sum(x) < 10 * SIZE:
            x = 2 * x
        if RANK == 0:
            x.item()  # Only here.
        return ranks.all_sum(x * x)

    assert_close(aj.grad(f)(3.0), 2 * 16 * 3.0 * SIZE)
    assert_close(aj.grad(aj.grad(f))(3.0), 2 * 16.0 * SIZE)
    with fails(aj.TraceError, "would lose its derivative"):
        aj.grad(lambda x: x * float(ranks.broadcast(1.0 if RANK else x)))(1.0)
    with aj.debug.nans():
        assert_close(aj.jit(aj.grad(lambda x: ranks.all_sum(x * x)))(3.0), 6.0 * SIZE)


def check_nothing_is_merged_dropped_or_hoisted():
    """Rank 0 is compiled, and the others run each collective by itself."""

    def f(x):
        ranks.all_sum(x)
        looped = aj.fori_loop(0, 40, lambda _, total: total + ranks.all_sum(1.0), 0.0)
        return ranks.all_sum(x) + ranks.all_sum(x) + looped

    with aj.debug.disable_jit(RANK > 0):
        assert_close(aj.jit(f)(1.0), 42.0 * SIZE)


def check_ranks_that_disagree_are_told():
    if SIZE == 1:
        return
    with fails(aj.ValueError, r"at all_sum of f64\[[12]\], but rank \d is at all_sum of f64\[[12]"):
        ranks.all_sum(aj.zeros(2 if RANK else 1))
    with fails(aj.ValueError, r"but rank \d is at (all_gather|broadcast).*collectives.py:\d+"):
        aj.jit(lambda x: ranks.all_gather(x) if RANK else ranks.broadcast(x))(1.0)
    with fails(aj.ValueError, "with root 1"):
        ranks.broadcast(1.0, min(RANK, 1))
    with fails(aj.ValueError, "all_sum of cotangents"):
        aj.grad(ranks.all_sum)(1.0) if RANK else ranks.all_sum(ranks.all_sum(1.0))
    with fails(aj.ValueError, "whose keys hash to"):
        ranks.all_sum({"a": 1.0, "b": 2.0} if RANK else {"b": 1.0, "c": 2.0})
    assert ranks.all_sum(1) == SIZE


def check_what_cannot_communicate_says_so():
    def f(x):
        return ranks.all_gather(x)[0]

    with pytest.raises(aj.ValueError, match="`all_gather` communicates with other ranks"):
        aj.jit(f).compile(aj.ones(3))
    with tempfile.TemporaryDirectory() as folder:
        with pytest.raises(aj.ValueError, match="`all_gather` communicates with other ranks"):
            aj.jit(f).export_to(folder, aj.ones(3), name="f")
        assert not list(Path(folder).iterdir())
    with pytest.raises(aj.TraceError, match="cannot find a pattern through `all_gather`"):
        aj.sparse.jacobian(f, aj.ones(3))
    with pytest.raises(aj.Error, match="effect"):
        aj.data.from_arrays(aj.ones(3)).map(f)
    ruled = aj.custom_jvp(f)
    ruled.defjvp(lambda x, dx: (x[0], dx[0]))
    with pytest.raises(aj.TraceError, match="has an effect"):
        aj.jit(aj.grad(ruled))(1.0)


def check_bad_arguments():
    with fails(aj.ValueError, f"give a rank from 0 to {SIZE - 1}"):
        ranks.broadcast(1.0, -1)
    with fails(aj.ShapeError, f"a row for each of the {SIZE} ranks"):
        ranks.reduce_scatter(1.0)
    with fails(aj.ShapeError, r"f64\[2\] to the previous rank and f64\[3\] to the next"):
        ranks.exchange(aj.ones(2), aj.ones(3))
    with fails(aj.TypeError, "differ in structure"):
        ranks.exchange([1.0], (1.0,))
    with fails(aj.TypeError, "takes a Dataset"):
        ranks.shard([1, 2])
    with fails(aj.TraceError, "call it outside"):
        aj.jit(lambda x: ranks.save("never.npz", x))(1.0)
    with fails(aj.FileError, "rank 0 could not save" if RANK else "no-such-folder"):
        ranks.save("/no-such-folder/weights.npz", 1.0)


def check_shards_are_equal_and_apart():
    share = ranks.shard(aj.data.from_arrays(aj.arange(50)).shuffle())
    noisy = share.random_map(lambda key, x: (x, aj.random.uniform(key))).shuffle()
    loader = aj.data.Loader(noisy.batch(50 // SIZE), threads=0)
    numbers, noise = ranks.all_gather(loader.next().data)
    assert len(np.unique(numbers)) == len(np.unique(noise)) == 50 // SIZE * SIZE
    assert_close(ranks.broadcast(loader.position()), loader.position())


def large_messages():
    """Each needs more than one piece, and its leaves straddle the pieces."""

    def part(rank, length):
        return (np.arange(SIZE * length, dtype=np.int32) + rank).reshape(SIZE, -1)

    lengths = [11_000_003 // SIZE, 6_000_001 // SIZE]
    results = every_collective([part(RANK, length) for length in lengths])
    for k, length in enumerate(lengths):
        for name, wanted in expected_of([part(r, length) for r in EVERY], sum).items():
            got = results[name]
            got = [side[k] for side in got] if isinstance(got, tuple) else [got[k]]
            assert all(map(np.array_equal, got, aj.tree.leaves(wanted))), name


def more_elements_than_an_int_counts():
    x = np.full(2**31 + 5, RANK + 1, np.uint8)
    for f, wanted in ((ranks.all_sum, sum(EVERY) + SIZE), (ranks.broadcast, 1)):
        y = np.asarray(f(x))
        assert (y.size, y.min(), y.max()) == (x.size, wanted, wanted)


if __name__ == "__main__":
    for name in sys.argv[1:] or [name for name in dir() if name.startswith("check_")]:
        globals()[name]()
    print(f"rank {RANK} of {SIZE} passed")

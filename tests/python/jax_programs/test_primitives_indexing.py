import numpy as np

from support.jax_cases import close, edges, exact, mixed, same_gradients, same_values, whole

TYPES = ("float32 without x64", "int64", "bool", "complex64")
INDEX_TYPES = ("int32", "int8", "uint8", "uint32")


@same_values(*TYPES)
def test_layout(jax, dtype):
    lax, x = jax.lax, mixed(dtype, 2, 3, 4)
    yield exact(lax.broadcast_in_dim, x[:, :1], shape=(2, 5, 3, 4), broadcast_dimensions=(0, 2, 3))
    yield exact(lax.broadcast, x[0, 0, 0], sizes=(2, 0))
    yield exact(lax.reshape, x, new_sizes=(4, 6), dimensions=(2, 0, 1))
    yield exact(lax.reshape, x[:0], new_sizes=(5, 0))
    yield exact(lax.squeeze, x[:1, :, :1], dimensions=(0, 2))
    yield exact(lax.transpose, x, permutation=(1, 2, 0))
    yield exact(lax.rev, x, dimensions=(0, 2))
    yield exact(lambda *parts: lax.concatenate(parts, 1), x, x[:, :0], x[:, :1])
    yield exact(lambda *parts: lax.stack(parts, 1), x, x[::-1])
    yield exact(lax.unstack, x, axis=1)
    yield exact(lax.split, x, sizes=(1, 0, 3), axis=2)
    yield exact(lax.tile, x, reps=(2, 1, 3))
    yield exact(lax.tile, x, reps=(2, 0, 1))
    yield exact(lax.slice, x, start_indices=(0, 1, 1), limit_indices=(2, 3, 4), strides=(1, 5, 2))
    yield exact(lax.slice, x, start_indices=(2, 1, 1), limit_indices=(2, 1, 4))
    yield exact(jax.numpy.copy, x)
    yield exact(lax.optimization_barrier, x)
    yield exact(jax.device_put, x)
    if dtype != "bool":
        yield exact(lambda: lax.broadcasted_iota(dtype, (2, 300, 2), 1))


def pads(jax, dtype, count, values=mixed):
    rng = np.random.default_rng(1)
    while count:
        shape = rng.integers(0, 5, rng.integers(0, 4)).tolist()
        config = [(*rng.integers(-3, 4, 2).tolist(), int(rng.integers(3))) for _ in shape]
        if all(
            n + a + b + max(n - 1, 0) * c >= 0 for n, (a, b, c) in zip(shape, config, strict=True)
        ):
            count -= 1
            yield exact(
                jax.lax.pad, values(dtype, *shape), values(dtype, seed=count), padding_config=config
            )


@same_values(*TYPES)
def test_pads(jax, dtype):
    yield from pads(jax, dtype, 30 if dtype == "float32" else 4)


@same_values("int8", "int32", "uint64")
def test_extreme_indices(jax, dtype):
    lax, x = jax.lax, np.arange(600, dtype="float32").reshape(300, 2)
    starts = edges(dtype)

    def sliced(x, start):
        zero = start * 0
        options = {"allow_negative_indices": False}
        window = lax.dynamic_slice(x, (start, zero), (3, 1), **options)
        return window, lax.dynamic_update_slice(x, -window, (start, start), **options)

    yield exact(lambda x, starts: lax.map(lambda start: sliced(x, start), starts), x, starts)
    yield exact(jax.vmap(sliced, (None, 0)), x, starts)
    if dtype.endswith("64"):  # JAX's own test of the bounds wraps around at 32 bits.
        starts = starts[abs(starts.astype(float)) < 2**31]
    gather = lax.GatherDimensionNumbers((1, 2), (), (0,))
    scatter = lax.ScatterDimensionNumbers((1, 2), (), (0,))
    for mode in ("clip", "fill", "promise_in_bounds"):
        for rows in (x, x[:5]):
            yield exact(
                lax.gather,
                rows,
                starts[:, None],
                dimension_numbers=gather,
                slice_sizes=(2, 2),
                mode=mode,
            )
            updates = whole("float32", starts.size, 2, 2)
            yield exact(
                lax.scatter_add,
                rows,
                starts[:, None],
                updates,
                dimension_numbers=scatter,
                mode=mode,
            )


def random_windows(rng):
    """An operand's shape, indices, the shape of all the windows, their sizes, and the axes."""

    def some(items, count):
        return tuple(rng.permutation(list(items))[:count].astype(int).tolist())

    shape = rng.integers(1, 5, rng.integers(1, 4)).tolist()
    batch = rng.integers(1, 4, rng.integers(0, 3)).tolist()
    axes = range(len(shape))
    paired = tuple(
        sorted(some(axes, rng.integers(min(len(batch), len(shape)) + 1) * rng.integers(2)))
    )
    partners = some(range(len(batch)), len(paired))
    for axis, partner in zip(paired, partners, strict=True):
        batch[partner] = shape[axis]
    free = [axis for axis in axes if axis not in paired]
    indexed = some(free, rng.integers(1, 4) if rng.random() < 0.95 else 0)
    collapsed = tuple(sorted(some(free, rng.integers(len(free) + 1))))
    kept = [axis for axis in free if axis not in collapsed]
    sizes = [int(rng.integers(1, shape[axis] + 1)) if axis in kept else 1 for axis in axes]
    places = tuple(sorted(some(range(len(batch) + len(kept)), len(kept))))
    windows = list(batch)
    for place, axis in zip(places, kept, strict=True):
        windows.insert(place, sizes[axis])
    indices = rng.choice([-1, 0, 0, 0, 1, 1, 2, 4], (*batch, len(indexed)))
    numbers = places, collapsed, indexed, paired, partners
    return shape, indices.astype(rng.choice(INDEX_TYPES)), windows, tuple(sizes), numbers


def gathers(jax, dtype, count, values=mixed):
    rng = np.random.default_rng([2, count])
    for k in range(count):
        shape, indices, _, sizes, numbers = random_windows(rng)
        yield exact(
            jax.lax.gather, values(dtype, *shape), indices,
            dimension_numbers=jax.lax.GatherDimensionNumbers(*numbers), slice_sizes=sizes,
            mode=("clip", "fill")[k % 2], fill_value=1 if k % 4 == 1 else None,
        )  # fmt: skip


def scatters(jax, dtype, count, names, values=whole):
    rng = np.random.default_rng([3, count])
    for k in range(count):
        shape, indices, windows, _, numbers = random_windows(rng)
        yield exact(
            getattr(jax.lax, names[k % len(names)]), values(dtype, *shape), indices,
            values(dtype, *windows, seed=1),
            dimension_numbers=jax.lax.ScatterDimensionNumbers(*numbers),
            mode=str(rng.choice(["clip", "drop", "drop"])),
        )  # fmt: skip


@same_values(*TYPES)
def test_gathers(jax, dtype):
    yield from gathers(jax, dtype, 40 if dtype == "float32" else 5)
    x = mixed(dtype, 4, 3)
    yield exact(lambda x, k: x[k], x, np.zeros((0, 2), "int32"))
    yield exact(lambda x, k: x[:, :0][k], x, np.array([1, 9], "int32"))


@same_values(*TYPES)
def test_scatters(jax, dtype):
    names = ["scatter", "scatter_min", "scatter_max"]
    names += ["scatter_add", "scatter_mul", "scatter_sub"] * (dtype != "bool")
    yield from scatters(jax, dtype, 48 if dtype == "float32" else 6, names)
    x, places = whole(dtype, 5), np.array([0, 7, 3, 3, -9], "int32")
    yield exact(lambda x, k: x.at[k].apply(lambda old: old * old), x, places)
    yield exact(lambda x, k: x.at[k[:0]].set(x[:0]), x, places)


@same_values("float32")
def test_scatters_of_special_values(jax, dtype):
    names = ["scatter_min", "scatter_max", "scatter_mul", "scatter"]
    yield from scatters(jax, dtype, 12, names, mixed)
    x, outside = edges(dtype), np.array([99, -99], "int32")
    for name in ("add", "subtract", "multiply", "min", "max"):
        yield exact(lambda x, k, how: getattr(x[:, None].T.at[k], how)(x), x, outside, how=name)
    z = jax.lax.complex(x, x[::-1])
    yield exact(lambda z, k: z[None].at[k].multiply(z).real, np.asarray(z), outside)


@same_gradients("float64")
def test_slopes(jax, dtype):
    lax, x = jax.lax, whole(dtype, 5, 4)
    cases = [
        *pads(jax, dtype, 6, whole),
        *gathers(jax, dtype, 8, whole),
        *scatters(
            jax, dtype, 15, ["scatter", "scatter_add", "scatter_sub", "scatter_min", "scatter_max"]
        ),
    ]
    for case in cases:
        if case.name.startswith("scatter_m"):  # With "clip", JAX 0.11's own tangent is NaN.
            case.function.keywords["mode"] = "drop"
        case.slack = 1
        yield case
    start = np.array([4, -1], "int32")
    yield close(lambda x, k: lax.dynamic_slice(x, k, (2, 2)), x, start)
    yield close(lax.dynamic_update_slice, x, x[:2, :2], start)
    yield close(
        lambda x, y, k: x.at[k].multiply(y, unique_indices=True),
        x,
        x[:2],
        start - 1 + np.array([0, 2], "int32"),
    )
    yield close(lambda x: [lax.tile(x, (2, 1)), lax.rev(x, (0,)), *lax.split(x, (2, 3))], x)

"""The order of samples, the saved position, and `next` as an op."""

import collections
import gzip
import os
import struct
import subprocess
import sys
import threading

import numpy as np
import pytest

import adjoin as aj
from adjoin.data import Loader, from_arrays, from_idx, from_npy
from support.checks import assert_close, fails, sample, starts_threads_after_fork


def numbers(count):
    return from_arrays(np.arange(count))


def read(dataset, *args, **options):
    return [x.tolist() for x in Loader(dataset, *args, **options)]


def take(loader, count):
    return [loader.next().data.tolist() for _ in range(count)]


def noisy(count=50):
    def add_noise(key, x):
        return x + aj.random.uniform(key)

    return numbers(count).shuffle().random_map(add_noise).batch(4).repeat(3)


def test_batches_shards_and_repeats():
    assert read(numbers(5).batch(2)) == [[0, 1], [2, 3], [4]]
    assert read(numbers(5).batch(2, drop_remainder=True).repeat(2)) == [[0, 1], [2, 3]] * 2
    assert read(numbers(3).repeat(2).batch(4)) == [[0, 1, 2, 0], [1, 2]]
    assert [read(numbers(4).shard(k, 3)) for k in range(3)] == [[0, 3], [1], [2]]
    assert take(Loader(numbers(2).repeat().batch(3)), 2) == [[0, 1, 0], [1, 0, 1]]
    assert read(numbers(0).shuffle().batch(2).repeat(2)) == read(numbers(1).shard(1, 2)) == []
    assert len(numbers(5).batch(2).repeat(3)) == 9


def test_samples_are_trees():
    x = sample(3, 2)
    dataset = from_arrays({"x": x, "more": (x[:, 0] > 0, x[:, :0])})
    x_before, x[:] = x.copy(), 0
    (batch,) = Loader(dataset.batch(8))
    assert_close(batch, {"x": x_before, "more": (x_before[:, 0] > 0, x[:, :0])})
    swapped = (
        dataset.map(lambda s: [s["x"][::-1], 1]).batch(3).map(lambda b: b[0].T.T * b[1][:, None])
    )
    assert read(swapped) == [x_before[:, ::-1].tolist()]


@pytest.mark.parametrize("count", [1, 2, 64, 65, 1000])
def test_a_shuffle_is_a_permutation_that_shards_share(count):
    shuffled = numbers(count).shuffle()
    parts = [read(shuffled.shard(k, 3), 7) for k in range(3)]
    assert sorted(x for part in parts for x in part) == list(range(count))


def test_shuffles_are_even_and_differ():
    (orders,) = read(numbers(4).shuffle().repeat(4800).batch(4 * 4800))
    counts = collections.Counter(map(tuple, np.reshape(orders, (-1, 4))))
    assert len(counts) == 24 and all(150 < count < 250 for count in counts.values())
    dataset = numbers(20).shuffle().batch(20)
    loader = Loader(dataset)
    epochs = [[batch.tolist() for batch in loader] for _ in range(2)]
    assert loader.epoch == 2
    assert epochs[0] == read(dataset) != epochs[1] != read(dataset, 1) != epochs[0]
    loader.start_epoch(1)
    assert take(loader, 1) == epochs[1]


def test_threads_do_not_change_the_order():
    dataset = noisy()
    expected = read(dataset, 3, threads=0)
    assert len({x % 1 for batch in expected for x in batch}) == 150
    for threads, prefetch in [(1, 1), (2, None), (7, 3), (3, 100)]:
        assert read(dataset, 3, threads=threads, prefetch=prefetch) == expected


def test_threads_can_share_a_loader():
    loader, seen = Loader(numbers(2000)), []

    def drain():
        while (batch := loader.next()).found:
            seen.append(batch.data.item())

    readers = [threading.Thread(target=drain) for _ in range(3)]
    for reader in readers:
        reader.start()
    for reader in readers:
        reader.join()
    assert sorted(seen) == list(range(2000))


@pytest.mark.parametrize("done", [0, 5, 13, 39])
def test_a_restored_loader_goes_on_alike(tmp_path, done):
    loader = Loader(noisy(), 2**63 + 1)
    loader.start_epoch(2)
    take(loader, done)
    aj.save(tmp_path / "position.npy", loader.position())
    other = Loader(noisy(), 2**63 + 1, threads=3)
    take(other, 2)
    other.restore(aj.load(tmp_path / "position.npy"))
    assert take(other, 40) == take(loader, 40)


def test_shards_and_repeats_never_share_their_random_numbers():
    def drawn(dataset):
        return dataset.random_map(lambda key, _: aj.random.uniform(key))

    shards = [numbers(8).shard(i, 2).shard(j, 2) for i in (0, 1) for j in (0, 1)]
    assert len({x for shard in shards for x in read(drawn(shard))}) == 8
    assert len(set(read(drawn(numbers(2)).repeat(3).repeat(3).repeat(3)))) == 54


def test_a_data_set_does_not_swallow_a_derivative():
    with pytest.raises(aj.TraceError, match="would lose the derivative"):
        aj.grad(lambda x: Loader(from_arrays(x)).next().data)(np.ones(2))


# Saved by release 0.1. Every later release must restore it, and go on with these batches.
FIRST_VERSION = [1095386188, 1, -5400883916361677571, 42, 1, 15, 0]
FOLLOWING = [[266, 552, 225], [256, 471, 201], [268, 463, 63]]


def stored_dataset():
    images = from_arrays(np.arange(600).reshape(100, 2, 3))
    cropped = images.shuffle().shard(1, 2).random_crop(1, 2).random_flip()
    return cropped.map(lambda x: x[0, 0]).repeat().batch(3)


def test_a_position_of_the_first_version_is_restored():
    loader = Loader(stored_dataset(), 42)
    loader.restore(FIRST_VERSION)
    assert take(loader, 3) == FOLLOWING


def test_a_position_must_fit():
    position = Loader(numbers(8).shuffle().batch(2)).position()
    for other in (
        numbers(9).shuffle().batch(2),
        numbers(8).batch(2),
        numbers(8).shuffle().batch(4),
    ):
        with fails(ValueError, "for other data"):
            Loader(other).restore(position)
    loader = Loader(numbers(8).shuffle().batch(2), 1)
    with fails(ValueError, "for the seed 0, not 1"):
        loader.restore(position)
    with fails(ValueError, "version 2 of the format.*upgrade"):
        loader.restore(position.at[1].set(2))
    for damaged in (position[:-1], position * 1.0, position.at[5].set(-1), 3):
        with fails(ValueError, "not a loader's position"):
            loader.restore(damaged)
    with fails(aj.TraceError, "call it outside"):
        aj.jit(loader.position)()


@pytest.mark.parametrize("wrap", [lambda f: f, aj.jit])
def test_frozen_loader(wrap):
    loader = Loader(from_arrays(np.arange(1, 11)))
    total = wrap(lambda: aj.fori_loop(0, 4, lambda _, sum: sum + loader.next().data, 0))
    difference = wrap(lambda: loader.next().data - loader.next().data)
    assert [total(), total(), difference()] == [10, 26, -1]


def test_next_is_not_replayed_or_dropped(run):
    loader = Loader(from_arrays(np.array([2.0, 5, 11, 13, 17, 19, 23])))
    loss = aj.checkpoint(lambda w: (w * loader.next().data) ** 2)
    assert run(aj.value_and_grad(loss), 3.0) == (36, 24)
    assert run(aj.grad(aj.grad(loss)), 3.0) == 50
    run(lambda: [loader.next(), 0][1])
    assert run(aj.vmap(lambda x: x * loader.next().data), np.ones(3)).tolist() == [13, 17, 19]


def test_a_whole_epoch_is_one_call():
    loader = Loader(from_arrays(np.arange(1.0, 8)).batch(3))

    def add(carried):
        total, batch = carried
        return total + aj.where(aj.arange(3) < batch.rows, batch.data, 0).sum(), loader.next()

    epoch = aj.jit(
        lambda total: aj.while_loop(lambda c: c[1].found, add, (total, loader.next()))[0],
        donate_argnums=0,
    )
    total = epoch(epoch(aj.asarray(100.0)))
    assert total == 128
    loader.start_epoch(1)
    assert epoch(total) == 156
    loader.start_epoch(2)
    batches = aj.jit(lambda: aj.scan(lambda c, _: (c, loader.next()), None, length=5)[1])()
    assert batches.found.tolist() == [True, True, True, False, False]
    assert batches.rows.tolist() == [3, 3, 1, 0, 0]
    assert batches.data[2:4].tolist() == [[7, 7, 7], [0, 0, 0]]


def test_a_fault_in_map_arrives_in_its_turn(run):
    loader = Loader(from_arrays(np.array([0, 7, 1])).map(lambda i: aj.asarray([4, 5])[i]))
    assert run(loader.next).data == 4
    with pytest.raises(aj.IndexError, match=r"test_data\.py.*7"):
        run(loader.next)
    assert run(loader.next).data == 5


def test_dropping_a_loader_ends_its_threads():
    def thread_count():
        return len(os.listdir("/proc/self/task"))  # noqa: PTH208

    dataset = noisy()
    before = thread_count()
    for _ in range(20):
        next(iter(Loader(dataset, threads=8)))
    # The system may take a moment to forget the last few.
    assert thread_count() <= before + 8


SLOW = """
import os, signal, numpy as np, adjoin as aj
def slow(x):
    return aj.fori_loop(0, 20000, lambda i, y: aj.sin(y) + x, 0.0) + aj.zeros(10000)
dataset = aj.data.from_arrays(np.arange(100.0)).shuffle().map(slow).repeat().batch(8)
loader = aj.data.Loader(dataset, threads=3)
read = aj.jit(lambda: loader.next().data.sum())
"""


def run_script(text):
    return subprocess.run([sys.executable, "-c", SLOW + text], timeout=100, check=False).returncode


@starts_threads_after_fork
def test_a_child_of_fork_goes_on_from_the_same_place():
    script = """
import warnings; warnings.simplefilter("ignore")
reference = aj.data.Loader(dataset, threads=0)
expected = [aj.jit(aj.sum)(reference.next().data) for _ in range(14)]
for k in range(12):
    assert abs(read() - expected[k]) < 1e-3
    if (child := os.fork()) == 0:
        signal.alarm(30)
        is_right = k % 2 or all(abs(read() - x) < 1e-3 for x in expected[k + 1 : k + 3])
        del read, loader
        os._exit(0 if is_right else 1)
    assert os.waitpid(child, 0)[1] == 0
"""
    assert run_script(script) == 0


def test_the_process_can_end_in_the_middle_of_an_epoch():
    assert (
        run_script("read(); import ctypes; ctypes.pythonapi.Py_IncRef(ctypes.py_object(read))") == 0
    )


def test_a_signal_handler_can_save_the_position_and_stop_an_epoch():
    script = """
def stop(*_):
    loader.position()
    raise SystemExit(5)
epoch = aj.jit(lambda n: aj.fori_loop(0, n, lambda _, y: y + read(), 0.0))
epoch(1)
signal.signal(signal.SIGALRM, stop)
signal.setitimer(signal.ITIMER_REAL, 0.1)
epoch(10**9)
"""
    assert run_script(script) == 5


def test_an_interruption_loses_no_batch():
    script = """
def stop(*_):
    raise KeyboardInterrupt
spin = lambda x: (x, aj.fori_loop(0, 2 * 10**7, lambda i, y: aj.sin(y) + x, 0.0))
loader = aj.data.Loader(aj.data.from_arrays(np.arange(1.0, 4)).map(spin), threads=0)
signal.signal(signal.SIGALRM, stop)
signal.setitimer(signal.ITIMER_REAL, 0.02)
try:
    loader.next()
except KeyboardInterrupt:
    raise SystemExit(int(loader.next().data[0]) + 10)
"""
    assert run_script(script) == 11


@pytest.mark.parametrize(
    "pack", [bytes, gzip.compress, lambda b: gzip.compress(b[:5]) + gzip.compress(b[5:])]
)
def test_idx(tmp_path, pack):
    path = tmp_path / "data"
    for code, dtype in {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}.items():
        x = np.arange(6).astype(dtype).reshape(3, 2)
        contents = struct.pack(">HBBII", 0, code, 2, 3, 2) + x.tobytes()
        path.write_bytes(pack(contents))
        assert read(from_idx(path)) == x.tolist()
    huge = struct.pack(">HBBII", 0, 8, 2, 2**20, 2**20)
    damaged = {"ends before": pack(contents)[:-1], "more data": pack(contents + b"\0")}
    for cause, bad in (
        damaged | {"not an IDX": pack(b"<html>"), "data: it ends": pack(huge)}
    ).items():
        path.write_bytes(bad)
        with fails(ValueError, cause):
            from_idx(path)


def test_npy(tmp_path):
    x = sample(4, 3, 2)
    paths = [tmp_path / f"{k}.npy" for k in range(3)]
    for path, array in zip(paths, (x, np.asfortranarray(x), x.astype(">f8")), strict=True):
        np.save(path, array)
    assert_close(next(iter(Loader(from_npy(paths).batch(4)))), [x, x, x])
    np.save(paths[1], x[:3])
    with fails(aj.ShapeError, r"0.npy has 4 rows and .*1.npy has 3"):
        from_npy(paths)
    paths[0].write_bytes(paths[0].read_bytes()[:-1])
    with fails(ValueError, r"0\.npy: it ends"):
        from_npy(paths[0])


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda d: d.batch(0), "size of a batch is 0"),
        (lambda d: d.batch(2**40), "size of a batch"),
        (lambda d: d.batch(2**30), "bytes is the limit"),
        (lambda d: d.batch(2).batch(2), "already in batches"),
        (lambda d: d.shard(2, 2), "index of the shard is 2"),
        (lambda d: d.repeat(2**62), "count of repeat"),
        (lambda d: d.repeat().shuffle(), "shuffle, and then repeat"),
        (lambda d: d.batch(5, True).repeat(), "nothing to repeat"),
        (lambda d: len(d.repeat()), "no end"),
        (list, "read it with aj.data.Loader"),
        (lambda d: d.resize(4, 4), "needs an image"),
        (lambda d: d.batch(2).map(aj.sum), "keep the batch as the first axis"),
        (lambda d: d.map(aj.arange), "depends on the data"),
        (lambda d: d.map(lambda x: aj.random.Generator(0).uniform()), "use random_map"),
        (lambda d: Loader(d, threads=10**6), "count of threads"),
        (lambda d: Loader(d, prefetch=0), "prefetch is 0"),
        (lambda d: Loader(np.ones(3)), "use from_arrays"),
        (lambda d: from_arrays(1.0), "is a scalar"),
        (lambda d: from_arrays(()), "at least one"),
    ],
)
def test_mistakes(mistake, cause):
    with pytest.raises(aj.Error, match=rf"test_data.py:\d+: .*{cause}"):
        mistake(numbers(4))

"""`map` after `batch` sees only real rows."""

import numpy as np
import pytest

import adjoin as aj
from adjoin.data import Loader, from_arrays, from_csv

SEVEN = from_arrays(np.arange(7.0))


def centred(x):
    return x - aj.mean(x)


def batches(dataset):
    return [batch.tolist() for batch in Loader(dataset)]


def test_the_last_batch(run):
    full = [-1.5, -0.5, 0.5, 1.5]
    assert batches(SEVEN.batch(4).map(centred)) == [full, [-1, 0, 1]]
    assert batches(SEVEN.batch(4).repeat(2).map(aj.flip).map(centred))[3] == [1, 0, -1]
    assert batches(SEVEN.batch(9).map(centred)) == [list(range(-3, 4))]
    loader = Loader(SEVEN.batch(4).shard(1, 2).map(centred))
    batch = run(loader.next)
    assert (batch.data.tolist(), batch.rows) == ([-1, 0, 1, -1], 3)


def test_batches_that_damage_has_shortened(tmp_path):
    (tmp_path / "a.csv").write_text("a\n1\n?\n3\n?\n?\n5\n1\n2\n6\n7\n9\n")
    samples = from_csv(tmp_path / "a.csv", "a", skip_damaged=True)
    assert batches(samples.batch(3).map(centred)) == [[-1, 1], [0], [-2, -1, 3], [-1, 1]]
    shuffled = samples.batch(3).random_map(aj.random.permutation)
    assert list(map(sorted, batches(shuffled))) == [[1, 3], [5], [1, 2, 6], [7, 9]]
    with pytest.raises(aj.ShapeError, match="must give as many rows as it is given"):
        batches(samples.batch(3).map(lambda x: aj.zeros((3, 2)) + x.sum()))


def test_a_short_batch_draws_what_a_full_one_would():
    def noise(count):
        dataset = from_arrays(np.zeros((count, 2))).batch(4)
        return batches(dataset.random_map(lambda key, x: aj.random.normal(key, x.shape)))[1]

    assert noise(7) == noise(8)[:3]


@pytest.mark.parametrize("f", [lambda x: x + aj.arange(4), lambda x: aj.outer(x, x)])
def test_a_function_for_full_batches_alone(f):
    with pytest.raises(aj.ShapeError, match=r"short batch.*drop the remainder"):
        SEVEN.batch(4).map(f)
    assert len(batches(SEVEN.batch(4, drop_remainder=True).map(f))) == 1
